/* Reads the state of known keys from Redis, in pipelined batches. */
#ifndef LOCKED_CTL_INSPECT_INSPECT_H
#define LOCKED_CTL_INSPECT_INSPECT_H

#include "ctl/inspect/key_state.h"
#include "ctl/target.h"

/* Runs inspect.lua for each of `states`, which come from make_key_state(). With topology=quorum it
 * runs on `server`; otherwise each request is routed by its key. */
bool inspect_holders(const struct target *target, struct redis_connection *server,
                     struct key_state *states, size_t count, struct error *error);

/* Raises each `waiter_count` to the number of subscribers of the key's release channels: a waiting
 * process subscribes to them. */
bool inspect_waiters(const struct target *target, const struct primary_connections *primaries,
                     struct key_state *states, size_t count, struct error *error);

#endif
