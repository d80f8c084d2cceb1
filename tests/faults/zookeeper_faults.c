/* A ZooKeeper ensemble and its faults. Each worker has its own link to each server, so that a
 * partition can put a worker on either side. No fault deletes data, so the checker excuses no
 * overlap. */
#include "faults/faults.h"

#include <stdlib.h>

/* A server that is cut off keeps answering reads for longer than a session lasts. */
constexpr int SYNC_LIMIT_MS = 2 * WATCHDOG_MS;

/* Sessions expire on a tick, so a short one leaves a holder the least slack. With the longest that
 * ZooKeeper allows by default, a follower reports a session's activity latest. */
static int get_tick_ms(const struct environment *environment) {
    return environment->shared_state->seed % 2 != 0 ? WATCHDOG_MS / 6 : WATCHDOG_MS / 2;
}

/* Sleeps from a client's last request until the leader has expired its session. */
static void sleep_past_expiry(const struct injection *injection) {
    sleep_ms(WATCHDOG_MS + 2 * get_tick_ms(injection->environment));
}

static void start_servers(struct environment *environment) {
    int tick_ms = get_tick_ms(environment);
    char *config = format_string("maxSessionTimeout=%d", WATCHDOG_MS);
    environment->ensemble =
        ensemble_start(&(struct zookeeper_options){.is_replicated = true,
                                                   .tick_ms = tick_ms,
                                                   .sync_limit_ticks = SYNC_LIMIT_MS / tick_ms,
                                                   .config = config});
    free(config);
    for (int worker = 0; worker < WORKERS; worker++)
        for (int server = 0; server < ENSEMBLE_SIZE; server++)
            environment->worker_links[worker][server] = proxy_start_for_protocol(
                environment->ensemble->servers[server].port, PROXY_ZOOKEEPER_CLIENT);
}

static void stop_servers(struct environment *environment) {
    for (int worker = 0; worker < WORKERS; worker++)
        for (int server = 0; server < ENSEMBLE_SIZE; server++)
            proxy_stop(environment->worker_links[worker][server]);
    ensemble_stop(environment->ensemble);
}

static void export_url(const struct environment *environment, int worker_index) {
    int ports[ENSEMBLE_SIZE];
    for (int server = 0; server < ENSEMBLE_SIZE; server++)
        ports[server] = proxy_get_port(environment->worker_links[worker_index][server]);
    char *url = format_zookeeper_url(ports);
    bool is_overstated = environment->shared_state->defect == DEFECT_LATE_LEASE_END;
    char *settings = format_string(
        "watchdog=%d&timeout=%d", is_overstated ? OVERSTATED_WATCHDOG_MS : WATCHDOG_MS, TIMEOUT_MS);
    set_locked_url(url, settings);
    free(settings);
    free(url);
}

static struct zookeeper_ensemble *get_ensemble(const struct injection *injection) {
    return injection->environment->ensemble;
}

static struct fault_proxy **get_worker_links(const struct injection *injection) {
    return injection->environment->worker_links[injection->worker_index];
}

/* The target is the server that the worker is connected to, if there is one. */
static void choose_targets(struct injection *injection) {
    struct fault_proxy **links = get_worker_links(injection);
    injection->node = draw_random(&injection->environment->prng, ENSEMBLE_SIZE);
    for (int i = 0; i < ENSEMBLE_SIZE && proxy_get_counts(links[injection->node]).open == 0; i++)
        injection->node = (injection->node + 1) % ENSEMBLE_SIZE;
    injection->link = links[injection->node];
}

static void wait_for_recovery(struct environment *environment) {
    ensemble_await_serving(environment->ensemble);
}

/* If the last user of a key has died, only the server's periodic check deletes the key's node. That
 * check is off, so that it cannot conceal a leak, and this does its work once while the workers
 * still run. They must delete every node that they are using or use afterwards. */
static void remove_abandoned_keys(struct environment *environment) {
    ensemble_await_ephemeral_turnover(environment->ensemble);
    ensemble_delete_empty_nodes(environment->ensemble);
}

static long long count_leaked_keys(struct environment *environment) {
    return ensemble_count_nodes(environment->ensemble, "/");
}

static void print_leaked_keys(struct environment *environment, FILE *out) {
    ensemble_print_nodes(environment->ensemble, out);
}

static void select_leader(struct injection *injection) {
    injection->node = ensemble_find_leader(get_ensemble(injection));
}

static void select_follower(struct injection *injection) {
    if (injection->node == ensemble_find_leader(get_ensemble(injection)))
        injection->node = (injection->node + 1) % ENSEMBLE_SIZE;
}

/* Lets the worker reach no server but `node`. */
static void pin_worker(struct injection *injection) {
    for (int server = 0; server < ENSEMBLE_SIZE; server++)
        if (server != injection->node)
            proxy_refuse(get_worker_links(injection)[server]);
}

/* Waits until the worker holds a lock that the others request. That times out if a simultaneous
 * fault has paused this worker. */
static void wait_for_holder(struct injection *injection) {
    struct shared_state *shared_state = injection->environment->shared_state;
    int number = injection->environment->worker_numbers[injection->worker_index];
    shared_state->sole_holder = number;
    POLL_UNTIL(shared_state->history.workers[number].blocked_body_count > 0, 2 * WATCHDOG_MS, )
}

/* Ends every fault of this file. */
static void heal_all(struct injection *injection) {
    struct zookeeper_ensemble *ensemble = get_ensemble(injection);
    injection->environment->shared_state->sole_holder = NO_WORKER;
    ensemble_heal(ensemble);
    for (int server = 0; server < ENSEMBLE_SIZE; server++) {
        proxy_clear_faults(get_worker_links(injection)[server]);
        if (ensemble->servers[server].pid == 0)
            ensemble_restart(ensemble, server);
        if (ensemble->servers[server].is_paused)
            ensemble_resume(ensemble, server);
    }
}

/* Partitions */

static void partition_worker(struct injection *injection) {
    wait_for_holder(injection);
    for (int server = 0; server < ENSEMBLE_SIZE; server++)
        proxy_discard_traffic(get_worker_links(injection)[server]);
    sleep_past_expiry(injection);
}

static void isolate_server_with_worker(struct injection *injection) {
    pin_worker(injection);
    wait_for_holder(injection);
    /* Varies the time since the worker's last heartbeat. */
    sleep_ms(draw_random(&injection->environment->prng, WATCHDOG_MS));
    ensemble_isolate(get_ensemble(injection), injection->node);
}

static void wait_for_new_leader(struct injection *injection) {
    WAIT_FOR_SERVERS(ensemble_find_leader(get_ensemble(injection)) != injection->node);
}

static void partition_follower(struct injection *injection) {
    select_follower(injection);
    isolate_server_with_worker(injection);
    sleep_past_expiry(injection);
}

static void partition_leader(struct injection *injection) {
    select_leader(injection);
    isolate_server_with_worker(injection);
    wait_for_new_leader(injection);
    sleep_past_expiry(injection); /* a new leader restarts the timeout of every session */
}

/* Faults of servers */

static void kill_server(struct injection *injection) {
    wait_for_holder(injection);
    ensemble_kill(get_ensemble(injection), injection->node);
}

static void pause_server(struct injection *injection) {
    wait_for_holder(injection);
    ensemble_pause(get_ensemble(injection), injection->node);
}

static void kill_follower(struct injection *injection) {
    select_follower(injection);
    kill_server(injection);
}

static void pause_follower(struct injection *injection) {
    select_follower(injection);
    pause_server(injection);
}

static void kill_leader(struct injection *injection) {
    select_leader(injection);
    kill_server(injection);
    wait_for_new_leader(injection);
}

/* The leader resumes before it is replaced, and expires sessions by its own clock. */
static void pause_leader_briefly(struct injection *injection) {
    select_leader(injection);
    pause_server(injection);
}

static void pause_leader(struct injection *injection) {
    pause_leader_briefly(injection);
    wait_for_new_leader(injection);
}

static void kill_majority(struct injection *injection) {
    select_leader(injection);
    kill_server(injection);
    ensemble_kill(get_ensemble(injection), (injection->node + 1) % ENSEMBLE_SIZE);
}

static void pause_holder(struct injection *injection) {
    pid_t pid = injection->environment->worker_pids[injection->worker_index];
    wait_for_holder(injection);
    process_pause(pid);
    sleep_past_expiry(injection);
    sleep_ms(TIMEOUT_MS);
    process_resume(pid);
}

static const struct fault_kind fault_kinds[] = {
    {"pause a holder past its session", FAULT_OF_WORKER, ON_ALL, pause_holder, heal_all},

    {"partition a holder", FAULT_OF_SERVERS, ON_ALL, partition_worker, heal_all},
    {"partition a follower with a holder", FAULT_OF_SERVERS, ON_ALL, partition_follower, heal_all},
    {"partition the leader with a holder", FAULT_OF_SERVERS, ON_ALL, partition_leader, heal_all},

    {"kill a follower", FAULT_OF_SERVERS, ON_ALL, kill_follower, heal_all},
    {"pause a follower", FAULT_OF_SERVERS, ON_ALL, pause_follower, heal_all},
    {"kill the leader", FAULT_OF_SERVERS, ON_ALL, kill_leader, heal_all},
    {"pause the leader briefly", FAULT_OF_SERVERS, ON_ALL, pause_leader_briefly, heal_all},
    {"pause the leader until an election", FAULT_OF_SERVERS, ON_ALL, pause_leader, heal_all},
    {"kill a majority", FAULT_OF_SERVERS, ON_ALL, kill_majority, heal_all},
    {},
};

const struct backend zookeeper_backend = {.start_servers = start_servers,
                                          .stop_servers = stop_servers,
                                          .export_url = export_url,
                                          .choose_targets = choose_targets,
                                          .wait_for_recovery = wait_for_recovery,
                                          .remove_abandoned_keys = remove_abandoned_keys,
                                          .count_leaked_keys = count_leaked_keys,
                                          .print_leaked_keys = print_leaked_keys,
                                          .fault_kinds = fault_kinds};
