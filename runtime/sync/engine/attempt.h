/* Decides when a lock request takes a local grant, sends an attempt or waits. Each function locks
 * the shard's mutex itself. A failure goes to the request's call. */
#ifndef LOCKED_SYNC_ENGINE_ATTEMPT_H
#define LOCKED_SYNC_ENGINE_ATTEMPT_H

#include "sync/engine/acquisition_state.h"

/* For the call's first key without a grant, the only one that may wait. The request gets a grant or
 * moves to REQUEST_ATTEMPTING, or the call fails. Otherwise it stays pending until a wakeup or
 * until the time that is returned. */
nanos locked_advance_request(const struct acquisition *acquisition, struct lock_request *request,
                             nanos now);

/* For a later key: moves to REQUEST_ATTEMPTING if nothing in the process conflicts with it. */
void locked_pipeline_request(struct lock_request *request, nanos now);

#endif
