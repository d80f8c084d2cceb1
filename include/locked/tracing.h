/* A pair of callbacks around each acquisition and its hold, to open and close a tracer's span. */
#ifndef LOCKED_TRACING_H
#define LOCKED_TRACING_H

#include <locked/site.h>
#include <locked/status.h>

LOCKED_BEGIN_DECLS

/* The library owns it and its keys, from the begin callback until the end callback returns. */
struct locked_span {
    const struct locked_site *site; /* valid until the process ends */
    /* Sorted, without duplicates or the prefix. Each ends in NUL. */
    const struct locked_bytes *keys;
    size_t key_count;

    /* These are 0 in the begin callback. */
    enum locked_status status; /* the cause of a refusal, or how the hold ended */
    bool entered;              /* the call was not refused */
    bool contended;            /* it found a key held */
    int64_t wait_ns;           /* until entry or refusal */
    int64_t hold_ns;           /* from entry to release */
};

/* Runs on the thread that makes the call, before it waits. Returns the span's `span_context`. */
typedef void *locked_span_begin_fn(const struct locked_span *span, void *context);

/* Runs exactly once for each begin: on refusal, on admission if there is nothing to release, or
 * else after the release of the call's last key. An asynchronous acquisition or release may run it
 * on a library thread. A forked child does not end its parent's spans. */
typedef void locked_span_end_fn(const struct locked_span *span, void *span_context, void *context);

/* Sets the process's span callbacks; a NULL for either removes both. Thread-safe. A span that is
 * open keeps the `end` and `context` that it began with. The callbacks may call the library, and
 * those calls have no spans or events. */
LOCKED_API void locked_on_span(locked_span_begin_fn *begin, locked_span_end_fn *end, void *context);

LOCKED_END_DECLS

#endif
