/* Rollback of what the store may have under an owner id that no grant uses. */
#ifndef LOCKED_SYNC_ENGINE_ROLLBACK_H
#define LOCKED_SYNC_ENGINE_ROLLBACK_H

#include "sync/context/command.h"
#include "sync/table/grant.h"
#include "sync/table/lock_request.h"

/* A command under the request's owner id, with the parameters of its call. NULL if memory ran out.
 */
struct command *locked_create_request_command(const struct lock_request *request,
                                              enum store_operation operation, nanos now);

/* The command that removes a grant or a queue entry which the store has, or may come to have, under
 * the request's owner id. NULL if there can be none, or if memory ran out; it then expires. */
struct command *locked_create_rollback(const struct lock_request *request, nanos now);

/* For a released grant with a stray request: starts the sweep that removes what that request may
 * still create. Needs the shard's mutex. */
void locked_sweep_grant(const struct grant *grant, nanos now);

#endif
