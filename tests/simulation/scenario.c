#include "simulation/scenario.h"

#include "core/bytes.h"
#include "faults/checker.h"
#include "simulation/injection.h"
#include "simulation/rules.h"
#include "simulation/server.h"
#include "simulation/trace.h"
#include "simulation/workload.h"

#include <inttypes.h>
#include <sys/mman.h>

static struct scenario scenario;

/* Mapped once. Each seed uses only a few pages of it. */
static struct history *reset_history(void) {
    static struct history *history;
    if (history == nullptr)
        history = mmap(nullptr, sizeof *history, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (history == MAP_FAILED)
        fail_simulation("cannot map the history");
    history->call_count = history->stall_count = 0;
    history->fault_count = 0;
    history->keys_left = 0;
    return history;
}

static void record_preemption(const struct process *process, nanos duration) {
    record_stall(scenario.history, process->index, STALL_NOT_RUNNING, get_virtual_time(),
                 get_virtual_time() + duration);
}

static int64_t draw_one_of(int64_t first, int64_t second, int64_t third) {
    return (int64_t[]){first, second, third}[draw_between(0, 2)];
}

static void draw_workload(void) {
    scenario = (struct scenario){.history = reset_history()};
    scenario.settings.watchdog_ms = draw_one_of(900, 3000, 30000);
    scenario.settings.timeout_ms = draw_one_of(100, 300, 600);
    scenario.client_count = (int)draw_between(2, MAX_CLIENTS);
    scenario.callers_per_client =
        (int)draw_between(2, MAX_CALLERS_PER_CLIENT - (scenario.client_count > 2));
    scenario.key_count = (int)draw_between(1, MAX_KEYS);
    scenario.max_think_time = draw_one_of(300 * MICROSECOND, 10 * MILLISECOND, 300 * MILLISECOND);
    for (int feature = 0; feature < FEATURE_COUNT; feature++)
        scenario.features |= (unsigned)draw_percent(45) << feature;
    TRACE("%d clients of %d callers, %d keys, watchdog=%" PRId64 " timeout=%" PRId64,
          scenario.client_count, scenario.callers_per_client, scenario.key_count,
          scenario.settings.watchdog_ms, scenario.settings.timeout_ms);
}

static void start_environment(void) {
    struct network_config config = {.min_latency = 10 * MICROSECOND};
    config.max_latency = draw_one_of(50, 300, 2000) * MICROSECOND;
    config.has_tracking = draw_percent(70);
    config.has_notifications = draw_percent(90);
    start_network(config);
    start_server(&scenario.settings, draw_percent(50) ? 9 : 0);
    set_preemption_policy(
        (struct preemption_policy){.per_mille = (int)draw_one_of(0, 20, 100),
                                   .max_duration = min_i64(4 * config.max_latency, MILLISECOND),
                                   .record = record_preemption});
    for (int i = 0; i < scenario.client_count; i++)
        open_client(&scenario.clients[i], i, &scenario.settings);
    join_thread(start_thread(&scenario.clients[0].process, create_semaphore, &scenario));
}

static void join_threads(struct simulated_thread **threads, int count) {
    for (int i = 0; i < count; i++)
        join_thread(threads[i]);
}

static void run_workload(void) {
    struct simulated_thread *callers[MAX_CLIENTS * MAX_CALLERS_PER_CLIENT];
    int caller_count = scenario.client_count * scenario.callers_per_client;
    for (int i = 0; i < caller_count; i++)
        callers[i] = start_thread(&scenario.clients[i % scenario.client_count].process, run_caller,
                                  &scenario);
    struct simulated_thread *others[1 + MAX_INJECTED_FAULTS];
    int other_count = 1 + (int)draw_between(0, MAX_INJECTED_FAULTS);
    for (int i = 0; i < other_count; i++)
        others[i] = start_thread(nullptr, i == 0 ? monitor_wakeups : inject_fault, &scenario);
    join_threads(callers, caller_count);
    scenario.is_workload_done = true;
    wake_threads(&scenario.started_call_count);
    join_threads(others, other_count);
}

/* Waits until every late message has arrived, and the engine has had time to undo its effect. The
 * interval between repeated rollbacks grows to an eighth of their age. */
static void wait_for_rollbacks(void) {
    sleep_for((MAX_DELAY_IN_TIMEOUTS + 1) * scenario.settings.timeout_ms * MILLISECOND + SECOND);
    sleep_for((get_virtual_time() - START_TIME) / 8);
}

static void run_final_phase(void) {
    struct history *history = scenario.history;
    int live_clients[WORKERS] = {};
    int live_count = 0;
    for (int i = 0; i < scenario.client_count; i++)
        if (!scenario.clients[i].is_killed)
            live_clients[live_count++] = i;
    for (int i = 0; i < history->fault_count; i++) {
        history->faults[i].healed = get_history_time();
        memcpy(history->faults[i].workers, live_clients, sizeof live_clients);
    }
    history->parameters = (struct run_parameters){.timeout_ms = scenario.settings.timeout_ms,
                                                  .watchdog_ms = scenario.settings.watchdog_ms,
                                                  .live_worker_count = live_count,
                                                  .key_count = scenario.key_count,
                                                  .progress_key_count = scenario.key_count};
    for (int i = 0; i < live_count && !scenario.has_lost_releases; i++)
        history->keys_left += count_client_records(live_clients[i]);
    scenario.features = 0;
    for (int i = 0; i < live_count; i++)
        join_thread(
            start_thread(&scenario.clients[live_clients[i]].process, run_final_calls, &scenario));
}

static void run_phases(void *argument) {
    struct statistics *statistics = argument;
    draw_workload();
    start_environment();
    run_workload();
    wait_for_rollbacks();
    run_final_phase();
    for (int i = 0; i < scenario.client_count; i++)
        close_client(&scenario.clients[i]);
    check_rate(&scenario);
    stop_server();

    struct check_result result = check_history(scenario.history, stdout);
    for (enum rule rule = 0; rule < RULE_COUNT; rule++)
        if (result.violations[rule] > 0)
            fail_simulation("%s: see above", get_rule_name(rule));
    statistics->call_count += result.calls;
    statistics->granted_count += result.granted;
    statistics->lost_count += result.lost;
    statistics->busy_count += result.busy;
    statistics->unavailable_count += result.unavailable;
    statistics->fault_count += result.faults;
    statistics->data_loss_count += result.data_losses;
    statistics->virtual_duration += get_virtual_time() - START_TIME;
}

void run_scenario(uint32_t seed, struct statistics *statistics) {
    run_simulation(seed, run_phases, statistics);
}
