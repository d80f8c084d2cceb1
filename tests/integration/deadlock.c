/* Deadlock detection. It takes seconds, so the scenarios run at the same time on keys of their own.
 */
#include "integration/fixture/actors.h"

#include <locked/testing.h>
#include <stdio.h>

enum {
    MAX_CALLER_COUNT = 24,
    /* Longer than a false victim would take to appear. */
    OBSERVATION_MS = 2800
};

/* Keys are single letters, and several make a list. */
struct lock_step {
    const char *keys;
    enum locked_mode mode;
    int64_t permits, cost, lease, at_most;
};

enum owner_use {
    OWNER_THREAD,
    OWNER_HANDLE,        /* for both steps */
    OWNER_SHARED_HANDLE, /* for `held`; the main thread releases it after OBSERVATION_MS */
};

struct caller {
    struct lock_step held, awaited; /* either may have no keys */
    enum owner_use owner_use;
    bool follows_writer; /* it begins to wait once a writer blocks new readers */
    bool is_last;        /* it begins to wait after all the others */

    struct scenario *scenario;
    struct locked_owner *handle;
    struct task *task;
    enum locked_status status;
    char error[512];
};

struct scenario {
    const char *name;
    int victim_count;
    struct caller callers[MAX_CALLER_COUNT];
    bool uses_one_client;
    atomic_int ready_count, waiting_count;
    int caller_count;
};

#define READ .mode = LOCKED_READ
#define WRITE .mode = LOCKED_WRITE
#define FAIR .mode = LOCKED_FAIR

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
static const struct scenario templates[] = {
    {"exclusive", 1, {{{"a"}, {"b"}}, {{"b"}, {"a"}}}},
    {"fair", 1, {{{"a", FAIR}, {"b", FAIR}}, {{"b", FAIR}, {"a", FAIR}}}},
    {"readers that write", 1, {{{"a", READ}, {"b", WRITE}}, {{"b", READ}, {"a", WRITE}}}},
    {"writers that read", 1, {{{"a", WRITE}, {"b", READ}}, {{"b", WRITE}, {"a", READ}}}},
    {"key list", 1, {{{"c"}, {"ab", .lease = 60000}}, {{"b"}, {"c"}}}},
    {"handle", 1, {{{"a"}, {"b"}, OWNER_HANDLE}, {{"b"}, {"a"}, OWNER_HANDLE}}},
    {"waiters outside the cycle", 1, {{{"a"}, {"b"}}, {{"b"}, {"a"}}, {{"c"}, {"a"}}, {{}, {"c"}}}},
    {"own permit", 1, {{{"p", .permits = 1}, {"p", .permits = 1}}}},
    {"all permits",
     1,
     {{{"p", .permits = 2}, {"a"}}, {{"p", .permits = 2}, {"a"}}, {{"a"}, {"p", .permits = 2}}}},
    /* Behind a proxy, the permits of such a key are not on the server of its name. */
    {"stray } permit", 1, {{{"p", .permits = 1}, {"a"}}, {{"a"}, {"p", .permits = 1}}}},
    {"stray { permit", 1, {{{"p", .permits = 1}, {"a"}}, {{"a"}, {"p", .permits = 1}}}},
    {"} own permit", 1, {{{"p", .permits = 1}, {"p", .permits = 1}}}},
    {"cost", 1, {{{"p", .permits = 4, .cost = 3}, {"a"}}, {{"a"}, {"p", .permits = 4, .cost = 2}}}},
    {"waiting writer",
     1,
     {{{"a", READ}, {"b"}}, {{}, {"a", WRITE}}, {{"b"}, {"a", READ}, .follows_writer = true}}},
    {"second waiting writer",
     1,
     {{{"a", READ}, {"b"}},
      {{}, {"a", WRITE}},
      {{"c"}, {"a", WRITE}, .is_last = true},
      {{"b"}, {"a", READ}, .follows_writer = true}}},
    {"ring", 1, {}},

    {"chain", 0, {{{"a"}, {"b"}}, {{"b"}, {"c"}}, {{"c"}}}},
    {"fixed lease", 0, {{{"a", .lease = OBSERVATION_MS}, {"b"}}, {{"b"}, {"a"}}}},
    {"at_most", 0, {{{"a", .at_most = OBSERVATION_MS}, {"b"}}, {{"b"}, {"a"}}}},
    {"shared handle", 0, {{{"a"}, {"b"}, OWNER_SHARED_HANDLE}, {{"b"}, {"a"}}}},
    {"permit outside the cycle",
     0,
     {{{"p", .permits = 2}, {"a"}}, {{"p", .permits = 2}}, {{"a"}, {"p", .permits = 2}}}},
};

static atomic_bool has_observation_ended;

static enum locked_status run_step(const struct caller *caller, const struct lock_step *step,
                                   struct locked_options options) {
    char texts[2][64];
    const char *keys[] = {texts[0], texts[1]};
    size_t count = strlen(step->keys);
    for (size_t i = 0; i < count; i++)
        snprintf(texts[i], sizeof texts[i], "%s %d:%c", caller->scenario->name,
                 caller->scenario->uses_one_client, step->keys[i]);
    options.mode = step->mode;
    options.permits = step->permits;
    options.cost = step->cost != 0 ? step->cost : 1;
    options.lease = step->lease != 0 ? step->lease : LOCKED_RENEWED;
    options.at_most = step->at_most;
    return step->permits != 0 ? locked_limit_enter(keys[0], &options)
                              : locked_lock_all(keys, count, &options);
}

static bool is_refused(const struct caller *caller, struct locked_options options) {
    uint64_t mark = locked_mark();
    options.wait = 0;
    bool is_busy = run_step(caller, &caller->awaited, options) == LOCKED_BUSY;
    REQUIRE_OK(locked_unwind(mark));
    return is_busy;
}

static int run_caller(void *argument, int index) {
    struct caller *caller = argument;
    struct scenario *scenario = caller->scenario;
    struct locked_client *clients[] = {peer_a.client, peer_b.client, nullptr};
    struct locked_options options = LOCKED_DEFAULTS;
    options.wait = LOCKED_FOREVER;
    options.client = scenario->uses_one_client ? nullptr : clients[index % 3];
    options.owner = caller->handle;
    if (caller->held.keys != nullptr)
        REQUIRE_OK(run_step(caller, &caller->held, options));
    scenario->ready_count++;
    WAIT_UNTIL(scenario->ready_count == scenario->caller_count);
    options.owner = caller->owner_use == OWNER_HANDLE ? caller->handle : nullptr;
    WAIT_UNTIL(!caller->follows_writer || is_refused(caller, options));
    if (caller->is_last) {
        WAIT_UNTIL(scenario->waiting_count == scenario->caller_count - 1);
        sleep_ms(20); /* for the first attempt of the previous caller */
    }
    scenario->waiting_count++;
    if (caller->awaited.keys != nullptr)
        caller->status = run_step(caller, &caller->awaited, options);
    else
        WAIT_UNTIL(has_observation_ended);
    snprintf(caller->error, sizeof caller->error, "%s", locked_last_error());
    if (caller->owner_use == OWNER_HANDLE)
        REQUIRE_OK(locked_owner_free(caller->handle));
    locked_unwind(0);
    return 0;
}

static void start_scenario(struct scenario *scenario) {
    static const char letters[MAX_CALLER_COUNT][2] = {"a", "b", "c", "d", "e", "f", "g", "h",
                                                      "i", "j", "k", "l", "m", "n", "o", "p",
                                                      "q", "r", "s", "t", "u", "v", "w", "x"};
    for (int i = 0; i < MAX_CALLER_COUNT; i++) {
        struct caller *caller = &scenario->callers[i];
        if (strcmp(scenario->name, "ring") == 0)
            *caller = (struct caller){.held.keys = letters[i],
                                      .awaited.keys = letters[(i + 1) % MAX_CALLER_COUNT]};
        scenario->caller_count += caller->held.keys != nullptr || caller->awaited.keys != nullptr;
    }
    for (int i = 0; i < scenario->caller_count; i++) {
        struct caller *caller = &scenario->callers[i];
        caller->scenario = scenario;
        caller->handle = caller->owner_use != OWNER_THREAD ? locked_owner_new() : nullptr;
        caller->task = task_start(run_caller, caller, i);
    }
}

static void finish_scenario(struct scenario *scenario) {
    int victim_count = 0;
    for (int i = 0; i < scenario->caller_count; i++) {
        struct caller *caller = &scenario->callers[i];
        POLL_UNTIL(task_is_done(caller->task), TEST_TIMEOUT_MS,
                   exit_with_error("%s: caller %d still waits", scenario->name, i))
        task_join(caller->task);
        victim_count += caller->status == LOCKED_DEADLOCK;
        if (caller->status == LOCKED_DEADLOCK)
            assert_contains(caller->error, scenario->name);
        else if (caller->status != LOCKED_OK)
            exit_with_error("%s: caller %d failed: %s", scenario->name, i, caller->error);
    }
    if (victim_count != scenario->victim_count)
        exit_with_error("%s: %d victims, expected %d", scenario->name, victim_count,
                        scenario->victim_count);
}

/* On memory://, the clock runs ten times as fast. */
static void observe_for(int64_t duration_ms) {
    for (int64_t elapsed_ms = 0; elapsed_ms < duration_ms; elapsed_ms += 100) {
        sleep_ms(uses_memory_store ? 10 : 100);
        if (uses_memory_store)
            assert_ok(locked_test_advance_clock(90));
    }
}

TEST(any_cycle_has_one_victim_and_other_waits_have_none) {
    constexpr size_t count = 2 * COUNT_OF(templates);
    struct scenario *scenarios = allocate_zeroed(count * sizeof *scenarios);
    for (size_t i = 0; i < count; i++) {
        memcpy(&scenarios[i], &templates[i / 2], sizeof *scenarios);
        scenarios[i].uses_one_client = i % 2;
        start_scenario(&scenarios[i]);
    }
    observe_for(OBSERVATION_MS);
    has_observation_ended = true;
    for (size_t i = 0; i < count; i++) {
        assert_becomes_true(scenarios[i].ready_count == scenarios[i].caller_count);
        if (scenarios[i].callers[0].owner_use == OWNER_SHARED_HANDLE)
            assert_ok(locked_owner_free(scenarios[i].callers[0].handle));
    }
    for (size_t i = 0; i < count; i++)
        finish_scenario(&scenarios[i]);
    assert_true(was_logged("deadlock: a plain call waits for "));
    assert_becomes_true(deployment_count_keys(deployment, "*_records") == 0);
    free(scenarios);
}

struct process_cycle {
    char accounts[2][8];
    atomic_int holder_count;
    char error[512];
};

LOCKED(keys = "%s", wait = -1, fail = LOCKED_DEADLOCK)
static int debit([[maybe_unused]] const char *account) {
    return LOCKED_OK;
}

LOCKED(keys = "%s", args = (source), wait = -1, fail = LOCKED_INVALID)
static int transfer([[maybe_unused]] const char *source, const char *target,
                    struct process_cycle *cycle) {
    cycle->holder_count++;
    WAIT_UNTIL(cycle->holder_count == 2);
    int status = debit(target);
    if (status != LOCKED_OK)
        snprintf(cycle->error, sizeof cycle->error, "%s", locked_last_error());
    return status == LOCKED_OK ? LOCKED_OK : (int)locked_last_status();
}

static int run_transfer(void *argument, int index) {
    struct process_cycle *cycle = argument;
    return transfer(cycle->accounts[index], cycle->accounts[1 - index], cycle);
}

static struct process_cycle *create_cycle(const char *first_account, const char *second_account) {
    struct process_cycle *cycle = shared_allocate(sizeof *cycle);
    snprintf(cycle->accounts[0], sizeof cycle->accounts[0], "%s", first_account);
    snprintf(cycle->accounts[1], sizeof cycle->accounts[1], "%s", second_account);
    return cycle;
}

static void assert_dead_process_makes_no_victim(void) {
    struct process_cycle *cycle = create_cycle("dead", "live");
    cycle->holder_count = 1;
    assert_ok(locked_lock("live", nullptr));
    pid_t child = child_start(run_transfer, cycle, 0);
    assert_becomes_true(deployment_count_keys(deployment, "{lock:dead}:wait_records") == 1);
    process_kill(child);
    assert_busy(locked_lock("dead", WITH(.wait = 1800)));
    assert_ok(locked_unlock("live", nullptr));
    assert_becomes_true(deployment_count_keys(deployment, "{lock:live}:*") == 0);
    shared_free(cycle);
}

TEST(redis_reports_a_cycle_of_processes_only_if_all_are_alive) {
    struct process_cycle *cycle = create_cycle("a", "b");
    pid_t children[] = {child_start(run_transfer, cycle, 0), child_start(run_transfer, cycle, 1)};
    assert_dead_process_makes_no_victim();
    assert_int_equal(process_wait(children[0]) + process_wait(children[1]), LOCKED_DEADLOCK);
    assert_contains(cycle->error, "debit() waits for \"a\", held by transfer()");
    assert_contains(cycle->error, "debit() waits for \"b\", held by transfer()");
    assert_int_equal(deployment_count_keys(deployment, "*lock:[ab]*"), 0);
    shared_free(cycle);
}

/* Its caller has lost it, but it is renewed and keeps other callers out. */
TEST(redis_counts_a_hold_that_was_restored_after_a_restart) {
    assert_ok(locked_limit_enter("key", WITH(.permits = 1)));
    server_restart(server);
    assert_becomes_true(count_losses() == 1 && deployment_count_keys(deployment, "*:timeout") == 1);
    assert_status(locked_limit_enter("key", WITH(.permits = 1)), LOCKED_DEADLOCK);
}

TEST(redis_gets_no_record_from_a_waiter_that_holds_nothing) {
    assert_ok(locked_lock("key", AS(peer_a)));
    assert_busy(locked_lock("key", WITH(.wait = 1300)));
    assert_int_equal(server_count_commands(server, "hvals"), 0);
}

TEST(redis_that_denies_the_search_causes_a_log_line_and_no_failure) {
    server_execute(server, "ACL SETUSER default -hvals");
    assert_ok(locked_lock("awaited", AS(peer_a)));
    assert_ok(locked_lock("held", AS(peer_b)));
    struct attempt *attempt = start_attempt(locked_lock, "awaited", AS(peer_b));
    assert_becomes_true(was_logged("cannot detect deadlocks of the wait for \"awaited\""));
    assert_ok(locked_unlock("awaited", AS(peer_a)));
    assert_ok(join_attempt(attempt));
    assert_ok(locked_unlock("held", AS(peer_b)));
}
