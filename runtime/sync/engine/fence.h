/* Fencing tokens. A token is drawn while its lock is held, so one operation serves every mode. The
 * keys of one call then get the highest of their tokens. A failure goes to the call. */
#ifndef LOCKED_SYNC_ENGINE_FENCE_H
#define LOCKED_SYNC_ENGINE_FENCE_H

#include "sync/context/command.h"
#include "sync/table/lock_request.h"

/* A command to send behind the attempt of a fenced call with one key, which saves a round trip if
 * the attempt is accepted and runs first. Otherwise NULL. */
struct command *locked_create_pipelined_draw(const struct call *call, nanos now);

/* Applies that command after the attempt, and frees it. */
void locked_apply_pipelined_draw(const struct call *call, struct command *command);

/* For a call that has every grant. STORE_DRAW_TOKEN gives commands for the grants without a token,
 * and STORE_RAISE_TOKEN for those below the highest. NULL if there are none. */
struct store_request *locked_create_token_commands(struct call *call,
                                                   enum store_operation operation, nanos now);

/* Applies and frees those commands. */
void locked_apply_token_commands(struct call *call, struct store_request *requests, nanos now);

#endif
