/* Draws the lock order as SVG: one column of keys, each above those that are taken inside it.
 * Arrows run beside the column, downwards on the right and upwards on the left, so none crosses a
 * key, and every cycle shows as a loop. All coordinates are integers, the same on any machine. */
#include <string.h>
#include <sys/param.h>

#include "review/analysis/graph.h"
#include "review/report/escape.h"
#include "review/report/report.h"

enum {
    MAX_NODES = 120,
    MAX_ARROWS = 1000,
    MAX_LABEL = 44, /* bytes */
    CHARACTER_WIDTH = 8,
    ROW_HEIGHT = 48,
    BOX_HEIGHT = 30,
    MARGIN = 12
};

struct drawing {
    FILE *out;
    const struct report *report;
    LIST(const struct pattern *) nodes;
    LIST(const struct order_edge *) arrows;
    int *row_of;     /* for each pattern; from 1, and 0 if it is not shown */
    int left, right; /* of the column */
};

static void select_node(struct drawing *drawing, const struct pattern *pattern) {
    if (!drawing->row_of[pattern->index]) {
        APPEND(drawing->report->arena, drawing->nodes, pattern);
        drawing->row_of[pattern->index] = (int)drawing->nodes.count;
    }
}

/* Edges of findings go first, in case not all fit. */
static void select_arrows(struct drawing *drawing) {
    for (int has_finding = 1; has_finding >= 0; has_finding--) {
        EACH(edge, drawing->report->program->order) {
            size_t missing =
                (size_t)!drawing->row_of[edge->held->index] + !drawing->row_of[edge->taken->index];
            if (edge->has_finding != has_finding || drawing->nodes.count + missing > MAX_NODES ||
                drawing->arrows.count == MAX_ARROWS)
                continue;
            select_node(drawing, edge->held);
            select_node(drawing, edge->taken);
            APPEND(drawing->report->arena, drawing->arrows, edge);
        }
    }
}

static void assign_rows(struct drawing *drawing) {
    size_t count = drawing->nodes.count;
    struct graph graph = graph_make(drawing->report->arena, count);
    EACH(arrow, drawing->arrows)
        graph_connect(&graph, (size_t)drawing->row_of[(*arrow)->held->index] - 1,
                      (size_t)drawing->row_of[(*arrow)->taken->index] - 1);
    const size_t *order = graph_components(&graph).nodes;
    for (size_t i = 0; i < count; i++)
        drawing->row_of[drawing->nodes.items[order[i]]->index] = (int)(count - i);
}

/* Escaped already, so that its length gives its width. */
static const char *format_label(struct arena *arena, const struct pattern *pattern) {
    const struct site_key *key = get_first_key(pattern);
    struct string_builder builder;
    FILE *out = string_builder_open(&builder);
    if (key->operation->site->kind != KIND_LOCKED)
        fprintf(out, "%s ", get_pattern_kind_name(pattern));
    write_escaped_text(out, key->format);
    const char *label = string_builder_close(&builder, arena);
    int size = MAX_LABEL;
    if (strlen(label) <= MAX_LABEL)
        return label;
    while (size > 0 && (label[size] & 0xc0) == 0x80)
        size--;
    return arena_printf(arena, "%.*s...", size, label);
}

static int get_center_y(const struct drawing *drawing, const struct pattern *pattern) {
    return drawing->row_of[pattern->index] * ROW_HEIGHT - ROW_HEIGHT / 2;
}

/* Longer arrows get wider arcs, so that they pass around shorter ones. */
static int get_arc_width(int rows) {
    return 40 + (rows < 12 ? 22 * rows : 22 * 12 + 2 * (rows - 12));
}

static void draw_node(const struct drawing *drawing, const struct pattern *pattern) {
    FILE *out = drawing->out;
    int center_y = get_center_y(drawing, pattern);
    fprintf(out, "<a href=\"#k%zu\"><title>", pattern->index);
    write_escaped_html(out, get_first_key(pattern)->format);
    fprintf(out,
            "</title><rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" rx=\"6\"/>"
            "<text x=\"%d\" y=\"%d\" text-anchor=\"middle\">",
            drawing->left, center_y - BOX_HEIGHT / 2, drawing->right - drawing->left, BOX_HEIGHT,
            (drawing->left + drawing->right) / 2, center_y + 4);
    write_escaped_html(out, format_label(drawing->report->arena, pattern));
    fputs("</text></a>\n", out);
}

static void draw_arrow(const struct drawing *drawing, const struct order_edge *arrow) {
    FILE *out = drawing->out;
    int rows = drawing->row_of[arrow->taken->index] - drawing->row_of[arrow->held->index];
    int side = rows > 0 ? 1 : -1, x = rows > 0 ? drawing->right : drawing->left;
    int from = get_center_y(drawing, arrow->held) + 7 * side,
        to = get_center_y(drawing, arrow->taken) - 7 * side;
    int control_x = x + side * get_arc_width(abs(rows)), arrowhead_x = x + side * 9;
    fprintf(out, "<g%s><title>", arrow->has_finding ? " class=\"in-finding\"" : "");
    write_escaped_html(out, get_first_key(arrow->held)->format);
    fputs(", then ", out);
    write_escaped_html(out, get_first_key(arrow->taken)->format);
    fprintf(out, "</title><path d=\"M%d %dC%d %d %d %d %d %d\"/>", x, from, control_x, from,
            control_x, to, arrowhead_x, to);
    fprintf(out, "<polygon points=\"%d,%d %d,%d %d,%d\"/></g>\n", x, to, arrowhead_x, to - 5,
            arrowhead_x, to + 5);
}

void write_svg(FILE *out, const struct report *report) {
    const struct program *program = report->program;
    struct drawing drawing = {
        .out = out,
        .report = report,
        .row_of = arena_alloc(report->arena, program->patterns.count * sizeof(int))};
    select_arrows(&drawing);
    if (drawing.arrows.count == 0) {
        fputs("<p>No key is taken while another is held.</p>\n", out);
        return;
    }
    assign_rows(&drawing);
    int width = 0, up = 0, down = 0;
    EACH(node, drawing.nodes) {
        int needed = (int)strlen(format_label(report->arena, *node)) * CHARACTER_WIDTH + 2 * MARGIN;
        width = MAX(width, needed);
    }
    EACH(arrow, drawing.arrows) {
        int rows = drawing.row_of[(*arrow)->taken->index] - drawing.row_of[(*arrow)->held->index];
        down = MAX(down, rows);
        up = MAX(up, -rows);
    }
    drawing.left = get_arc_width(up);
    drawing.right = drawing.left + width;

    fputs("<p>An arrow leads from a key that is held to one that is taken next. Red arrows belong "
          "to a finding.</p>\n",
          out);
    if (drawing.arrows.count < program->order.count)
        fprintf(out,
                "<p>The graph shows only %zu of the arrows. The text and JSON reports list "
                "more.</p>\n",
                drawing.arrows.count);
    fprintf(
        out,
        "<div class=\"wide\"><svg width=\"%d\" height=\"%zu\" aria-label=\"Lock-order graph\">\n",
        drawing.right + get_arc_width(down), drawing.nodes.count * ROW_HEIGHT);
    EACH(node, drawing.nodes)
        draw_node(&drawing, *node);
    for (size_t i = drawing.arrows.count; i-- > 0;) /* those of findings on top */
        draw_arrow(&drawing, drawing.arrows.items[i]);
    fputs("</svg></div>\n", out);
}
