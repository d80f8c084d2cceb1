/* The state of an acquisition of any kind and any number of keys. See acquisition.h. */
#ifndef LOCKED_SYNC_ENGINE_ACQUISITION_STATE_H
#define LOCKED_SYNC_ENGINE_ACQUISITION_STATE_H

#include "sync/engine/release_state.h"
#include "sync/table/lock_request.h"

/* In each state from ATTEMPTING to RAISING_TOKENS, `in_flight` has the commands that it names. */
enum acquisition_state : uint8_t {
    ACQUISITION_STARTING,
    ACQUISITION_READY,             /* it decides what the first key without a grant needs */
    ACQUISITION_ATTEMPTING,        /* that key, and those that are pipelined with it */
    ACQUISITION_EXTENDING_EARLIER, /* fixed leases of earlier keys, while a later key waits */
    ACQUISITION_EXTENDING_ALL,     /* leases that would end too soon, once it has every key */
    ACQUISITION_DRAWING_TOKENS,
    ACQUISITION_RAISING_TOKENS,
    ACQUISITION_ROLLING_BACK, /* `rollback` is running; then it continues */
    ACQUISITION_ABORTING,     /* `rollback` is running; then it fails */
    ACQUISITION_DONE
};

/* What the failures of an acquisition's requests mean for its next ones. */
struct outage_state {
    bool is_ongoing;     /* the latest round had a transient failure */
    nanos first_unknown; /* when the first attempt with an unknown outcome was sent; or 0 */
    nanos grace_end;     /* of a restarted server that refused the latest round; or 0 */
    nanos backoff_delay; /* the latest; or 0 */
    nanos retry_at;      /* no attempt is sent before */
};

/* Only its driver's thread uses it. */
struct acquisition {
    enum acquisition_state state;
    struct call *call;
    uint64_t call_number; /* among its owner's */
    nanos start_time;
    nanos wait_deadline;
    uint64_t interrupt_count; /* at `start_time` */
    size_t next_index;        /* of the first request without a grant */
    unsigned round;           /* counts the round trips that acquire or extend earlier keys */
    struct store_request *in_flight;
    struct outage_state outage;
    struct lock_request *injected_loss; /* see locked_apply_injection() */
    int64_t retry_after_ms;             /* of the rejection that ended it */
    struct span *span;                  /* NULL unless it is traced */
    bool is_nested;                     /* its owner held something when it started */
    bool was_contended;
    bool is_registered;       /* as a blocked call */
    atomic_bool is_cancelled; /* any thread may set it, and then wake the call */

    /* Uninitialized until a rollback begins. */
    struct release rollback;
    struct error rollback_error;
};

#endif
