/* Measurements that are compared with a fixed limit instead of another library. Each prints table
 * rows with report_limit(). */
#ifndef BENCH_PROBES_H
#define BENCH_PROBES_H

#include <stdio.h>

#define PROBE_COUNT 4

struct probe {
    const char *name;
    const char *title;
    void (*run)(FILE *out);
};

extern const struct probe probes[PROBE_COUNT];

void probe_held_locks(FILE *out);
void probe_sleeping_waiters(FILE *out);
void probe_plain_file(FILE *out);
void probe_annotated_file(FILE *out);

#endif
