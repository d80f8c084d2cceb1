/* Opens connections before they are needed, for a process that will be unable to open them later.
 */
#ifndef LOCKED_REDIS_PRECONNECT_H
#define LOCKED_REDIS_PRECONNECT_H

#include "core/clock.h"

struct redis;

/* Gives locked_redis_call() an open connection to each primary, as far as that succeeds by
 * `deadline`. `includes_data` adds the data connection and an idle dedicated one. Thread-safe; not
 * from the loop thread. */
void locked_redis_preconnect(struct redis *redis, bool includes_data, nanos deadline);

#endif
