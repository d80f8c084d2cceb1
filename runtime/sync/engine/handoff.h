/* How one grant serves several calls of a process, and when the process yields to others.
 *
 * For one time slice after it was made, a shareable grant is offered to the next call instead of
 * being released. If other processes wait and this one has had the name for a time slice, its own
 * waiters postpone their attempts. Everything here needs the shard's mutex. */
#ifndef LOCKED_SYNC_ENGINE_HANDOFF_H
#define LOCKED_SYNC_ENGINE_HANDOFF_H

#include "sync/context/command.h"
#include "sync/table/grant.h"
#include "sync/table/lock_request.h"

/* For a grant whose last reference has just been removed: offers it and returns true, if a call is
 * waiting for it or is about to return. */
bool locked_offer_grant(struct grant *grant, nanos now);

/* Whether `request` may use `request->lock->offered_grant`, which may be NULL. */
bool locked_can_take_offer(const struct lock_request *request, nanos now);

/* Whether `lock` has an offered grant that no call uses or will use, and that the caller must
 * therefore release. `own_count` of the grant's pending confirmations are the caller's. */
bool locked_has_unused_offer(const struct lock_state *lock, uint32_t own_count, nanos now);

/* Updates the yield state and `is_contended` from the result of a release. */
void locked_update_yield(const struct command *release, nanos now);

/* The store rejected `attempt`, so another process has the name. */
void locked_reset_contention(struct lock_state *lock, const struct store_request *attempt);

/* Until when the process yields; 0 if it does not. */
static inline nanos get_yield_end(const struct lock_state *lock) {
    return lock->yield_state == YIELD_ACTIVE ? lock->yield_end : 0;
}

#endif
