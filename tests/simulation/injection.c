#include "simulation/injection.h"

#include "core/bytes.h"
#include "simulation/scenario.h"
#include "simulation/server.h"
#include "simulation/trace.h"
#include "store/memory/state.h"

/* The longest delay of the engine between two attempts to verify or renew a grant. */
constexpr nanos MAX_RETRY_DELAY = 200 * MILLISECOND;

struct injection {
    struct scenario *scenario;
    struct fault *record;
    int client;
    nanos duration;
};

/* Requests that were sent during a fault may wait for their timeout after it. */
static void record_outage(const struct injection *injection, int client, nanos start) {
    nanos end = add_ms(get_virtual_time(), injection->scenario->settings.timeout_ms);
    record_stall(injection->scenario->history, client, STALL_NETWORK, start, end + MAX_RETRY_DELAY);
}

/* Faults of one client */

static void break_link(struct injection *injection, enum link_state state) {
    nanos start = get_virtual_time();
    set_link_state(injection->client, state);
    sleep_for(injection->duration);
    if (get_link_state(injection->client) == state)
        set_link_state(injection->client, LINK_UP);
    record_outage(injection, injection->client, start);
}

static void degrade_link(struct injection *injection) {
    break_link(injection, LINK_LOSSY);
}

static void partition_client(struct injection *injection) {
    break_link(injection, LINK_DROPS_ALL);
}

static void drop_replies(struct injection *injection) {
    break_link(injection, LINK_DROPS_REPLIES);
}

static void refuse_connections(struct injection *injection) {
    break_link(injection, LINK_REFUSES);
}

static void pause_client(struct injection *injection) {
    struct process *process = &injection->scenario->clients[injection->client].process;
    nanos start = get_virtual_time();
    set_process_paused(process, true);
    sleep_for(injection->duration);
    set_process_paused(process, false);
    record_stall(injection->scenario->history, injection->client, STALL_NOT_RUNNING, start,
                 get_virtual_time());
}

static void kill_client(struct injection *injection) {
    injection->scenario->clients[injection->client].is_killed = true;
    injection->scenario->history->workers[injection->client].last_seen = get_history_time();
    set_link_state(injection->client, LINK_CLOSED);
}

/* Faults of the server */

/* The checker's rule for restoration assumes that no other loss of data interferes. */
static bool has_lost_no_data(const struct injection *injection) {
    return is_server_running() && injection->scenario->data_loss_count == 0;
}

static void record_data_loss(struct injection *injection, enum data_loss data_loss) {
    injection->record->data_loss = data_loss;
    injection->record->data_lost_by = get_history_time();
    injection->scenario->data_loss_count++;
    wake_threads(&injection->scenario->data_loss_count);
}

static void erase_data(struct injection *injection, enum data_loss data_loss) {
    erase_server_data();
    record_data_loss(injection, data_loss);
}

static void replace_server(struct injection *injection, nanos grace_period) {
    nanos start = get_virtual_time();
    crash_server();
    sleep_for(injection->duration);
    restart_server(grace_period);
    for (int i = 0; i < injection->scenario->client_count; i++)
        record_stall(injection->scenario->history, i, STALL_NETWORK, start,
                     get_virtual_time() + MAX_RETRY_DELAY);
    sleep_for(grace_period);
}

static void restart_with_data(struct injection *injection) {
    replace_server(injection, RESTART_GRACE_MS * MILLISECOND);
}

static void restart_without_data(struct injection *injection) {
    crash_server();
    erase_data(injection, DATA_LOST_IN_RESTART);
    restart_with_data(injection);
}

/* The holder ignores restart_grace, as Redisson does, and releases the key after that period. */
static void restart_with_foreign_holder(struct injection *injection) {
    struct store_request request = {.operation = STORE_RESTORE,
                                    .kind = (enum store_kind)draw_between(0, STORE_WRITE),
                                    .name = intern_name(to_bytes("lock:a"), STORE_EXCLUSIVE),
                                    .serial = 1,
                                    .parameters.ttl_ms = 10000};
    crash_server();
    erase_data(injection, DATA_LOST_IN_RESTART);
    execute_request(MAX_CLIENTS, &request);
    restart_with_data(injection);
    sleep_for(draw_between(0, 200 * MILLISECOND));
    request.operation = STORE_RELEASE;
    execute_request(MAX_CLIENTS, &request);
}

static void restart_from_snapshot(struct injection *injection) {
    struct memory_state *snapshot = take_snapshot();
    sleep_for(draw_between(0, 300 * MILLISECOND));
    if (!has_lost_no_data(injection)) {
        locked_memory_state_free(snapshot);
        return;
    }
    injection->scenario->has_lost_releases = true;
    injection->record->began = get_history_time();
    injection->record->loads_snapshot = true;
    crash_server();
    load_snapshot(snapshot);
    record_data_loss(injection, DATA_LOST_IN_RESTART);
    restart_with_data(injection);
}

static void fail_over(struct injection *injection) {
    injection->scenario->has_lost_releases = true;
    delay_replication();
    sleep_for(draw_between(0, 5 * MILLISECOND));
    if (is_server_running())
        replace_server(injection, 0);
}

static void fail_over_without_data(struct injection *injection) {
    crash_server();
    erase_data(injection, DATA_DELETED);
    replace_server(injection, 0);
}

/* Deletes in a burst, to hit the short intervals between a reply and the end of a body. */
static void delete_keys(struct injection *injection) {
    erase_data(injection, DATA_DELETED);
    for (int64_t count = draw_percent(50) ? draw_between(1, 30) : 0; count > 0; count--) {
        sleep_for(draw_between(MICROSECOND, 2 * MILLISECOND));
        erase_data(injection, DATA_DELETED);
    }
}

/* Preconditions */

static bool is_link_up(const struct injection *injection) {
    return get_link_state(injection->client) == LINK_UP;
}

static bool is_client_running(const struct injection *injection) {
    return !injection->scenario->clients[injection->client].process.is_paused;
}

/* Client 0 survives, to make the final calls. */
static bool can_kill_client(const struct injection *injection) {
    return injection->client != 0 && !injection->scenario->clients[injection->client].is_killed;
}

static bool is_server_up(const struct injection *) {
    return is_server_running();
}

static bool can_delete_keys(const struct injection *injection) {
    const struct history *history = injection->scenario->history;
    for (int i = 0; i < history->fault_count; i++)
        if (history->faults[i].data_loss == DATA_LOST_IN_RESTART)
            return false;
    return is_server_running();
}

static const struct fault_type {
    const char *name;
    int weight;
    bool (*is_possible)(const struct injection *injection);
    void (*run)(struct injection *injection);
} FAULT_TYPES[] = {
    {"lossy link", 30, is_link_up, degrade_link},
    {"partition", 8, is_link_up, partition_client},
    {"dropped replies", 8, is_link_up, drop_replies},
    {"refused connections", 6, is_link_up, refuse_connections},
    {"paused client", 12, is_client_running, pause_client},
    {"killed client", 5, can_kill_client, kill_client},
    {"restart with data", 5, is_server_up, restart_with_data},
    {"restart without data", 8, has_lost_no_data, restart_without_data},
    {"restart with a foreign holder", 8, has_lost_no_data, restart_with_foreign_holder},
    {"restart from a snapshot", 8, has_lost_no_data, restart_from_snapshot},
    {"failover", 5, is_server_up, fail_over},
    {"failover without data", 3, can_delete_keys, fail_over_without_data},
    {"deleted keys", 10, can_delete_keys, delete_keys},
};

static const struct fault_type *draw_fault_type(void) {
    int total_weight = 0;
    for (size_t i = 0; i < COUNT_OF(FAULT_TYPES); i++)
        total_weight += FAULT_TYPES[i].weight;
    const struct fault_type *type = FAULT_TYPES;
    for (int64_t rest = draw_between(1, total_weight); rest > type->weight; type++)
        rest -= type->weight;
    return type;
}

static void wait_for_random_call(struct scenario *scenario) {
    int64_t call_count =
        (int64_t)scenario->client_count * scenario->callers_per_client * CALLS_PER_CALLER;
    int64_t trigger = draw_between(0, call_count * 3 / 4);
    while (scenario->started_call_count < trigger && !scenario->is_workload_done)
        block_thread(&scenario->started_call_count, NEVER);
    sleep_for(draw_between(0, draw_percent(75) ? 3 * MILLISECOND : SECOND));
}

void inject_fault(void *argument) {
    struct scenario *scenario = argument;
    struct history *history = scenario->history;
    wait_for_random_call(scenario);
    const struct fault_type *type = draw_fault_type();
    struct injection injection = {.scenario = scenario,
                                  .record = &history->faults[history->fault_count],
                                  .client = (int)draw_between(0, scenario->client_count - 1)};
    nanos max_duration = draw_percent(25)   ? 10 * MILLISECOND
                         : draw_percent(50) ? 300 * MILLISECOND
                                            : 3 * SECOND;
    injection.duration = draw_between(MICROSECOND, max_duration);
    if (!type->is_possible(&injection))
        return;
    history->fault_count++;
    *injection.record = (struct fault){.began = get_history_time()};
    snprintf(injection.record->name, sizeof injection.record->name, "%s", type->name);
    TRACE("fault begins: %s (client %d)", type->name, injection.client);
    scenario->active_fault_count++;
    type->run(&injection);
    scenario->active_fault_count--;
    scenario->last_fault_end = get_virtual_time();
    TRACE("fault ends: %s (client %d)", type->name, injection.client);
}
