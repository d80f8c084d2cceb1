/* Scripted runs on a network with a constant latency and without preemption. */
#ifndef LOCKED_SIMULATION_SCRIPT_H
#define LOCKED_SIMULATION_SCRIPT_H

#include "simulation/network.h"

#include <locked/options.h>

enum {
    MAX_SCRIPTED_CALLS = 6
};

/* A thread that acquires the lock "a", or one permit of the semaphore "s", sleeps, and releases
 * it. */
struct scripted_call {
    int client;
    nanos start, body_duration; /* `start` is relative to START_TIME */
    enum locked_mode mode;
    int64_t wait_ms;
    bool uses_semaphore;
};

struct script {
    int64_t watchdog_ms;
    int64_t permit_count;                           /* of the semaphore */
    nanos latency;                                  /* one way */
    bool lacks_notifications;                       /* no subscription becomes active */
    struct scripted_call calls[MAX_SCRIPTED_CALLS]; /* up to the first without a body_duration */
    void (*inject_faults)(void);                    /* a thread from START_TIME; may be nullptr */
};

/* Returns the trace, which the caller frees. The clients have `timeout=3000`. */
char *run_script(const struct script *script);

#endif
