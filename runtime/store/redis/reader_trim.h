/* The follow-up of a read release that found readers of Redisson or version 0.1. Their leases are
 * in keys that the release could not declare, so it kept the lock's TTL. read_trim.lua first lists
 * those keys, and is then called with them, to remove expired readers and shorten the TTL.
 *
 * A failure is ignored: it only leaves the TTL longer than necessary. */
#ifndef LOCKED_STORE_REDIS_READER_TRIM_H
#define LOCKED_STORE_REDIS_READER_TRIM_H

#include "store/redis/script_call.h"

/* Whether the finished `call` needs the follow-up. Removes that flag from its reply. */
bool locked_extract_trim_flag(struct script_call *call);

/* Blocks until `deadline` at most. */
void locked_trim_readers(struct script_call *release, nanos deadline);

/* Loop thread only. Calls `done` once, by `release->deadline`, possibly before it returns. */
void locked_trim_readers_async(struct script_call *release,
                               void (*done)(struct script_call *release));

#endif
