/* A grant is what the store has given to one owner id, with a lease. Calls use it through
 * references; see grant_ref.h. Except for is_grant_live(), everything here needs the shard's mutex.
 */
#ifndef LOCKED_SYNC_TABLE_GRANT_H
#define LOCKED_SYNC_TABLE_GRANT_H

#include "sync/context/lock_kind.h"
#include "sync/table/grant_ref.h"
#include "sync/table/lock_table.h"
#include "sync/table/loss_notifier.h"

/* What this process is doing with the grant. */
enum grant_phase : uint8_t {
    PHASE_ACTIVE,
    PHASE_DOWNGRADING, /* the request that makes it a read grant is in flight */
    PHASE_RELEASING,
    PHASE_RELEASED /* its release has a result, which may be a failure */
};

/* What is known of the grant in the store. Its callers have lost it in every state but the first.
 */
enum lease_state : uint8_t {
    LEASE_INTACT,   /* the store has had it without interruption, as far as is known */
    LEASE_MISSING,  /* a restart or failover lost it, and it is being restored */
    LEASE_RESTORED, /* it is back in the store, and keeps other callers out */
    LEASE_GONE      /* it blocks nobody */
};

enum loss_report_state : uint8_t {
    LOSS_REPORT_NOT_NEEDED, /* no body has begun under the grant */
    LOSS_REPORT_ENABLED,
    LOSS_REPORT_DONE
};

/* How a removal of the grant from the store is noticed. */
enum monitoring : uint8_t {
    MONITORING_NONE, /* it is too young, or it has ended */
    MONITORING_TRACKED,
    MONITORING_POLLED
};

/* The calls whose bodies have ended under a grant, numbered from 1 in that order. */
struct confirmation_state {
    uint32_t exit_count;
    uint32_t confirmed_count;  /* the store had the grant after this many had ended */
    struct grant_ref *waiters; /* of the calls whose status is undecided, oldest first */
    uint32_t pending_count;    /* those, and the decided ones that have yet to resume */
    uint32_t resuming_count;   /* only the latter */
};

/* Sets of a quorum's servers; see quorum_copy.h. */
struct copy_state {
    uint32_t unconfirmed_servers; /* they lacked the grant, and have no vote on it */
    uint32_t written_servers;     /* of those, the ones that have a copy now */
};

struct grant {
    struct lock_state *lock;
    struct grant *prev, *next; /* in `lock->grants` */
    const struct kind *kind;
    struct grant_ref *refs; /* newest first; NULL while it is offered, or after its release began */
    uint64_t serial;
    uint64_t handle;        /* the store's */
    _Atomic nanos deadline; /* certainly held until then; 0 once lost */
    union {
        _Atomic uint64_t token; /* of a lock */
        struct {
            int32_t limit, cost; /* of STORE_LIMIT */
        };
    };
    nanos granted_at;
    nanos keep_until;     /* from at_least */
    nanos max_end;        /* from at_most */
    nanos restored_until; /* replaces `deadline` in LEASE_MISSING and LEASE_RESTORED */
    /* In a session-based store: when its TTL ends, and when to renew it if the session limits
     * `deadline` to less. Otherwise 0. */
    nanos ttl_end, session_renewal_due;
    nanos verification_due, verification_sent;
    nanos publication_due;    /* its holder record is not written before */
    nanos published_deadline; /* its deadline when that was written; 0 if the record is outdated */
    uint64_t server_run_id;   /* of the last server known to have it; 0 if unknown */
    struct confirmation_state confirmation;
    struct copy_state copies;
    struct heap_node renewal_node;
    uint32_t renewing_ref_count; /* of `refs` that need it renewed */
    uint32_t reference_count;    /* `lock->grants`, commands in flight, pending confirmations */

    enum grant_phase phase;
    enum lease_state lease_state;
    enum loss_report_state loss_report;
    enum monitoring monitoring;

    bool is_shareable : 1;            /* it has the default lease, so other calls may use it */
    bool has_background_request : 1;  /* a renewal, verification or restoration is in flight */
    bool has_confirming_request : 1;  /* a caller's verification is in flight */
    bool needs_extension : 1;         /* its TTL in the store may end before `deadline` */
    bool needs_copies : 1;            /* on `copies.unconfirmed_servers` */
    bool has_stray_request : 1;       /* a request that recreates it may arrive after its release */
    bool may_block_readers : 1;       /* a server may have rejected its restoration */
    bool has_async_release : 1;       /* a call that used it did not wait for its release */
    bool is_loss_signalled : 1;       /* `refs` count in the loss signals of their owners */
    bool may_have_record : 1;         /* the store may have a description of its holder */
    bool has_publication_request : 1; /* such a description is in flight */
    bool is_release_posted : 1;       /* an attempt that is sent now follows its release */
};

/* Until when a TTL that was requested at `sent_at` lasts, even if the server's clock runs fast. */
static inline nanos get_safe_lease_end(nanos sent_at, int64_t ttl_ms) {
    nanos ttl = ttl_ms * MILLISECOND;
    return sent_at + ttl - ttl / 100 - min_i64(2 * MILLISECOND, ttl / 10);
}

/* A thread that sees the deadline pass clears it, so that no late renewal revives the grant. */
static inline bool is_grant_live(struct grant *grant, nanos now) {
    nanos deadline = atomic_load(&grant->deadline);
    while (deadline != 0 && deadline <= now)
        if (atomic_compare_exchange_weak(&grant->deadline, &deadline, 0))
            return false;
    return deadline != 0;
}

static inline bool is_grant_renewed(const struct grant *grant) {
    return grant->is_shareable || grant->renewing_ref_count > 0;
}

static inline bool has_release_begun(const struct grant *grant) {
    return grant->phase >= PHASE_RELEASING;
}

static inline struct session *get_grant_session(const struct grant *grant) {
    return grant->lock->shard->session;
}

/* Adds a grant to `lock`, with a reference to the session. NULL if memory ran out. */
struct grant *locked_grant_create(struct lock_state *lock, const struct kind *kind, uint64_t serial,
                                  nanos deadline, nanos now);

/* Removes the grant from its lock state. The caller releases its reference to the session. */
void locked_grant_remove(struct grant *grant);

/* Decrements `reference_count`, and frees the grant at 0. */
void locked_grant_unreference(struct grant *grant);

/* The only writers of `phase` and `lease_state`. Both assert that the transition exists. */
/* Makes its kind STORE_READ. */
void locked_grant_downgrade(struct grant *grant);

void locked_grant_set_phase(struct grant *grant, enum grant_phase phase);
void locked_grant_set_lease_state(struct grant *grant, enum lease_state state);

/* A body begins under the grant, so its loss must be reported. */
void locked_grant_enable_loss_report(struct grant *grant);

/* Reports the loss, unless that is not needed or was done. */
void locked_grant_report_loss(struct grant *grant, struct site_metrics *metrics,
                              enum loss_cause cause);

/* Moves to LEASE_GONE, reports the loss to the grant's users, and wakes the waiters. */
void locked_grant_mark_lost(struct grant *grant, enum loss_cause cause);

/* Until when the grant, original or restored, keeps other callers out; 0 if it does not. */
nanos locked_grant_get_lease_end(struct grant *grant, nanos now);

/* is_grant_live(), which also marks the grant lost if its lease has ended. */
bool locked_grant_check_live(struct grant *grant, nanos now);

/* Extends the lease after a renewal. False if it ended first. */
bool locked_grant_extend(struct grant *grant, nanos lease_end, nanos now);

void locked_grant_set_monitoring(struct grant *grant, enum monitoring monitoring);

/* Adds a reference that is not yet in its owner's list. NULL if memory ran out. */
struct grant_ref *locked_grant_add_ref(struct grant *grant, struct locked_owner *owner,
                                       bool needs_renewal);

/* Removes a reference from its grant, without freeing it. */
void locked_grant_remove_ref(struct grant_ref *ref);
void locked_free_ref(struct grant_ref *ref);

typedef bool ref_filter(const struct grant_ref *ref, const struct locked_options *options);

/* The owner's newest reference on `key` that `filter` accepts, or NULL. `filter` may be NULL. */
struct grant_ref *locked_find_ref(struct shard *shard, const struct lock_key *key,
                                  const struct locked_owner *owner, ref_filter *filter,
                                  const struct locked_options *options);

#endif
