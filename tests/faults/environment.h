/* The servers and worker processes that faults are injected into. */
#ifndef LOCKED_FAULTS_ENVIRONMENT_H
#define LOCKED_FAULTS_ENVIRONMENT_H

#include "faults/prng.h"
#include "faults/worker.h"
#include "support/support.h"
#include "support/zookeeper.h"

/* The timeout covers Sentinel's 30 s TILT mode, which a scheduling stall can trigger. */
#define WAIT_FOR_SERVERS(condition)                                                             \
    do {                                                                                        \
        POLL_UNTIL(                                                                             \
            condition, 4 * TEST_TIMEOUT_MS,                                                     \
            exit_with_error("%s:%d: timed out waiting for %s", __FILE__, __LINE__, #condition)) \
    } while (0)

struct topology {
    const char *name;
    const struct backend *backend;
    enum deployment_kind kind; /* of a Redis topology */
    int operation_count;       /* the first this many values of enum operation are used */
    bool has_idempotent_calls;
};

struct environment {
    const struct topology *topology;
    struct shared_state *shared_state;
    struct prng prng;
    int worker_numbers[WORKERS];
    pid_t worker_pids[WORKERS];

    /* ZooKeeper */
    struct zookeeper_ensemble *ensemble;
    struct fault_proxy *worker_links[WORKERS][ENSEMBLE_SIZE];

    /* Redis */
    struct deployment *deployment;
    char *password_path; /* of ACL_USER, on a single server; otherwise nullptr */
    int password_count;
    /* With topology=replicated, where the harness performs the failovers: the primary's index. */
    int primary;
    struct fault_proxy *replication_links[MAX_NODES]; /* the replica's proxy to each node */
};

#endif
