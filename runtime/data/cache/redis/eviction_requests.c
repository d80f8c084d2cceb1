#include "data/cache/redis/eviction_requests.h"

#include <stdlib.h>

#include "data/cache/redis/redis_cache.h"
#include "data/cache/redis/sweep.h"
#include "data/command/command.h"
#include "data_scripts.h"

/* One call of cache_evict.lua for each key. */
struct eviction_batch {
    struct redis_cache *cache;
    const struct key_list *keys;
    uint64_t writer_id;
    int64_t lease_ms; /* 0 ends the writer's lease */
    struct error *error;
};

struct eviction_request {
    struct redis_request request;
    struct locked_bytes name;
};

static void handle_failure(const struct eviction_batch *batch, struct locked_bytes name,
                           const struct error *cause) {
    /* An outage takes precedence, because it means that a stale entry may remain. */
    if (is_eviction_complete(batch->error))
        locked_fail_for_key(batch->error, name, cause);
    if (batch->lease_ms == 0 && !is_eviction_complete(cause))
        locked_eviction_queue_add(&batch->cache->evictions, name, batch->writer_id);
}

/* With the breaker open, an eviction is still sent unless it would time out, because it may
 * succeed. A request that only starts a lease is left to the renewal. */
static bool check_breaker(const struct eviction_batch *batch, struct locked_bytes name) {
    enum breaker_status status = locked_breaker_get_status(&batch->cache->breaker, name);
    if (status == BREAKER_CLOSED || (status == BREAKER_FAILING && batch->lease_ms == 0))
        return true;
    struct error cause;
    locked_fail_outage(&cause, "Redis is not answering; the eviction is queued");
    handle_failure(batch, name, &cause);
    return false;
}

static void send_requests(const struct eviction_batch *batch, struct eviction_request *requests,
                          struct redis_request **pointers) {
    struct locked_bytes args[] = {UNSIGNED(batch->writer_id), INTEGER(batch->lease_ms)};
    size_t count = 0;
    for (size_t i = 0; i < batch->keys->count; i++) {
        struct eviction_request *next = &requests[count];
        next->name = get_store_name(&batch->keys->ids[i]);
        next->request = (struct redis_request){.script = &locked_cache_evict_lua,
                                               .keys = &next->name,
                                               .key_count = 1,
                                               .args = args,
                                               .arg_count = COUNT_OF(args),
                                               .flags = REQUEST_IDEMPOTENT | REQUEST_REPLICATED};
        if (check_breaker(batch, next->name))
            pointers[count++] = &next->request;
    }
    nanos sent_at = read_clock();
    if (count == 0 || locked_redis_call(batch->cache->context->redis, pointers, count,
                                        get_request_deadline(batch->cache->context)))
        return;
    for (size_t i = 0; i < count; i++) {
        const struct error *cause = &requests[i].request.error;
        if (cause->status == LOCKED_OK)
            continue;
        locked_breaker_record_failure(&batch->cache->breaker, requests[i].name, cause, sent_at,
                                      true);
        handle_failure(batch, requests[i].name, cause);
    }
}

static void send_batch(struct eviction_batch batch) {
    struct eviction_request *requests = calloc(batch.keys->count, sizeof *requests);
    struct redis_request **pointers = calloc(batch.keys->count, sizeof(struct redis_request *));
    if (requests != nullptr && pointers != nullptr) {
        send_requests(&batch, requests, pointers);
    } else {
        struct error cause;
        locked_fail_no_memory(&cause);
        for (size_t i = 0; i < batch.keys->count; i++)
            handle_failure(&batch, get_store_name(&batch.keys->ids[i]), &cause);
    }
    free(pointers);
    free(requests);
    /* The server's invalidation may arrive after its reply. A later fill finds the key either
     * evicted or pending. */
    for (size_t i = 0; i < batch.keys->count; i++)
        locked_local_cache_invalidate_key(get_store_name(&batch.keys->ids[i]));
}

struct cache_registration locked_redis_cache_register_writer(struct cache_backend *backend,
                                                             const struct key_list *keys) {
    struct redis_cache *cache = get_redis_cache(backend);
    int64_t lease_ms = cache->context->settings->watchdog_ms;
    uint64_t id = generate_cache_id(cache);
    struct error error = {};
    send_batch((struct eviction_batch){cache, keys, id, lease_ms, &error});
    struct background_request renewal = {.script = &locked_cache_evict_lua,
                                         .args = {UNSIGNED(id), INTEGER(lease_ms)},
                                         .arg_count = 2};
    return (struct cache_registration){id,
                                       locked_lease_start(&cache->renewer, keys, &renewal, lease_ms,
                                                          is_eviction_complete(&error))};
}

bool locked_redis_cache_evict(struct cache_backend *backend, const struct key_list *keys,
                              uint64_t writer_id, struct error *error) {
    error->status = LOCKED_OK;
    send_batch((struct eviction_batch){get_redis_cache(backend), keys, writer_id, 0, error});
    return error->status == LOCKED_OK;
}

/* A sweep needs every server, so an outage of one ends the call's sweeps: each would time out. */
bool locked_redis_cache_evict_matching(struct cache_backend *backend,
                                       const struct key_list *patterns, struct error *error) {
    struct redis_cache *cache = get_redis_cache(backend);
    error->status = LOCKED_OK;
    nanos started_at = read_clock();
    if (cache->breaker.status == BREAKER_TIMING_OUT)
        locked_fail_outage(error, "Redis is not answering; the eviction is queued");
    for (size_t i = 0; i < patterns->count; i++) {
        struct locked_bytes pattern = get_user_key(&patterns->ids[i]);
        if (error->status != LOCKED_OK || !locked_cache_sweep(cache->context, pattern, error))
            locked_eviction_queue_add_pattern(&cache->evictions, pattern);
    }
    if (error->status != LOCKED_OK)
        locked_breaker_record_failure(&cache->breaker, get_store_name(patterns->ids), error,
                                      started_at, true);
    /* A copy may outlive its key in Redis, so the keys that the sweep found are not enough. */
    locked_local_cache_invalidate_all_keys();
    return error->status == LOCKED_OK;
}
