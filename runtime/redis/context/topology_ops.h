/* What differs between topologies. redis/topology defines one table for each, and no other code in
 * the client tests which topology is in use. */
#ifndef LOCKED_REDIS_CONTEXT_TOPOLOGY_OPS_H
#define LOCKED_REDIS_CONTEXT_TOPOLOGY_OPS_H

#include "config/settings.h"
#include "core/deadline.h"

struct client_context;
struct redis_node;
struct redis_request;
struct seed_list;
struct server;
struct server_info;
struct stream;
struct topology_state;

/* How another server takes over from a primary that failed. */
enum failover_policy {
    FAILOVER_NONE,
    FAILOVER_TO_ANY_SEED,  /* all configured addresses are equivalent */
    FAILOVER_BY_AUTHORITY, /* Sentinel or the cluster decides */
    FAILOVER_BY_INSPECTION /* the client compares the replication state of all servers */
};

struct topology_ops {
    /* These block or only read their arguments, and are called without the mutex. `handshake` fills
     * `info` on a new connection. `discover` finds the primaries, and takes the mutex to record
     * them. */
    bool (*handshake)(struct stream *stream, struct client_context *context,
                      struct server_info *info, struct deadline deadline, struct error *error);
    bool (*discover)(struct topology_state *topology, struct seed_list seeds, struct error *error);
    /* Optional: further conditions on a server that is to hold locks. */
    bool (*check_server)(const struct server *server, const struct server_info *info,
                         struct error *error);

    /* These are called with the mutex held, and all are optional. */
    bool (*init)(struct topology_state *topology,
                 struct error *error);                    /* the configured nodes exist */
    bool (*check_request)(struct redis_request *request); /* false with the request's error set */
    void (*on_server_info)(struct redis_node *node);      /* a handshake has updated `node->info` */

    enum failover_policy failover;
    bool routes_by_slot;
    bool fans_out;               /* each request goes to every server, and a majority decides */
    bool may_become_cluster;     /* the first handshake may reveal a cluster node */
    bool may_have_stale_primary; /* a replaced primary may go on answering as if it were current */
    bool tracks_each_replica;    /* no authority reports failed replicas; see replica_count.h */
    bool lists_replicas;         /* the authority gives their addresses; see replica_set.h */
    bool merges_scripts;         /* one script call may have the keys of several requests */
    bool has_pubsub;
    bool has_server_connections; /* a connection reaches one server process, and ends with it */
};

#endif
