/* CACHED and locked_cached(): looks up a call's entry, and records its result and metrics. */
#include <errno.h>
#include <stdlib.h>

#include "data/cache/cached_call.h"
#include "data/cache/result.h"
#include "guard/outcome.h"
#include "sync/context/call_span.h"
#include "sync/context/options.h"
#include "telemetry/log.h"
#include "telemetry/metrics.h"

/* Counts the computations that have a ticket, over all functions. */
static struct locked_call_site ticket_site = {
    .info = {.function = "(cache)", .keys = "", .file = ""}};

static bool build_field(struct cached_call *cached, const struct locked_lookup *lookup,
                        const struct locked_part *parts, size_t part_count, struct error *error) {
    struct locked_bytes *field = &cached->entry.query.field;
    *field = locked_cache_build_field(&cached->field, lookup, cached->entry.options.codec, parts,
                                      part_count);
    return field->data != nullptr || locked_fail_no_memory(error);
}

static bool is_computing(const struct cached_call *cached) {
    return cached->entry.state == ENTRY_COMPUTING;
}

static void end_call(struct cached_call *cached, enum locked_status status, nanos now) {
    if (cached->span != nullptr)
        locked_span_end(cached->span, status, now);
    locked_cached_call_release(cached);
}

static void find_result(struct data_call *call, struct cached_call *cached,
                        const struct locked_options *options, const struct locked_part *parts,
                        size_t part_count, struct locked_lookup *lookup) {
    struct cache_entry *entry = &cached->entry;
    if (!locked_options_read(options, &entry->options, &call->error) ||
        !locked_result_check_options(&entry->options, &call->error))
        return;
    entry->metrics = cached->metrics;
    entry->query.keys = &cached->keys;
    entry->query.local_ttl_ms = entry->options.local ? entry->options.ttl : 0;
    entry->query.stale_ttl_ms = entry->options.stale_ttl;
    struct cache_backend *backend = locked_cache_begin_call(call, entry->options.client);
    if (backend == nullptr || !locked_cache_build_names(call, parts, part_count, &cached->keys) ||
        !build_field(cached, lookup, parts, part_count, &call->error))
        return;
    cached->span = begin_call_span(cached->metrics, LOCKED_ANNOTATION_CACHED, &cached->keys);
    locked_cache_find_entry(call, backend, entry, lookup);
}

/* A cache only saves work, so without it the caller computes. */
static void ignore_outage(struct data_call *call) {
    if (call->error.status != LOCKED_UNAVAILABLE && call->error.status != LOCKED_NO_MEMORY)
        return;
    locked_log(LOG_OUTAGE, "computing without the cache: %s", call->error.text);
    call->error.status = LOCKED_OK;
}

static struct locked_bytes get_key(const struct cached_call *cached) {
    return cached->entry.query.field.data != nullptr ? get_user_key(cached->keys.ids) : LITERAL("");
}

static void store_result(struct cache_entry *entry, enum computation_result result,
                         struct locked_bytes value) {
    char *storage = nullptr;
    if (result == COMPUTATION_CACHEABLE &&
        !locked_result_encode(entry->options.codec, &value, &storage))
        result = COMPUTATION_UNCACHEABLE;
    locked_cache_end_computation(entry, result, value);
    free(storage);
}

static void finish_call(struct cleanup_handler *cleanup, enum computation_result result,
                        struct locked_bytes value) {
    int saved_errno = errno;
    struct last_error saved_error;
    locked_last_error_save(&saved_error);
    struct cached_call *cached = CONTAINER_OF(cleanup, struct cached_call, cleanup);
    nanos duration = read_clock() - cached->entered_at;
    locked_record_hold_end(cached->metrics, get_key(cached), duration, LOCKED_OK);
    if (is_computing(cached)) {
        locked_record_hold_end(locked_get_site_metrics(&ticket_site), get_key(cached), duration,
                               LOCKED_OK);
        store_result(&cached->entry, result, value);
    }
    locked_cleanup_remove(cleanup);
    end_call(cached, LOCKED_OK, cached->entered_at + duration);
    locked_last_error_restore(&saved_error);
    errno = saved_errno;
}

static void abandon_call(struct cleanup_handler *cleanup) {
    finish_call(cleanup, COMPUTATION_ABANDONED, LITERAL(""));
}

static void record_entry_metrics(const struct cached_call *cached, nanos waited,
                                 enum locked_status status) {
    if (cached->span != nullptr)
        locked_span_end_wait(cached->span, status == LOCKED_OK, cached->entry.is_contended,
                             cached->entered_at - waited, cached->entered_at);
    if (status == LOCKED_OK)
        locked_add_to_counter(
            cached->metrics,
            cached->entry.state == ENTRY_HIT ? COUNTER_CACHE_HITS : COUNTER_CACHE_MISSES, 1);
    if (is_computing(cached))
        locked_record_acquisition(locked_get_site_metrics(&ticket_site), get_key(cached), waited,
                                  cached->entry.is_contended);
    if (status == LOCKED_OK)
        locked_record_acquisition(cached->metrics, get_key(cached), waited, false);
    else
        locked_record_refusal(cached->metrics, get_key(cached), waited, status);
}

static enum locked_status begin_call(struct locked_call_site *site,
                                     const struct locked_options *options,
                                     const struct locked_part *parts, size_t part_count,
                                     struct locked_lookup *lookup) {
    int saved_errno = errno;
    nanos started_at = read_clock();
    struct data_call call = {};
    struct cached_call *cached = locked_cached_call_allocate();
    if (cached == nullptr) {
        locked_fail_no_memory(&call.error);
        return locked_data_end(&call);
    }
    cached->metrics = locked_get_site_metrics(site);
    find_result(&call, cached, options, parts, part_count, lookup);
    lookup->hit = cached->entry.state == ENTRY_HIT;
    ignore_outage(&call);
    cached->entered_at = read_clock();
    record_entry_metrics(cached, cached->entered_at - started_at, call.error.status);
    cached->cleanup =
        (struct cleanup_handler){.frame = lookup,
                                 .session = is_computing(cached) ? call.session : nullptr,
                                 .abandon = abandon_call};
    bool must_compute = call.error.status == LOCKED_OK && !lookup->hit;
    if (must_compute) {
        locked_cleanup_push(&cached->cleanup);
        lookup->call_number = cached->cleanup.number;
    }
    errno = saved_errno;
    enum locked_status status = locked_data_end(&call);
    if (status != LOCKED_OK)
        locked_set_refusal(locked_get_reported_site(cached->metrics, LOCKED_ANNOTATION_CACHED),
                           get_key(cached));
    if (!must_compute)
        end_call(cached, status, cached->entered_at);
    return status;
}

bool locked_look_up(struct locked_guard *guard, struct locked_call_site *site,
                    const struct locked_options *options, const struct locked_part *parts,
                    size_t part_count, struct locked_lookup *lookup) {
    bool is_admitted = begin_call(site, options, parts, part_count, lookup) == LOCKED_OK;
    guard->is_body_skipped = lookup->hit;
    if (!is_admitted)
        locked_save_refusal(guard);
    return is_admitted;
}

void locked_store_result(struct locked_lookup *lookup, const void *result) {
    struct cleanup_handler *cleanup = locked_cleanup_find(lookup, lookup->call_number);
    if (cleanup != nullptr)
        finish_call(cleanup, result != nullptr ? COMPUTATION_CACHEABLE : COMPUTATION_UNCACHEABLE,
                    locked_binary(result, lookup->size));
}

/* It has a guard, as a wrapper does, so that an exception or a jump out of `compute` ends the call.
 */
[[gnu::noinline]] static void run_plain_call(const char *key, const struct locked_options *options,
                                             struct locked_lookup *lookup,
                                             locked_compute_fn *compute, void *context) {
    [[gnu::cleanup(locked_leave)]] struct locked_guard guard = LOCKED_NEW_GUARD;
    LOCKED_RECORD_FRAME(guard);
    struct locked_part part = make_key_part(key);
    if (locked_look_up(&guard, nullptr, options, &part, 1, lookup) && !lookup->hit)
        locked_store_result(lookup, compute(lookup->result, context) ? lookup->result : nullptr);
}

enum locked_status locked_cached(const char *key, const char *format,
                                 const struct locked_options *options, void *result, size_t size,
                                 locked_compute_fn *compute, void *context) {
    if (format == nullptr || result == nullptr || compute == nullptr)
        return locked_data_refuse(locked_named(key), "format, result and compute must not be NULL");
    struct locked_lookup lookup = {.format = format, .result = result, .size = size};
    run_plain_call(key, options, &lookup, compute, context);
    return locked_last_status();
}
