/* The last steps of an acquisition: lease extensions and the commit. Each function locks the shard
 * mutexes itself. A failure goes to the call. */
#ifndef LOCKED_SYNC_ENGINE_COMMIT_H
#define LOCKED_SYNC_ENGINE_COMMIT_H

#include "sync/engine/acquisition_state.h"

/* The commands that extend what would end sooner than the call needs: the grants of earlier rounds
 * and, once it has every key, those that it re-entered. NULL if there are none. */
struct store_request *locked_create_extensions(const struct acquisition *acquisition, nanos now);

/* Applies and frees those commands. False if the call has failed, or if a rate limit's grant has
 * left its window and was not granted again. */
bool locked_apply_extensions(struct call *call, struct store_request *requests, nanos now);

/* When a call that waits for a later key must extend the earlier ones, or NEVER. */
nanos locked_get_extension_time(const struct acquisition *acquisition, nanos now);

/* Gives the references to the call's owner, if every grant is still live. */
bool locked_commit(struct call *call, nanos now);

#endif
