/* The benchmark rows: their operation, contenders and target ratios. */
#ifndef BENCH_WORKLOADS_H
#define BENCH_WORKLOADS_H

#include <stddef.h>

enum contender {
    ANNOTATION,
    API,
    BASELINE_ANNOTATION, /* this and the next are another build of the Locked driver */
    BASELINE_API,
    REDISSON,
    REDISSON_FAIR, /* Redisson's fair lock, in a row of the default mode */
    CURATOR,
    REDSYNC,
    RUEIDISLOCK,
    RUEIDISASIDE,
    SET_NX,
    NO_LOCK, /* runs only when named, to show that the exclusion check can fail */
    CONTENDER_COUNT
};

/* Sets of contenders are bit masks. */
#define CONTENDER_BIT(contender) (1U << (contender))

#define LOCKED_CONTENDERS (CONTENDER_BIT(ANNOTATION) | CONTENDER_BIT(API))
#define BASELINE_CONTENDERS (CONTENDER_BIT(BASELINE_ANNOTATION) | CONTENDER_BIT(BASELINE_API))
#define REDISSON_CONTENDERS (CONTENDER_BIT(REDISSON) | CONTENDER_BIT(REDISSON_FAIR))
#define JAVA_CONTENDERS (REDISSON_CONTENDERS | CONTENDER_BIT(CURATOR))
#define OTHER_PEERS                                                                      \
    (CONTENDER_BIT(REDSYNC) | CONTENDER_BIT(RUEIDISLOCK) | CONTENDER_BIT(RUEIDISASIDE) | \
     CONTENDER_BIT(SET_NX))

/* `contender` is ANNOTATION or API. */
static inline enum contender get_baseline_contender(enum contender contender) {
    return contender == ANNOTATION ? BASELINE_ANNOTATION : BASELINE_API;
}

enum setup {
    ONE_SERVER,
    OVER_TLS,
    WITH_REPLICA,
    ON_CLUSTER,
    WITH_DELAY,
    ON_ONE_CORE,
    ON_ZOOKEEPER
};

#define MAX_PROCESSES 32

/* Members that `struct job` also has mean the same here. Zero selects the default. */
struct workload {
    const char *name; /* for the command line */
    const char *title;
    const char *operation;
    unsigned contenders;
    int threads;           /* in each process */
    double target_vs_java; /* the minimum ratio of Locked's rate to Redisson's or Curator's */
    double target_vs_others;
    int spread;
    int processes;
    int keys;
    int key_size;
    int holders;
    int body_us;
    int value_size;
    const char *locked_operation; /* replaces `operation` for Locked and its baseline */
    int wait_ms;
    int in_flight;
    int duration_percent; /* of --duration, for one sample */
    double max_commands;  /* this and the next two are targets for Locked, per call */
    double max_reads;
    double min_held_share; /* also requires no refusal, and bounds the worst wait */
    enum setup setup;
    bool summarized; /* appears in the summary table */
    bool charted;
};

struct contender_name {
    const char *name; /* for the command line */
    const char *title;
};

extern const struct contender_name contender_names[CONTENDER_COUNT];
extern const struct workload workloads[];
extern const size_t workload_count;

#endif
