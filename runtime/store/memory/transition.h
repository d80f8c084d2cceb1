/* One step of the state machine on one name, and the helpers that all kinds share. */
#ifndef LOCKED_STORE_MEMORY_TRANSITION_H
#define LOCKED_STORE_MEMORY_TRANSITION_H

#include "store/memory/table.h"

struct transition {
    struct memory_state *state;
    const struct memory_context *context;
    struct name_entry *entry;

    /* The rest is zero for an expiry. */
    const struct store_request *request;
    const struct store_parameters *parameters;
    struct memory_owner owner;
    struct store_result *result;
};

/* Each runs `transition->request`. They set the result's members other than `outcome`. */
enum store_outcome locked_memory_apply_lock(const struct transition *transition);
enum store_outcome locked_memory_apply_limit(const struct transition *transition);
enum store_outcome locked_memory_apply_rate(const struct transition *transition);
enum store_outcome locked_memory_apply_counter(const struct transition *transition);
enum store_outcome locked_memory_apply_record(const struct transition *transition);

/* Notifies `waiter`, or the name's subscribers if it is NULL. False if nobody subscribes. */
bool locked_memory_notify(const struct transition *transition, const struct record *waiter);

/* `subscriber.serial` is the `waiter_serial` of a subscription. */
bool locked_memory_has_subscriber(const struct transition *transition,
                                  struct memory_owner subscriber);

/* These set the result's error and return STORE_NOT_APPLIED. `expected` is a noun such as "lock".
 */
enum store_outcome locked_memory_fail_type(const struct transition *transition,
                                           const char *expected);
enum store_outcome locked_memory_fail_operation(const struct transition *transition);
enum store_outcome locked_memory_fail_allocation(const struct transition *transition);

/* The milliseconds until `time`, rounded up, from 1 to STORE_FOREVER_MS. */
int64_t locked_memory_get_ms_until(const struct transition *transition, nanos time);

/* Sets `retry_after_ms` and returns STORE_REJECTED. */
enum store_outcome locked_memory_reject_until(const struct transition *transition, nanos time);

/* The grant of `owner`, or NULL if it has none or has released it. */
struct record *locked_memory_find_grant(const struct transition *transition,
                                        struct memory_owner owner);

/* Makes `record` last at least `ttl_ms`. */
void locked_memory_extend_record(const struct transition *transition, struct record *record,
                                 int64_t ttl_ms);

/* Makes the requester's record of `type` last at least `ttl_ms`, or forever if that is negative.
 * Adds the record if necessary. NULL if memory ran out. */
struct record *locked_memory_put_record(const struct transition *transition, enum record_type type,
                                        int64_t ttl_ms);

/* The same for a grant of the request's amount. */
struct record *locked_memory_put_counted_grant(const struct transition *transition, int64_t ttl_ms);

/* Removes the requester's record of `type`, and returns whether there was one. */
bool locked_memory_remove_own_record(const struct transition *transition, enum record_type type);

/* Makes `grant`, which may be NULL, last at least the request's `ttl_ms`. */
enum store_outcome locked_memory_renew_grant(const struct transition *transition,
                                             struct record *grant);

/* Removes `grant`. If the request is a RELEASE with `keep_ms`, marks it as kept instead. Returns
 * whether it was removed. */
bool locked_memory_end_grant(const struct transition *transition, struct record *grant);

static inline struct record *find_own_record(const struct transition *transition,
                                             enum record_type type) {
    return locked_memory_find_record(transition->state, transition->entry, type, transition->owner);
}

static inline enum store_outcome accept_if(bool condition) {
    return condition ? STORE_ACCEPTED : STORE_REJECTED;
}

#endif
