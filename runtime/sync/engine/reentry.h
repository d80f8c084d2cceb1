/* Admits an owner to a key that it holds. Locks the shard's mutex itself. */
#ifndef LOCKED_SYNC_ENGINE_REENTRY_H
#define LOCKED_SYNC_ENGINE_REENTRY_H

#include "sync/engine/acquisition_state.h"

/* Moves to REQUEST_REENTERED if the owner holds the key already. False if the call must fail. */
bool locked_try_reentry(const struct acquisition *acquisition, struct lock_request *request,
                        nanos now);

#endif
