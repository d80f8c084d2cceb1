/* topology=cluster: any node gives the slot map and the failed replicas. */
#include "redis/topology/cluster.h"

#include <stdlib.h>
#include <utlist.h>

#include "redis/pipeline/replica_count.h"
#include "redis/protocol/error_reply.h"
#include "redis/protocol/hash_slot.h"
#include "redis/topology/ops_tables.h"

/* An empty `host` stands for the host of `from`, the node that reported the address. */
static struct redis_node *resolve_node_address(struct redis_node *from, struct locked_bytes host,
                                               int64_t port) {
    if (port <= 0 || port > UINT16_MAX || host.size > UINT8_MAX ||
        memchr(host.data, '\0', host.size) != nullptr)
        return nullptr;
    if (host.size == 0)
        host = to_bytes(from->server.address.port != 0 ? from->server.address.host : "localhost");
    return locked_pool_get_node(from->pool, host, (int)port);
}

struct redis_node *locked_cluster_parse_redirection(struct redis_node *from,
                                                    const char *error_text) {
    const char *space = strrchr(error_text, ' ');
    const char *colon = space != nullptr ? strrchr(space, ':') : nullptr;
    if (colon == nullptr || !from->context->ops->routes_by_slot)
        return nullptr;
    return resolve_node_address(from, (struct locked_bytes){space + 1, (size_t)(colon - space - 1)},
                                strtoll(colon + 1, nullptr, 10));
}

bool locked_cluster_apply_moved(struct redis_node *from, const char *error_text) {
    struct topology_state *topology = get_topology(from);
    struct redis_node *owner = locked_cluster_parse_redirection(from, error_text);
    long slot = owner != nullptr ? strtol(strchr(error_text, ' '), nullptr, 10) : -1;
    if (slot < 0 || slot >= SLOT_COUNT)
        return false;
    if (topology->slots != nullptr) {
        topology->slots[slot] = owner;
        activate_node(owner);
    }
    locked_discovery_request_refresh(topology);
    return true;
}

enum query {
    QUERY_STATE,
    QUERY_NODES,
    QUERY_SLOTS,
    QUERY_COUNT
};

/* CLUSTER NODES lists "... slave,fail PRIMARY-ID ..." only once a majority agrees. "fail?" is one
 * node's suspicion. */
static int count_failed_replicas(const char *node_table, const char *primary_id) {
    static const char flags[] = "slave,fail";
    int count = 0;
    while ((node_table = strstr(node_table, flags)) != nullptr) {
        node_table += strlen(flags);
        const char *id = strchr(node_table, ' ');
        count += *node_table != '?' && id != nullptr && primary_id[0] != '\0' &&
                 strncmp(id + 1, primary_id, strlen(primary_id)) == 0;
    }
    return count;
}

/* `range` is an element of CLUSTER SLOTS: the first and last slot, the primary, and the replicas
 * that have not failed. */
static void adopt_range(struct redis_node *seed, const redisReply *range, const char *node_table) {
    enum {
        FIRST_SLOT,
        LAST_SLOT,
        PRIMARY,
        FIRST_REPLICA
    };
    struct redis_node *primary = nullptr;
    const redisReply *entry;
    for (size_t i = PRIMARY; (entry = reply_element(range, i)) != nullptr; i++) {
        struct redis_node *node = resolve_node_address(seed, reply_bytes(reply_element(entry, 0)),
                                                       reply_integer(reply_element(entry, 1), 0));
        if (node != nullptr && node->cluster_role == CLUSTER_UNLISTED)
            node->cluster_role = CLUSTER_REPLICA;
        if (i == PRIMARY)
            primary = node;
    }
    int64_t first = reply_integer(reply_element(range, FIRST_SLOT), -1);
    int64_t last = reply_integer(reply_element(range, LAST_SLOT), -1);
    if (primary == nullptr || first < 0 || last >= SLOT_COUNT)
        return;
    for (int64_t slot = first; slot <= last; slot++)
        get_topology(seed)->slots[slot] = primary;
    if (primary->cluster_role == CLUSTER_PRIMARY)
        return;
    primary->cluster_role = CLUSTER_PRIMARY;
    activate_node(primary);
    const char *id = reply_text(reply_element(reply_element(range, PRIMARY), 2));
    locked_replicas_set_authoritative_count(primary, (int)(range->elements - FIRST_REPLICA),
                                            count_failed_replicas(node_table, id));
}

static bool adopt_slot_map(struct redis_node *seed, redisReply *const *replies,
                           struct error *error) {
    struct topology_state *topology = get_topology(seed);
    struct redis_node **slots = calloc(SLOT_COUNT, sizeof(struct redis_node *));
    if (slots == nullptr)
        return locked_fail_no_memory(error);
    free((void *)topology->slots);
    topology->slots = slots;
    topology->discovery.seed = seed;
    struct redis_node *node;
    LL_FOREACH(topology->pool.nodes, node)
        node->cluster_role = CLUSTER_UNLISTED;
    for (size_t i = 0; i < replies[QUERY_SLOTS]->elements; i++)
        adopt_range(seed, replies[QUERY_SLOTS]->element[i], reply_text(replies[QUERY_NODES]));
    LL_FOREACH(topology->pool.nodes, node)
        if (is_node_primary(node) && node->cluster_role != CLUSTER_PRIMARY)
            locked_topology_demote(node);
    return true;
}

static bool validate_replies(const char *server, redisReply *const *replies, struct error *error) {
    const redisReply *slots = replies[QUERY_SLOTS];
    if (get_reply_meaning(slots) == MEANING_NOT_A_CLUSTER)
        return locked_fail(error, LOCKED_INVALID, "%s is no cluster node: remove topology=cluster",
                           server);
    if (slots->type == REDIS_REPLY_ERROR) {
        locked_parse_error_reply(server, slots->str, error);
        return false;
    }
    if (slots->type != REDIS_REPLY_ARRAY || slots->elements > SLOT_COUNT)
        return locked_fail_unexpected(error, server, "CLUSTER SLOTS");
    /* A node that is partitioned from the majority has a stale map. */
    if (slots->elements == 0 ||
        strstr(reply_text(replies[QUERY_STATE]), "cluster_state:fail") != nullptr)
        return locked_fail_outage(error, "the cluster is down, says %s (CLUSTERDOWN)", server);
    return true;
}

static bool query_seed(struct redis_node *node, struct deadline deadline, struct error *error) {
    static const char *const subcommands[QUERY_COUNT] = {"INFO", "NODES", "SLOTS"};
    redisReply *replies[QUERY_COUNT] = {};
    struct server_info info;
    struct stream *stream = locked_connect_server(&node->server, &info, deadline, error);
    bool found = stream != nullptr;
    for (size_t i = 0; found && i < QUERY_COUNT; i++)
        ENCODE_COMMAND(&stream->out, "CLUSTER", subcommands[i]);
    for (size_t i = 0; found && i < QUERY_COUNT; i++)
        found = (replies[i] = locked_stream_read_reply(stream, deadline, error)) != nullptr;
    locked_stream_close(stream);
    found = found && validate_replies(node->server.name, replies, error);
    if (found) {
        locked_context_lock(node->context);
        locked_topology_record_info(node, &info);
        found = adopt_slot_map(node, replies, error);
        locked_context_unlock(node->context);
    }
    for (size_t i = 0; i < QUERY_COUNT; i++)
        freeReplyObject(replies[i]);
    return found;
}

static bool discover_slots(struct topology_state *topology, struct seed_list seeds,
                           struct error *error) {
    for (struct redis_node **node = seeds.nodes; *node != nullptr; node++) {
        struct error cause;
        if (query_seed(*node, make_deadline(topology->pool.context, read_clock() + seeds.timeout),
                       &cause))
            return true;
        locked_discovery_merge_error(error, &cause);
    }
    return false;
}

static void enable_sharded_pubsub(struct redis_node *node) {
    node->pool->uses_sharded_pubsub |= node->info.is_version_7_or_newer;
}

const struct topology_ops *locked_cluster_get_ops(void) {
    static const struct topology_ops ops = {
        SERVER_CONNECTION_OPS,
        .discover = discover_slots,
        .on_server_info = enable_sharded_pubsub,
        .failover = FAILOVER_BY_AUTHORITY,
        .routes_by_slot = true,
    };
    return &ops;
}
