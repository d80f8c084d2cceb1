/* The state of one randomized run: its configuration, its clients and what they did. */
#ifndef LOCKED_SIMULATION_SCENARIO_H
#define LOCKED_SIMULATION_SCENARIO_H

#include "faults/fenced_counter.h"
#include "simulation/client.h"
#include "simulation/network.h"

enum {
    MAX_KEYS = 3,
    MAX_CALLERS_PER_CLIENT = 4,
    CALLS_PER_CALLER = 4,
    MAX_WORKLOAD_CALLS = MAX_CLIENTS * MAX_CALLERS_PER_CLIENT * CALLS_PER_CALLER,
    MAX_INJECTED_FAULTS = 4,

    RATE = 2,
    RATE_WINDOW_MS = 200,
    SEMAPHORE_PERMITS = 3
};

/* Each seed enables a random subset, so that some seeds use a few features intensively. */
enum feature {
    FEATURE_FAIR,
    FEATURE_READ,
    FEATURE_WRITE,
    FEATURE_KEY_LIST,
    FEATURE_REENTRY,
    FEATURE_DOWNGRADE,
    FEATURE_FIXED_LEASE,
    FEATURE_AT_LEAST,
    FEATURE_AT_MOST,
    FEATURE_FENCING,
    FEATURE_ASYNC,
    FEATURE_LIMITED,
    FEATURE_THROTTLED,
    FEATURE_SEMAPHORE,
    FEATURE_LONG_BODY,
    FEATURE_COUNT
};

/* What a call can wait for. The values below MAX_KEYS are the keys of locks. */
enum resource {
    RESOURCE_LIMIT = MAX_KEYS,
    RESOURCE_SEMAPHORE,
    RESOURCE_RATE,
    RESOURCE_COUNT
};

struct interval {
    nanos start, end;
};

struct semaphore_call {
    int client, amount;
    nanos start;
};

struct scenario {
    struct settings settings;
    unsigned features; /* bits by enum feature */
    int client_count, callers_per_client, key_count;
    nanos max_think_time;
    struct client clients[MAX_CLIENTS];
    struct history *history;
    struct fenced_counter counters[MAX_KEYS];
    int started_call_count; /* a channel for block_thread() */
    bool is_workload_done;

    /* Of the faults. */
    int active_fault_count;
    nanos last_fault_end;
    bool has_lost_releases;
    int data_loss_count; /* a channel, on which bodies sleep */

    /* For rules.c. */
    int waiter_counts[RESOURCE_COUNT]; /* calls that are acquiring only that resource */
    nanos kept_until[MAX_KEYS][2];     /* by at_least; the second index is whether by a reader */
    struct interval throttled_calls[MAX_WORKLOAD_CALLS * RATE]; /* one for each admitted unit */
    int throttled_call_count;
    int permits_in_use;
    int permits_in_doubt; /* whose release failed */
    struct semaphore_call failed_semaphore_calls[MAX_WORKLOAD_CALLS];
    int failed_semaphore_call_count;
};

/* Totals over many seeds, which show that the workload reaches the cases that the rules cover. */
struct statistics {
    long call_count, granted_count, lost_count, busy_count, unavailable_count;
    long fault_count, data_loss_count;
    nanos virtual_duration;
};

/* Returns only if every rule holds. */
void run_scenario(uint32_t seed, struct statistics *statistics);

static inline int64_t get_history_time(void) {
    return get_virtual_time() / MICROSECOND;
}

static inline void record_stall(struct history *history, int client, enum stall_cause cause,
                                nanos start, nanos end) {
    history->stalls[history->stall_count++] =
        (struct stall){client, start / MICROSECOND, end / MICROSECOND + 1, cause};
}

#endif
