#include "redis/topology/quorum.h"

#include <utlist.h>

#include "redis/pipeline/send_queue.h"
#include "redis/topology/ops_tables.h"

/* How long the first request waits for the handshakes, which detect duplicate servers. */
#define MAX_CONNECT_WAIT (250 * MILLISECOND)

bool locked_fail_in_quorum(struct error *error) {
    return locked_fail(error, LOCKED_INVALID,
                       "topology=quorum holds locks only: its servers share no data");
}

static bool init_quorum(struct topology_state *topology, struct error *) {
    struct redis_node *node;
    LL_FOREACH(topology->pool.nodes, node)
        activate_node(node);
    return true;
}

static bool check_request(struct redis_request *request) {
    return !(request->flags & REQUEST_RAW_REPLY) || locked_fail_in_quorum(&request->error);
}

static bool check_member(const struct server *server, const struct server_info *info,
                         struct error *error) {
    return (info->has_info && info->has_uptime && !info->is_cluster) ||
           locked_fail(error, LOCKED_UNAVAILABLE, "topology=quorum cannot use %s: %s", server->name,
                       info->is_cluster ? "it is a cluster node"
                                        : "it must allow INFO, for its identity and uptime");
}

static bool connect_to_all(struct topology_state *topology, struct seed_list, struct error *) {
    struct client_context *context = topology->pool.context;
    nanos deadline = read_clock() + min_i64(MAX_CONNECT_WAIT, context->timeout / 4);
    struct redis_node *node;
    locked_context_lock(context);
    LL_FOREACH(topology->pool.nodes, node)
        locked_send_queue_connect(&node->queues[IO_CALLERS]);
    LL_FOREACH(topology->pool.nodes, node)
        while (node->queues[IO_CALLERS].connector.is_running &&
               locked_context_wait(context, deadline))
            continue;
    locked_context_unlock(context);
    return true;
}

/* Two addresses of one server would give it two votes. */
static void detect_duplicate(struct redis_node *node) {
    const struct redis_node *other;
    LL_FOREACH(node->pool->nodes, other)
        if (other != node && other->has_connected &&
            strcmp(other->info.run_id, node->info.run_id) == 0)
            locked_fail(&get_topology(node)->duplicate_error, LOCKED_INVALID,
                        "the quorum lists one server twice, as %s and as %s", other->server.name,
                        node->server.name);
}

const struct topology_ops *locked_quorum_get_ops(void) {
    static const struct topology_ops ops = {
        SERVER_CONNECTION_OPS, .discover = connect_to_all,     .check_server = check_member,
        .init = init_quorum,   .check_request = check_request, .on_server_info = detect_duplicate,
        .fans_out = true,
    };
    return &ops;
}
