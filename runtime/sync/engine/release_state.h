/* The state of a release: the end of one call's grants, or a rollback. See release.h. */
#ifndef LOCKED_SYNC_ENGINE_RELEASE_STATE_H
#define LOCKED_SYNC_ENGINE_RELEASE_STATE_H

#include "sync/context/waker.h"
#include "sync/table/lock_table.h"

#define LOST_BEFORE_RELEASE_FORMAT "%s was lost before its release"
#define LOST_BEFORE_REENTRY_FORMAT "the caller has lost its hold of %s"
#define OWNER_MISMATCH_MESSAGE \
    "the calling thread does not own the call's locks: it forked, unwound or changed thread"

enum release_state : uint8_t {
    RELEASE_READY,           /* nothing is in flight */
    RELEASE_VERIFYING_EARLY, /* `in_flight` has verifications that precede its releases */
    RELEASE_RELEASING,       /* `in_flight` has releases, downgrades and rollbacks */
    RELEASE_VERIFYING,       /* `in_flight` has verifications of grants that other calls keep */
    RELEASE_DONE
};

/* A call whose end the metrics record. */
struct release_metrics {
    struct site_metrics *site; /* NULL if there is none */
    nanos entered_at;
    struct lock_state *lock;      /* a reference, if an event hook needs the key */
    struct release_metrics *next; /* from malloc(); of another call whose keys one unlock lists */
};

struct release {
    enum release_state state;
    struct session *session;
    struct error *error;            /* keeps the most severe outcome */
    struct waker *waker;            /* the driver's */
    nanos *last_early_verification; /* limits their rate; NULL for the calling thread's */
    nanos start_time;
    nanos deadline;

    struct store_request *early_verifications, *commands; /* to be sent, in this order */
    struct store_request *in_flight;
    struct grant_ref *unconfirmed; /* removed from grants that other calls keep */

    bool is_unconfirmed; /* `error` is LOCKED_LOST only because a reply is missing */
    bool has_outage;
    bool requests_async; /* the options of an unlock have release=async */
    bool ends_all_holds; /* of the owner, so that the release of an outer call follows */
    bool has_async_ref, has_sync_ref;
    size_t session_reference_count; /* to release at the end */
    struct release_metrics metrics;
    struct span *spans;              /* of the calls whose last keys it releases */
    struct error confirmation_error; /* why no more confirmations can be had */
};

#endif
