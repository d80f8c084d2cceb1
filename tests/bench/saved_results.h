/* The results of all rows, and their tab-separated file, which lets a run replace some rows. */
#ifndef BENCH_SAVED_RESULTS_H
#define BENCH_SAVED_RESULTS_H

#include "probes.h"
#include "result.h"

struct result_set {
    struct result *rows;            /* parallel to `workloads` */
    char *probe_texts[PROBE_COUNT]; /* Markdown rows, parallel to `probes`; nullptr if not run */
};

struct result_set create_result_set(void);
void free_result_set(struct result_set *results);

/* Adds the rows in the file at `path` to `results`, which must be empty. A missing file has no
 * rows, and a row that the benchmark does not have is ignored. Exits if the file is malformed. */
void load_results(const char *path, struct result_set *results);

void save_results(FILE *out, const struct result_set *results);

#endif
