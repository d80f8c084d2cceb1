/* Decodes the reply of inspect.lua. */
#ifndef LOCKED_CTL_INSPECT_INSPECT_REPLY_H
#define LOCKED_CTL_INSPECT_INSPECT_REPLY_H

#include <hiredis/hiredis.h>

#include "ctl/inspect/key_state.h"

/* Fills in `state`. Returns false if `reply` is malformed. */
bool parse_key_state(struct key_state *state, const redisReply *reply);

#endif
