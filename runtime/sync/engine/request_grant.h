/* Gives a lock request its grant, or refuses it. All but lock_request_shard() need the shard's
 * mutex. */
#ifndef LOCKED_SYNC_ENGINE_REQUEST_GRANT_H
#define LOCKED_SYNC_ENGINE_REQUEST_GRANT_H

#include "sync/engine/acquisition_state.h"
#include "sync/table/grant.h"

/* Only a release by another library or version needs a fair waiter's own subscription, which costs
 * more than the grant. So it is postponed behind a waiter of this library, which may still leave.
 */
#define SUBSCRIPTION_DELAY (100 * MILLISECOND)

static inline struct shard *lock_request_shard(const struct lock_request *request) {
    struct shard *shard = get_shard(request->call->session, request->key);
    lock_shard(shard);
    return shard;
}

/* False for NULL. If it is false for a grant, it is for the rest of its lock state's list too. */
static inline bool is_conflicting_grant(const struct kind *kind, const struct grant *grant) {
    return grant != nullptr &&
           (kind->sharing == SHARING_NONE || grant->kind->sharing == SHARING_NONE);
}

/* Whether the store queues each waiter of the call under its owner id. */
static inline bool has_own_queue_entry(const struct call *call) {
    return call->is_ordered || call->session->store->is_session_based;
}

/* A stray attempt could recreate the owner id's grant after its deletion. A later reply would then
 * confirm a body that another holder overlapped. */
static inline bool is_owner_id_reliable(const struct lock_request *request) {
    return !request->call->kind->has_lease || !request->history.has_stray_request;
}

void locked_request_set_granted(const struct acquisition *acquisition, struct lock_request *request,
                                enum request_state state, nanos now);

/* False if memory ran out, which fails the call. */
bool locked_request_add_ref(const struct acquisition *acquisition, struct lock_request *request,
                            struct grant *grant, bool needs_renewal);

void locked_request_fail_busy(const struct lock_request *request);

/* For a request for which locked_can_take_offer() holds. */
void locked_request_take_offer(const struct acquisition *acquisition, struct lock_request *request,
                               nanos now);

/* Records what the store granted to the request's owner id, no earlier than `sent_at`. */
bool locked_request_create_grant(const struct acquisition *acquisition,
                                 struct lock_request *request, struct grant_record record,
                                 nanos sent_at, nanos now);

#endif
