/* topology=sentinel: Sentinel names the primary, and reports which replicas are down. */
#ifndef LOCKED_REDIS_TOPOLOGY_SENTINEL_H
#define LOCKED_REDIS_TOPOLOGY_SENTINEL_H

#include "redis/pipeline/node.h"

/* Whether `sentinel` knows the primary and has a quorum. Blocks; call it without the mutex. */
bool locked_sentinel_check(struct redis_node *sentinel, struct deadline deadline,
                           struct error *error);

#endif
