/* The state of a dedicated connection, and the idle ones that each node keeps for reuse. */
#ifndef LOCKED_REDIS_CONNECTION_CACHE_H
#define LOCKED_REDIS_CONNECTION_CACHE_H

#include "redis/pipeline/node.h"

struct redis_connection {
    struct redis_connection *next;
    struct redis_node *node;
    struct stream *stream;
    size_t pending_count; /* replies */
    redisReply *received; /* by a wait, for the next receive */
    bool is_redirected;   /* its server replied that another one has the key */
    struct error error;   /* set once it has timed out or broken */
};

/* Closes and frees `connection`, which must not be in the cache. Requires no mutex. */
void locked_connection_free(struct redis_connection *connection);

/* Takes ownership of `connection` and returns true, unless its node is no primary or has enough. */
bool locked_node_push_idle_connection(struct redis_connection *connection);

/* Returns nullptr if there is none. */
struct redis_connection *locked_node_pop_idle_connection(struct redis_node *node);

void locked_node_close_idle_connections(struct redis_node *node);

#endif
