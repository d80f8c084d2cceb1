/* The activity of each annotation, as counters, as Prometheus text and as events. Everything here
 * is thread-safe. Counts start from zero in each process, a forked child too. */
#ifndef LOCKED_METRICS_H
#define LOCKED_METRICS_H

#include <locked/site.h>
#include <locked/status.h>

LOCKED_BEGIN_DECLS

#define LOCKED_BUCKET_COUNT 14
#define LOCKED_STATUS_SLOTS 16 /* more than any enum locked_status */

/* Each bucket counts the times above the bound of the one before it, up to its own. */
struct locked_histogram {
    uint64_t count;
    uint64_t sum_ns;
    uint64_t buckets[LOCKED_BUCKET_COUNT];
};

/* The longest time that a bucket counts; INT64_MAX for the last. */
LOCKED_API int64_t locked_bucket_bound_ns(size_t bucket);

/* One annotation's metrics. Plain calls and blocks share the site of the `function` "(plain)". */
struct locked_metrics {
    const struct locked_site *site;        /* valid until the process ends */
    uint64_t entered;                      /* calls that got their lock or permit */
    uint64_t contended;                    /* those of them that first found the key held */
    uint64_t refused[LOCKED_STATUS_SLOTS]; /* calls that did not, by enum locked_status */
    uint64_t lost;
    uint64_t renewed;
    struct locked_histogram wait; /* until entry or refusal */
    struct locked_histogram hold; /* from entry to release */
    uint64_t held;                /* gauge: the keys that its calls hold */
    uint64_t waiting;             /* gauge: the calls that wait for a key or for the store */
    uint64_t cache_hits;
    uint64_t cache_misses;
    uint64_t cache_evictions; /* keys and patterns whose eviction the store confirmed */
    uint64_t replays;         /* IDEMPOTENT calls that returned a stored result */
};

/* `metrics` is valid during the call. */
typedef void locked_metrics_fn(const struct locked_metrics *metrics, void *context);

/* Calls `visit`, on this thread, for each site that has been used. It may call the library. */
LOCKED_API void locked_metrics_each(locked_metrics_fn *visit, void *context);

/* The store of the open clients whose URLs have this first address. */
struct locked_store_metrics {
    const char *host; /* a name, an IP address, the path of a Unix socket, or "memory" */
    int port;         /* 0 if it has none */
    bool reachable;   /* no such client's latest request failed with LOCKED_UNAVAILABLE */
};

/* `metrics` and its host are valid during the call. */
typedef void locked_store_metrics_fn(const struct locked_store_metrics *metrics, void *context);

/* As locked_metrics_each(), for each store that has been sent a request. It sends none itself. */
LOCKED_API void locked_metrics_each_store(locked_store_metrics_fn *visit, void *context);

/* All of it in Prometheus's text format, for the caller to free(); NULL if memory ran out. */
LOCKED_API LOCKED_MUST_CHECK char *locked_metrics_prometheus(void);

enum locked_event_kind {
    LOCKED_EVENT_ENTERED,
    LOCKED_EVENT_REFUSED,
    LOCKED_EVENT_LEFT,
    LOCKED_EVENT_RENEWED,
    LOCKED_EVENT_LOST
};

struct locked_event {
    enum locked_event_kind kind;
    const struct locked_site *site; /* valid until the process ends */
    struct locked_bytes key;        /* the first of a list; it has no prefix and no final NUL */
    int64_t duration_ns;            /* the wait if entered or refused, the hold if left */
    enum locked_status status;      /* the cause of a refusal, or how a hold ended */
    bool contended;                 /* if entered */
};

/* `event` and its key are valid during the call. Entry, refusal and exit are reported on the thread
 * that makes the call; renewals and losses on any thread, but never the one that renews locks. A
 * hook may call the library, and receives no events for those calls. */
typedef void locked_event_fn(const struct locked_event *event, void *context);

/* Sets the process's event hook; NULL removes it. A call of the previous hook may still be running
 * when this returns. A hook that falls 16 MiB of events behind misses renewals until it catches up.
 */
LOCKED_API void locked_on_event(locked_event_fn *hook, void *context);

LOCKED_END_DECLS

#endif
