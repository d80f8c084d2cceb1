#include "redis/topology/topology.h"

#include "redis/pipeline/replica_count.h"
#include "redis/pipeline/send_queue.h"

static void disconnect_node(struct redis_node *node, const struct error *cause) {
    for (size_t i = 0; i < QUEUE_COUNT; i++)
        locked_send_queue_disconnect(&node->queues[i], cause);
    node->pool->observer->on_connections_outdated(node);
    node->pool->observer->on_keys_unverified(node->pool);
}

/* Keeps the times that the first handshake with this run of the server found, so that a new
 * connection does not restart restart_grace. Only the end of loading does. */
static void merge_start_times(struct server_info *info, const struct server_info *previous,
                              bool is_same_run) {
    if (is_same_run)
        info->started = previous->started;
    if (previous->is_loading) {
        info->serving_since = read_clock();
        info->needs_uptime_marker = info->has_uptime_marker = false;
    } else if (is_same_run) {
        info->serving_since = previous->serving_since;
        info->needs_uptime_marker = previous->needs_uptime_marker;
        info->has_uptime_marker &= info->needs_uptime_marker;
    }
}

void locked_topology_record_info(struct redis_node *node, const struct server_info *info) {
    const struct topology_ops *ops = node->context->ops;
    uint64_t run_id = locked_info_hash_run_id(info->run_id);
    bool has_run_ids = run_id != 0 && node->run_id != 0;
    bool replaced = has_run_ids && run_id != node->run_id;
    bool promoted = info->previous_replication_id[0] != '\0' &&
                    strcmp(info->previous_replication_id, node->info.previous_replication_id) != 0;
    struct server_info merged = *info;
    merge_start_times(&merged, &node->info, has_run_ids && !replaced);
    node->info = merged;
    node->run_id = run_id;
    node->has_connected = true;
    if (ops->tracks_each_replica && (replaced || promoted))
        node->replicas = (struct replica_count){};
    if (replaced) {
        node->rejected_capabilities = 0;
        /* The open connections are half-open, or lead to a server that lost the address. */
        struct error cause;
        locked_fail_outage(&cause, "Redis at %s has restarted or been replaced", node->server.name);
        disconnect_node(node, &cause);
    }
    if (ops->on_server_info != nullptr)
        ops->on_server_info(node);
    locked_replicas_observe(node, info, true);
    locked_replicas_observe_sync_count(node, info->sync_count);
}

void locked_topology_demote(struct redis_node *node) {
    struct error cause;
    locked_fail_outage(&cause, "Redis at %s is no longer a primary", node->server.name);
    set_node_state(node, NODE_INACTIVE);
    disconnect_node(node, &cause);
    node->replicas = (struct replica_count){};
}

void locked_topology_set_primary(struct redis_node *node) {
    struct redis_node *former = get_topology(node)->primary;
    get_topology(node)->primary = node;
    activate_node(node);
    if (former != nullptr && former != node)
        locked_topology_demote(former);
}

bool locked_topology_fail_unserved(const struct topology_state *topology, struct error *error) {
    if (topology->discovery.error.status == LOCKED_OK)
        return locked_fail_outage(error, "no node of the cluster serves this key (CLUSTERDOWN)");
    *error = topology->discovery.error;
    return false;
}
