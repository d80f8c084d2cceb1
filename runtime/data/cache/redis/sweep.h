/* Evicts every key that matches a pattern, by scanning each server. Entries need no index or
 * generation for this, so it costs hits and misses nothing and covers the entries of any release.
 */
#ifndef LOCKED_DATA_CACHE_REDIS_SWEEP_H
#define LOCKED_DATA_CACHE_REDIS_SWEEP_H

#include "data/cache/redis/context.h"

/* LOCKED_INVALID means that the name holds other data, and so no entry. */
static inline bool is_eviction_complete(const struct error *error) {
    return error->status == LOCKED_OK || error->status == LOCKED_INVALID;
}

/* Evicts every key that matches `pattern` (see key_pattern.h), and waits for the replicas. Blocks,
 * so it is not for the loop thread. Fails early if `context` is closed. */
bool locked_cache_sweep(struct cache_context *context, struct locked_bytes pattern,
                        struct error *error);

#endif
