/* The acquisition state of one key of one call. */
#ifndef LOCKED_SYNC_TABLE_LOCK_REQUEST_H
#define LOCKED_SYNC_TABLE_LOCK_REQUEST_H

#include <uthash.h>

#include "sync/context/call_context.h"

enum request_state : uint8_t {
    REQUEST_PENDING,    /* it has nothing yet, and no attempt is in flight */
    REQUEST_ATTEMPTING, /* `command` is in flight */
    REQUEST_GRANTED,    /* the store granted the key to its own owner id */
    REQUEST_HANDED_OFF, /* it uses a grant that another call of the process acquired */
    REQUEST_REENTERED   /* it uses a grant that its owner holds already */
};

/* What the results of the attempts so far say about the request's owner id. */
struct attempt_history {
    bool was_rejected;
    bool blocks_readers;         /* readers held the key, so its attempts keep new readers out */
    bool may_be_enqueued;        /* the store may list it as a waiter */
    bool may_be_in_client_queue; /* the store may list its client as a waiter */
    bool may_be_granted;         /* the store may have a grant of which the engine has no record */
    bool has_stray_request;      /* a copy of an attempt timed out, and may still reach the store */
    bool was_repeated;           /* another copy may have run before the latest attempt */
};

/* A grant as the store reported it. */
struct grant_record {
    nanos lease_end; /* 0 if there is no grant */
    uint64_t server_run_id;
    uint64_t handle;
};

/* Of a waiter whose order the store keeps; see ordered_waiters.h. */
enum join_state : uint8_t {
    JOIN_DONE,    /* the store has answered it, or it is no such waiter */
    JOIN_STARTED, /* it may send its first attempt */
    JOIN_DEFERRED /* it waits for the first attempts of earlier waiters */
};

struct lock_request {
    /* Written only by the call's own steps. */
    struct call *call;
    const struct lock_key *key;
    enum request_state state;
    bool needs_no_extension; /* its grant was in use and renewed before, and needs nothing more */
    struct attempt_history history;
    int64_t remaining;         /* of a rate, in the reply to its latest attempt */
    unsigned round;            /* of the acquisition, when the request got its grant */
    struct lock_state *lock;   /* a reference, from its first step until it has its grant */
    struct grant_ref *ref;     /* once it has a grant of a kind with a lease */
    struct command *command;   /* in REQUEST_ATTEMPTING */
    uint64_t serial;           /* of its owner id; 0 until its first attempt */
    bool may_overtake_release; /* its latest attempt; see engine/release_race.h */
    nanos release_wait_start;  /* 0 unless it has waited for asynchronous releases */

    /* Under the shard's mutex. */
    struct lock_request *prev, *next; /* in a queue of `lock`; `prev` is NULL if in none */
    /* In the shard's `long_lease_attempts`, unless `previous_attempt` is NULL. */
    struct lock_request *previous_attempt, *next_attempt;
    struct key_subscription *subscription; /* its own, if the store orders the waiters */
    uint32_t seen_change_count;            /* of `lock`, at its latest attempt */
    bool is_notified;                      /* a change concerns this waiter in particular */
    bool is_dormant;           /* too far back in the store's queue to poll or subscribe */
    bool needs_index;          /* too far back to be found by a search of its queue */
    bool relies_on_succession; /* it has no timer to subscribe or poll; see wakeup.h */
    bool has_slept_dormant;    /* and has not run since it became active */
    enum join_state join_state;
    nanos rejected_at;
    nanos retry_at;          /* if nothing changes before; 0 unless it waits after a rejection */
    nanos subscription_time; /* if not 0, it needs no `subscription` before then */
    nanos poll_interval;     /* between attempts while it has no active subscription */
    nanos yield_until;       /* its next attempt, postponed for other processes; or 0 */
    struct grant_record inherited; /* what a release by this process granted to its owner id */
    UT_hash_handle hh;             /* in the shard's `indexed_waiters`, unless `hh.tbl` is NULL */
};

static inline bool has_grant(const struct lock_request *request) {
    return request->state >= REQUEST_GRANTED;
}

/* Whether it has a `struct grant` under its own owner id. */
static inline bool has_created_grant(const struct lock_request *request) {
    return request->state == REQUEST_GRANTED && request->ref != nullptr;
}

/* Whether the store has a queue of clients for its kind. */
static inline bool is_queued_request(const struct lock_request *request) {
    return is_queued_kind(request->call->session->store, request->call->kind->id);
}

static inline bool is_enqueued(const struct lock_request *request) {
    return request->prev != nullptr;
}

#endif
