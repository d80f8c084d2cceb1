/* The blocking queries about nodes that dedicated_connection.h declares. */
#include <stdlib.h>
#include <utlist.h>

#include "redis/client_private.h"
#include "redis/dedicated_connection.h"
#include "redis/pipeline/info_refresh.h"
#include "redis/pipeline/replica_count.h"
#include "redis/topology/discovery.h"
#include "redis/topology/quorum.h"
#include "redis/topology/sentinel.h"

const char *locked_node_get_name(const struct redis_node *node) {
    return node->server.name;
}

static bool is_discovered(const struct topology_state *topology) {
    const struct topology_ops *ops = topology->pool.context->ops;
    if (ops->may_become_cluster)
        return topology->primary->has_connected;
    return ops->fans_out || topology->primary != nullptr || topology->slots != nullptr;
}

static bool ensure_discovered(struct topology_state *topology, nanos deadline,
                              struct error *error) {
    return is_discovered(topology) ||
           (locked_discovery_wait(topology, deadline, error) &&
            (is_discovered(topology) || locked_topology_fail_unserved(topology, error)));
}

bool locked_node_needs_replicas(struct redis_node *node) {
    locked_context_lock(node->context);
    bool needs_replicas = locked_replicas_get_required(node) > 0;
    locked_context_unlock(node->context);
    return needs_replicas;
}

static bool is_replica_count_outdated(const struct redis_node *node) {
    const struct client_context *context = node->context;
    return context->ops->has_server_connections && context->settings->replicas < 0 &&
           read_clock() - node->replicas.counted_at >= INFO_PERIOD;
}

bool locked_node_is_replica_count_outdated(struct redis_node *node) {
    locked_context_lock(node->context);
    bool is_outdated = is_replica_count_outdated(node);
    locked_context_unlock(node->context);
    return is_outdated;
}

/* Needs the mutex. nullptr if it is unknown. */
static const struct redis_node *get_key_owner(const struct redis *redis, struct locked_bytes key) {
    return get_slot_owner(&redis->dispatcher.topology, locked_redis_get_slot(key));
}

bool locked_redis_may_need_replicas(struct redis *redis, struct locked_bytes key) {
    locked_context_lock(&redis->context);
    const struct redis_node *node = get_key_owner(redis, key);
    bool may_need_replicas =
        redis->context.ops->has_server_connections && redis->context.settings->replicas != 0 &&
        (node == nullptr || is_node_unverified(node) || locked_replicas_get_required(node) > 0 ||
         is_replica_count_outdated(node));
    locked_context_unlock(&redis->context);
    return may_need_replicas;
}

struct server_info locked_node_get_info(struct redis_node *node) {
    locked_context_lock(node->context);
    struct server_info info = node->info;
    locked_context_unlock(node->context);
    return info;
}

bool locked_redis_is_cluster(struct redis *redis, bool *cluster, nanos deadline,
                             struct error *error) {
    struct topology_state *topology = &redis->dispatcher.topology;
    locked_context_lock(topology->pool.context);
    bool known =
        !redis->context.ops->may_become_cluster || ensure_discovered(topology, deadline, error);
    *cluster = redis->context.ops->routes_by_slot;
    locked_context_unlock(topology->pool.context);
    return known;
}

struct server_info locked_redis_get_server_info(struct redis *redis, struct locked_bytes key) {
    struct server_info info = {};
    locked_context_lock(&redis->context);
    const struct redis_node *node = get_key_owner(redis, key);
    if (node != nullptr) {
        info = node->info;
        info.missing_capabilities |= node->rejected_capabilities;
    }
    locked_context_unlock(&redis->context);
    return info;
}

static struct redis_node **list_primaries(const struct topology_state *topology,
                                          struct error *error) {
    struct redis_node *node;
    size_t count = 0;
    LL_COUNT(topology->pool.nodes, node, count);
    struct redis_node **list = calloc(count + 1, sizeof(struct redis_node *));
    if (list == nullptr) {
        locked_fail_no_memory(error);
        return nullptr;
    }
    count = 0;
    LL_FOREACH(topology->pool.nodes, node)
        if (is_node_primary(node))
            list[count++] = node;
    return list;
}

struct redis_node **locked_redis_list_primaries(struct redis *redis, nanos deadline,
                                                struct error *error) {
    struct topology_state *topology = &redis->dispatcher.topology;
    locked_context_lock(topology->pool.context);
    bool outdated = is_discovered(topology) && can_fail_over(topology->pool.context);
    bool known = outdated ? locked_discovery_wait(topology, deadline, error)
                          : ensure_discovered(topology, deadline, error);
    struct redis_node **list = known ? list_primaries(topology, error) : nullptr;
    locked_context_unlock(topology->pool.context);
    return list;
}

static struct redis_node *get_verified_owner(const struct topology_state *topology, unsigned slot) {
    struct redis_node *node = is_discovered(topology) ? get_slot_owner(topology, slot) : nullptr;
    return node != nullptr && !is_node_unverified(node) ? node : nullptr;
}

struct redis_node *locked_redis_find_node(struct redis *redis, struct locked_bytes key,
                                          nanos deadline, struct error *error) {
    struct topology_state *topology = &redis->dispatcher.topology;
    if (redis->context.ops->fans_out) {
        locked_fail_in_quorum(error);
        return nullptr;
    }
    unsigned slot = locked_redis_get_slot(key);
    locked_context_lock(topology->pool.context);
    struct redis_node *node = get_verified_owner(topology, slot);
    if (node == nullptr && locked_discovery_wait(topology, deadline, error) &&
        (node = get_verified_owner(topology, slot)) == nullptr)
        locked_topology_fail_unserved(topology, error);
    locked_context_unlock(topology->pool.context);
    return node;
}

bool locked_redis_check_standby(struct redis *redis, const struct address *address,
                                bool is_sentinel, struct error *error) {
    struct topology_state *topology = &redis->dispatcher.topology;
    locked_context_lock(topology->pool.context);
    struct redis_node *node =
        locked_pool_get_node(&topology->pool, to_bytes(address->host), address->port);
    locked_context_unlock(topology->pool.context);
    if (node == nullptr)
        return locked_fail_no_memory(error);
    if (is_sentinel)
        return locked_sentinel_check(
            node, make_deadline(topology->pool.context, read_clock() + redis->context.timeout),
            error);
    struct server_info info;
    return locked_discovery_probe(node, redis->context.timeout, &info, error) &&
           locked_check_eviction(&node->server, &info, error);
}
