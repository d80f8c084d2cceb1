/* The faults that only a Redis deployment has. */
#include "faults/redis_servers.h"

#include <string.h>

enum {
    ON_SINGLE = 1U << DEPLOY_SINGLE,
    ON_REPLICATED = 1U << DEPLOY_REPLICATED,
    ON_SENTINEL = 1U << DEPLOY_SENTINEL,
    ON_CLUSTER = 1U << DEPLOY_CLUSTER_REPLICAS,
    ON_PROXY = 1U << DEPLOY_NUTCRACKER,
    ON_QUORUM = 1U << DEPLOY_QUORUM,
    WITH_REPLICAS = ON_REPLICATED | ON_SENTINEL | ON_CLUSTER,
    WITHOUT_REPLICAS = ON_SINGLE | ON_PROXY | ON_QUORUM
};

static struct test_server *get_server(const struct injection *injection) {
    return injection->environment->deployment->nodes[injection->node];
}

/* Network faults */

static void stall_all_but_one(struct injection *injection) {
    struct deployment *deployment = injection->environment->deployment;
    for (int i = 0; i < deployment->node_count; i++)
        if (i != injection->node)
            proxy_stall(deployment->proxies[i]);
}

static void heal_links(struct injection *injection) {
    struct deployment *deployment = injection->environment->deployment;
    for (int i = 0; i < deployment->node_count; i++)
        proxy_clear_faults(deployment->proxies[i]);
}

/* Faults of servers */

static void pause_server(struct injection *injection) {
    server_pause(get_server(injection));
}

static void resume_server(struct injection *injection) {
    server_resume(get_server(injection));
}

static void kill_server(struct injection *injection) {
    server_kill(get_server(injection));
}

static void restart_server(struct injection *injection) {
    server_restart(get_server(injection));
}

static void kill_replica(struct injection *injection) {
    struct deployment *deployment = injection->environment->deployment;
    while (is_primary(get_server(injection)))
        injection->node = (injection->node + 1) % deployment->node_count;
    kill_server(injection);
}

static void pause_proxy(struct injection *injection) {
    process_pause(injection->environment->deployment->nutcracker);
}

static void resume_proxy(struct injection *injection) {
    process_resume(injection->environment->deployment->nutcracker);
}

static void kill_sentinel(struct injection *injection) {
    server_kill(injection->environment->deployment->sentinels[injection->sentinel]);
}

static void restart_sentinel(struct injection *injection) {
    server_restart(injection->environment->deployment->sentinels[injection->sentinel]);
}

/* Routine operations */

static void attach_replica(struct injection *injection) {
    struct test_server *primary = get_server(injection);
    injection->extra_replica = server_start(nullptr);
    server_execute(injection->extra_replica, "REPLICAOF 127.0.0.1 %d", primary->port);
    WAIT_FOR_SERVERS(strstr(server_get_info(primary, "slave0"), "state=online") != nullptr);
}

static void detach_replica(struct injection *injection) {
    server_stop(injection->extra_replica);
}

/* Disconnecting every client makes each of them log in with the new password. */
static void rotate_password(struct injection *injection) {
    set_new_password(injection->environment);
    server_execute(get_server(injection), "CLIENT KILL USER " ACL_USER);
}

/* Failovers */

static void select_primary(struct injection *injection) {
    WAIT_FOR_SERVERS(
        (injection->node = get_primary_index(injection->environment, injection->key, 0)) >= 0);
}

static void wait_for_successor(struct injection *injection) {
    struct environment *environment = injection->environment;
    if (environment->deployment->kind == DEPLOY_REPLICATED) {
        environment->primary = 1 - injection->node;
        server_execute(environment->deployment->nodes[environment->primary], "REPLICAOF NO ONE");
    }
    WAIT_FOR_SERVERS(get_primary_index(environment, injection->key, injection->node == 0) !=
                     injection->node);
}

static void kill_primary(struct injection *injection) {
    select_primary(injection);
    kill_server(injection);
    wait_for_successor(injection);
}

static void pause_primary(struct injection *injection) {
    select_primary(injection);
    pause_server(injection);
    wait_for_successor(injection);
}

/* The former primary remains reachable by its clients. */
static void partition_primary(struct injection *injection) {
    select_primary(injection);
    proxy_discard_traffic(injection->environment->replication_links[injection->node]);
    sleep_ms(draw_random(&injection->environment->prng, WATCHDOG_MS));
    wait_for_successor(injection);
}

static void heal_replication_link(struct injection *injection) {
    proxy_clear_faults(injection->environment->replication_links[injection->node]);
}

/* Redis Cluster aborts a manual failover after five seconds, and Sentinel may refuse one. */
static bool has_switched(struct injection *injection, struct test_server *server,
                         const char *command) {
    freeReplyObject(server_call(server, command));
    POLL_UNTIL(get_primary_index(injection->environment, injection->key, 0) != injection->node,
               6000, return false)
    return true;
}

static void switch_by_sentinel(struct injection *injection) {
    select_primary(injection);
    WAIT_FOR_SERVERS(
        has_switched(injection, injection->environment->deployment->sentinels[injection->sentinel],
                     "SENTINEL FAILOVER " SENTINEL_MASTER_NAME));
}

static void switch_in_cluster(struct injection *injection) {
    struct deployment *deployment = injection->environment->deployment;
    select_primary(injection);
    for (int i = 0; i < deployment->node_count; i++)
        if (server_get_info_integer(deployment->nodes[i], "master_port") ==
            deployment_get_port(deployment, injection->node)) {
            WAIT_FOR_SERVERS(has_switched(injection, deployment->nodes[i], "CLUSTER FAILOVER"));
            return;
        }
}

/* A failover during a migration leaves the slot partly moved, which is a limitation of Redis. */
static void set_no_failover(struct deployment *deployment, const char *value) {
    for (int i = 0; i < deployment->node_count; i++)
        server_execute(deployment->nodes[i], "CONFIG SET cluster-replica-no-failover %s", value);
}

static void begin_slot_move(struct injection *injection) {
    set_no_failover(injection->environment->deployment, "yes");
    injection->move = slot_move_begin(injection->environment->deployment, injection->key);
    slot_move_one_key(&injection->move);
}

static void finish_slot_move(struct injection *injection) {
    slot_move_finish(&injection->move);
    set_no_failover(injection->environment->deployment, "no");
}

/* Loss of acknowledged data */

static bool has_blocked_body(const struct environment *environment) {
    for (int i = 0; i < WORKERS; i++)
        if (environment->shared_state->history.workers[environment->worker_numbers[i]]
                .blocked_body_count > 0)
            return true;
    return false;
}

/* First waits for a holder whose body blocks until it detects the loss. */
static void lose_data(struct injection *injection, enum data_loss data_loss,
                      void (*erase)(struct test_server *server)) {
    struct deployment *deployment = injection->environment->deployment;
    bool restarts = data_loss == DATA_LOST_IN_RESTART;
    injection->environment->shared_state->body_blocking =
        restarts ? BLOCK_DESPITE_LOSS : BLOCK_UNTIL_LOSS;
    WAIT_FOR_SERVERS(has_blocked_body(injection->environment));
    injection->record->began = get_time_us();
    /* On a quorum, a holder copies its key, and so survives deletions from one server at a time. */
    bool stalls_links = !restarts && deployment->kind == DEPLOY_QUORUM;
    for (int i = 0; stalls_links && i < deployment->node_count; i++)
        proxy_stall(deployment->proxies[i]);
    for (int i = 0; i < deployment->node_count; i++)
        if (is_primary(deployment->nodes[i]))
            erase(deployment->nodes[i]);
    if (stalls_links)
        heal_links(injection);
    injection->record->data_loss = data_loss;
    injection->record->data_lost_by = get_time_us();
    /* After a restart, bodies must run longer than restart_grace, plus the 1 s resolution of
     * Redis's uptime. */
    sleep_ms(WATCHDOG_MS + (restarts ? RESTART_GRACE_MS + 1000 : 0));
}

static void unblock_bodies(struct injection *injection) {
    struct environment *environment = injection->environment;
    environment->shared_state->body_blocking = BLOCK_NEVER;
    WAIT_FOR_SERVERS(!has_blocked_body(environment));
}

/* A cluster node accepts commands only for the keys of its own slots. */
static void delete_locks_on_server(struct test_server *server) {
    for (int key = 0; key < KEYS; key++) {
        freeReplyObject(server_call(server, "DEL lock:key:%d", key));
        freeReplyObject(server_call(server, "DEL {lock:limited:key:%d}:timeout", key));
    }
}

static void flush_server(struct test_server *server) {
    server_execute(server, "FLUSHALL");
}

/* The server's directory is $0 in `script`. */
static void run_shell(const struct test_server *server, const char *script) {
    const char *arguments[] = {"sh", "-c", script, server->directory, nullptr};
    REQUIRE(process_wait(process_start(arguments, nullptr)) == 0);
}

static void restart_server_empty(struct test_server *server) {
    server_kill(server);
    run_shell(server, "rm -rf \"$0\"/appendonly*");
    server_restart(server);
}

static void restart_server_from_snapshot(struct test_server *server) {
    server_kill(server);
    run_shell(server, "cd \"$0\" && rm -r appendonly* && mv snapshot/* . && rmdir snapshot");
    server_restart(server);
}

static void flush_data(struct injection *injection) {
    lose_data(injection, DATA_DELETED, flush_server);
}

static void delete_locks(struct injection *injection) {
    injection->record->keeps_records = true;
    lose_data(injection, DATA_DELETED, delete_locks_on_server);
}

static void restart_empty(struct injection *injection) {
    lose_data(injection, DATA_LOST_IN_RESTART, restart_server_empty);
}

/* A copy of the append-only file has the keys of earlier holders, as an RDB file would. */
static void restart_from_snapshot(struct injection *injection) {
    struct deployment *deployment = injection->environment->deployment;
    for (int i = 0; i < deployment->node_count; i++)
        run_shell(deployment->nodes[i],
                  "cd \"$0\" && mkdir snapshot && cp -r appendonly* snapshot");
    injection->record->loads_snapshot = true;
    lose_data(injection, DATA_LOST_IN_RESTART, restart_server_from_snapshot);
}

static const struct fault_kind fault_kinds[] = {
    {"stall a majority", FAULT_OF_SERVERS, ON_QUORUM, stall_all_but_one, heal_links},

    {"pause a server", FAULT_OF_SERVERS, ON_ALL, pause_server, resume_server},
    {"kill a server", FAULT_OF_SERVERS, WITHOUT_REPLICAS, kill_server, restart_server},
    {"kill a replica", FAULT_OF_SERVERS, WITH_REPLICAS, kill_replica, restart_server},
    {"pause twemproxy", FAULT_OF_SERVERS, ON_PROXY, pause_proxy, resume_proxy},
    {"kill a Sentinel", FAULT_OF_SERVERS, ON_SENTINEL, kill_sentinel, restart_sentinel},

    {"attach and detach a replica", FAULT_OF_SERVERS, ON_SINGLE, attach_replica, detach_replica},
    {"rotate the password", FAULT_OF_SERVERS, ON_SINGLE, rotate_password, do_nothing},

    {"fail over from a killed primary", FAULT_OF_SERVERS, WITH_REPLICAS, kill_primary,
     restart_server},
    {"fail over from a paused primary", FAULT_OF_SERVERS, WITH_REPLICAS, pause_primary,
     resume_server},
    {"fail over from a partitioned primary", FAULT_OF_SERVERS, ON_REPLICATED, partition_primary,
     heal_replication_link},
    {"fail over on request", FAULT_OF_SERVERS, ON_SENTINEL, switch_by_sentinel, do_nothing},
    {"fail over on request", FAULT_OF_SERVERS, ON_CLUSTER, switch_in_cluster, do_nothing},
    {"move a slot", FAULT_OF_SERVERS, ON_CLUSTER, begin_slot_move, finish_slot_move},

    {"delete all locks", FAULT_OF_DATA, ON_ALL, delete_locks, unblock_bodies},
    {"flush all data", FAULT_OF_DATA, ON_ALL, flush_data, unblock_bodies},
    {"restart without data", FAULT_OF_DATA, WITHOUT_REPLICAS, restart_empty, unblock_bodies},
    {"restart from a snapshot", FAULT_OF_DATA, ON_SINGLE | ON_PROXY, restart_from_snapshot,
     unblock_bodies},
    {},
};

static void choose_targets(struct injection *injection) {
    struct prng *prng = &injection->environment->prng;
    struct deployment *deployment = injection->environment->deployment;
    injection->node = draw_random(prng, deployment->node_count);
    injection->sentinel = draw_random(prng, SENTINEL_COUNT);
    /* Most faults target a primary, because it holds the locks. */
    if (draw_random(prng, 4) != 0)
        for (int i = 0; i < MAX_NODES && !is_primary(get_server(injection)); i++)
            injection->node = (injection->node + 1) % deployment->node_count;
    injection->link = deployment->proxies[injection->node];
}

const struct backend redis_backend = {.start_servers = start_redis_servers,
                                      .stop_servers = stop_redis_servers,
                                      .export_url = export_redis_url,
                                      .choose_targets = choose_targets,
                                      .wait_for_recovery = wait_for_replication,
                                      .count_leaked_keys = count_leaked_redis_keys,
                                      .fault_kinds = fault_kinds};
