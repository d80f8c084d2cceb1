/* The in-memory store's contents, as a deterministic state machine. It reads no clock, takes no
 * mutex and does no I/O; the caller serializes all calls on one state. An operation costs amortized
 * O(log n) in the number of leases, and a name uses no memory once all of its records are gone. */
#ifndef LOCKED_STORE_MEMORY_STATE_H
#define LOCKED_STORE_MEMORY_STATE_H

#include "store/memory/context.h"
#include "store/memory/permit_id.h"

struct memory_state;

/* Both return NULL if memory ran out. A copy takes time proportional to the number of records. */
struct memory_state *locked_memory_state_create(void);
struct memory_state *locked_memory_state_copy(const struct memory_state *state);

/* Accepts NULL. */
void locked_memory_state_free(struct memory_state *state);

/* Expires what is due, runs `request` and sets all of `result`, which may be `&request->result`.
 * The outcome is never STORE_UNKNOWN, and `server_run_id` is 0. A fencing token is at least `now`
 * in microseconds, so tokens keep rising when a state is replaced by an older copy. */
void locked_memory_state_apply(struct memory_state *state, const struct memory_context *context,
                               const struct store_request *request, struct store_result *result);

/* Removes the records that have expired by `context->now`. */
void locked_memory_state_expire(struct memory_state *state, const struct memory_context *context);

/* When the next record expires, or NEVER. */
nanos locked_memory_state_get_next_expiry(const struct memory_state *state);

/* The number of names that have a counter or any record. */
size_t locked_memory_state_count_names(const struct memory_state *state);

/* Makes later fencing tokens exceed `token`. */
void locked_memory_state_raise_token(struct memory_state *state, uint64_t token);

/* Removes every name, and notifies nobody. Fencing tokens keep rising. */
void locked_memory_state_clear(struct memory_state *state);

/* Adds `duration` to the TTL of every waiter, so that a jump of the clock keeps queues in order. */
void locked_memory_state_extend_waiters(struct memory_state *state, nanos duration);

#endif
