#include "data/cache/redis/redis_backend.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>

#include "core/bytes.h"
#include "data/cache/redis/entry_requests.h"
#include "data/cache/redis/eviction_requests.h"
#include "data/cache/redis/idempotency_requests.h"
#include "data/cache/redis/pattern_writers.h"
#include "data/cache/redis/redis_cache.h"

static bool flush_backend(struct cache_backend *backend, nanos deadline, struct error *error) {
    struct redis_cache *cache = get_redis_cache(backend);
    bool has_no_writes = locked_pending_writes_flush(&cache->record_writes, deadline);
    locked_abandoned_patterns_wait_for_sweep(&cache->abandoned, deadline);
    if (!locked_eviction_queue_wait_until_empty(&cache->evictions, deadline))
        return locked_fail(error, LOCKED_BUSY,
                           "cache evictions are pending: Redis has not confirmed them");
    return has_no_writes ||
           locked_fail(error, LOCKED_BUSY,
                       "writes of IDEMPOTENT records are pending: Redis has not confirmed them");
}

static bool has_same_keys(const struct settings *a, const struct settings *b) {
    if (a->address_count != b->address_count || a->database != b->database ||
        strcmp(a->prefix, b->prefix) != 0 ||
        !bytes_equal(to_bytes(a->master_name ? a->master_name : ""),
                     to_bytes(b->master_name ? b->master_name : "")))
        return false;
    for (size_t i = 0; i < a->address_count; i++)
        if (a->addresses[i].port != b->addresses[i].port ||
            strcmp(a->addresses[i].host, b->addresses[i].host) != 0)
            return false;
    return true;
}

static void discard_pending_writes(struct redis_cache *cache) {
    locked_cache_context_close(cache->context);
    locked_eviction_queue_clear(&cache->evictions);
    locked_pending_writes_clear(&cache->record_writes);
}

/* Another address may name the same data or other data, so both get the writes, which are
 * idempotent. At the same address only the successor does: the former password may be revoked. */
static void retire_backend(struct cache_backend *backend, struct cache_backend *successor) {
    struct redis_cache *cache = get_redis_cache(backend);
    locked_invalidator_close(&cache->invalidator);
    if (successor == nullptr || successor->operations != backend->operations)
        return;
    struct redis_cache *next_cache = get_redis_cache(successor);
    locked_eviction_queue_copy(&cache->evictions, &next_cache->evictions);
    if (locked_pending_writes_copy(&cache->record_writes, &next_cache->record_writes) &&
        has_same_keys(cache->context->settings, next_cache->context->settings))
        discard_pending_writes(cache);
}

static void close_backend(struct cache_backend *backend) {
    struct redis_cache *cache = get_redis_cache(backend);
    locked_invalidator_close(&cache->invalidator);
    locked_local_cache_destroy(&cache->local);
    discard_pending_writes(cache);
    assert(cache->renewer.leases == nullptr);
    locked_eviction_queue_destroy(&cache->evictions);
    locked_abandoned_patterns_destroy(&cache->abandoned);
    locked_pending_writes_destroy(&cache->record_writes);
    locked_breaker_destroy(&cache->breaker);
    locked_cache_context_release(cache->context);
    free(cache);
}

struct cache_backend *locked_redis_cache_open(struct redis *redis, const struct settings *settings,
                                              struct error *error) {
    static const struct cache_operations operations = {
        .get_entry = locked_redis_cache_get_entry,
        .request_ticket = locked_redis_cache_request_ticket,
        .release_ticket = locked_redis_cache_release_ticket,
        .register_writer = locked_redis_cache_register_writer,
        .evict = locked_redis_cache_evict,
        .evict_matching = locked_redis_cache_evict_matching,
        .register_patterns = locked_redis_cache_register_patterns,
        .unregister_patterns = locked_redis_cache_unregister_patterns,
        .flush = flush_backend,
        .retire = retire_backend,
        .close = close_backend,
        .idempotency = &locked_redis_idempotency_operations,
    };
    uint64_t first_id;
    if (getentropy(&first_id, sizeof first_id) != 0) {
        locked_fail_outage(error, "getentropy() failed: %s", strerror(errno));
        return nullptr;
    }
    struct redis_cache *cache = aligned_alloc(alignof(struct redis_cache), sizeof *cache);
    struct cache_context *context =
        cache != nullptr ? locked_cache_context_create(redis, settings) : nullptr;
    if (context == nullptr) {
        free(cache);
        locked_fail_no_memory(error);
        return nullptr;
    }
    *cache = (struct redis_cache){.backend.operations = &operations,
                                  .context = context,
                                  .next_id = first_id,
                                  .invalidator = {.context = context, .cache = &cache->local}};
    locked_local_cache_init(&cache->local);
    locked_breaker_init(&cache->breaker, context);
    locked_lease_renewer_init(&cache->renewer, context);
    locked_pending_writes_init(&cache->record_writes, context);
    locked_eviction_queue_init(&cache->evictions, context);
    locked_abandoned_patterns_init(&cache->abandoned, context, &cache->breaker);
    return &cache->backend;
}
