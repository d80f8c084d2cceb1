/* Translates store requests into script calls. */
#ifndef LOCKED_STORE_REDIS_REQUEST_ENCODER_H
#define LOCKED_STORE_REDIS_REQUEST_ENCODER_H

#include "store/redis/script_call.h"

/* For a script that grants something: a resent copy finds the earlier grant, and the replicas
 * acknowledge it so that it survives a failover. */
#define GRANT_FLAGS (REQUEST_IDEMPOTENT | REQUEST_REPLICATED)

/* An uncontended acquisition of a counted kind omits them. A rate's retry time for a cost above 1
 * depends on whether the caller waits. */
static inline bool has_queue_arguments(const struct store_request *request) {
    return uses_client_queue(request) || request->parameters.overtakes_waiters ||
           is_last_semaphore_attempt(request) ||
           (request->kind == STORE_RATE && get_amount(request) > 1);
}

/* Adds the last arguments of make_queue_request() in lib/counted_queue.lua. For a release or a
 * rollback that leaves the queue, adds only the client's channel. */
void locked_add_queue_arguments(struct script_call *call);

/* Each sets the script, its keys and its arguments, for the kinds in its comment. */

/* STORE_EXCLUSIVE, STORE_FAIR, STORE_READ and STORE_WRITE. */
void locked_encode_lock_request(struct script_call *call);

/* STORE_LIMIT, STORE_SEMAPHORE, STORE_PERMIT and STORE_LATCH. */
void locked_encode_counter_request(struct script_call *call);

/* STORE_RATE. */
void locked_encode_rate_request(struct script_call *call);

#endif
