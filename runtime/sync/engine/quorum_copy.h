/* Writes a grant again on the servers of a quorum that lack it, so that it survives the restarts of
 * others. Another holder may come and go before such a copy arrives. So the copy has no vote until
 * a majority without it has accepted a request that was sent after the copy's reply. A grant has
 * one background request at a time, which gives that order. Everything here needs the shard's
 * mutex.
 */
#ifndef LOCKED_SYNC_ENGINE_QUORUM_COPY_H
#define LOCKED_SYNC_ENGINE_QUORUM_COPY_H

#include "sync/table/grant.h"

/* Makes a STORE_RESTORE write the copies, and leave the keys of other owners as they are. */
static inline void set_copy_parameters(struct grant *grant, struct store_parameters *parameters) {
    grant->needs_copies = false;
    parameters->target_servers = grant->copies.unconfirmed_servers;
    parameters->ignored_servers = 0;
    parameters->waiter_ttl_ms = 0;
}

static inline void apply_copy_result(struct grant *grant, const struct store_result *result,
                                     nanos now) {
    grant->copies.written_servers = result->accepting_servers;
    grant->verification_due = now;
}

/* For a background verification or renewal that the store accepted. */
static inline void apply_votes(struct grant *grant, const struct store_result *result) {
    struct copy_state *copies = &grant->copies;
    uint32_t unwritten_servers = copies->unconfirmed_servers & ~copies->written_servers;
    *copies =
        (struct copy_state){.unconfirmed_servers = unwritten_servers | result->rejecting_servers};
    /* A caller's verification that is in flight would count the votes of new copies. */
    grant->needs_copies = copies->unconfirmed_servers != 0 && !grant->has_confirming_request;
}

#endif
