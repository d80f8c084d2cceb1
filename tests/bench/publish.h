/* Writes the results of a run into the manual. */
#ifndef BENCH_PUBLISH_H
#define BENCH_PUBLISH_H

#include "measure.h"
#include "saved_results.h"

/* Returns a sentence with the CPU, the Redis version and the sample length. The caller frees it. */
char *describe_run(const struct measurement_options *measurement, struct fixture *fixture);

/* Adds the rows last published in `output_directory` to `results`, which must be empty. */
void load_published_results(const char *output_directory, struct result_set *results);

/* Replaces the Results section of benchmarks.md in `output_directory`, and writes
 * benchmarks/detail.md, benchmarks.svg and benchmarks/results.tsv there. */
void publish_results(const char *output_directory, const struct result_set *results);

#endif
