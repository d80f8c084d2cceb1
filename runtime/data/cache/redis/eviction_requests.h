/* The operations of backend.h that evict keys, in Redis. */
#ifndef LOCKED_DATA_CACHE_REDIS_EVICTION_REQUESTS_H
#define LOCKED_DATA_CACHE_REDIS_EVICTION_REQUESTS_H

#include "data/cache/backend.h"

struct cache_registration locked_redis_cache_register_writer(struct cache_backend *backend,
                                                             const struct key_list *keys);
bool locked_redis_cache_evict(struct cache_backend *backend, const struct key_list *keys,
                              uint64_t writer_id, struct error *error);
bool locked_redis_cache_evict_matching(struct cache_backend *backend,
                                       const struct key_list *patterns, struct error *error);

#endif
