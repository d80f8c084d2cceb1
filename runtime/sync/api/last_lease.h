/* Gives the grants of a session a last lease of EXIT_LEASE_MS when the process exits. */
#ifndef LOCKED_SYNC_API_LAST_LEASE_H
#define LOCKED_SYNC_API_LAST_LEASE_H

#include "sync/context/owner.h"
#include "sync/context/session.h"

/* For all requests that shorten leases. The leases must outlast it. */
#define SHORTEN_TIMEOUT SECOND

struct shortening {
    nanos deadline;
    /* Any mutex may be abandoned, and the event loop may be blocked on one. */
    bool is_interrupted;
    /* If not NULL, a grant that no other owner uses is released. Needs `is_interrupted`. */
    const struct locked_owner *released_owner;
};

/* The caller flushes the session's retry queue afterwards. */
void locked_shorten_leases(struct session *session, const struct shortening *shortening);

#endif
