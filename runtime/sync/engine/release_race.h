/* With release=async, a caller's next attempt may meet its own earlier grant: that is still on
 * offer, or its release was resent. A request that has no time left to wait is therefore not
 * refused at once. It waits for those releases, once, and repeats the attempt. Everything here
 * needs the shard's mutex. */
#ifndef LOCKED_SYNC_ENGINE_RELEASE_RACE_H
#define LOCKED_SYNC_ENGINE_RELEASE_RACE_H

#include "sync/table/grant.h"
#include "sync/table/lock_request.h"

#define RELEASE_POLL_INTERVAL MILLISECOND

static inline bool is_async_release_pending(const struct grant *grant) {
    return grant->has_async_release && grant->refs == nullptr;
}

/* Whether that is so for any grant of `lock` that was made by `time`. */
static inline bool has_pending_async_release(const struct lock_state *lock, nanos time) {
    const struct grant *grant = lock->grants;
    while (grant != nullptr && !(is_async_release_pending(grant) && grant->granted_at <= time))
        grant = grant->next;
    return grant != nullptr;
}

/* False if the request has had its one wait. */
static inline bool begin_release_wait(struct lock_request *request, nanos now) {
    if (request->release_wait_start != 0)
        return false;
    request->release_wait_start = now;
    return true;
}

static inline bool is_awaiting_release(const struct lock_request *request) {
    return request->release_wait_start != 0 &&
           has_pending_async_release(request->lock, request->release_wait_start);
}

#endif
