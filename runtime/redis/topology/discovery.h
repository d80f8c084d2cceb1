/* Runs `topology_ops.discover` in the background when the primaries may have changed. */
#ifndef LOCKED_REDIS_TOPOLOGY_DISCOVERY_H
#define LOCKED_REDIS_TOPOLOGY_DISCOVERY_H

#include "redis/topology/topology.h"

/* For the pipelines, which report failures through it. */
const struct discovery_callbacks *locked_discovery_get_callbacks(void);

/* Starts discovery unless it is running. */
void locked_discovery_start(struct topology_state *topology);

/* The same, and waits until a discovery finishes, successfully or not. False at `deadline`. */
bool locked_discovery_wait(struct topology_state *topology, nanos deadline, struct error *error);

/* If the topology can fail over, ensures that a discovery begins after this call. */
void locked_discovery_request_refresh(struct topology_state *topology);

/* The same, and `node` gets no new connection until that discovery has finished. */
void locked_discovery_mark_unverified(struct redis_node *node);

/* The same, and also retires the pipelines of `node`: its address may lead to another server. */
void locked_discovery_retire_connections(struct redis_node *node);

/* Starts discovery if the primary may be stale and none has finished recently. */
void locked_discovery_verify_primary(struct topology_state *topology);

/* The rest is for implementations of `topology_ops.discover`, and requires no mutex. */

struct seed_list {
    struct redis_node **nodes; /* to query in this order; nullptr-terminated */
    nanos timeout;             /* for each node */
};

/* Connects only to fill `info`. Blocks. */
bool locked_discovery_probe(struct redis_node *node, nanos timeout, struct server_info *info,
                            struct error *error);

/* Keeps the more informative error in `kept`: a permanent one, or else the first. */
void locked_discovery_merge_error(struct error *kept, const struct error *error);

#endif
