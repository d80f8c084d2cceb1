/* After the header, a line is the row's name, then a contender and its statistics, or "run" and the
 * run's description, or "limit" and a Markdown row of a probe. */
#include "saved_results.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/support.h"

#define COLUMN(member) {#member, offsetof(struct statistics, member)}

static const struct column {
    const char *name;
    size_t offset;
} columns[] = {COLUMN(rate),           COLUMN(lowest_rate), COLUMN(highest_rate),
               COLUMN(p50_ns),         COLUMN(p99_ns),      COLUMN(worst_wait_ns),
               COLUMN(refusals),       COLUMN(cpu_ns),      COLUMN(server_cpu_ns),
               COLUMN(commands),       COLUMN(reads),       COLUMN(resident_bytes),
               COLUMN(smallest_share), COLUMN(held_share),  COLUMN(warmup_timeouts)};

static double *get_column_value(struct statistics *statistics, size_t index) {
    return (double *)((char *)statistics + columns[index].offset);
}

struct result_set create_result_set(void) {
    return (struct result_set){.rows = allocate_zeroed(workload_count * sizeof(struct result))};
}

void free_result_set(struct result_set *results) {
    for (size_t i = 0; i < PROBE_COUNT; i++)
        free(results->probe_texts[i]);
    free(results->rows);
}

static bool parse_statistics(char *text, struct statistics *statistics) {
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        const char *start = text;
        *get_column_value(statistics, i) = strtod(start, &text);
        if (text == start)
            return false;
    }
    return *text == '\0';
}

static bool parse_workload_record(const char *kind, char *text, struct result *result) {
    if (strcmp(kind, "run") == 0) {
        snprintf(result->description, sizeof result->description, "%s", text);
        return true;
    }
    for (size_t i = 0; i < CONTENDER_COUNT; i++)
        if (strcmp(kind, contender_names[i].name) == 0)
            return parse_statistics(text, &result->by_contender[i]);
    return false;
}

static bool parse_line(char *line, struct result_set *results) {
    const char *name = strsep(&line, "\t");
    const char *kind = strsep(&line, "\t");
    if (!line)
        return false;
    for (size_t i = 0; i < workload_count; i++)
        if (strcmp(name, workloads[i].name) == 0) {
            results->rows[i].workload = &workloads[i];
            return parse_workload_record(kind, line, &results->rows[i]);
        }
    for (size_t i = 0; i < PROBE_COUNT; i++)
        if (strcmp(name, probes[i].name) == 0) {
            char *previous = results->probe_texts[i];
            results->probe_texts[i] = format_string("%s%s\n", previous ? previous : "", line);
            free(previous);
        }
    return true;
}

void load_results(const char *path, struct result_set *results) {
    if (access(path, F_OK) != 0)
        return;
    char *text = file_read(path);
    char *rest = text;
    strsep(&rest, "\n");
    for (int line_number = 2; rest && *rest; line_number++)
        if (!parse_line(strsep(&rest, "\n"), results))
            exit_with_error("%s:%d: malformed result", path, line_number);
    free(text);
}

static void save_workload(FILE *out, struct result *result) {
    fprintf(out, "%s\trun\t%s\n", result->workload->name, result->description);
    for (size_t contender = 0; contender < CONTENDER_COUNT; contender++) {
        if (result->by_contender[contender].rate <= 0)
            continue;
        fprintf(out, "%s\t%s", result->workload->name, contender_names[contender].name);
        for (size_t i = 0; i < COUNT_OF(columns); i++)
            fprintf(out, "\t%.8g", *get_column_value(&result->by_contender[contender], i));
        fputc('\n', out);
    }
}

void save_results(FILE *out, const struct result_set *results) {
    fputs("row\tcontender", out);
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        fprintf(out, "\t%s", columns[i].name);
    fputc('\n', out);
    for (size_t i = 0; i < workload_count; i++)
        if (results->rows[i].workload)
            save_workload(out, &results->rows[i]);
    for (size_t i = 0; i < PROBE_COUNT; i++)
        for (const char *line = results->probe_texts[i]; line && *line;
             line = strchr(line, '\n') + 1)
            fprintf(out, "%s\tlimit\t%.*s\n", probes[i].name, (int)strcspn(line, "\n"), line);
}
