/* The statistics of one workload, per contender. */
#ifndef BENCH_RESULT_H
#define BENCH_RESULT_H

#include "workloads.h"

#define MAX_ROUNDS 99

struct statistics {
    double rate; /* calls per second: the median of the rounds; 0 if the contender did not run */
    double lowest_rate;
    double highest_rate;
    double p50_ns; /* from a call's start to its body, over all rounds */
    double p99_ns;
    double worst_wait_ns;
    double refusals; /* in all rounds */
    double cpu_ns;   /* this and the next three are per granted call */
    double server_cpu_ns;
    double commands;
    double reads;
    double resident_bytes;  /* of the largest process */
    double smallest_share;  /* of the calls, among the processes; 0 for one process */
    double held_share;      /* of the time, with a body running; 0 in a row of one process */
    double warmup_timeouts; /* of the JVM */
    double round_rates[MAX_ROUNDS]; /* in the order of the rounds; not saved */
};

struct result {
    const struct workload *workload; /* nullptr if the row was not measured */
    char description[256];           /* of the run that measured it */
    struct statistics by_contender[CONTENDER_COUNT];
};

/* Returns the fastest or slowest of the contenders in the bit mask `set` that ran, or nullptr if
 * none did. */
static inline const struct statistics *select_by_rate(const struct result *result, unsigned set,
                                                      bool fastest) {
    const struct statistics *selected = nullptr;
    for (int contender = 0; contender < CONTENDER_COUNT; contender++) {
        const struct statistics *statistics = &result->by_contender[contender];
        if (set & CONTENDER_BIT(contender) && statistics->rate > 0 &&
            (!selected || (statistics->rate > selected->rate) == fastest))
            selected = statistics;
    }
    return selected;
}

/* Targets are checked against the slower of the annotation and the C API. */
static inline const struct statistics *get_locked_statistics(const struct result *result) {
    return select_by_rate(result, LOCKED_CONTENDERS, false);
}

static inline const struct statistics *get_java_statistics(const struct result *result) {
    return select_by_rate(result, JAVA_CONTENDERS, true);
}

static inline const struct statistics *get_fastest_other_peer(const struct result *result) {
    return select_by_rate(result, OTHER_PEERS, true);
}

#endif
