#include "sync/engine/call_telemetry.h"

#include <utlist.h>

#include "sync/table/grant.h"
#include "telemetry/span.h"

/* A re-entry adds no held key, except for a plain read lock, which outlasts a downgrade. */
static bool is_counted_as_held(const struct grant_ref *ref) {
    return !ref->is_nested || (ref->mode == LOCKED_READ && ref->frame == nullptr);
}

void locked_record_refused_key(struct call *call) {
    const struct lock_request *request = call->requests;
    while (has_grant(request) && request + 1 < call->requests + call->keys.count)
        request++;
    if (call->refused_key == nullptr)
        call->refused_key = request->key;
    if (call->kind->id == STORE_RATE && call->error.status == LOCKED_BUSY)
        call->remaining = request->remaining;
}

static void record_remaining(struct call *call) {
    call->remaining = call->requests[0].remaining;
    for (size_t i = 1; i < call->keys.count; i++)
        call->remaining = min_i64(call->remaining, call->requests[i].remaining);
}

static void record_held_keys(const struct call *call, struct span *span) {
    int64_t held_count = 0;
    for (size_t i = 0; i < call->keys.count; i++) {
        call->requests[i].ref->span = span;
        held_count += is_counted_as_held(call->requests[i].ref);
    }
    if (held_count != 0)
        locked_add_to_counter(call->metrics, GAUGE_HELD, held_count);
    if (span != nullptr)
        span->held_key_count = call->keys.count;
}

void locked_record_entry(struct acquisition *acquisition, nanos now) {
    struct call *call = acquisition->call;
    struct span *span = acquisition->span;
    if (span != nullptr)
        locked_span_end_wait(span, true, acquisition->was_contended, acquisition->start_time, now);
    if (call->kind->id == STORE_RATE)
        record_remaining(call);
    if (call->kind->has_lease)
        record_held_keys(call, span);
    else if (span != nullptr)
        locked_span_end(span, LOCKED_OK, now);
    locked_record_acquisition(call->metrics, get_user_key(call->keys.ids),
                              now - acquisition->start_time, acquisition->was_contended);
}

void locked_record_failure(struct acquisition *acquisition, bool is_admitted, nanos now) {
    struct call *call = acquisition->call;
    if (call->error.status == LOCKED_BUSY)
        call->retry_after_ms = acquisition->retry_after_ms;
    locked_record_refusal(call->metrics, get_user_key(call->keys.ids),
                          now - acquisition->start_time, call->error.status);
    if (acquisition->span == nullptr)
        return;
    locked_span_end_wait(acquisition->span, is_admitted, acquisition->was_contended,
                         acquisition->start_time, now);
    locked_span_end(acquisition->span, is_admitted ? LOCKED_OK : call->error.status, now);
}

void locked_record_key_release(struct release *release, const struct grant_ref *ref) {
    if (is_counted_as_held(ref))
        locked_add_to_counter(ref->metrics, GAUGE_HELD, -1);
    struct span *span = ref->span;
    if (span == nullptr)
        return;
    /* A later release may end the span, and would not see the loss of this key. */
    if (!is_grant_live(ref->grant, release->start_time))
        span->info.status = LOCKED_LOST;
    if (--span->held_key_count == 0)
        LL_PREPEND(release->spans, span);
}

void locked_end_release_spans(struct release *release) {
    while (release->spans != nullptr) {
        struct span *span = release->spans;
        release->spans = span->next;
        locked_span_end(span, release->error->status, release->start_time);
    }
}
