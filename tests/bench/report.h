/* Results as Markdown tables, and as a chart. */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include <stdio.h>

#include "saved_results.h"

struct cell {
    char text[64];
};

/* Formats `value` with three significant digits and thousands separators. Use as
 * format_number(x).text, within one expression. */
struct cell format_number(double value);

/* Prints each contender's rate, on one line. */
void report_progress(FILE *out, const struct result *result);

/* Prints one table, of the rows that have `summarized` set. */
void report_summary(FILE *out, const struct result_set *results);

/* Prints every table, of all rows. */
void report_details(FILE *out, const struct result_set *results);

/* Prints the ratio of Locked's rate to the baseline's, and its standard error over `rounds`. */
void report_comparison(FILE *out, const struct result_set *results, long rounds);

/* Prints one row of the table of measurements that must not exceed a limit. */
void report_limit(FILE *out, const char *title, double measured, double limit, const char *unit);

/* Prints an SVG chart with a panel of bars for each workload that has `charted` set. */
void report_chart(FILE *out, const struct result_set *results);

#endif
