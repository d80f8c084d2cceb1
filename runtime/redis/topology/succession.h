/* topology=replicated: whether a server that says it is the primary may have been replaced by one
 * that does not answer. These functions block, and need no mutex. */
#ifndef LOCKED_REDIS_TOPOLOGY_SUCCESSION_H
#define LOCKED_REDIS_TOPOLOGY_SUCCESSION_H

#include "redis/pipeline/node.h"

struct candidate {
    struct redis_node *node;
    struct server_info info;
};

/* What discovery has found besides the candidate. */
struct succession {
    const struct redis_node *unreachable_node; /* one that does not answer, or nullptr */
    int unaccounted_count;  /* how many unreachable servers cannot be among the candidate's online
                               replicas */
    nanos refusing_since;   /* since when all of those refuse connections, or NEVER */
    bool has_other_primary; /* another server says that it is a primary */
    bool has_detached_replica; /* one that answers, but is not online at the candidate */
    bool is_current_primary;   /* the client uses this run of it, and would notice a promotion */
    bool succeeds_current_primary;
    nanos timeout; /* for each further connection */
};

enum succession_result {
    SUCCESSION_PRIMARY,
    SUCCESSION_PRESUMED_PRIMARY, /* any successor seems to be down; keep checking */
    SUCCESSION_UNKNOWN,
    SUCCESSION_REPLACED
};

/* Sets `error` for SUCCESSION_UNKNOWN and SUCCESSION_REPLACED. */
enum succession_result locked_succession_verify(const struct candidate *candidate,
                                                const struct succession *succession,
                                                struct error *error);

/* Sets a marker on a former primary, for clients that cannot reach its successor. */
void locked_succession_mark_replaced(const struct candidate *former, nanos timeout);

#endif
