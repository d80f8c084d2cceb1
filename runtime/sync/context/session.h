/* The engine's state for one client in one process. A forked child abandons its parent's. */
#ifndef LOCKED_SYNC_CONTEXT_SESSION_H
#define LOCKED_SYNC_CONTEXT_SESSION_H

#include <stdatomic.h>

#include "store/store.h"

/* In `state`: the session exists and accepts new calls. The bits below are the reference count. */
#define SESSION_OPEN (UINT64_C(1) << 63)

/* Counts a session's running calls and grants. It outlives the session, so that a call can
 * increment the count before it knows that the session exists. */
struct session_usage {
    atomic_uint_least64_t state;
    atomic_bool is_closing;
};

/* State that liblocked-data keeps for each session. */
struct session_extension {
    /* A shutdown completes only if this returns true: no background work remains. Does not block if
     * `deadline` is 0; only then may the caller hold the lifecycle mutex. */
    bool (*flush)(struct session_extension *extension, nanos deadline, struct error *error);
    /* locked_configure() has replaced the session. The process's client has its new settings. */
    void (*retire)(struct session_extension *extension);
    /* Frees the extension, before the session's store closes. */
    void (*close)(struct session_extension *extension);
};

struct session {
    /* Constant. */
    struct store *store;
    struct clock *clock; /* the store's */
    const struct settings *settings;
    struct locked_bytes prefix;
    struct session_usage *usage; /* changes once, when an unused session is retired */
    struct shard *shards;        /* the lock table */
    struct retry_queue *retry_queue;
    struct grant_monitor *monitor;
    struct young_permits *young_permits;
    struct kept_keys *kept_keys;
    struct renewal_limiter *renewal_limiter;
    bool is_testable; /* on memory://, where <locked/testing.h> applies */

    alignas(64) atomic_uint_least64_t last_serial;
    atomic_int_least64_t monitored_grant_count;
    struct session_extension *_Atomic extension;
    _Atomic nanos pop_check_end;    /* for data/command/pop.c */
    struct session *next_inherited; /* keeps a parent's sessions reachable in a forked child */
};

static inline nanos get_session_time(const struct session *session) {
    return get_clock_time(session->clock);
}

/* An even serial that no owner id of this session has had; never 0. The odd number after it is the
 * caller's too. */
static inline uint64_t allocate_serial(struct session *session) {
    return atomic_fetch_add_explicit(&session->last_serial, 2, memory_order_relaxed) + 2;
}

/* When a request that is sent at `now` times out. */
static inline nanos get_timeout_deadline(const struct session *session, nanos now) {
    return add_ms(now, session->settings->timeout_ms);
}

/* How long the store lists a waiter after its latest attempt. */
static inline int64_t get_waiter_ttl_ms(const struct session *session) {
    return min_i64(session->settings->watchdog_ms, 4000);
}

/* Whether the store, and not the process, queues the waiters of `kind`. */
static inline bool is_ordered_kind(const struct session *session, enum store_kind kind) {
    return (session->store->ordered_kinds >> kind & 1) != 0;
}

/* Adds a reference, which a shutdown waits for. The caller has one already. */
static inline void retain_session(struct session *session) {
    atomic_fetch_add(&session->usage->state, 1);
}

LOCKED_FOR_DATA void locked_session_release(struct session *session);

/* locked_session_release() for a reference that may belong to no session. */
void locked_usage_release(struct session_usage *usage);

/* Waits until the state of `usage` may have become 0, or until `deadline` on the real clock. */
void locked_usage_wait(struct session_usage *usage, nanos deadline);

/* For a forked child. */
void locked_usage_reset_waiters(void);

/* The rest need a reference to the session. */

LOCKED_FOR_DATA struct store *locked_session_get_store(const struct session *session);
LOCKED_FOR_DATA struct clock *locked_session_get_clock(const struct session *session);
LOCKED_FOR_DATA const struct settings *locked_session_get_settings(const struct session *session);

/* NULL if the store is not Redis. */
LOCKED_FOR_DATA struct redis *locked_session_get_redis(const struct session *session);

/* The slot holds NULL until a caller sets it, once. */
LOCKED_FOR_DATA struct session_extension *_Atomic *
locked_session_get_extension_slot(struct session *session);

/* A wait ends with LOCKED_INTERRUPTED once this differs from what it was when the wait began. */
LOCKED_FOR_DATA uint64_t locked_session_get_interrupt_count(const struct session *session);

#endif
