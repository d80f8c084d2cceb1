#include "data/cache/redis/pattern_writers.h"

#include <inttypes.h>
#include <stdio.h>

#include "data/cache/redis/redis_cache.h"
#include "data/command/command.h"
#include "data_scripts.h"
#include "telemetry/log.h"

struct writer_member {
    char text[2048];
    size_t size;
};

static bool append_pattern(struct writer_member *member, struct locked_bytes pattern) {
    if (member->size + sizeof " :" + DECIMAL_SIZE + pattern.size > sizeof member->text)
        return false;
    member->size += (size_t)sprintf(member->text + member->size, " %zu:", pattern.size);
    memcpy(member->text + member->size, pattern.data, pattern.size);
    member->size += pattern.size;
    return true;
}

/* Patterns that do not fit are replaced by one that matches every key. */
static struct locked_bytes build_member(struct writer_member *member,
                                        const struct key_list *patterns, uint64_t writer_id) {
    size_t id_size = member->size = (size_t)sprintf(member->text, "%" PRIu64, writer_id);
    bool fits = true;
    for (size_t i = 0; fits && i < patterns->count; i++)
        fits = append_pattern(member, get_user_key(&patterns->ids[i]));
    if (!fits) {
        member->size = id_size;
        append_pattern(member, LITERAL("%s"));
    }
    return locked_binary(member->text, member->size);
}

/* A `lease_ms` of 0 removes the writer. */
static bool set_lease(struct redis_cache *cache, struct locked_bytes member, int64_t lease_ms) {
    struct locked_bytes name = cache->abandoned.name;
    if (locked_breaker_get_status(&cache->breaker, name) == BREAKER_TIMING_OUT)
        return false;
    struct locked_bytes args[] = {LITERAL("lease"), member, INTEGER(lease_ms)};
    struct redis_request request = {.script = &locked_cache_patterns_lua,
                                    .keys = &name,
                                    .key_count = 1,
                                    .args = args,
                                    .arg_count = COUNT_OF(args),
                                    .flags = REQUEST_IDEMPOTENT |
                                             (lease_ms > 0 ? REQUEST_REPLICATED : 0)};
    nanos sent_at = read_clock();
    if (locked_redis_call(cache->context->redis, &(struct redis_request *){&request}, 1,
                          get_request_deadline(cache->context)))
        return true;
    locked_breaker_record_failure(&cache->breaker, name, &request.error, sent_at, true);
    if (!request.error.transient)
        locked_log(LOG_OUTAGE, "cannot record an EVICTS body in %s: %s",
                   locked_quote_key(name).text, request.error.text);
    return false;
}

struct cache_registration locked_redis_cache_register_patterns(struct cache_backend *backend,
                                                               const struct key_list *patterns) {
    struct redis_cache *cache = get_redis_cache(backend);
    int64_t lease_ms = cache->context->settings->watchdog_ms;
    uint64_t id = generate_cache_id(cache);
    struct writer_member buffer;
    struct locked_bytes member = build_member(&buffer, patterns, id);
    bool is_granted = set_lease(cache, member, lease_ms);
    struct background_request renewal = {.script = &locked_cache_patterns_lua,
                                         .name = cache->abandoned.name,
                                         .args = {LITERAL("lease"), member, INTEGER(lease_ms)},
                                         .arg_count = 3};
    return (struct cache_registration){
        id, locked_lease_start(&cache->renewer, nullptr, &renewal, lease_ms, is_granted)};
}

/* After a failure the lease ends, which costs one redundant sweep. */
void locked_redis_cache_unregister_patterns(struct cache_backend *backend,
                                            const struct key_list *patterns, uint64_t writer_id) {
    struct writer_member buffer;
    set_lease(get_redis_cache(backend), build_member(&buffer, patterns, writer_id), 0);
}
