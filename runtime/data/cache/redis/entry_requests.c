#include "data/cache/redis/entry_requests.h"

#include <hiredis/hiredis.h>
#include <stdlib.h>

#include "data/cache/redis/redis_cache.h"
#include "data/command/command.h"
#include "data_scripts.h"

/* The first element of a reply of cache_begin.lua. */
enum begin_reply {
    BEGIN_ENTRY,
    BEGIN_COMPUTE,
    BEGIN_WAIT
};

static struct locked_bytes get_name(const struct cache_query *query) {
    return get_store_name(query->keys->ids);
}

static int64_t get_lease_ms(const struct redis_cache *cache) {
    return min_i64(cache->context->settings->watchdog_ms, MAX_TICKET_LEASE_MS);
}

/* `preceding` may be nullptr. It runs first, in the same round trip, and its failure is ignored. */
static bool send_requests(struct redis_cache *cache, const struct cache_query *query,
                          struct redis_request *preceding, struct redis_request *request,
                          struct error *error) {
    struct locked_bytes name = get_name(query);
    if (locked_breaker_get_status(&cache->breaker, name) != BREAKER_CLOSED) {
        locked_fail_outage(error, "an earlier request failed, and Redis has not recovered");
        return false;
    }
    struct redis_request *requests[] = {request, preceding};
    size_t count = 1;
    if (preceding != nullptr) {
        requests[0] = preceding;
        requests[count++] = request;
    }
    for (size_t i = 0; i < count; i++) {
        requests[i]->keys = &name;
        requests[i]->key_count = 1;
    }
    nanos sent_at = read_clock();
    locked_redis_call(cache->context->redis, requests, count,
                      add_ms(sent_at, cache->context->settings->timeout_ms));
    for (size_t i = 0; i < count; i++)
        requests[i]->keys = nullptr;
    if (request->error.status == LOCKED_OK)
        return true;
    bool is_write = request->script != nullptr && request->script != &locked_cache_read_lua;
    locked_breaker_record_failure(&cache->breaker, name, &request->error, sent_at, is_write);
    locked_fail_for_key(error, name, &request->error);
    return false;
}

/* Returns an array of `element_count` elements, which the caller frees, or nullptr. Sets
 * the members of `query` that describe the server. */
static redisReply *request_array(struct redis_cache *cache, struct cache_query *query,
                                 struct redis_request *preceding, struct redis_request *request,
                                 size_t element_count, struct error *error) {
    request->flags |= REQUEST_RAW_REPLY;
    if (!send_requests(cache, query, preceding, request, error))
        return nullptr;
    query->server_run_id = request->server_run_id;
    query->is_server_hidden = request->is_server_hidden;
    if (request->reply->type == REDIS_REPLY_ARRAY && request->reply->elements == element_count)
        return request->reply;
    freeReplyObject(request->reply);
    locked_fail(error, LOCKED_UNAVAILABLE, MESSAGE_UNEXPECTED_REPLY);
    return nullptr;
}

static uint64_t parse_id(const redisReply *reply) {
    return reply->type == REDIS_REPLY_STRING ? strtoull(reply->str, nullptr, 10) : 0;
}

static void move_entry(redisReply **element, struct cache_reply *reply) {
    locked_reply_move_value(element, &reply->value);
    reply->outcome = reply->value.data != nullptr ? CACHE_FOUND : CACHE_ABSENT;
}

/* The next two reply the value and the run id of its server. Unless `ttl_ms` is nullptr, they set
 * it to the time until the value's ttl ends. */
static redisReply *request_plain_entry(struct redis_cache *cache, struct cache_query *query,
                                       int64_t *ttl_ms, struct error *error) {
    struct locked_bytes ttl_args[] = {LITERAL("PTTL"), get_name(query)};
    struct redis_request get_ttl = {
        .args = ttl_args, .arg_count = COUNT_OF(ttl_args), .flags = REQUEST_IDEMPOTENT};
    struct locked_bytes args[] = {LITERAL("HMGET"), get_name(query), query->field,
                                  LITERAL("?server")};
    struct redis_request request = {
        .args = args, .arg_count = COUNT_OF(args), .flags = REQUEST_IDEMPOTENT};
    redisReply *reply =
        request_array(cache, query, ttl_ms != nullptr ? &get_ttl : nullptr, &request, 2, error);
    if (ttl_ms != nullptr && get_ttl.error.status == LOCKED_OK)
        *ttl_ms = get_ttl.integer;
    return reply;
}

static redisReply *request_entry_by_script(struct redis_cache *cache, struct cache_query *query,
                                           int64_t *ttl_ms, struct error *error) {
    struct locked_bytes args[] = {query->field, INTEGER(query->stale_ttl_ms),
                                  INTEGER(query->is_server_hidden)};
    struct redis_request request = {.script = &locked_cache_read_lua,
                                    .args = args,
                                    .arg_count = COUNT_OF(args),
                                    .flags = REQUEST_IDEMPOTENT};
    redisReply *reply = request_array(cache, query, nullptr, &request, 3, error);
    if (ttl_ms != nullptr && reply != nullptr)
        *ttl_ms = reply->element[2]->integer;
    return reply;
}

/* A snapshot or a replica can have an entry that was evicted since it was taken. */
static bool is_current_run(const struct cache_query *query, uint64_t stored_run_id) {
    return stored_run_id == query->server_run_id || stored_run_id == 0 || query->server_run_id == 0;
}

static bool read_entry(struct redis_cache *cache, struct cache_query *query, int64_t *ttl_ms,
                       struct cache_reply *reply, struct error *error) {
    if (locked_eviction_queue_contains(&cache->evictions, get_name(query)) ||
        locked_abandoned_patterns_match(&cache->abandoned, get_user_key(query->keys->ids))) {
        reply->outcome = CACHE_BYPASSED;
        return true;
    }
    bool was_server_hidden = query->is_server_hidden = cache->is_server_hidden;
    auto request_entry = query->stale_ttl_ms > 0 || was_server_hidden ? request_entry_by_script
                                                                      : request_plain_entry;
    redisReply *array = request_entry(cache, query, ttl_ms, error);
    if (array == nullptr)
        return false;
    if (query->is_server_hidden != was_server_hidden)
        cache->is_server_hidden = query->is_server_hidden; /* cache_begin.lua reads it again */
    else if (is_current_run(query, parse_id(array->element[1])))
        move_entry(&array->element[0], reply);
    freeReplyObject(array);
    return true;
}

/* Redis reports an expiry only when it deletes the key, so a copy needs an expiry of its own. Not
 * inlined, so that a local hit does not set up its stack frame. */
[[gnu::noinline]] static bool read_and_copy_entry(struct redis_cache *cache,
                                                  struct cache_query *query,
                                                  struct cache_reply *reply, struct error *error) {
    struct locked_bytes name = get_name(query);
    nanos max_expiry = locked_abandoned_patterns_refresh(&cache->abandoned);
    struct local_versions versions = locked_local_cache_get_versions(&cache->local, name);
    int64_t ttl_ms = 0;
    nanos sent_at = read_clock();
    if (!read_entry(cache, query, cache->invalidator.active_count > 0 ? &ttl_ms : nullptr, reply,
                    error))
        return false;
    bool is_tracked =
        locked_invalidator_track_server(&cache->invalidator, name, query->server_run_id, sent_at);
    /* Redis rounds its clock down, so `ttl_ms` can be up to 1 ms too long. */
    ttl_ms = min_i64(min_i64(ttl_ms - 1, query->local_ttl_ms), MAX_LOCAL_AGE_MS);
    if (is_tracked && reply->outcome == CACHE_FOUND && ttl_ms > 0)
        locked_local_cache_put(&cache->local, query,
                               locked_binary(reply->value.data, reply->value.size), versions,
                               min_i64(add_ms(sent_at, ttl_ms), max_expiry));
    return true;
}

bool locked_redis_cache_get_entry(struct cache_backend *backend, struct cache_query *query,
                                  struct cache_reply *reply, struct error *error) {
    struct redis_cache *cache = get_redis_cache(backend);
    if (query->local_ttl_ms == 0) {
        locked_abandoned_patterns_refresh(&cache->abandoned);
        return read_entry(cache, query, nullptr, reply, error);
    }
    if (!locked_local_cache_get(&cache->local, query, &reply->value))
        return read_and_copy_entry(cache, query, reply, error);
    reply->outcome = CACHE_FOUND;
    return true;
}

static struct cache_lease *start_ticket_lease(struct redis_cache *cache,
                                              const struct cache_query *query, uint64_t token) {
    int64_t lease_ms = get_lease_ms(cache);
    struct background_request renewal = {
        .script = &locked_cache_update_lua,
        .args = {LITERAL("renew"), query->field, UNSIGNED(token), INTEGER(lease_ms)},
        .arg_count = 4};
    return locked_lease_start(&cache->renewer, query->keys, &renewal, lease_ms, true);
}

/* Never sent twice: a late copy could restore a ticket that an eviction has removed. */
bool locked_redis_cache_request_ticket(struct cache_backend *backend, struct cache_query *query,
                                       struct ticket_request request, struct cache_reply *reply,
                                       struct error *error) {
    struct redis_cache *cache = get_redis_cache(backend);
    uint64_t expected_run_id = query->server_run_id;
    bool was_server_hidden = query->is_server_hidden;
    struct locked_bytes args[] = {query->field,
                                  UNSIGNED(generate_cache_id(cache)),
                                  INTEGER(get_lease_ms(cache)),
                                  UNSIGNED(expected_run_id),
                                  INTEGER(request.may_wait),
                                  INTEGER(request.discards_entry),
                                  INTEGER(query->stale_ttl_ms),
                                  INTEGER(was_server_hidden)};
    struct redis_request redis_request = {
        .script = &locked_cache_begin_lua, .args = args, .arg_count = COUNT_OF(args)};
    redisReply *pair = request_array(cache, query, nullptr, &redis_request, 2, error);
    if (pair == nullptr)
        return false;
    if (pair->element[0]->integer == BEGIN_COMPUTE) {
        reply->outcome = CACHE_TICKET_GRANTED;
        reply->ticket.id = parse_id(pair->element[1]);
        reply->ticket.lease = start_ticket_lease(cache, query, reply->ticket.id);
    } else if (pair->element[0]->integer == BEGIN_WAIT) {
        reply->outcome = CACHE_TICKET_TAKEN;
        reply->ticket.id = parse_id(pair->element[1]);
    } else if (query->server_run_id == expected_run_id &&
               query->is_server_hidden == was_server_hidden) {
        move_entry(&pair->element[1], reply);
    }
    freeReplyObject(pair);
    return true;
}

bool locked_redis_cache_release_ticket(struct cache_backend *backend,
                                       const struct cache_query *query,
                                       const struct ticket_release *release, struct error *error) {
    static const char *const actions[] = {[COMPUTATION_CACHEABLE] = "store",
                                          [COMPUTATION_UNCACHEABLE] = "exclude",
                                          [COMPUTATION_ABANDONED] = "release"};
    struct redis_cache *cache = get_redis_cache(backend);
    struct locked_bytes args[] = {to_bytes(actions[release->result]),
                                  query->field,
                                  UNSIGNED(release->token),
                                  INTEGER(get_lease_ms(cache)),
                                  INTEGER(release->ttl_ms),
                                  INTEGER(query->stale_ttl_ms),
                                  release->value};
    bool has_value = release->result == COMPUTATION_CACHEABLE;
    struct redis_request request = {.script = &locked_cache_update_lua,
                                    .args = args,
                                    .arg_count = COUNT_OF(args) - !has_value,
                                    .flags = REQUEST_IDEMPOTENT};
    return send_requests(cache, query, nullptr, &request, error);
}
