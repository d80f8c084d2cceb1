/* The arguments and the outcome of one call into the engine. */
#ifndef LOCKED_SYNC_CONTEXT_CALL_CONTEXT_H
#define LOCKED_SYNC_CONTEXT_CALL_CONTEXT_H

#include "sync/context/key_list.h"
#include "sync/context/label.h"
#include "sync/context/lock_kind.h"
#include "sync/context/owner.h"
#include "sync/context/session.h"
#include "sync/context/waker.h"

/* Its memory is reused from call to call, so that calls do not allocate. */
struct call {
    const struct kind *kind;
    struct locked_options options;
    struct session *session; /* a reference; NULL if the call could not begin */
    struct locked_owner *owner;
    struct label *label; /* a reference to that of the thread which began the call */
    struct key_list keys;
    struct error error;
    const struct lock_key *refused_key; /* among `keys`; NULL unless an acquisition failed on one */
    int64_t retry_after_ms, remaining;  /* as in struct locked_outcome */

    /* These may be set before an acquisition starts. */
    struct frame *frame; /* of the annotated call that releases the keys, or NULL */
    struct site_metrics *metrics;
    uint64_t deduplication_id;

    /* What other threads reach through the lock table while the call acquires. */
    struct lock_request *requests; /* one for each key */
    size_t request_capacity;
    struct waker *waker;
    bool has_default_lease;
    bool is_ordered; /* the store queues its waiters */

    struct thread_waker thread_waker; /* `waker` of a blocking call */
    char namespace_buffer[NAMESPACE_SIZE];
    int cancel_state, saved_errno; /* of the calling thread */
};

/* NULL if memory ran out. */
struct call *locked_call_allocate(void);

/* `call` may be NULL. */
void locked_call_free(struct call *call);

/* Clears what an earlier call left, and reads `options`. A failure goes to `call->error`. */
bool locked_call_init(struct call *call, const struct kind *kind,
                      const struct locked_options *options);

/* Gives the call its session and an empty key list. Fails if the store does not support it. */
bool locked_call_bind(struct call *call, struct session *session);

/* The TTL that the call's acquisition writes. */
int64_t locked_call_get_ttl_ms(const struct call *call);

/* The lease that exit() leaves to bodies which run until the process ends. */
#define EXIT_LEASE_MS 1500

static inline bool exceeds_exit_lease(const struct call *call) {
    int64_t lease_ms = call->options.lease;
    return call->kind->has_lease && (lease_ms == LOCKED_RENEWED || lease_ms > EXIT_LEASE_MS);
}

/* Whether exit() has begun to shorten the process's leases. Both are thread-safe. */
void locked_mark_exiting(void);
bool locked_is_exiting(void);

/* If the process is ending, gives the call a fixed lease of at most EXIT_LEASE_MS. */
void locked_call_apply_exit_lease(struct call *call);

/* The annotation that a plain call of this kind resembles. */
static inline enum locked_annotation get_call_annotation(const struct call *call) {
    if (call->kind->id == STORE_RATE)
        return LOCKED_ANNOTATION_THROTTLED;
    return is_lock_kind(call->kind->id) ? LOCKED_ANNOTATION_LOCKED : LOCKED_ANNOTATION_LIMITED;
}

/* Whether the call can use a grant that another thread acquired, and hand off its own. */
static inline bool can_share_grant(const struct call *call) {
    return call->has_default_lease && call->kind->has_lease && !call->is_ordered;
}

/* An id that nothing else in the process uses; never 0. Thread-safe. */
uint64_t locked_allocate_deduplication_id(void);

/* Lets another thread use `id`, so that short-lived threads add no records to the store. No retry
 * may be pending under it. Ignores 0. Thread-safe. */
void locked_free_deduplication_id(uint64_t id);

#endif
