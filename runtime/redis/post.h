/* Requests that a caller sends itself, without waiting for their replies. */
#ifndef LOCKED_REDIS_POST_H
#define LOCKED_REDIS_POST_H

#include "redis/client.h"

/* Writes `request` to the connection of locked_redis_call(), so that it precedes any later call's
 * requests unless it must be resent. Does not block. `done` is called once, on the loop thread,
 * possibly before this returns. Thread-safe. */
void locked_redis_post(struct redis *redis, struct redis_request *request, nanos deadline);

#endif
