/* Tells callers whether the keys of one request must share a cluster slot. */
#ifndef LOCKED_REDIS_SLOT_ROUTING_H
#define LOCKED_REDIS_SLOT_ROUTING_H

#include "redis/request.h"

/* Whether the server refused to run the finished `request`, because its keys are in several slots.
 * The caller may send it again with slot prefixes (protocol/hash_slot.h).
 *
 * This reply is neither cached nor predicted, because a service may parse hash tags by other rules
 * than Redis Cluster. Where it accepts the keys without a prefix, other clients use them so. Every
 * request must therefore include the key from whose name the others are derived. */
static inline bool was_rejected_as_cross_slot(const struct redis_request *request) {
    return request->error.status != LOCKED_OK && request->error.code == ERROR_CROSS_SLOT &&
           !request->uncertain;
}

#endif
