/* Drives acquisitions and releases on the calling thread. */
#ifndef LOCKED_SYNC_ENGINE_BLOCKING_DRIVER_H
#define LOCKED_SYNC_ENGINE_BLOCKING_DRIVER_H

#include "sync/engine/acquisition.h"
#include "sync/engine/release.h"

/* Acquires `call->keys`, with thread cancellation disabled. While it waits, `call->cancel_state`
 * applies; a cancellation rolls back and passes the call to `on_cancellation`. `acquisition` needs
 * no initial value. */
bool locked_run_acquisition(struct acquisition *acquisition, struct call *call,
                            void (*on_cancellation)(struct call *call));

/* Thread cancellation must be disabled. */
void locked_run_release(struct release *release);

/* These three keep errno, and wait for at most one timeout in all if a store does not answer. */

/* Fails with LOCKED_LOST unless the store confirms that the hold of `ref` has lasted until now. */
void locked_confirm_hold(const struct grant_ref *ref, struct error *error);

/* Releases, newest first, what the owner's calls after number `mark` acquired. */
void locked_release_since(struct locked_owner *owner, uint64_t mark, struct error *error);

/* Releases the newest `ref_count` references of `frame`. Fails with LOCKED_LOST if the owner has
 * fewer, as it does if `frame` is NULL. */
void locked_release_frame(struct locked_owner *owner, const struct frame *frame, size_t ref_count,
                          struct error *error);

#endif
