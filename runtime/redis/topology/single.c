/* topology=single: one address, which may turn out to be a cluster node. */
#include "redis/topology/ops_tables.h"

static bool init_single(struct topology_state *topology, struct error *) {
    locked_topology_set_primary(topology->pool.nodes);
    return true;
}

static bool check_role(const struct server *server, const struct server_info *info,
                       struct error *error) {
    return !info->is_replica || info->is_cluster ||
           locked_fail_outage(error,
                              "Redis at %s is a replica, which is READONLY; name its primary, or "
                              "list both with topology=replicated",
                              server->name);
}

static void detect_cluster(struct redis_node *node) {
    if (!node->info.is_cluster)
        return;
    const struct topology_ops *ops = locked_cluster_get_ops();
    node->context->ops = ops;
    get_topology(node)->primary = nullptr;
    set_node_state(node, NODE_INACTIVE);
    ops->on_server_info(node);
}

/* Checks whether the URL still leads to the same server, and whether that is a cluster node. */
static bool probe_server(struct topology_state *topology, struct seed_list seeds,
                         struct error *error) {
    struct server_info info;
    struct redis_node *node = topology->pool.nodes;
    if (!locked_discovery_probe(node, topology->pool.context->timeout, &info, error))
        return false;
    locked_context_lock(topology->pool.context);
    locked_topology_record_info(node, &info);
    locked_context_unlock(topology->pool.context);
    return !info.is_cluster || locked_cluster_get_ops()->discover(topology, seeds, error);
}

const struct topology_ops *locked_single_get_ops(void) {
    static const struct topology_ops ops = {
        SERVER_CONNECTION_OPS,       .discover = probe_server,         .check_server = check_role,
        .init = init_single,         .on_server_info = detect_cluster, .may_become_cluster = true,
        .tracks_each_replica = true,
    };
    return &ops;
}
