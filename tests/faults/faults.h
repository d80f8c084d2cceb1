/* The faults that a schedule can inject. */
#ifndef LOCKED_FAULTS_FAULTS_H
#define LOCKED_FAULTS_FAULTS_H

#include "faults/environment.h"

#include <stdio.h>

/* One injection of a fault. The schedule draws every kind of target, and each fault uses those it
 * needs. */
struct injection {
    struct environment *environment;
    struct fault *record;
    int node, sentinel, worker_index;
    char key[32];             /* a lock's name in the store */
    struct fault_proxy *link; /* from clients to `node` */
    struct slot_move move;
    struct test_server *extra_replica;
};

enum fault_class {
    FAULT_OF_WORKER, /* may coincide with one of the next class */
    FAULT_OF_SERVERS,
    FAULT_OF_DATA
};

constexpr unsigned ON_ALL = ~0U;

struct fault_kind {
    const char *name;
    enum fault_class class;
    unsigned deployments; /* ON_ALL, or a bit for each enum deployment_kind */
    void (*begin)(struct injection *injection);
    void (*heal)(struct injection *injection);
};

/* What a round needs from one kind of store. */
struct backend {
    void (*start_servers)(struct environment *environment);
    void (*stop_servers)(struct environment *environment);
    /* Sets LOCKED_URL, which the worker that starts next inherits. */
    void (*export_url)(const struct environment *environment, int worker_index);
    /* Draws the servers and the link of `injection`, whose `worker_index` is set. */
    void (*choose_targets)(struct injection *injection);
    /* Returns once the servers can tolerate another fault. */
    void (*wait_for_recovery)(struct environment *environment);
    /* Optional. After the last fault, removes what only dead workers could have removed. */
    void (*remove_abandoned_keys)(struct environment *environment);
    long long (*count_leaked_keys)(struct environment *environment);
    /* Optional. One line for each. */
    void (*print_leaked_keys)(struct environment *environment, FILE *out);
    const struct fault_kind *fault_kinds; /* in addition to `common_fault_kinds` */
};

extern const struct backend redis_backend, zookeeper_backend;

/* Each table of fault kinds ends with a zeroed entry. This one starts with the faults of workers.
 */
extern const struct fault_kind common_fault_kinds[];
constexpr int WORKER_FAULT_COUNT = 3;

void start_worker(struct environment *environment, int index);
void do_nothing(struct injection *injection);

#endif
