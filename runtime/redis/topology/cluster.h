/* The redirections of Redis Cluster. */
#ifndef LOCKED_REDIS_TOPOLOGY_CLUSTER_H
#define LOCKED_REDIS_TOPOLOGY_CLUSTER_H

#include "redis/topology/topology.h"

/* The server that a MOVED or ASK error from `from` names, or nullptr. */
struct redis_node *locked_cluster_parse_redirection(struct redis_node *from,
                                                    const char *error_text);

/* Updates the slot map from a MOVED error. Returns false if the error is malformed, or outside a
 * cluster. */
bool locked_cluster_apply_moved(struct redis_node *from, const char *error_text);

#endif
