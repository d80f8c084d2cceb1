#include "data/cache/redis/local_cache.h"

#include <stdlib.h>
#include <xxhash.h>

#include "core/bytes.h"
#include "data/command/value.h"

/* 64 MiB in total. */
constexpr size_t THREAD_SHARD_BYTES = (size_t)128 << 10;
constexpr size_t KEY_SHARD_BYTES = (size_t)3584 << 10;

/* For a larger copy, decoding costs more than a shared mutex. */
constexpr size_t MAX_THREAD_COPY_BYTES = THREAD_SHARD_BYTES / 16;

/* Keys with equal hashes share a version, which costs them only a refill. */
static atomic_uint key_versions[1 << 16];

/* The value of an LRU entry. */
struct local_copy {
    struct local_versions versions;
    const atomic_uint *key_version; /* so that a hit need not hash the name */
    nanos expires_at;
    char data[]; /* with a NUL, which the value's size does not count */
};

/* The LRU field of one entry: the size of its name, its name and its field. */
struct local_id {
    struct locked_bytes bytes;
    struct locked_bytes name;
    char *allocated;
    char buffer[256];
};

static uint64_t hash_name(struct locked_bytes name) {
    return XXH3_64bits(name.data, name.size);
}

static atomic_uint *get_key_version(struct locked_bytes name) {
    return &key_versions[hash_name(name) % COUNT_OF(key_versions)];
}

/* False if memory ran out. The caller frees `id->allocated`. */
static bool build_id(struct local_id *id, const struct cache_query *query) {
    struct locked_bytes name = get_store_name(query->keys->ids);
    size_t size = sizeof name.size + name.size + query->field.size;
    id->allocated = size > sizeof id->buffer ? malloc(size) : nullptr;
    char *start = size > sizeof id->buffer ? id->allocated : id->buffer;
    if (start == nullptr)
        return false;
    memcpy(start, &name.size, sizeof name.size);
    memcpy(start + sizeof name.size, name.data, name.size);
    memcpy(start + sizeof name.size + name.size, query->field.data, query->field.size);
    id->bytes = (struct locked_bytes){start, size};
    id->name = name;
    return true;
}

static struct local_shard *get_thread_shard(struct local_cache *cache) {
    static atomic_size_t thread_count;
    static thread_local size_t thread_number;
    if (thread_number == 0)
        thread_number = ++thread_count;
    return &cache->thread_shards[thread_number % THREAD_SHARD_COUNT];
}

static struct local_shard *get_key_shard(struct local_cache *cache, const struct local_id *id) {
    return &cache->key_shards[hash_name(id->name) % KEY_SHARD_COUNT];
}

static bool is_copy_valid(const struct local_cache *cache, const struct local_copy *copy) {
    return copy->versions.of_cache == cache->version &&
           copy->versions.of_key == *copy->key_version && read_clock() < copy->expires_at;
}

static bool find_valid_copy(const struct local_cache *cache, struct local_shard *shard,
                            const struct local_id *id, struct locked_value *copy) {
    pthread_mutex_lock(&shard->mutex);
    bool is_found = locked_lru_get(&shard->lru, id->bytes, copy);
    pthread_mutex_unlock(&shard->mutex);
    if (!is_found || is_copy_valid(cache, (const void *)copy->data))
        return is_found;
    locked_value_free(copy);
    return false;
}

/* Frees `copy`. */
static void replace_copy(struct local_shard *shard, const struct local_id *id,
                         struct locked_value *copy) {
    pthread_mutex_lock(&shard->mutex);
    locked_lru_remove(&shard->lru, id->bytes);
    locked_lru_put(&shard->lru, id->bytes, copy);
    pthread_mutex_unlock(&shard->mutex);
    locked_value_free(copy);
}

static bool find_copy(struct local_cache *cache, const struct local_id *id,
                      struct locked_value *copy) {
    struct local_shard *thread_shard = get_thread_shard(cache);
    if (find_valid_copy(cache, thread_shard, id, copy))
        return true;
    if (!find_valid_copy(cache, get_key_shard(cache, id), id, copy))
        return false;
    struct locked_value duplicate; /* so that threads share no reference count */
    if (copy->size <= MAX_THREAD_COPY_BYTES &&
        locked_value_copy(locked_binary(copy->data, copy->size), &duplicate))
        replace_copy(thread_shard, id, &duplicate);
    return true;
}

bool locked_local_cache_get(struct local_cache *cache, const struct cache_query *query,
                            struct locked_value *value) {
    struct local_id id;
    bool is_found = build_id(&id, query) && find_copy(cache, &id, value);
    free(id.allocated);
    if (is_found) {
        value->data += offsetof(struct local_copy, data);
        value->size -= offsetof(struct local_copy, data);
    }
    return is_found;
}

void locked_local_cache_put(struct local_cache *cache, const struct cache_query *query,
                            struct locked_bytes value, struct local_versions versions,
                            nanos expires_at) {
    size_t size = offsetof(struct local_copy, data) + value.size;
    struct local_id id;
    if (size > KEY_SHARD_BYTES || !build_id(&id, query))
        return;
    struct local_copy *copy = malloc(size + 1);
    if (copy != nullptr) {
        *copy = (struct local_copy){versions, get_key_version(id.name), expires_at};
        *(char *)mempcpy(copy->data, value.data, value.size) = '\0';
        replace_copy(get_key_shard(cache, &id), &id,
                     &(struct locked_value){(char *)copy, size, copy, free});
    }
    free(id.allocated);
}

struct local_versions locked_local_cache_get_versions(const struct local_cache *cache,
                                                      struct locked_bytes name) {
    return (struct local_versions){cache->version, *get_key_version(name)};
}

void locked_local_cache_invalidate_key(struct locked_bytes name) {
    atomic_fetch_add(get_key_version(name), 1);
}

void locked_local_cache_invalidate_all_keys(void) {
    for (size_t i = 0; i < COUNT_OF(key_versions); i++)
        atomic_fetch_add(&key_versions[i], 1);
}

static void init_shards(struct local_shard *shards, size_t count, size_t max_bytes) {
    for (size_t i = 0; i < count; i++)
        shards[i] = (struct local_shard){PTHREAD_MUTEX_INITIALIZER, {.max_bytes = max_bytes}};
}

static void destroy_shards(struct local_shard *shards, size_t count) {
    for (size_t i = 0; i < count; i++) {
        locked_lru_clear(&shards[i].lru);
        pthread_mutex_destroy(&shards[i].mutex);
    }
}

void locked_local_cache_init(struct local_cache *cache) {
    atomic_init(&cache->version, 0);
    init_shards(cache->thread_shards, THREAD_SHARD_COUNT, THREAD_SHARD_BYTES);
    init_shards(cache->key_shards, KEY_SHARD_COUNT, KEY_SHARD_BYTES);
}

void locked_local_cache_destroy(struct local_cache *cache) {
    destroy_shards(cache->thread_shards, THREAD_SHARD_COUNT);
    destroy_shards(cache->key_shards, KEY_SHARD_COUNT);
}
