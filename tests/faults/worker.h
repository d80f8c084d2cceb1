/* A process that calls annotated functions and records what happens. */
#ifndef LOCKED_FAULTS_WORKER_H
#define LOCKED_FAULTS_WORKER_H

#include "faults/fenced_counter.h"

/* Deliberate lock defects, which the checker must detect. */
enum defect {
    DEFECT_NONE,
    DEFECT_PRIVATE_KEYS,  /* each process locks keys of its own */
    DEFECT_IGNORES_LOSS,  /* a holder never detects a loss */
    DEFECT_LATE_LEASE_END /* see test_late_lease_end.c */
};

/* With DEFECT_LATE_LEASE_END, the workers' `watchdog` in ZooKeeper sessions of WATCHDOG_MS. */
constexpr int OVERSTATED_WATCHDOG_MS = 6 * WATCHDOG_MS;

/* Keeps long bodies running, so that a data loss finds holders. */
enum body_blocking {
    BLOCK_NEVER,
    BLOCK_UNTIL_LOSS,
    BLOCK_DESPITE_LOSS
};

enum phase {
    PHASE_WORK,
    PHASE_IDLE, /* no calls; the client stays open, so a leaked lock would still be renewed */
    PHASE_CLOSE
};

constexpr int NO_WORKER = -1;

/* What the workers share with their round. */
struct shared_state {
    uint32_t seed;
    int operations; /* the first this many values of enum operation are used */
    enum defect defect;
    bool has_idempotent_calls;
    bool verbose;
    _Atomic enum phase phase;
    _Atomic enum body_blocking body_blocking;
    /* The number of a worker whose long fenced bodies run until a loss, or NO_WORKER. Meanwhile the
     * long bodies of the others end at once, so a successor enters as soon as the store allows it.
     */
    atomic_int sole_holder;
    struct fenced_counter counters[KEYS];
    struct history history;
};

/* The entry point of a worker process; pass it to child_start(). */
int worker_main(void *argument, int number);

#endif
