/* What a release does to one grant: it hands it off, downgrades it or ends it. The commands that
 * this needs go to `release->commands`. Everything here needs the shard's mutex. */
#ifndef LOCKED_SYNC_ENGINE_GRANT_RELEASE_H
#define LOCKED_SYNC_ENGINE_GRANT_RELEASE_H

#include "sync/context/command.h"
#include "sync/engine/release_state.h"
#include "sync/table/grant.h"

/* Takes `ref`, which is in no owner's list. With `has_run_body`, the call needs a confirmation. */
void locked_leave_grant(struct release *release, struct grant_ref *ref, bool has_run_body);

/* Removes `ref` from its grant after its call has returned on a thread other than its owner's. The
 * owner reads it without a mutex, so it keeps the grant's memory and the session until the owner
 * passes it to locked_leave_grant(). */
void locked_detach_ref(struct release *release, struct grant_ref *ref);

/* Adds the confirmation of a body that has ended under `ref`, which stays with its owner. */
void locked_confirm_ref(struct release *release, const struct grant_ref *ref);

/* Ends the offered grant of `lock` and returns true, if locked_has_unused_offer() says so. */
bool locked_release_unused_offer(struct release *release, struct lock_state *lock,
                                 uint32_t own_count, nanos now);

/* The same through the retry queue. The caller has a reference to the session. */
void locked_release_unused_offer_later(struct lock_state *lock, nanos now);

/* Applies the result of a release or downgrade from `release->commands`. */
void locked_finish_grant_command(struct release *release, const struct command *command, nanos now);

#endif
