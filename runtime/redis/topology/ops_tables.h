/* The operations table of each topology, defined in the file of its name. */
#ifndef LOCKED_REDIS_TOPOLOGY_OPS_TABLES_H
#define LOCKED_REDIS_TOPOLOGY_OPS_TABLES_H

#include "redis/topology/discovery.h"
#include "redis/transport/handshake.h"

const struct topology_ops *locked_cluster_get_ops(void);
const struct topology_ops *locked_proxy_get_ops(void);
const struct topology_ops *locked_quorum_get_ops(void);
const struct topology_ops *locked_replicated_get_ops(void);
const struct topology_ops *locked_sentinel_get_ops(void);
const struct topology_ops *locked_single_get_ops(void);

/* The members that are the same wherever connections go directly to Redis. */
#define SERVER_CONNECTION_OPS                                                              \
    .handshake = locked_handshake_with_server, .merges_scripts = true, .has_pubsub = true, \
    .has_server_connections = true

#endif
