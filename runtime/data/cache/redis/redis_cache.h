/* The state of one Redis cache backend, for the files that implement its operations. */
#ifndef LOCKED_DATA_CACHE_REDIS_REDIS_CACHE_H
#define LOCKED_DATA_CACHE_REDIS_REDIS_CACHE_H

#include "core/bytes.h"
#include "data/cache/redis/abandoned_patterns.h"
#include "data/cache/redis/breaker.h"
#include "data/cache/redis/eviction_queue.h"
#include "data/cache/redis/invalidation.h"
#include "data/cache/redis/lease.h"
#include "data/cache/redis/pending_writes.h"

struct redis_cache {
    struct cache_backend backend;
    struct cache_context *context;
    atomic_uint_least64_t next_id; /* starts at a random value */
    atomic_bool is_server_hidden;  /* as in the latest reply to a lookup */
    struct circuit_breaker breaker;
    struct lease_renewer renewer;
    struct eviction_queue evictions;
    struct abandoned_patterns abandoned;
    struct pending_writes record_writes;
    struct invalidator invalidator;
    struct local_cache local;
};

static inline struct redis_cache *get_redis_cache(struct cache_backend *backend) {
    return CONTAINER_OF(backend, struct redis_cache, backend);
}

/* An id that no other computation or writer has, in any process. */
static inline uint64_t generate_cache_id(struct redis_cache *cache) {
    return atomic_fetch_add_explicit(&cache->next_id, 1, memory_order_relaxed);
}

#endif
