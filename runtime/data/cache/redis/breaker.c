#include "data/cache/redis/breaker.h"

#include <assert.h>
#include <stdlib.h>

#include "data/command/command.h"
#include "data_scripts.h"
#include "redis/dedicated_connection.h"

/* A failure that may affect only some keys, such as one server behind a proxy, opens the breaker
 * only if it delays callers. */
constexpr nanos MIN_SLOW_FAILURE_TIME = 5 * MILLISECOND;

/* A permanent error, such as a refused login, may also be an ACL rule for only the probe's key. So
 * callers try again after this long. */
constexpr nanos PERMANENT_ERROR_OPEN_TIME = 2 * SECOND;

static struct cache_context *get_context(const struct circuit_breaker *breaker) {
    return breaker->probe_timer.context;
}

static enum breaker_status classify_result(const struct settings *settings,
                                           const struct error *error, nanos sent_at) {
    if (error->status != LOCKED_UNAVAILABLE)
        return BREAKER_CLOSED;
    nanos elapsed = read_clock() - sent_at;
    if (elapsed >= settings->timeout_ms * MILLISECOND / 2)
        return BREAKER_TIMING_OUT;
    bool may_be_partial = settings->topology == TOPOLOGY_PROXY || !error->transient;
    return may_be_partial && elapsed < MIN_SLOW_FAILURE_TIME ? BREAKER_CLOSED : BREAKER_FAILING;
}

/* Whether `name` is known to be on another node than the key that failed. */
static bool is_on_other_node(struct circuit_breaker *breaker, struct locked_bytes name) {
    struct error ignored;
    bool is_cluster = false;
    locked_redis_is_cluster(get_context(breaker)->redis, &is_cluster, 0, &ignored);
    if (!is_cluster)
        return false;
    struct redis_node *node =
        locked_redis_find_node(get_context(breaker)->redis, name, 0, &ignored);
    return node != nullptr && node != locked_redis_find_node(get_context(breaker)->redis,
                                                             breaker->probe_name, 0, &ignored);
}

enum breaker_status locked_breaker_get_status(struct circuit_breaker *breaker,
                                              struct locked_bytes name) {
    if (atomic_load_explicit(&breaker->status, memory_order_relaxed) == BREAKER_CLOSED)
        return BREAKER_CLOSED;
    pthread_mutex_lock(&get_context(breaker)->mutex);
    enum breaker_status status = breaker->status;
    if (status != BREAKER_CLOSED && !breaker->covers_all_nodes && is_on_other_node(breaker, name))
        status = BREAKER_CLOSED;
    pthread_mutex_unlock(&get_context(breaker)->mutex);
    return status;
}

static void open_breaker(struct circuit_breaker *breaker, struct locked_bytes name,
                         enum breaker_status status) {
    char *copy = malloc(name.size);
    if (copy == nullptr)
        return;
    breaker->probe_name = (struct locked_bytes){memcpy(copy, name.data, name.size), name.size};
    breaker->status = status;
    breaker->opened_at = read_clock();
    locked_cache_timer_schedule(&breaker->probe_timer, 0);
}

void locked_breaker_record_failure(struct circuit_breaker *breaker, struct locked_bytes name,
                                   const struct error *error, nanos sent_at, bool is_write) {
    enum breaker_status status = classify_result(get_context(breaker)->settings, error, sent_at);
    if (status == BREAKER_CLOSED || (status == BREAKER_FAILING && is_write))
        return;
    pthread_mutex_lock(&get_context(breaker)->mutex);
    if (breaker->status == BREAKER_CLOSED)
        open_breaker(breaker, name, status);
    else
        breaker->covers_all_nodes |= is_on_other_node(breaker, name);
    pthread_mutex_unlock(&get_context(breaker)->mutex);
}

static void close_breaker(struct circuit_breaker *breaker) {
    free((void *)breaker->probe_name.data);
    breaker->probe_name = (struct locked_bytes){};
    breaker->covers_all_nodes = false;
    breaker->status = BREAKER_CLOSED;
}

static void schedule_probe(struct circuit_breaker *breaker, nanos sent_at) {
    locked_cache_timer_schedule(&breaker->probe_timer,
                                locked_cache_get_retry_time(get_context(breaker), sent_at));
}

static void complete_probe(const struct background_request *request, const struct error *error) {
    struct circuit_breaker *breaker = request->owner;
    enum breaker_status status =
        classify_result(get_context(breaker)->settings, error, request->sent_at);
    if (error->status == LOCKED_UNAVAILABLE && !error->transient)
        status = read_clock() < breaker->opened_at + PERMANENT_ERROR_OPEN_TIME ? BREAKER_FAILING
                                                                               : BREAKER_CLOSED;
    if (status == BREAKER_CLOSED) {
        close_breaker(breaker);
        return;
    }
    breaker->status = status;
    schedule_probe(breaker, request->sent_at);
}

static void send_probe(struct cache_timer *timer) {
    struct circuit_breaker *breaker = CONTAINER_OF(timer, struct circuit_breaker, probe_timer);
    assert(breaker->status != BREAKER_CLOSED);
    /* No ticket has an empty token, so this changes nothing. It is a script because a server whose
     * writes are paused still answers plain reads. */
    struct background_request probe = {
        .script = &locked_cache_update_lua,
        .name = breaker->probe_name,
        .args = {LITERAL("renew"), LITERAL(""), LITERAL(""), LITERAL("0")},
        .arg_count = 4,
        .owner = breaker,
        .done = complete_probe};
    if (!locked_cache_submit(get_context(breaker), &probe))
        schedule_probe(breaker, read_clock());
}

void locked_breaker_init(struct circuit_breaker *breaker, struct cache_context *context) {
    *breaker = (struct circuit_breaker){};
    locked_cache_timer_init(&breaker->probe_timer, context, send_probe);
}

void locked_breaker_destroy(struct circuit_breaker *breaker) {
    close_breaker(breaker);
}
