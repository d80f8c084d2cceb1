/* Lets exit() send requests after a signal handler interrupted the owner of a client's mutex. */
#ifndef LOCKED_REDIS_REPLACEMENT_H
#define LOCKED_REDIS_REPLACEMENT_H

struct redis;

/* Whether the client's mutex is abandoned. If so, locked_redis_call() uses another client from then
 * on, which has its own connections and is closed with it. */
bool locked_redis_replace_if_abandoned(struct redis *redis);

#endif
