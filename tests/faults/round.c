#include "faults/round.h"

#include "faults/faults.h"

#include <string.h>

struct round {
    struct environment environment;
    struct plan *plan;
    struct history *history;
    int64_t began_ms;
    unsigned calls_reported;
};

constexpr int MAX_FAULT_KINDS = 32;

struct fault_order {
    const struct fault_kind *kinds[MAX_FAULT_KINDS];
    int count;
};

static const struct topology topology_table[] = {
    {"single", &redis_backend, DEPLOY_SINGLE, OPERATIONS, true},
    {"replicated", &redis_backend, DEPLOY_REPLICATED, OPERATIONS, true},
    {"sentinel", &redis_backend, DEPLOY_SENTINEL, OPERATIONS, true},
    {"cluster", &redis_backend, DEPLOY_CLUSTER_REPLICAS, OPERATIONS, true},
    {"proxy", &redis_backend, DEPLOY_NUTCRACKER, OPERATIONS, true},
    {"quorum", &redis_backend, DEPLOY_QUORUM, QUORUM_OPERATIONS, false},
    {"zookeeper", &zookeeper_backend, .operation_count = OPERATIONS},
};
static_assert(COUNT_OF(topology_table) == TOPOLOGY_COUNT);

const char *get_topology_name(enum topology_id id) {
    return topology_table[id].name;
}

static void insert_at_random(struct round *round, struct fault_order *order,
                             const struct fault_kind *table) {
    for (const struct fault_kind *kind = table; kind->name; kind++) {
        if (!(kind->deployments & 1U << round->environment.topology->kind) ||
            !strstr(kind->name, round->plan->only))
            continue;
        REQUIRE(order->count < MAX_FAULT_KINDS);
        int index = draw_random(&round->environment.prng, order->count + 1);
        order->kinds[order->count++] = order->kinds[index];
        order->kinds[index] = kind;
    }
}

static struct fault_order shuffle_faults(struct round *round) {
    struct fault_order order = {.count = 0};
    insert_at_random(round, &order, common_fault_kinds);
    insert_at_random(round, &order, round->environment.topology->backend->fault_kinds);
    return order;
}

/* Half of the durations are shorter than any timeout; the others exceed a lease. */
static int draw_duration_ms(struct prng *prng) {
    int part = 100 + draw_random(prng, TIMEOUT_MS);
    return draw_random(prng, 2) ? part : WATCHDOG_MS + part;
}

static void log_event(const struct round *round, const char *event, const char *name) {
    if (round->plan->verbose)
        printf("%.3f %s: %s %s\n", (double)get_time_ms() / 1000, round->environment.topology->name,
               event, name);
}

static struct injection begin(struct round *round, const struct fault_kind *kind) {
    struct environment *environment = &round->environment;
    REQUIRE(round->history->fault_count < MAX_FAULTS);
    struct injection injection = {.environment = environment,
                                  .record = &round->history->faults[round->history->fault_count++]};
    snprintf(injection.key, sizeof injection.key, "lock:key:%d",
             draw_random(&environment->prng, KEYS));
    injection.worker_index = draw_random(&environment->prng, WORKERS);
    environment->topology->backend->choose_targets(&injection);
    snprintf(injection.record->name, sizeof injection.record->name, "%s", kind->name);
    log_event(round, "begin", kind->name);
    injection.record->began = get_time_us();
    round->plan->faults_made++;
    kind->begin(&injection);
    return injection;
}

static bool all_succeeded_since(const struct round *round, int64_t time) {
    for (int i = 0; i < WORKERS; i++)
        for (int key = 0; key < SHORT_HOLD_KEYS; key++)
            if (round->history->workers[round->environment.worker_numbers[i]].last_success[key] <
                time)
                return false;
    return true;
}

static bool wait_for_progress(const struct round *round, int64_t since) {
    POLL_UNTIL(all_succeeded_since(round, since), RESUME_LIMIT_MS + SLACK_MS, return false)
    return true;
}

/* Injects a fault of `kind`, and at random a worker fault during it. Returns false if acquisitions
 * did not resume. */
static bool run_fault(struct round *round, const struct fault_kind *kind) {
    struct environment *environment = &round->environment;
    struct history *history = round->history;
    int first_record = history->fault_count;
    const struct fault_kind *second =
        kind->class == FAULT_OF_SERVERS && draw_random(&environment->prng, 2)
            ? &common_fault_kinds[draw_random(&environment->prng, WORKER_FAULT_COUNT)]
            : nullptr;
    struct injection second_injection = second ? begin(round, second) : (struct injection){};
    struct injection injection = begin(round, kind);
    sleep_ms(draw_duration_ms(&environment->prng));
    if (second)
        second->heal(&second_injection);
    kind->heal(&injection);
    log_event(round, "end", kind->name);
    if (kind->class != FAULT_OF_WORKER)
        environment->topology->backend->wait_for_recovery(environment);

    int64_t healed = get_time_us();
    for (int i = first_record; i < history->fault_count; i++) {
        history->faults[i].healed = healed;
        memcpy(history->faults[i].workers, environment->worker_numbers,
               sizeof environment->worker_numbers);
    }
    if (!wait_for_progress(round, healed))
        return false;
    sleep_ms(round->plan->recovery_delay_ms);
    return true;
}

static bool has_met_plan(struct round *round) {
    struct plan *plan = round->plan;
    unsigned calls = round->history->call_count;
    plan->calls_made += calls - round->calls_reported;
    round->calls_reported = calls;
    return get_time_ms() - round->began_ms >= plan->seconds * 1000 &&
           plan->calls_made > plan->calls && plan->faults_made >= plan->faults;
}

static void run_schedule(struct round *round) {
    for (bool is_first_pass = true;; is_first_pass = false) {
        struct fault_order order = shuffle_faults(round);
        for (int i = 0; i < order.count; i++)
            if (!run_fault(round, order.kinds[i]) || (!is_first_pass && has_met_plan(round)))
                return;
        if (order.count == 0 || has_met_plan(round))
            return;
    }
}

static void stop_workers(struct round *round, FILE *out) {
    struct environment *environment = &round->environment;
    const struct backend *backend = environment->topology->backend;
    struct history *history = round->history;
    if (backend->remove_abandoned_keys)
        backend->remove_abandoned_keys(environment);
    environment->shared_state->phase = PHASE_IDLE;
    for (int i = 0; i < WORKERS; i++)
        POLL_UNTIL(history->workers[environment->worker_numbers[i]].idle, TEST_TIMEOUT_MS, )
    POLL_UNTIL((history->keys_left = backend->count_leaked_keys(environment)) == 0,
               TEST_TIMEOUT_MS, )
    if (history->keys_left > 0 && out && backend->print_leaked_keys)
        backend->print_leaked_keys(environment, out);
    environment->shared_state->phase = PHASE_CLOSE;
    for (int i = 0; i < WORKERS; i++)
        history->workers[environment->worker_numbers[i]].exit_status =
            process_wait(environment->worker_pids[i]);
}

static struct shared_state *create_shared_state(const struct plan *plan,
                                                const struct topology *topology) {
    struct shared_state *shared_state = shared_allocate(sizeof *shared_state);
    shared_state->history.parameters = FAULT_SCHEDULE_PARAMETERS;
    shared_state->seed = plan->seed;
    shared_state->operations = topology->operation_count;
    shared_state->has_idempotent_calls = topology->has_idempotent_calls;
    shared_state->sole_holder = NO_WORKER;
    shared_state->defect = plan->defect;
    shared_state->verbose = plan->verbose;
    return shared_state;
}

struct check_result run_round_on(struct plan *plan, enum topology_id id, FILE *out) {
    const struct topology *topology = &topology_table[id];
    struct shared_state *shared_state = create_shared_state(plan, topology);
    struct round round = {.environment = {.topology = topology,
                                          .shared_state = shared_state,
                                          .prng = seed_prng(plan->seed, (int)id)},
                          .plan = plan,
                          .history = &shared_state->history,
                          .began_ms = get_time_ms()};
    topology->backend->start_servers(&round.environment);
    for (int i = 0; i < WORKERS; i++)
        start_worker(&round.environment, i);

    /* RESUME_LIMIT_MS does not apply: a new JVM loads its classes during its first requests. */
    WAIT_FOR_SERVERS(all_succeeded_since(&round, 1));
    run_schedule(&round);
    stop_workers(&round, out);
    topology->backend->stop_servers(&round.environment);

    struct check_result result = check_history(round.history, out);
    for (int operation = 0; operation < shared_state->operations; operation++)
        REQUIRE(result.granted_by_operation[operation] > 0);
    REQUIRE(!shared_state->has_idempotent_calls || result.request_run_count > 0);
    shared_free(shared_state);
    return result;
}
