/* Measures one workload. Each round takes one sample of every contender. */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include "fixture.h"
#include "result.h"

struct measurement_options {
    unsigned contenders;
    long duration_ms; /* of one sample */
    long rounds;
    long jvm_warmup_ms;
};

/* Exits with an error if a contender violates mutual exclusion. */
struct result measure_workload(const struct workload *workload,
                               const struct measurement_options *measurement,
                               struct fixture *fixture);

#endif
