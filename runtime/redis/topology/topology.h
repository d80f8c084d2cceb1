/* Which server is the primary for which keys. */
#ifndef LOCKED_REDIS_TOPOLOGY_TOPOLOGY_H
#define LOCKED_REDIS_TOPOLOGY_TOPOLOGY_H

#include "redis/pipeline/node.h"

/* See set_discovery_state() for the transitions. */
enum discovery_state {
    DISCOVERY_IDLE,
    DISCOVERY_SCHEDULED, /* the job has not queried a server yet */
    DISCOVERY_RUNNING,
    DISCOVERY_OUTDATED /* running, but something changed since it began, so another must follow */
};

/* The background job that finds the primaries. */
struct discovery {
    enum discovery_state state;
    struct job job;
    uint64_t finished_count;
    nanos not_before;
    nanos started_at;        /* of the last run */
    struct error error;      /* of the last run */
    unsigned failure_count;  /* of consecutive runs */
    struct redis_node *seed; /* the node that answered last */
    int64_t epoch;           /* Sentinel's highest configuration epoch */
    void (*on_finished)(struct topology_state *topology); /* called with the mutex held */
};

struct topology_state {
    struct node_pool pool;
    struct redis_node *primary; /* nullptr if unknown, in a cluster and in a quorum */
    struct redis_node **slots;  /* in a cluster: SLOT_COUNT owners, once known */
    struct discovery discovery;
    struct error duplicate_error; /* in a quorum: set if two addresses lead to one server */
};

static inline struct topology_state *get_topology(const struct redis_node *node) {
    return CONTAINER_OF(node->pool, struct topology_state, pool);
}

/* Returns nullptr if unknown, and in a quorum. `slot` is used only in a cluster. */
static inline struct redis_node *get_slot_owner(const struct topology_state *topology,
                                                unsigned slot) {
    return topology->slots != nullptr ? topology->slots[slot] : topology->primary;
}

/* Records the result of a handshake with `node`. */
void locked_topology_record_info(struct redis_node *node, const struct server_info *info);

/* Makes `node` the only primary, and demotes the previous one. */
void locked_topology_set_primary(struct redis_node *node);

/* Marks `node` inactive and closes its connections, so that no further reply from it counts. */
void locked_topology_demote(struct redis_node *node);

/* Sets `error` to why the last discovery left a key without a server. Returns false. */
bool locked_topology_fail_unserved(const struct topology_state *topology, struct error *error);

#endif
