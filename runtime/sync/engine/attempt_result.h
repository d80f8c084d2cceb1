/* Applies the store's answer to a lock request. Locks the shard's mutex itself. */
#ifndef LOCKED_SYNC_ENGINE_ATTEMPT_RESULT_H
#define LOCKED_SYNC_ENGINE_ATTEMPT_RESULT_H

#include "sync/engine/acquisition_state.h"

/* Leaves REQUEST_ATTEMPTING as the result of `request->command` says. The caller frees that. */
void locked_finish_attempt(struct acquisition *acquisition, struct lock_request *request,
                           nanos now);

#endif
