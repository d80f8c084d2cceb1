#include <math.h>

#include "report.h"

enum {
    COLUMN_COUNT = 2,
    MARGIN = 20,
    HEADING_HEIGHT = 40,
    PANEL_WIDTH = 420,
    LABEL_WIDTH = 100,
    BAR_WIDTH = 225,
    LINE_HEIGHT = 21
};

static bool is_charted(const struct result *result) {
    return result->workload && result->workload->charted && get_locked_statistics(result);
}

static void draw_bar(FILE *out, int y, const char *label, double rate, double highest,
                     bool locked) {
    double width = fmax(1, (double)BAR_WIDTH * rate / highest);
    const char *weight = locked ? "bold" : "normal";
    fprintf(out,
            "<text x='%d' y='%d' text-anchor='end' font-weight='%s'>%s</text>"
            "<rect x='%d' y='%d' width='%.1f' height='15' fill='%s'/>"
            "<text x='%.1f' y='%d' font-weight='%s'>%s</text>\n",
            LABEL_WIDTH - 6, y, weight, label, LABEL_WIDTH, y - 12, width,
            locked ? "#0969da" : "#afb8c1", (double)LABEL_WIDTH + width + 6, y, weight,
            format_number(rate).text);
}

/* Returns the panel's height. */
static int draw_panel(FILE *out, const struct result *result, int x, int top) {
    double locked = get_locked_statistics(result)->rate;
    double highest = locked;
    for (int peer = REDISSON; peer < NO_LOCK; peer++)
        highest = fmax(highest, result->by_contender[peer].rate);
    fprintf(out, "<g transform='translate(%d %d)'><text y='%d' font-weight='bold'>%s%s</text>\n", x,
            top, LINE_HEIGHT, result->workload->title,
            result->workload->processes > 1 ? "" : " (one process)");
    int y = 2 * LINE_HEIGHT;
    draw_bar(out, y, "Locked", locked, highest, true);
    for (int peer = REDISSON; peer < NO_LOCK; peer++)
        if (result->by_contender[peer].rate > 0)
            draw_bar(out, y += LINE_HEIGHT, contender_names[peer].title,
                     result->by_contender[peer].rate, highest, false);
    fputs("</g>\n", out);
    return y + LINE_HEIGHT / 2;
}

/* Returns the chart's height. */
static int draw_panels(FILE *out, const struct result *results, size_t count) {
    int panels = 0;
    int top = HEADING_HEIGHT;
    int bottom = top;
    for (const struct result *result = results; result < results + count; result++) {
        if (!is_charted(result))
            continue;
        int column = panels++ % COLUMN_COUNT;
        if (column == 0)
            top = bottom;
        int end = top + draw_panel(out, result, MARGIN + column * PANEL_WIDTH, top);
        bottom = end > bottom ? end : bottom;
    }
    return bottom + MARGIN / 2;
}

void report_chart(FILE *out, const struct result_set *results) {
    char panels[16384] = "";
    FILE *buffer = fmemopen(panels, sizeof panels, "w");
    int height = draw_panels(buffer, results->rows, workload_count);
    fclose(buffer);
    int width = COLUMN_COUNT * PANEL_WIDTH + MARGIN;
    fprintf(out,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' "
            "viewBox='0 0 %d %d' font-family='Helvetica, Arial, sans-serif' font-size='13' "
            "fill='#1f2328'>\n<rect width='100%%' height='100%%' rx='6' fill='white'/>\n"
            "<text x='%d' y='28' font-size='15'>Lock-and-unlock calls per second. Longer is "
            "faster; each panel has its own scale.</text>\n%s</svg>\n",
            width, height, width, height, MARGIN, panels);
}
