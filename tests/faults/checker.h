/* Checks a recorded history against the safety and liveness rules. Independent of the store and of
 * the library's internals. */
#ifndef LOCKED_FAULTS_CHECKER_H
#define LOCKED_FAULTS_CHECKER_H

#include "faults/history.h"

#include <stdio.h>

enum rule {
    RULE_EXCLUSION, /* conflicting calls never overlap while both consider the lock held */
    RULE_RESTORE,   /* after a restart without data, no call overlaps a reachable holder's body */
    RULE_TOKENS,    /* each holder's token is above those before it */
    RULE_COUNTER,   /* the fenced counter loses no update, whatever the fault */
    RULE_STATUS,    /* the status says whether the body ran, and whether it saw a loss */
    RULE_NOTIFICATION, /* a holder notices within NOTIFICATION_LIMIT_MS that its key is gone */
    RULE_BOUND,        /* an acquisition ends within wait plus timeout, a release within timeout */
    RULE_PROGRESS,     /* after each fault, every worker acquires every short-hold key again */
    RULE_CLEANUP,      /* in the end no key, thread or descriptor remains, and no worker crashed */
    RULE_IDEMPOTENCY,  /* no key's body runs twice while the store keeps its data */
    RULE_COUNT
};

constexpr long EXAMPLES_PER_RULE = 3; /* the violations that are printed */

struct check_result {
    long violations[RULE_COUNT];
    long calls, granted, lost, busy, unavailable;
    long granted_by_operation[OPERATIONS];
    long faults, data_losses;
    long overlaps_after_deletion; /* unavoidable; at least one of the two calls is not LOCKED_OK */
    /* Calls that entered while the body of a holder that had lost the lock, such as a paused one,
     * was still running. No lock prevents that; a fencing token rejects the holder's writes. */
    long entries_after_loss;
    long stale_write_count;
    long request_run_count, replay_count, incomplete_count; /* of IDEMPOTENT */
    int64_t worst_overrun_us; /* beyond a call's bound and its worker's stalls */
};

/* Checks every rule, and prints the first few violations of each to `out`, unless that is nullptr.
 */
struct check_result check_history(const struct history *history, FILE *out);

/* Returns how long `worker` was unable to exchange requests with the store between two times. */
int64_t get_unreachable_duration(const struct history *history, int worker, int64_t from,
                                 int64_t to);

long count_violations(const struct check_result *result);
const char *get_rule_name(enum rule rule);

#endif
