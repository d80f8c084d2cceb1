/* Invalidates the local cache by client tracking. Each server that has answered a lookup with
 * local=true gets a listener, which is told of every change to a key of the cache. A server is
 * identified by its run id, so nothing is tracked behind a proxy or without INFO. */
#ifndef LOCKED_DATA_CACHE_REDIS_INVALIDATION_H
#define LOCKED_DATA_CACHE_REDIS_INVALIDATION_H

#include "data/cache/redis/context.h"
#include "data/cache/redis/local_cache.h"

/* The context's mutex guards it. */
struct invalidator {
    struct cache_context *context;
    struct local_cache *cache;
    struct server_tracker *trackers;
    atomic_size_t active_count; /* of `trackers` */
    nanos next_start_at;
};

/* Stops the listeners. Call it without the mutex. */
void locked_invalidator_close(struct invalidator *invalidator);

/* Whether the server that answered a request for `name` has been reporting changes since before
 * `sent_at`. If it has no listener, this may start one. Call it without the mutex. */
bool locked_invalidator_track_server(struct invalidator *invalidator, struct locked_bytes name,
                                     uint64_t server_run_id, nanos sent_at);

#endif
