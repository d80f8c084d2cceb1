/* How many replicas must acknowledge a write. A replica that the primary has lost may be dead or
 * promoted, so the number falls only on evidence: a report of Sentinel or the cluster, or with
 * `topology_ops.tracks_each_replica`, a new connection that confirms that the address still leads
 * to the same server. */
#ifndef LOCKED_REDIS_PIPELINE_REPLICA_COUNT_H
#define LOCKED_REDIS_PIPELINE_REPLICA_COUNT_H

#include "redis/pipeline/node.h"

/* At least 1 if the number of replicas is unknown, and 1 more than it has while `is_unverified`. */
int64_t locked_replicas_get_required(const struct redis_node *node);

/* Fails if the required number would rest on more replicas than the client can track. */
bool locked_replicas_check_limit(const struct redis_node *node, struct error *error);

/* Records the replicas that the primary itself reports in `info`. */
void locked_replicas_observe(struct redis_node *node, const struct server_info *info,
                             bool is_new_connection);

/* A replica that left between two INFO replies may have been promoted, even if the first showed it
 * as absent, synchronizing or silent. The server's count of synchronizations reveals it, and no
 * write then counts until discovery has finished. Call this after locked_replicas_observe(). */
void locked_replicas_observe_sync_count(struct redis_node *node, int64_t sync_count);
bool locked_replicas_needs_sync_count(const struct redis_node *node);

/* Starts the discovery that may lower the required number, or find another primary. */
void locked_replicas_request_recount(struct redis_node *node);

/* Records the replicas that Sentinel lists. */
void locked_replicas_apply_listing(struct redis_node *node, struct replica_listing listing);

/* Records the counts of the cluster. */
void locked_replicas_set_authoritative_count(struct redis_node *node, int healthy, int down);

/* How long a missing replica is still required. */
nanos locked_replicas_get_loss_timeout(const struct client_context *context);

/* Records that every required replica has just acknowledged a write. */
void locked_replicas_mark_present(struct redis_node *node);

/* Whether the required number would fall if a new connection found a replica missing. */
bool locked_replicas_can_shrink(const struct redis_node *node);

#endif
