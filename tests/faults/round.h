/* A round starts one deployment, injects a seeded schedule of faults, and checks the history. */
#ifndef LOCKED_FAULTS_ROUND_H
#define LOCKED_FAULTS_ROUND_H

#include "faults/checker.h"
#include "faults/worker.h"

enum topology_id {
    TOPOLOGY_SINGLE,
    TOPOLOGY_REPLICATED,
    TOPOLOGY_SENTINEL,
    TOPOLOGY_CLUSTER,
    TOPOLOGY_PROXY,
    TOPOLOGY_QUORUM,
    TOPOLOGY_ZOOKEEPER, /* needs Java */
    TOPOLOGY_COUNT
};

const char *get_topology_name(enum topology_id id);

/* Shared by the rounds of one run. Each round injects every fault that applies to its topology, and
 * continues until `seconds` have passed and all rounds together have reached the call and fault
 * counts. */
struct plan {
    uint32_t seed;
    long seconds, calls, faults;
    long recovery_delay_ms; /* after each recovery, for new long holds to begin */
    char only[48];          /* faults whose names contain this */
    enum defect defect;
    bool verbose;
    atomic_long calls_made, faults_made;
};

/* Runs one round, and prints violations to `out`, unless that is nullptr. */
struct check_result run_round_on(struct plan *plan, enum topology_id id, FILE *out);

#endif
