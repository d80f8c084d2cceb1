/* topology=replicated: the primary is found by comparing the INFO of every configured server. */
#include <stdlib.h>

#include "redis/pipeline/replica_count.h"
#include "redis/topology/ops_tables.h"
#include "redis/topology/succession.h"

struct candidate_list {
    struct candidate *items;
    size_t count;
    struct succession succession;
};

static bool is_same_id(const char *a, const char *b) {
    return a[0] != '\0' && strcmp(a, b) == 0;
}

static void record_unreachable_node(struct succession *succession, struct redis_node *node,
                                    const struct error *cause) {
    if (cause->code != ERROR_CONNECTION_REFUSED)
        node->refusing_since = 0;
    else if (node->refusing_since == 0)
        node->refusing_since = read_clock();
    succession->unreachable_node = node;
    succession->unaccounted_count++;
    succession->refusing_since = node->refusing_since == 0
                                     ? NEVER
                                     : max_i64(succession->refusing_since, node->refusing_since);
}

static void probe_candidate(struct candidate_list *candidates, struct redis_node *node,
                            nanos timeout, struct error *error) {
    struct candidate *candidate = &candidates->items[candidates->count];
    struct error cause;
    if (!locked_discovery_probe(node, timeout, &candidate->info, &cause)) {
        locked_discovery_merge_error(error, &cause);
        record_unreachable_node(&candidates->succession, node, &cause);
        return;
    }
    node->refusing_since = 0;
    if (candidate->info.is_cluster) {
        locked_fail(error, LOCKED_INVALID, "%s is a cluster node: set topology=cluster",
                    node->server.name);
        return;
    }
    for (size_t i = 0; i < candidates->count; i++)
        if (is_same_id(candidates->items[i].info.run_id, candidate->info.run_id))
            return;
    candidate->node = node;
    candidates->count++;
}

static bool was_promoted_from(const struct server_info *info, const struct server_info *other) {
    return is_same_id(info->previous_replication_id, other->replication_id);
}

/* How strong the evidence is that `info` describes the primary; 0 if it cannot. A former primary
 * may still be running. All clients must choose the same server, so the rank depends only on what
 * the servers report. */
static int get_rank(const struct candidate_list *candidates, const struct server_info *info) {
    if (info->is_replica)
        return 0;
    for (size_t i = 0; i < candidates->count; i++)
        if (!candidates->items[i].info.is_replica &&
            was_promoted_from(&candidates->items[i].info, info))
            return 0;
    bool promoted = info->previous_replication_id[0] != '\0';
    return 1 + (info->replicas > 0) + 2 * promoted;
}

static const struct candidate *choose_primary(const struct candidate_list *candidates,
                                              struct error *error) {
    const struct candidate *best = nullptr, *tied = nullptr;
    int best_rank = 0;
    for (size_t i = 0; i < candidates->count; i++) {
        int rank = get_rank(candidates, &candidates->items[i].info);
        if (rank > best_rank) {
            best = &candidates->items[i];
            best_rank = rank;
            tied = nullptr;
        } else if (rank == best_rank && rank > 0) {
            tied = &candidates->items[i];
        }
    }
    if (tied != nullptr)
        locked_fail_outage(error, "both %s and %s say that they are the primary",
                           best->node->server.name, tied->node->server.name);
    else if (best == nullptr && error->status == LOCKED_OK)
        locked_fail_outage(error, "none of the listed servers is a primary");
    return tied == nullptr ? best : nullptr;
}

/* Counts the reachable replicas of `primary`, including those that it has lost, but not replicas of
 * replicas. */
static int count_direct_replicas(const struct candidate_list *candidates,
                                 const struct candidate *primary) {
    int count = 0;
    for (size_t i = 0; i < candidates->count; i++) {
        const struct server_info *info = &candidates->items[i].info;
        if (info->is_replica && is_same_id(info->replication_id, primary->info.replication_id))
            count += 1 - info->replicas;
    }
    return count;
}

static bool has_answered(const struct candidate_list *candidates, const struct redis_node *node) {
    for (size_t i = 0; i < candidates->count; i++)
        if (candidates->items[i].node == node ||
            is_same_id(candidates->items[i].info.run_id, node->info.run_id))
            return true;
    return false;
}

/* A current primary that accepts no new connection may still serve other clients. So it is never
 * replaced by its predecessor, and until it is unverified, only by its successor. */
static bool may_take_over(const struct candidate_list *candidates,
                          const struct candidate *candidate, struct error *error) {
    const struct redis_node *current = get_topology(candidate->node)->primary;
    if (current == nullptr || has_answered(candidates, current) ||
        was_promoted_from(&candidate->info, &current->info) ||
        (is_node_unverified(current) && !was_promoted_from(&current->info, &candidate->info)))
        return true;
    if (error->transient)
        locked_fail_outage(error, "the primary at %s does not answer, and %s is not its successor",
                           current->server.name, candidate->node->server.name);
    return false;
}

static bool is_other_primary(const struct candidate *candidate, const struct candidate *primary) {
    return candidate != primary && !candidate->info.is_replica;
}

/* Whether a replica has left `node`, and no missing acknowledgement would reveal its promotion. */
static bool may_have_unrequired_successor(const struct redis_node *node) {
    return node->replicas.is_unverified && node->replicas.needed == 0;
}

/* Completes `candidates->succession`. Returns false if the current primary must stay. */
static bool compare_with_current(struct candidate_list *candidates, const struct candidate *primary,
                                 struct error *error) {
    struct succession *succession = &candidates->succession;
    struct topology_state *topology = get_topology(primary->node);
    int unreachable_replica_count =
        primary->info.replicas - count_direct_replicas(candidates, primary);
    succession->unaccounted_count -= (int)max_i64(unreachable_replica_count, 0);
    succession->has_detached_replica = unreachable_replica_count < 0;
    for (size_t i = 0; i < candidates->count; i++)
        succession->has_other_primary |= is_other_primary(&candidates->items[i], primary);
    locked_context_lock(topology->pool.context);
    const struct redis_node *current = topology->primary;
    succession->is_current_primary = current == primary->node &&
                                     !may_have_unrequired_successor(current) &&
                                     strcmp(current->info.run_id, primary->info.run_id) == 0;
    succession->succeeds_current_primary =
        current != nullptr && was_promoted_from(&primary->info, &current->info);
    bool allowed = may_take_over(candidates, primary, error);
    locked_context_unlock(topology->pool.context);
    return allowed;
}

/* A replica whose port refuses connections serves no client, so it is not required after the loss
 * timeout. */
static void count_needed_replicas(const struct candidate_list *candidates,
                                  const struct candidate *primary) {
    const struct succession *succession = &candidates->succession;
    struct replica_count *count = &primary->node->replicas;
    if (succession->unreachable_node != nullptr && !succession->has_other_primary &&
        succession->refusing_since <=
            read_clock() - locked_replicas_get_loss_timeout(primary->node->context))
        count->needed = count->online;
    count->needed = (int)max_i64(count->needed, count_direct_replicas(candidates, primary));
}

static bool adopt_primary(struct candidate_list *candidates, const struct candidate *primary,
                          struct error *error) {
    struct redis_node *node = primary->node;
    if (!compare_with_current(candidates, primary, error))
        return false;
    enum succession_result result =
        locked_succession_verify(primary, &candidates->succession, error);
    bool adopted = result == SUCCESSION_PRIMARY || result == SUCCESSION_PRESUMED_PRIMARY;
    for (size_t i = 0;
         adopted && primary->info.previous_replication_id[0] != '\0' && i < candidates->count; i++)
        if (is_other_primary(&candidates->items[i], primary))
            locked_succession_mark_replaced(&candidates->items[i], candidates->succession.timeout);
    locked_context_lock(node->context);
    if (adopted) {
        locked_topology_record_info(node, &primary->info);
        count_needed_replicas(candidates, primary);
        node->replicas.verify_until = result == SUCCESSION_PRESUMED_PRIMARY ? NEVER : 0;
        locked_topology_set_primary(node);
    } else if (result == SUCCESSION_REPLACED && node == get_topology(node)->primary) {
        get_topology(node)->primary = nullptr;
        locked_topology_demote(node);
    }
    locked_context_unlock(node->context);
    return adopted;
}

static bool discover_primary(struct topology_state *topology, struct seed_list seeds,
                             struct error *error) {
    struct candidate_list candidates = {
        .items = calloc(topology->pool.context->settings->address_count, sizeof *candidates.items),
        .succession.timeout = seeds.timeout};
    if (candidates.items == nullptr)
        return locked_fail_no_memory(error);
    for (struct redis_node **node = seeds.nodes; *node != nullptr; node++)
        probe_candidate(&candidates, *node, seeds.timeout, error);
    const struct candidate *primary = choose_primary(&candidates, error);
    bool found = primary != nullptr && adopt_primary(&candidates, primary, error);
    free(candidates.items);
    return found;
}

const struct topology_ops *locked_replicated_get_ops(void) {
    static const struct topology_ops ops = {
        SERVER_CONNECTION_OPS,
        .discover = discover_primary,
        .failover = FAILOVER_BY_INSPECTION,
        .may_have_stale_primary = true,
    };
    return &ops;
}
