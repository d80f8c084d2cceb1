#include "redis/topology/discovery.h"

#include <stdlib.h>
#include <utlist.h>

#include "redis/pipeline/pipeline.h"

#define MIN_INTERVAL (50 * MILLISECOND)
#define VERIFY_INTERVAL (500 * MILLISECOND)
#define MIN_SEED_TIMEOUT (250 * MILLISECOND)

static void set_discovery_state(struct discovery *discovery, enum discovery_state state) {
    /* States follow each other in the order of the enum. DISCOVERY_OUTDATED may be skipped. */
    assert(state == DISCOVERY_IDLE ? discovery->state >= DISCOVERY_RUNNING
                                   : state == discovery->state + 1);
    discovery->state = state;
}

void locked_discovery_merge_error(struct error *kept, const struct error *error) {
    if (kept->status == LOCKED_OK || (kept->transient && !error->transient))
        *kept = *error;
}

bool locked_discovery_probe(struct redis_node *node, nanos timeout, struct server_info *info,
                            struct error *error) {
    struct stream *stream = locked_connect_server(
        &node->server, info, make_deadline(node->context, read_clock() + timeout), error);
    bool answered = stream != nullptr;
    locked_stream_close(stream);
    return answered;
}

/* The order in which nodes are queried. */
enum rank {
    RANK_LAST_SEED,
    RANK_OTHER,
    RANK_UNVERIFIED,
    RANK_NONE
};

static enum rank get_rank(const struct redis_node *node) {
    if (!node->configured && node->cluster_role == CLUSTER_UNLISTED)
        return RANK_NONE;
    if (is_node_unverified(node))
        return RANK_UNVERIFIED;
    return node == get_topology(node)->discovery.seed ? RANK_LAST_SEED : RANK_OTHER;
}

/* A stalled seed must leave time to query another and to renew leases. The timeout grows with each
 * failed discovery, in case the network is slow. */
static nanos get_seed_timeout(const struct topology_state *topology) {
    nanos budget = min_i64(topology->pool.context->timeout,
                           topology->pool.context->settings->watchdog_ms * MILLISECOND);
    nanos timeout = max_i64(budget / 4, MIN_SEED_TIMEOUT) *
                    (1 + min_i64(topology->discovery.failure_count, 16));
    return min_i64(timeout, topology->pool.context->timeout);
}

static struct seed_list list_seeds(const struct topology_state *topology) {
    struct redis_node *node;
    size_t count = 0;
    LL_COUNT(topology->pool.nodes, node, count);
    struct seed_list seeds = {calloc(count + 1, sizeof(struct redis_node *)),
                              get_seed_timeout(topology)};
    count = 0;
    for (enum rank rank = 0; seeds.nodes != nullptr && rank < RANK_NONE; rank++)
        LL_FOREACH(topology->pool.nodes, node)
            if (get_rank(node) == rank)
                seeds.nodes[count++] = node;
    return seeds;
}

static void mark_nodes_verified(struct topology_state *topology) {
    struct redis_node *node;
    LL_FOREACH(topology->pool.nodes, node) {
        if (is_node_unverified(node))
            set_node_state(node, NODE_PRIMARY);
        /* Even after an outdated run: requests that time out make every slow one outdated. */
        if (node->replicas.unverified_at < topology->discovery.started_at)
            node->replicas.is_unverified = false;
    }
}

static void finish_discovery(struct topology_state *topology, bool found,
                             const struct error *error) {
    struct discovery *discovery = &topology->discovery;
    discovery->error = *error;
    if (found)
        discovery->error.status = LOCKED_OK;
    discovery->failure_count = found ? 0 : discovery->failure_count + 1;
    discovery->finished_count++;
    discovery->not_before = read_clock() + MIN_INTERVAL;
    /* The last known primaries serve while Sentinel or the cluster is unreachable. Without such an
     * authority, only a successful discovery shows that there is no second primary. */
    bool is_outdated = discovery->state == DISCOVERY_OUTDATED;
    if (found || topology->pool.context->ops->failover != FAILOVER_BY_INSPECTION)
        mark_nodes_verified(topology);
    set_discovery_state(discovery, DISCOVERY_IDLE);
    discovery->on_finished(topology);
    if (is_outdated)
        locked_discovery_start(topology);
}

static void run_discovery(struct job *job) {
    struct topology_state *topology = CONTAINER_OF(job, struct topology_state, discovery.job);
    struct client_context *context = topology->pool.context;
    locked_job_sleep_until(context, topology->discovery.not_before);
    locked_context_lock(context);
    set_discovery_state(&topology->discovery, DISCOVERY_RUNNING);
    topology->discovery.started_at = read_clock();
    const struct topology_ops *ops = context->ops;
    struct seed_list seeds = list_seeds(topology);
    locked_context_unlock(context);

    struct error error = {.status = LOCKED_OK};
    bool found = seeds.nodes != nullptr ? ops->discover(topology, seeds, &error)
                                        : locked_fail_no_memory(&error);
    free((void *)seeds.nodes);

    locked_context_lock(context);
    finish_discovery(topology, found, &error);
    locked_job_end(context);
}

void locked_discovery_start(struct topology_state *topology) {
    if (topology->discovery.state != DISCOVERY_IDLE ||
        atomic_load(&topology->pool.context->closing))
        return;
    set_discovery_state(&topology->discovery, DISCOVERY_SCHEDULED);
    locked_job_start(topology->pool.context, &topology->discovery.job, run_discovery);
}

bool locked_discovery_wait(struct topology_state *topology, nanos deadline, struct error *error) {
    uint64_t finished_count = topology->discovery.finished_count;
    locked_discovery_start(topology);
    while (topology->discovery.finished_count == finished_count)
        if (!locked_context_wait(topology->pool.context, deadline))
            return locked_fail_timeout(error, topology->pool.nodes->server.name);
    return true;
}

void locked_discovery_verify_primary(struct topology_state *topology) {
    if (topology->pool.context->ops->may_have_stale_primary &&
        read_clock() >= topology->discovery.not_before + VERIFY_INTERVAL)
        locked_discovery_start(topology);
}

void locked_discovery_request_refresh(struct topology_state *topology) {
    if (!can_fail_over(topology->pool.context))
        return;
    if (topology->discovery.state == DISCOVERY_RUNNING)
        set_discovery_state(&topology->discovery, DISCOVERY_OUTDATED);
    locked_discovery_start(topology);
}

void locked_discovery_mark_unverified(struct redis_node *node) {
    if (is_node_primary(node) && can_fail_over(node->context)) {
        set_node_state(node, NODE_UNVERIFIED);
        locked_discovery_request_refresh(get_topology(node));
    }
}

void locked_discovery_retire_connections(struct redis_node *node) {
    for (size_t i = 0; i < QUEUE_COUNT; i++)
        if (node->queues[i].pipeline != nullptr)
            locked_pipeline_retire(node->queues[i].pipeline);
    locked_discovery_mark_unverified(node);
}

static void start_for_pool(struct node_pool *pool) {
    locked_discovery_start(CONTAINER_OF(pool, struct topology_state, pool));
}

static void request_refresh_for_pool(struct node_pool *pool) {
    locked_discovery_request_refresh(CONTAINER_OF(pool, struct topology_state, pool));
}

const struct discovery_callbacks *locked_discovery_get_callbacks(void) {
    static const struct discovery_callbacks callbacks = {
        .start = start_for_pool,
        .request_refresh = request_refresh_for_pool,
        .mark_unverified = locked_discovery_mark_unverified,
        .retire_connections = locked_discovery_retire_connections};
    return &callbacks;
}
