/* The storage under CACHED and EVICTS.
 *
 * A key has any number of entries, each identified by a field. A caller that misses requests a
 * ticket, which permits it to store that entry. An eviction removes the key's entries and tickets,
 * so a result that was computed before the eviction cannot be stored after it. */
#ifndef LOCKED_DATA_CACHE_BACKEND_H
#define LOCKED_DATA_CACHE_BACKEND_H

#include <locked/data/object.h>

#include "core/injected_clock.h"
#include "core/signal_mask.h"
#include "sync/context/key_list.h"

/* Between the `prefix` setting and the user's key. */
#define CACHE_NAMESPACE "cached:"

/* How long a ticket lasts while no computation uses it. Shorter than the default `wait`, so that
 * one waiting caller replaces a process that died. */
constexpr int64_t MAX_TICKET_LEASE_MS = 2000;

/* Identifies one entry, for all requests of one call. */
struct cache_query {
    const struct key_list *keys; /* exactly one key */
    struct locked_bytes field;
    /* Not 0 with local=true: a remote store may keep a copy in the process for up to this long. */
    int64_t local_ttl_ms;
    /* For this long after its ttl, an entry is found while another caller has its ticket. */
    int64_t stale_ttl_ms;
    uint64_t server_run_id; /* the backend's; starts at 0 */
    bool is_server_hidden;  /* the same */
};

/* Keeps a ticket or a writer registered with a remote store. */
struct cache_lease {
    void (*stop)(struct cache_lease *lease); /* frees it; also safe in a forked child */
};

/* A running computation or EVICTS body. Its keys and field must stay valid until stop_lease(). */
struct cache_registration {
    uint64_t id;               /* a ticket's token or a writer's id; 0 if there is none */
    struct cache_lease *lease; /* nullptr if the backend needs none */
};

/* exit() from a signal handler may repeat it. */
static inline void stop_lease(struct cache_registration *registration) {
    if (registration->lease == nullptr)
        return;
    locked_block_signals();
    registration->lease->stop(registration->lease);
    registration->lease = nullptr;
    locked_restore_signals();
}

enum cache_outcome {
    CACHE_ABSENT,         /* there is no usable entry */
    CACHE_FOUND,          /* `value` is set */
    CACHE_TICKET_GRANTED, /* `ticket` is the caller's, which must release it */
    CACHE_TICKET_TAKEN,   /* `ticket.id` identifies the computation to wait for */
    CACHE_BYPASSED        /* the key's eviction is pending: neither read nor store it */
};

/* The caller zeroes it, and frees `value`. */
struct cache_reply {
    enum cache_outcome outcome;
    struct locked_value value;
    struct cache_registration ticket;
};

struct ticket_request {
    bool may_wait;       /* if false, the caller shares the ticket of a running computation */
    bool discards_entry; /* the stored entry could not be decoded */
};

enum computation_result {
    COMPUTATION_CACHEABLE,
    COMPUTATION_UNCACHEABLE, /* the waiting callers compute in parallel */
    COMPUTATION_ABANDONED    /* one waiting caller computes */
};

struct ticket_release {
    uint64_t token;
    enum computation_result result;
    struct locked_bytes value; /* this and `ttl_ms` are for COMPUTATION_CACHEABLE */
    int64_t ttl_ms;
};

struct cache_backend;

/* Thread-safe. They may block, so they are not for the event loop's thread. Those that return bool
 * set `error` if they return false. */
struct cache_operations {
    /* Replies CACHE_FOUND, CACHE_ABSENT or CACHE_BYPASSED, and writes nothing. */
    bool (*get_entry)(struct cache_backend *backend, struct cache_query *query,
                      struct cache_reply *reply, struct error *error);

    /* Replies anything but CACHE_BYPASSED. After CACHE_ABSENT the caller repeats the request. */
    bool (*request_ticket)(struct cache_backend *backend, struct cache_query *query,
                           struct ticket_request request, struct cache_reply *reply,
                           struct error *error);

    /* Succeeds without effect if the ticket was evicted, or released by a caller that shares it. */
    bool (*release_ticket)(struct cache_backend *backend, const struct cache_query *query,
                           const struct ticket_release *release, struct error *error);

    /* Evicts `keys` before an EVICTS body, and limits how long entries that are stored during the
     * body can outlive this process. Retries a failure in the background. */
    struct cache_registration (*register_writer)(struct cache_backend *backend,
                                                 const struct key_list *keys);

    /* Evicts `keys`, and unregisters `writer_id` unless it is 0. After LOCKED_UNAVAILABLE the
     * eviction is pending: it is retried in the background until it succeeds. */
    bool (*evict)(struct cache_backend *backend, const struct key_list *keys, uint64_t writer_id,
                  struct error *error);

    /* As evict(), for every key that matches one of `patterns`; see key_pattern.h. */
    bool (*evict_matching)(struct cache_backend *backend, const struct key_list *patterns,
                           struct error *error);

    /* Has other processes evict `patterns` if this one ends before unregister_patterns(). Retries
     * a failure in the background. Both are nullptr if entries do not outlive the process. */
    struct cache_registration (*register_patterns)(struct cache_backend *backend,
                                                   const struct key_list *patterns);
    void (*unregister_patterns)(struct cache_backend *backend, const struct key_list *patterns,
                                uint64_t writer_id);

    /* Waits until no eviction is pending. LOCKED_BUSY at `deadline`, which is on the real clock. */
    bool (*flush)(struct cache_backend *backend, nanos deadline, struct error *error);

    /* May be nullptr. No further call comes. Copies the pending writes to `successor`, which may be
     * nullptr or of another store, and keeps retrying them unless that has the same keys. */
    void (*retire)(struct cache_backend *backend, struct cache_backend *successor);

    /* Frees the backend, on which no call is running and no write is pending. */
    void (*close)(struct cache_backend *backend);

    const struct idempotency_operations *idempotency; /* see idempotency_store.h */
};

/* Embedded in its implementation. Each session has its own. */
struct cache_backend {
    const struct cache_operations *operations;
    struct clock *clock; /* for `ttl` and `wait` */
};

#endif
