#include "redis/preconnect.h"

#include <utlist.h>

#include "redis/client_private.h"
#include "redis/dedicated_connection.h"
#include "redis/pipeline/send_queue.h"
#include "redis/topology/discovery.h"

/* The loop's requests fall back to the callers' connection. */
static const size_t queue_indexes[] = {IO_CALLERS, DATA_QUEUE_INDEX};

/* Returns whether the primaries are known and verified afterwards. */
static bool drop_closed_connections(struct node_pool *pool) {
    bool has_primary = false, is_verified = true;
    for (struct redis_node *node = pool->nodes; node != nullptr; node = node->next) {
        for (size_t i = 0; i < COUNT_OF(queue_indexes); i++)
            locked_send_queue_check_idle(&node->queues[queue_indexes[i]]);
        has_primary |= is_node_primary(node) && node->has_connected;
        is_verified &= !is_node_unverified(node);
    }
    return has_primary && is_verified;
}

static void open_shared_connections(struct node_pool *pool, bool includes_data, nanos deadline) {
    for (struct redis_node *node = pool->nodes; node != nullptr; node = node->next) {
        if (node->state != NODE_PRIMARY)
            continue;
        locked_send_queue_connect(&node->queues[IO_CALLERS]);
        if (includes_data || node->queues[DATA_QUEUE_INDEX].pipeline_serial > 0)
            locked_send_queue_connect(&node->queues[DATA_QUEUE_INDEX]);
    }
    for (struct redis_node *node = pool->nodes; node != nullptr; node = node->next)
        for (size_t i = 0; i < COUNT_OF(queue_indexes); i++)
            while (node->queues[queue_indexes[i]].connector.is_running &&
                   locked_context_wait(pool->context, deadline))
                continue;
}

/* Releases the mutex meanwhile. */
static void open_dedicated_connections(struct node_pool *pool, nanos deadline) {
    for (struct redis_node *node = pool->nodes; node != nullptr; node = node->next) {
        if (node->state != NODE_PRIMARY || read_clock() >= deadline)
            continue;
        locked_context_unlock(pool->context);
        locked_connection_release(locked_connection_open_new(node, deadline, &(struct error){}));
        node->is_preconnected = true;
        locked_context_lock(pool->context);
    }
}

void locked_redis_preconnect(struct redis *redis, bool includes_data, nanos deadline) {
    struct topology_state *topology = &get_callers_client(redis)->dispatcher.topology;
    struct node_pool *pool = &topology->pool;
    locked_context_lock(pool->context);
    if (!drop_closed_connections(pool))
        locked_discovery_wait(topology, deadline, &(struct error){});
    open_shared_connections(pool, includes_data, deadline);
    if (includes_data)
        open_dedicated_connections(pool, deadline);
    locked_context_unlock(pool->context);
}
