/* A session's table of lock states: for each name in use, this process's grants and waiters. The
 * table is split into shards. A shard's mutex guards its lock states and all that they link to, and
 * no I/O or user code runs under it. */
#ifndef LOCKED_SYNC_TABLE_LOCK_TABLE_H
#define LOCKED_SYNC_TABLE_LOCK_TABLE_H

#include <pthread.h>
#include <uthash.h>

#include "core/free_list.h"
#include "sync/context/key_list.h"
#include "sync/context/session.h"

#define SHARD_BITS 4
#define SHARD_COUNT (1 << SHARD_BITS)
#define RECENT_LOCK_COUNT 4

struct lock_state;

/* Releases what other modules attached to a lock state, before it is freed. */
typedef void lock_finalizer(struct lock_state *lock);

struct shard {
    alignas(64) pthread_mutex_t mutex;
    struct session *session;
    lock_finalizer *finalize_lock;
    struct lock_state *locks;
    struct lock_request *indexed_waiters; /* by serial; see ordered_waiters.h */
    nanos yield_delay; /* how long a waiter of a yielding lock postpones each attempt */
    nanos round_trip;  /* of the latest accepted acquisition */
    struct lock_request *long_lease_attempts; /* in flight; exit() shortens what they grant */
    atomic_bool is_frozen;                    /* see locked_lock_or_freeze_shard() */
    struct loss *losses;                      /* to be reported once the mutex is unlocked */

    /* The latest unused lock states stay in the table, so that they keep their yield state. */
    struct lock_state *recent_locks[RECENT_LOCK_COUNT];
    unsigned oldest_recent_index;

    struct timer_heap renewals; /* grants, by when they next need a request or expire */
    struct loop_task renewal_task;
    nanos renewal_task_due;

    struct free_list free_locks, free_grants, free_refs;
};

/* How this process shares a contended name with other processes; see handoff.h. */
enum yield_state : uint8_t {
    YIELD_NOT_NEEDED, /* no other process is known to wait */
    YIELD_PENDING,    /* others have waited since `contended_since` */
    YIELD_ACTIVE      /* local waiters postpone their attempts until `yield_end` */
};

/* What the latest rejections of a latch's waiters showed; see engine/latch_loss.h. */
struct latch_record {
    uint64_t marker_serial;
    uint64_t server_run_id;
    nanos marker_end; /* the store keeps the marker until then at least; 0 if it wrote none */
};

struct lock_state {
    UT_hash_handle hh;
    struct shard *shard;
    struct grant *grants; /* those that exclude all others first, then the rest; newest first */
    struct grant *offered_grant; /* another call may use it without a request to the store */
    /* Waiters in order of arrival. Only the head and those that are notified send attempts. */
    struct lock_request *wait_queue;
    struct lock_request *ordered_waiters; /* whose order the store keeps; each sends attempts */
    struct lock_request *first_dormant_waiter;  /* of those; all after it are dormant too */
    struct lock_request *first_deferred_waiter; /* of those, in JOIN_DEFERRED */
    struct key_subscription *subscription;
    struct key_subscription *queue_subscription;   /* to this client's turns in the store's queue */
    struct key_subscription *ordered_subscription; /* to the turns of all `ordered_waiters` */
    nanos client_enqueued_at;   /* in the store's queue; 0 if the client has no entry there */
    nanos change_covered_until; /* see schedule_verifications() in grant_monitor.c */
    nanos barging_end;          /* until then a new call may overtake the head of `wait_queue` */
    nanos seen_busy_at; /* when it was last known to be held or exhausted, or 0; see overload.h */
    struct latch_record latch;
    union {
        nanos contended_since;
        nanos yield_end;
    };
    uint32_t change_count;    /* rises whenever the store may give another answer than before */
    uint32_t reference_count; /* lock requests, grants, and entries of `recent_locks` */
    uint32_t allocation_size;
    uint32_t key_offset;          /* of the user's key in `key` */
    uint32_t waiter_count;        /* in both queues */
    uint32_t active_waiter_count; /* `ordered_waiters` that are not dormant */
    uint8_t joining_waiter_count; /* those in JOIN_STARTED */
    enum yield_state yield_state;
    bool is_contended;        /* other clients waited for the name, or had it, when last seen */
    bool needs_final_claim;   /* the store may have reserved the name for this client unnoticed */
    bool has_local_successor; /* the latest release granted to one of `ordered_waiters` */
    char key[];               /* the text of its struct lock_key */
};

void locked_shard_init(struct shard *shard, struct session *session, lock_finalizer *finalize_lock);
void locked_shard_destroy(struct shard *shard);

static inline struct shard *get_shard(struct session *session, const struct lock_key *key) {
    return &session->shards[key->hash >> (32 - SHARD_BITS)]; /* uthash uses the low bits */
}

static inline void lock_shard(struct shard *shard) {
    pthread_mutex_lock(&shard->mutex);
}

/* Also reports the losses that were recorded under the mutex, which may run user code. */
void locked_unlock_shard(struct shard *shard);

/* For exit(). Locks the mutex, or returns false if it is abandoned at `deadline`. The shard is then
 * frozen: no thread leaves a critical section of it again, and the caller may follow the forward
 * links of its lock states, grants, references, waiters and attempts. The owner may have stopped at
 * any instruction, so each of those lists links a node only after initializing it. */
[[nodiscard]] bool locked_lock_or_freeze_shard(struct shard *shard, nanos deadline);

static inline bool is_shard_frozen(const struct shard *shard) {
    return atomic_load_explicit(&shard->is_frozen, memory_order_relaxed);
}

[[noreturn, gnu::cold]] void locked_wait_for_process_end(void);

/* Call between unlinking a node and reusing it. Stops an owner of the mutex that was only slow. */
static inline void stop_if_frozen(const struct shard *shard) {
    atomic_signal_fence(memory_order_seq_cst);
    if (is_shard_frozen(shard))
        locked_wait_for_process_end();
}

/* These need the shard's mutex. */

/* NULL if there is none. */
struct lock_state *locked_find_lock_state(struct shard *shard, const struct lock_key *key);

/* Finds or creates the lock state, and returns a reference; NULL if memory ran out. */
struct lock_state *locked_retain_lock_state(struct shard *shard, const struct lock_key *key);
void locked_release_lock_state(struct lock_state *lock);

/* These two need only a reference. */

/* The name in the store. */
static inline struct locked_bytes get_lock_name(const struct lock_state *lock) {
    return (struct locked_bytes){lock->key, lock->hh.keylen - LOCK_KEY_SUFFIX_SIZE};
}

/* The key as the user wrote it. A NUL follows. */
static inline struct locked_bytes get_lock_key(const struct lock_state *lock) {
    return (struct locked_bytes){lock->key + lock->key_offset,
                                 get_lock_name(lock).size - lock->key_offset};
}

#endif
