/* Begins the span of a call from its key list. */
#ifndef LOCKED_SYNC_CONTEXT_CALL_SPAN_H
#define LOCKED_SYNC_CONTEXT_CALL_SPAN_H

#include "sync/context/key_list.h"
#include "telemetry/metrics.h"
#include "telemetry/span.h"

static inline struct locked_bytes get_user_key_at(const void *ids, size_t index) {
    return get_user_key((const struct lock_key *)ids + index);
}

/* `keys` must be finished. `annotation` is used if `metrics` is that of the plain calls. NULL if
 * the call is not traced. */
static inline struct span *begin_call_span(const struct site_metrics *metrics,
                                           enum locked_annotation annotation,
                                           const struct key_list *keys) {
    if (!has_tracer())
        return nullptr;
    return locked_span_begin(locked_get_reported_site(metrics, annotation), get_user_key_at,
                             keys->ids, keys->count);
}

#endif
