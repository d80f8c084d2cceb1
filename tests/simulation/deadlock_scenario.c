/* A scenario of nested acquisitions in any order, for the rules of deadlock detection. It keeps the
 * true wait-for graph beside the engine's. */
#include "simulation/scenario.h"
#include "simulation/server.h"
#include "simulation/trace.h"

#include <locked/limit.h>
#include <locked/lock.h>

enum {
    MAX_CALLERS = 6,
    ROUND_COUNT = 2,
    LIMIT_KEY = MAX_KEYS, /* a concurrency limit, after the locks */
    PERMIT_COUNT = 2,
    NO_KEY = -1
};

constexpr nanos MAX_RUN_DURATION = 600 * SECOND;

struct key_use {
    int key;
    struct locked_options options;
};

struct caller {
    struct client *client;
    struct key_use held, awaited;
    bool was_in_cycle; /* at some instant of its current wait */
    bool is_done;
};

static struct nesting_run {
    struct client clients[MAX_CLIENTS];
    struct caller callers[MAX_CALLERS];
    int client_count, caller_count;
    bool has_timeouts, has_faults;
    struct statistics *statistics;
} run;

static bool is_reader(const struct key_use *use) {
    return use->options.mode == LOCKED_READ;
}

/* Whether `blocker` keeps `waiter` out for as long as it waits itself. */
static bool is_blocking(const struct caller *blocker, const struct caller *waiter) {
    const struct key_use *awaited = &waiter->awaited;
    if (awaited->key == NO_KEY || blocker->awaited.key == NO_KEY || blocker->client->is_killed)
        return false;
    if (blocker->held.key == awaited->key && blocker->held.options.lease == LOCKED_RENEWED)
        return !is_reader(&blocker->held) || !is_reader(awaited);
    return blocker->awaited.key == awaited->key && is_reader(awaited) &&
           !is_reader(&blocker->awaited);
}

/* The callers of `set` that those of `blockers` block, as bits. With `is_complete`, a waiter for a
 * permit needs a blocker for each. */
static unsigned select_blocked(unsigned set, unsigned blockers, bool is_complete) {
    unsigned blocked = 0;
    for (int i = 0; i < run.caller_count; i++) {
        int count = 0;
        for (int j = 0; j < run.caller_count; j++)
            count += (blockers >> j & 1) && is_blocking(&run.callers[j], &run.callers[i]);
        bool needs_all = is_complete && run.callers[i].awaited.key == LIMIT_KEY;
        blocked |= (unsigned)(count >= (needs_all ? PERMIT_COUNT : 1)) << i;
    }
    return blocked & set;
}

static bool is_in_cycle(int index) {
    unsigned deadlocked = ~0U;
    for (int i = 0; i < run.caller_count; i++)
        deadlocked = select_blocked(deadlocked, deadlocked, true);
    unsigned dependents = 0;
    for (int i = 0; i < run.caller_count; i++)
        dependents |= select_blocked(deadlocked, dependents | 1U << index, false);
    return dependents >> index & 1;
}

static void check_victim(const struct caller *caller) {
    int index = (int)(caller - run.callers);
    if (!caller->was_in_cycle)
        fail_simulation("victim: caller %d was never in a cycle: %s", index, locked_last_error());
    if (!run.has_faults && !run.has_timeouts && !is_in_cycle(index))
        fail_simulation("victim: the cycle of caller %d had ended: %s", index, locked_last_error());
}

static const char *get_key_name(int key) {
    return (const char *[]){"a", "b", "c", "p"}[key];
}

static bool acquire_key(struct caller *caller, struct key_use use) {
    caller->awaited = use;
    caller->was_in_cycle = false;
    /* Only the start of a wait can close a cycle. */
    for (int i = 0; i < run.caller_count; i++)
        run.callers[i].was_in_cycle |= is_in_cycle(i);
    TRACE("caller %td waits for %s, mode %d", caller - run.callers, get_key_name(use.key),
          use.options.mode);
    enum locked_status status = (use.key == LIMIT_KEY ? locked_limit_enter : locked_lock)(
        get_key_name(use.key), &use.options);
    TRACE("caller %td is %s", caller - run.callers, locked_status_name(status));
    if (status == LOCKED_DEADLOCK && !caller->client->is_killed)
        check_victim(caller);
    caller->awaited.key = NO_KEY;
    add_to_trace_hash((uint64_t)status);
    run.statistics->call_count++;
    run.statistics->granted_count += status == LOCKED_OK;
    run.statistics->busy_count += status == LOCKED_BUSY || status == LOCKED_DEADLOCK;
    run.statistics->unavailable_count += status == LOCKED_UNAVAILABLE;
    return status == LOCKED_OK;
}

/* A lock is never `held_key`, which would be a re-entry. */
static struct key_use draw_key_use(const struct caller *caller, int held_key) {
    struct key_use use = {.options = get_default_options()};
    do
        use.key = (int)draw_between(0, LIMIT_KEY);
    while (use.key == held_key && use.key != LIMIT_KEY);
    if (use.key == LIMIT_KEY)
        use.options.permits = PERMIT_COUNT;
    else
        use.options.mode = (enum locked_mode)draw_between(LOCKED_EXCLUSIVE, LOCKED_WRITE);
    bool has_timeout =
        (run.has_timeouts && draw_percent(40)) || (run.has_faults && caller->client == run.clients);
    use.options.wait = has_timeout ? draw_between(500, 6000) : LOCKED_FOREVER;
    if (draw_percent(12))
        use.options.lease = draw_between(1000, 6000);
    return use;
}

static void run_caller(void *argument) {
    struct caller *caller = argument;
    for (int round = 0; round < ROUND_COUNT && !caller->client->is_killed; round++) {
        sleep_for(draw_between(0, 200 * MILLISECOND));
        struct key_use outer = draw_key_use(caller, NO_KEY);
        if (!acquire_key(caller, outer))
            continue;
        caller->held = outer;
        sleep_for(draw_between(0, draw_percent(30) ? 4 * SECOND : 300 * MILLISECOND));
        acquire_key(caller, draw_key_use(caller, outer.key));
        caller->held.key = NO_KEY;
        locked_unwind(0);
    }
    caller->is_done = true;
    wake_threads(caller);
}

/* Only the first client is killed. Its calls have timeouts, so that its threads end. */
static void inject_fault(void) {
    sleep_for(draw_between(0, 3 * SECOND));
    int index = (int)draw_between(0, run.client_count - 1);
    struct client *client = &run.clients[index];
    if (client->is_killed)
        return;
    run.statistics->fault_count++;
    if (index == 0) {
        TRACE("fault: client 0 is killed");
        client->is_killed = true;
        set_link_state(index, LINK_CLOSED);
        return;
    }
    bool is_pause = draw_percent(30);
    TRACE("fault: client %d is %s", index, is_pause ? "paused" : "disturbed");
    set_process_paused(&client->process, is_pause);
    if (!is_pause)
        set_link_state(index, draw_percent(60) ? LINK_LOSSY : LINK_DROPS_ALL);
    sleep_for(draw_between(0, 3 * SECOND));
    set_process_paused(&client->process, false);
    set_link_state(index, LINK_UP);
}

static void start_environment(void) {
    struct settings settings = {.watchdog_ms = draw_percent(50) ? 3000 : 30000, .timeout_ms = 300};
    start_network((struct network_config){.min_latency = 10 * MICROSECOND,
                                          .max_latency = draw_between(1, 20) * MILLISECOND,
                                          .has_tracking = true,
                                          .has_notifications = true,
                                          .has_records = true});
    start_server(&settings, 0);
    for (int i = 0; i < run.client_count; i++)
        open_client(&run.clients[i], i, &settings);
}

static void run_callers(void *statistics) {
    run = (struct nesting_run){.statistics = statistics};
    run.client_count = (int)draw_between(2, MAX_CLIENTS);
    run.caller_count = (int)draw_between(2, MAX_CALLERS);
    run.has_timeouts = draw_percent(40);
    run.has_faults = draw_percent(50);
    start_environment();
    for (int i = 0; i < run.caller_count; i++)
        run.callers[i] = (struct caller){.client = &run.clients[i % run.client_count],
                                         .held.key = NO_KEY,
                                         .awaited.key = NO_KEY};
    struct simulated_thread *threads[MAX_CALLERS] = {};
    for (int i = 0; i < run.caller_count; i++)
        threads[i] = start_thread(&run.callers[i].client->process, run_caller, &run.callers[i]);
    for (int i = 0; run.has_faults && i < 2; i++)
        inject_fault();
    for (int i = 0; i < run.caller_count; i++) {
        while (!run.callers[i].is_done)
            if (!block_thread(&run.callers[i], START_TIME + MAX_RUN_DURATION))
                fail_simulation("progress: caller %d still waits", i);
        join_thread(threads[i]);
    }
    sleep_for(2 * SECOND); /* for late messages */
    for (int i = 0; i < run.client_count; i++)
        close_client(&run.clients[i]);
    stop_server();
    run.statistics->virtual_duration += get_virtual_time() - START_TIME;
}

void run_scenario(uint32_t seed, struct statistics *statistics) {
    run_simulation(seed, run_callers, statistics);
}
