/* The parts of `struct redis`, from the lowest layer to the highest. Only the files of this
 * directory include this header. */
#ifndef LOCKED_REDIS_CLIENT_PRIVATE_H
#define LOCKED_REDIS_CLIENT_PRIVATE_H

#include "redis/credential_rotation.h"
#include "redis/monitor/monitor_state.h"
#include "redis/pubsub/channel.h"

struct redis {
    struct client_context context;
    struct transport transport;
    struct dispatcher dispatcher; /* contains the topology, which contains the node pool */
    struct channel_registry registry;
    struct monitor_state monitor;
    struct credential_rotation rotation;
    struct redis *_Atomic replacement; /* see replacement.h */
};

/* The client that serves locked_redis_call(). */
static inline struct redis *get_callers_client(struct redis *redis) {
    struct redis *replacement = atomic_load_explicit(&redis->replacement, memory_order_acquire);
    return replacement != nullptr ? replacement : redis;
}

#endif
