/* The rules that need to know the server's contents or the exact time. The others are those of
 * faults/checker.h. Each function fails the simulation if its rule is violated. */
#ifndef LOCKED_SIMULATION_RULES_H
#define LOCKED_SIMULATION_RULES_H

#include "simulation/scenario.h"

/* What the rules need to know about a call beyond its record in the history. */
struct lock_call {
    struct scenario *scenario;
    struct call *record;
    struct locked_options options;
    const char *keys[2];
    size_t key_count;
    bool is_downgrade;     /* it continues a writer's grant */
    bool has_lacked_grant; /* at some time in its body */
};

/* The name of key `key` that the workload passes to the library. */
const char *get_key_text(int key);

/* On entry: no at_least of a conflicting call is still running. */
void check_entry(struct lock_call *call);

/* In a body: while `is_held`, at_most has not passed and the server has the grant or was erased. */
void check_grant(struct lock_call *call, bool is_held);

/* On return: LOCKED_OK means that the grant lasted, and a fault explains a loss or an outage. */
void check_outcome(struct lock_call *call);

/* A thread that takes the scenario: without a fault, no waiter sleeps on a free resource. */
void monitor_wakeups(void *argument);

/* At the end: no window admitted more than RATE calls. */
void check_rate(const struct scenario *scenario);

/* At the end: the semaphore has the permits that it began with. */
void check_semaphore(const struct scenario *scenario, int64_t available_count);

#endif
