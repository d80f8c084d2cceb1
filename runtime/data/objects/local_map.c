#include <locked/data/local_map.h>
#include <locked/data/map.h>

#include <stdatomic.h>
#include <stdlib.h>

#include "data/command/shared_listener.h"
#include "data/objects/lru.h"

/* How long the absence of the whole map is cached. While its slot migrates, the map would be
 * created on the destination node, and the node that tracks it would send no invalidation. */
#define ABSENT_MAP_TTL_MS 1000

/* One process's cache. The loop thread only increments `version`, because freeing a large cache
 * there would delay lease renewals. */
struct local_cache {
    struct shared_listener shared;
    _Atomic uint64_t version; /* changes on each invalidation; odd while tracking is active */

    pthread_mutex_t mutex; /* guards the rest */
    uint64_t lru_version;
    struct lru lru;
    nanos expires_at; /* a lower bound of the map's expiry; set with the first entry */
    uint64_t hits, misses;
};

struct locked_local_map {
    struct locked_object map;
    size_t max_bytes;
    _Atomic(struct local_cache *) cache;
    char name[];
};

static bool is_tracked(uint64_t version) {
    return version % 2 == 1;
}

static void invalidate_cache(struct local_cache *cache) {
    atomic_fetch_add(&cache->version, 2);
}

static void on_event(struct shared_listener *shared, enum listen_event event,
                     struct locked_bytes key) {
    struct local_cache *cache = CONTAINER_OF(shared, struct local_cache, shared);
    if (shared->is_active != is_tracked(cache->version))
        atomic_fetch_add(&cache->version, 1);
    else if (event != LISTEN_MESSAGE || bytes_equal(key, to_bytes(shared->name)))
        invalidate_cache(cache);
}

static void destroy_cache(struct shared_listener *shared) {
    struct local_cache *cache = CONTAINER_OF(shared, struct local_cache, shared);
    free(cache);
}

/* This process's cache; NULL if memory ran out. */
static struct local_cache *get_cache(struct locked_local_map *local) {
    struct local_cache *current = local->cache;
    if (current && !locked_listener_is_inherited(&current->shared))
        return current;
    struct local_cache *created = malloc(sizeof *created);
    if (!created)
        return nullptr;
    *created = (struct local_cache){
        .shared = {.tracks_key = true, .on_event = on_event, .destroy = destroy_cache},
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .lru.max_bytes = local->max_bytes};
    if (!locked_listener_init(&created->shared, local->name))
        return nullptr;
    if (atomic_compare_exchange_strong(&local->cache, &current, created))
        return created;
    locked_listener_close(&created->shared);
    return current;
}

/* Locks the mutex, removes invalidated entries, and returns the version of the remaining ones. */
static uint64_t lock_and_refresh(struct local_cache *cache) {
    pthread_mutex_lock(&cache->mutex);
    /* Redis reports an expiry only when it deletes the key, which can take minutes. */
    if (cache->lru.entry_count > 0 && cache->expires_at != NEVER &&
        read_clock() >= cache->expires_at)
        invalidate_cache(cache);
    uint64_t version = cache->version;
    if (version != cache->lru_version)
        locked_lru_clear(&cache->lru);
    cache->lru_version = version;
    return version;
}

static bool start_tracking(struct data_call *call, struct locked_local_map *local) {
    struct local_cache *cache = get_cache(local);
    if (!cache)
        return locked_fail_no_memory(&call->error);
    struct data_step check_type = {local->map, READ("HLEN", KEY), as_integer(nullptr)};
    return locked_data_begin(call, DATA_LOCAL_MAP, local->map.client) &&
           locked_data_send(call, &check_type, 1) &&
           locked_listener_start_and_wait(&cache->shared, call,
                                          "Redis did not start client tracking; the ACL must allow "
                                          "CLIENT and the channel __redis__:invalidate");
}

enum locked_status locked_local_map_open(struct locked_object map, size_t max_bytes,
                                         struct locked_local_map **local) {
    if (!local)
        return locked_data_refuse(map, MESSAGE_NULL_RESULT);
    *local = nullptr;
    const char *reason =
        max_bytes < LOCKED_MIN_CACHE_BYTES
            ? "max_bytes is below LOCKED_MIN_CACHE_BYTES; it counts bytes, not entries"
            : locked_data_validate_name(map.name);
    if (reason)
        return locked_data_refuse(map, reason);
    size_t name_size = strlen(map.name) + 1;
    struct locked_local_map *created = malloc(sizeof *created + name_size);
    if (!created)
        return locked_data_fail_no_memory();
    *created =
        (struct locked_local_map){.map = {created->name, map.client}, .max_bytes = max_bytes};
    memcpy(created->name, map.name, name_size);
    struct data_call call = {};
    if (start_tracking(&call, created))
        *local = created;
    else
        locked_local_map_close(created);
    return locked_data_end(&call);
}

void locked_local_map_close(struct locked_local_map *local) {
    struct local_cache *cache = local ? local->cache : nullptr;
    if (cache && !locked_listener_is_inherited(&cache->shared)) {
        locked_lru_clear(&cache->lru);
        locked_listener_close(&cache->shared);
    }
    free(local);
}

/* Caches the value only if no invalidation has arrived since `version` was read, and the reply came
 * from the server that tracks the key. */
static enum locked_status fetch_field(struct locked_local_map *local, struct local_cache *cache,
                                      uint64_t version, bool is_first, struct locked_bytes field,
                                      struct locked_value *value) {
    struct data_call call = {};
    if (!locked_data_begin(&call, DATA_LOCAL_MAP, local->map.client))
        return locked_data_end(&call);
    if (!is_tracked(version))
        locked_listener_start(&cache->shared, &call);
    int64_t ttl_ms = LOCKED_NO_TTL;
    struct data_step steps[] = {{local->map, READ("PTTL", KEY), as_integer(&ttl_ms)},
                                {local->map, READ("HGET", KEY, field), locked_as_value(value)}};
    nanos sent_at = read_clock();
    if (locked_data_send(&call, is_first ? steps : steps + 1, is_first ? 2 : 1) &&
        is_tracked(version) && !call.redirected) {
        if (lock_and_refresh(cache) == version) {
            if (is_first)
                cache->expires_at =
                    add_ms(sent_at, ttl_ms < LOCKED_NO_TTL ? ABSENT_MAP_TTL_MS : ttl_ms);
            locked_lru_put(&cache->lru, field, value);
        }
        pthread_mutex_unlock(&cache->mutex);
    }
    return locked_data_end(&call);
}

/* The cache for a public call; on failure, ends that call and returns NULL. */
static struct local_cache *begin_call(struct locked_local_map *local, const char *refusal_reason) {
    if (!local || refusal_reason) {
        locked_data_refuse(local ? local->map : locked_named(nullptr),
                           local ? refusal_reason : "the map is NULL");
        return nullptr;
    }
    struct local_cache *cache = get_cache(local);
    if (!cache)
        locked_data_fail_no_memory();
    return cache;
}

enum locked_status locked_local_map_get(struct locked_local_map *local, struct locked_bytes field,
                                        struct locked_value *value) {
    if (value)
        *value = (struct locked_value){};
    struct local_cache *cache =
        begin_call(local, value ? locked_data_validate_bytes(field) : MESSAGE_NULL_RESULT);
    if (!cache)
        return locked_last_status();
    uint64_t version = lock_and_refresh(cache);
    bool hit = locked_lru_get(&cache->lru, field, value);
    cache->hits += hit;
    cache->misses += !hit;
    bool is_first = cache->lru.entry_count == 0;
    pthread_mutex_unlock(&cache->mutex);
    return hit ? locked_data_succeed() : fetch_field(local, cache, version, is_first, field, value);
}

/* The invalidation message for a write may arrive after its reply. */
static enum locked_status invalidate_after_write(struct local_cache *cache,
                                                 enum locked_status status) {
    invalidate_cache(cache);
    return status;
}

enum locked_status locked_local_map_put(struct locked_local_map *local, struct locked_bytes field,
                                        struct locked_bytes value, bool *added) {
    if (added)
        *added = false;
    struct local_cache *cache = begin_call(local, nullptr);
    return cache ? invalidate_after_write(cache, locked_map_put(local->map, field, value, added))
                 : locked_last_status();
}

enum locked_status locked_local_map_remove(struct locked_local_map *local,
                                           struct locked_bytes field, bool *removed) {
    if (removed)
        *removed = false;
    struct local_cache *cache = begin_call(local, nullptr);
    return cache ? invalidate_after_write(cache, locked_map_remove(local->map, field, removed))
                 : locked_last_status();
}

enum locked_status locked_local_map_stats(struct locked_local_map *local,
                                          struct locked_local_stats *stats) {
    if (!stats)
        return locked_data_refuse(locked_named(nullptr), MESSAGE_NULL_RESULT);
    *stats = (struct locked_local_stats){};
    struct local_cache *cache = begin_call(local, nullptr);
    if (!cache)
        return locked_last_status();
    lock_and_refresh(cache);
    *stats = (struct locked_local_stats){cache->hits, cache->misses, cache->lru.entry_count,
                                         cache->lru.byte_count};
    pthread_mutex_unlock(&cache->mutex);
    return locked_data_succeed();
}
