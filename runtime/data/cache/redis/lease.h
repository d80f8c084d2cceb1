/* Renews the leases of running computations and EVICTS bodies from the event loop. */
#ifndef LOCKED_DATA_CACHE_REDIS_LEASE_H
#define LOCKED_DATA_CACHE_REDIS_LEASE_H

#include "data/cache/backend.h"
#include "data/cache/redis/context.h"

struct lease_renewer {
    struct cache_timer timer;
    struct renewed_lease *leases;
    nanos retry_due; /* after a failed renewal, when to renew every lease */
};

void locked_lease_renewer_init(struct lease_renewer *renewer, struct cache_context *context);

/* Sends the script and arguments of `renewal` for each of `keys`, or for its own name if `keys` is
 * nullptr, three times per `duration_ms`, until the lease is stopped. Unless `is_granted`, the
 * first renewal is sent at once. Returns nullptr if allocation fails; the lease then expires after
 * `duration_ms`. */
struct cache_lease *locked_lease_start(struct lease_renewer *renewer, const struct key_list *keys,
                                       const struct background_request *renewal,
                                       int64_t duration_ms, bool is_granted);

#endif
