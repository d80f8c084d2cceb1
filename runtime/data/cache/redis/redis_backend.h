/* The cache in Redis. lua/cache.lua describes its layout. */
#ifndef LOCKED_DATA_CACHE_REDIS_REDIS_BACKEND_H
#define LOCKED_DATA_CACHE_REDIS_REDIS_BACKEND_H

#include "data/cache/backend.h"
#include "redis/client.h"

/* Does no I/O. `redis` and `settings` must outlive the backend. Returns nullptr on failure. */
struct cache_backend *locked_redis_cache_open(struct redis *redis, const struct settings *settings,
                                              struct error *error);

#endif
