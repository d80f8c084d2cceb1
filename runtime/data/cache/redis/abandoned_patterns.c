#include "data/cache/redis/abandoned_patterns.h"

#include <assert.h>
#include <hiredis/hiredis.h>
#include <stdio.h>

#include "data/cache/redis/exit_flush.h"
#include "data/cache/redis/sweep.h"
#include "data/command/command.h"
#include "data/command/key_pattern.h"
#include "data_scripts.h"
#include "telemetry/log.h"

/* While there are patterns: how soon another process's sweep is seen, or a failed one repeated. */
constexpr int64_t RELIST_INTERVAL_MS = 1000;

/* The elements of a listing, the reply of cache_patterns.lua. */
enum listing_index {
    LISTING_TIME,
    LISTING_NEXT_EXPIRY,
    LISTING_FIRST_PATTERN
};

static bool call_script(struct abandoned_patterns *abandoned, struct redis_request *request,
                        struct error *error) {
    request->script = &locked_cache_patterns_lua;
    request->keys = &abandoned->name;
    request->key_count = 1;
    request->flags |= REQUEST_IDEMPOTENT;
    locked_redis_call(abandoned->context->redis, &request, 1,
                      get_request_deadline(abandoned->context));
    *error = request->error;
    return error->status == LOCKED_OK;
}

/* The caller frees the result, which is nullptr after a failure. */
static redisReply *request_listing(struct abandoned_patterns *abandoned, struct error *error) {
    struct redis_request request = {
        .args = &LITERAL("list"), .arg_count = 1, .flags = REQUEST_RAW_REPLY};
    if (!call_script(abandoned, &request, error))
        return nullptr;
    if (request.reply->type == REDIS_REPLY_ARRAY &&
        request.reply->elements >= LISTING_FIRST_PATTERN)
        return request.reply;
    freeReplyObject(request.reply);
    locked_fail(error, LOCKED_UNAVAILABLE, MESSAGE_UNEXPECTED_REPLY);
    return nullptr;
}

/* A writer that was only paused has renewed its lease past the listing's time, and so is kept. */
static bool sweep_listing(struct abandoned_patterns *abandoned, const redisReply *listing,
                          struct error *error) {
    for (size_t i = LISTING_FIRST_PATTERN; i < listing->elements; i++)
        if (!locked_cache_sweep(abandoned->context, locked_reply_get_bytes(listing->element[i]),
                                error))
            return false;
    struct locked_bytes args[] = {LITERAL("remove_until"),
                                  INTEGER(listing->element[LISTING_TIME]->integer)};
    return call_script(abandoned,
                       &(struct redis_request){.args = args, .arg_count = COUNT_OF(args)}, error);
}

static void run_sweep_job(struct job *job) {
    struct abandoned_patterns *abandoned = CONTAINER_OF(job, struct abandoned_patterns, sweep_job);
    struct error error = {};
    redisReply *listing = request_listing(abandoned, &error);
    bool is_swept = listing != nullptr && sweep_listing(abandoned, listing, &error);
    freeReplyObject(listing);
    if (!is_swept && !error.transient)
        locked_log(LOG_OUTAGE, "cannot evict for an EVICTS body that did not return: %s",
                   error.text);

    pthread_mutex_lock(&abandoned->context->mutex);
    if (is_swept)
        abandoned->valid_until = 0;
    abandoned->is_sweeping = false;
    locked_cache_end_exit_delay();
    pthread_cond_broadcast(&abandoned->sweep_ended);
    pthread_mutex_unlock(&abandoned->context->mutex);
}

/* exit() waits for the sweep, or a series of short processes might never finish one. */
static void start_sweep(struct abandoned_patterns *abandoned) {
    abandoned->is_sweeping = true;
    locked_cache_begin_exit_delay(abandoned->context->settings->timeout_ms);
    locked_thread_pool_submit(POOL_SWEEP, &abandoned->sweep_job);
}

/* Takes ownership of `listing`, which may be nullptr. Needs the mutex. */
static void replace_listing(struct abandoned_patterns *abandoned, redisReply *listing,
                            nanos requested_at) {
    int64_t valid_ms = abandoned->context->settings->watchdog_ms;
    /* Redis rounds its clock down, so the time to the next expiry can be up to 1 ms too long. */
    if (listing != nullptr && listing->element[LISTING_NEXT_EXPIRY]->integer > 0)
        valid_ms = min_i64(valid_ms, listing->element[LISTING_NEXT_EXPIRY]->integer - 1);
    if (listing != nullptr && listing->elements > LISTING_FIRST_PATTERN) {
        valid_ms = min_i64(valid_ms, RELIST_INTERVAL_MS);
        if (!abandoned->is_sweeping)
            start_sweep(abandoned);
    } else {
        freeReplyObject(listing);
        listing = nullptr;
    }
    freeReplyObject(atomic_exchange(&abandoned->listing, listing));
    abandoned->requested_at = requested_at;
    abandoned->valid_until = add_ms(requested_at, valid_ms);
}

nanos locked_abandoned_patterns_refresh(struct abandoned_patterns *abandoned) {
    nanos now = read_clock(), valid_until = abandoned->valid_until;
    if (now < valid_until ||
        locked_breaker_get_status(abandoned->breaker, abandoned->name) != BREAKER_CLOSED)
        return valid_until;
    struct error error = {};
    redisReply *listing = request_listing(abandoned, &error);
    /* A permanent error, such as an ACL rule for this key, must not disable the cache. */
    if (listing == nullptr && error.transient) {
        locked_breaker_record_failure(abandoned->breaker, abandoned->name, &error, now, false);
        return valid_until;
    }
    pthread_mutex_lock(&abandoned->context->mutex);
    if (now >= abandoned->requested_at)
        replace_listing(abandoned, listing, now);
    else
        freeReplyObject(listing);
    valid_until = abandoned->valid_until;
    pthread_mutex_unlock(&abandoned->context->mutex);
    return valid_until;
}

bool locked_abandoned_patterns_match(struct abandoned_patterns *abandoned,
                                     struct locked_bytes key) {
    if (abandoned->listing == nullptr)
        return false;
    pthread_mutex_lock(&abandoned->context->mutex);
    const redisReply *listing = abandoned->listing;
    bool matches = false;
    for (size_t i = LISTING_FIRST_PATTERN; listing != nullptr && i < listing->elements; i++)
        matches |= locked_pattern_matches(locked_reply_get_bytes(listing->element[i]), key);
    pthread_mutex_unlock(&abandoned->context->mutex);
    return matches;
}

void locked_abandoned_patterns_wait_for_sweep(struct abandoned_patterns *abandoned,
                                              nanos deadline) {
    pthread_mutex_t *mutex = &abandoned->context->mutex;
    pthread_mutex_lock(mutex);
    while (abandoned->is_sweeping && read_clock() < deadline) {
        struct timespec until = to_monotonic_deadline(deadline);
        pthread_cond_clockwait(&abandoned->sweep_ended, mutex, CLOCK_MONOTONIC, &until);
    }
    pthread_mutex_unlock(mutex);
}

void locked_abandoned_patterns_init(struct abandoned_patterns *abandoned,
                                    struct cache_context *context,
                                    struct circuit_breaker *breaker) {
    *abandoned = (struct abandoned_patterns){.context = context,
                                             .breaker = breaker,
                                             .sweep_job.run = run_sweep_job,
                                             .sweep_ended = PTHREAD_COND_INITIALIZER};
    (void)snprintf(abandoned->name_text, sizeof abandoned->name_text, "%s" PATTERN_WRITERS_KEY,
                   context->settings->prefix);
    abandoned->name = to_bytes(abandoned->name_text);
}

void locked_abandoned_patterns_destroy(struct abandoned_patterns *abandoned) {
    assert(abandoned->context->is_closed);
    locked_abandoned_patterns_wait_for_sweep(abandoned, NEVER);
    pthread_cond_destroy(&abandoned->sweep_ended);
    freeReplyObject(abandoned->listing);
}
