#include "redis/connection_cache.h"

#include <stdlib.h>
#include <utlist.h>

#define MAX_IDLE_CONNECTIONS 64

void locked_connection_free(struct redis_connection *connection) {
    freeReplyObject(connection->received);
    locked_stream_close(connection->stream);
    free(connection);
}

bool locked_node_push_idle_connection(struct redis_connection *connection) {
    struct redis_node *node = connection->node;
    if (!is_node_primary(node) || node->idle_connection_count == MAX_IDLE_CONNECTIONS)
        return false;
    LL_PREPEND(node->idle_connections, connection);
    node->idle_connection_count++;
    return true;
}

struct redis_connection *locked_node_pop_idle_connection(struct redis_node *node) {
    struct redis_connection *connection = node->idle_connections;
    if (connection != nullptr) {
        node->idle_connections = connection->next;
        node->idle_connection_count--;
    }
    return connection;
}

void locked_node_close_idle_connections(struct redis_node *node) {
    while (node->idle_connections != nullptr)
        locked_connection_free(locked_node_pop_idle_connection(node));
}
