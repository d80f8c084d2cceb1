/* The copies of entries that CACHED(local=true) keeps in the process. Thread-safe.
 *
 * An invalidation only increments a version. A copy has the versions from before the request that
 * read it, and counts only while they are current, so a fill that races an invalidation is never
 * served. Each thread reads through a small shard of its own, so that a hot key has no hot mutex.
 */
#ifndef LOCKED_DATA_CACHE_REDIS_LOCAL_CACHE_H
#define LOCKED_DATA_CACHE_REDIS_LOCAL_CACHE_H

#include <pthread.h>
#include <stdatomic.h>

#include "data/cache/backend.h"
#include "data/objects/lru.h"

/* Bounds the age of a copy whose invalidation is delayed or lost in a way that nothing detects. */
constexpr int64_t MAX_LOCAL_AGE_MS = 10000;

constexpr size_t THREAD_SHARD_COUNT = 64;
constexpr size_t KEY_SHARD_COUNT = 16;

struct local_shard {
    alignas(64) pthread_mutex_t mutex;
    struct lru lru;
};

struct local_cache {
    atomic_uint version; /* of all keys */
    struct local_shard thread_shards[THREAD_SHARD_COUNT];
    struct local_shard key_shards[KEY_SHARD_COUNT];
};

struct local_versions {
    unsigned of_cache, of_key;
};

void locked_local_cache_init(struct local_cache *cache);
void locked_local_cache_destroy(struct local_cache *cache);

/* Read them before sending the request whose reply goes to locked_local_cache_put(). */
struct local_versions locked_local_cache_get_versions(const struct local_cache *cache,
                                                      struct locked_bytes name);

/* Sets `*value`, which the caller frees, if there is a valid copy. */
bool locked_local_cache_get(struct local_cache *cache, const struct cache_query *query,
                            struct locked_value *value);

/* Copies `value`, unless it is too large or memory runs out. */
void locked_local_cache_put(struct local_cache *cache, const struct cache_query *query,
                            struct locked_bytes value, struct local_versions versions,
                            nanos expires_at);

/* Invalidates the copies of one key, in the caches of all clients. Does not block. */
void locked_local_cache_invalidate_key(struct locked_bytes name);

/* The same for every key. */
void locked_local_cache_invalidate_all_keys(void);

static inline void invalidate_local_cache(struct local_cache *cache) {
    atomic_fetch_add(&cache->version, 1);
}

#endif
