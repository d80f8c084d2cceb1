/* The state machine of a release. References and requests of one session are added first, which
 * hands their grants to local waiters at once. The steps then send what must go to the store, and
 * wait for confirmations. What the store does not answer in time goes to the retry queue. */
#ifndef LOCKED_SYNC_ENGINE_RELEASE_H
#define LOCKED_SYNC_ENGINE_RELEASE_H

#include "sync/engine/release_state.h"
#include "sync/engine/step.h"
#include "sync/table/grant_ref.h"
#include "sync/table/lock_request.h"

/* The release ends within the session's timeout of `now`, and by `deadline`; with 0 it sends
 * nothing itself. A failure goes to `error`. The driver sets `waker` before the first step. */
void locked_release_init(struct release *release, struct session *session, struct error *error,
                         nanos deadline, nanos now);

/* Takes `ref` from its owner. */
void locked_release_add_ref(struct release *release, struct grant_ref *ref);

/* Adds `ref` and the older references of the same call, and returns their number. */
size_t locked_release_add_call(struct release *release, struct grant_ref *ref);

/* Rolls back all that `request` has, in the process and in the store, and resets it. */
void locked_release_add_request(struct release *release, struct lock_request *request);

struct step locked_release_step(struct release *release, nanos now);

#endif
