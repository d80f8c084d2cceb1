/* Delivers spans to the callbacks of locked_on_span(). One thread uses a span at a time. Every
 * function keeps errno and the thread's last error, and needs no mutex to be held. */
#ifndef LOCKED_TELEMETRY_SPAN_H
#define LOCKED_TELEMETRY_SPAN_H

#include "core/clock.h"
#include "core/export.h"
#include "core/thread_pool.h"
#include "telemetry/hooks.h"

struct span {
    struct locked_span info;
    size_t held_key_count; /* for the engine: the keys that the call has yet to release */
    struct span *next;     /* for the engine: among the spans that one release ends */

    struct tracer tracer;
    void *span_context;
    nanos entered_at;
    unsigned fork_generation;
    struct job end_job;
    struct locked_bytes keys[];
};

static inline bool has_tracer(void) {
    return atomic_load_explicit(&locked_is_tracer_set, memory_order_relaxed);
}

typedef struct locked_bytes key_getter(const void *keys, size_t index);

/* Copies the keys and runs the begin callback. NULL if there is none, if the caller is itself a
 * callback, or if memory ran out. */
LOCKED_FOR_DATA struct span *locked_span_begin(const struct locked_site *site, key_getter *get_key,
                                               const void *keys, size_t key_count);

/* Records the entry or the refusal. */
LOCKED_FOR_DATA void locked_span_end_wait(struct span *span, bool has_entered, bool was_contended,
                                          nanos start_time, nanos now);

/* Runs the end callback, on a worker if this is the loop thread, and frees the span. A failure that
 * is already in `info.status` takes precedence over `status`. */
LOCKED_FOR_DATA void locked_span_end(struct span *span, enum locked_status status, nanos now);

#endif
