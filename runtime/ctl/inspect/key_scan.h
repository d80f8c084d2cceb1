/* Finds keys on every primary and reads their state. Writes nothing to Redis. */
#ifndef LOCKED_CTL_INSPECT_KEY_SCAN_H
#define LOCKED_CTL_INSPECT_KEY_SCAN_H

#include "ctl/inspect/key_state.h"
#include "ctl/target.h"

/* The `scan_matching_keys` and `read_key_state` of struct inspector. */
bool scan_redis_keys(const struct target *target, const char *pattern,
                     struct key_state_list *states, struct error *error);
bool read_redis_key(const struct target *target, const char *key, struct key_state_list *states,
                    struct error *error);

#endif
