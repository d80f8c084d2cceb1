/* The end of a process, and a process that has run out of threads and memory. */
#include "integration/fixture/actors.h"
#include "sync/context/interrupt.h"

#include <locked/data.h>

#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    EXIT_STATUS = 7,
    MAX_REMAINING_MS = 2000
};

#ifdef __SANITIZE_THREAD__
/* By default it sleeps for a second after the exit handlers, which is most of a shortened lease. */
const char *__tsan_default_options(void);
[[gnu::visibility("default")]] const char *__tsan_default_options(void) {
    return "atexit_sleep_ms=0";
}
#endif

static long long get_ttl_ms(const char *key) {
    return server_get_integer(server, "PTTL lock:%s", key);
}

static void run_child(child_function *function, void *shared, int index, int expected_status) {
    assert_int_equal(process_wait(child_start(function, shared, index)), expected_status);
}

static int exit_holding_every_kind(void *, int) {
    for (const struct test_kind *kind = kinds; kind < kinds + KIND_COUNT; kind++)
        REQUIRE_OK(acquire_key(kind->key, WITH(OF(kind))));
    LOCKED_BLOCK(1, WITH(.at_least = 60000), "kept");
    exit(EXIT_STATUS);
}

TEST(exit_releases_the_threads_holds_and_keeps_at_least) {
    run_child(exit_holding_every_kind, nullptr, 0, EXIT_STATUS);
    FOR_EACH_KIND(kind)
        assert_ok(acquire_key(kind->key, AS(peer_a, AGAINST(kind), .wait = 0)));
    assert_in_range(get_ttl_ms("kept"), 30000, 60001);
}

static int hold_until_process_ends(void *is_holding, int) {
    LOCKED_BLOCK(1, WITH(.lease = 60000), "thread");
    LOCKED_BLOCK(1, WITH(.at_least = 60000), "kept");
    *(atomic_bool *)is_holding = true;
    for (;;)
        pause();
}

static int exit_beside_other_owners(void *, int) {
    static atomic_bool is_holding;
    static struct locked_owner *owner;
    owner = locked_owner_new();
    for (const struct test_kind *kind = kinds; kind < kinds + KIND_COUNT; kind++)
        REQUIRE_OK(acquire_key(kind->key, WITH(OF(kind), .owner = owner)));
    task_start(hold_until_process_ends, &is_holding, 0);
    WAIT_UNTIL(is_holding);
    return EXIT_STATUS;
}

TEST(holds_of_other_owners_outlast_the_process_by_two_seconds_at_most) {
    run_child(exit_beside_other_owners, nullptr, 0, EXIT_STATUS);
    assert_in_range(get_ttl_ms("thread"), 1, MAX_REMAINING_MS);
    assert_in_range(get_ttl_ms("kept"), 30000, 60001);
    FOR_EACH_KIND(kind)
        assert_ok(acquire_key(kind->key, AS(peer_a, AGAINST(kind), .wait = MAX_REMAINING_MS)));
}

static int exit_beside_owner_with_fixed_lease(void *, int) {
    static struct locked_owner *owner;
    owner = locked_owner_new();
    REQUIRE_OK(locked_lock("key", WITH(.lease = 2 * MAX_REMAINING_MS, .owner = owner)));
    return EXIT_STATUS;
}

/* On a quorum the holder's own deadline is one watchdog, while the key has the whole lease. */
TEST_WITH(exit_shortens_a_lease_above_the_watchdog, SHORT_WATCHDOG) {
    run_child(exit_beside_owner_with_fixed_lease, nullptr, 0, EXIT_STATUS);
    int shortened_count = 0;
    for (int i = 0; i < deployment->node_count; i++)
        shortened_count +=
            server_get_integer(deployment->nodes[i], "PTTL lock:key") <= MAX_REMAINING_MS;
    assert_true(shortened_count > deployment->node_count / 2);
}

static int exit_beside_owner_with_cost(void *, int) {
    static struct locked_owner *owner;
    owner = locked_owner_new();
    REQUIRE_OK(locked_limit_enter("key", WITH(.permits = 3, .cost = 3, .owner = owner)));
    return EXIT_STATUS;
}

TEST(exit_shortens_every_permit_of_a_cost) {
    run_child(exit_beside_owner_with_cost, nullptr, 0, EXIT_STATUS);
    assert_ok(locked_limit_enter("key", WITH(.permits = 3, .cost = 3, .wait = MAX_REMAINING_MS)));
}

static int lock_repeatedly(void *cycle_count, int index) {
    for (;; ++*(atomic_int *)cycle_count) {
        LOCKED_BLOCK(1, WITH(), "busy:%d", index % 3);
    }
}

static int exit_among_busy_threads(void *, int) {
    static atomic_int cycle_count;
    for (int index = 0; index < 5; index++)
        task_start(lock_repeatedly, &cycle_count, index);
    WAIT_UNTIL(cycle_count > 100);
    return EXIT_STATUS;
}

TEST(acquisitions_in_progress_at_exit_leave_no_long_lease) {
    for (int round = 0; round < 3; round++) {
        server_execute(server, "FLUSHALL");
        run_child(exit_among_busy_threads, nullptr, 0, EXIT_STATUS);
        for (int index = 0; index < 3; index++)
            assert_true(server_get_integer(server, "PTTL lock:busy:%d", index) <= MAX_REMAINING_MS);
    }
}

/* Most of these threads wait for a local handoff when the exit shortens the grant. */
static int exit_among_waiters_of_one_key(void *, int) {
    static atomic_int cycle_count;
    for (int index = 0; index < 12; index++)
        task_start(lock_repeatedly, &cycle_count, 0);
    WAIT_UNTIL(cycle_count > 50);
    return EXIT_STATUS;
}

TEST(grant_that_exit_shortened_is_not_handed_to_a_waiter) {
    for (int round = 0; round < 8; round++) {
        server_execute(server, "FLUSHALL");
        run_child(exit_among_waiters_of_one_key, nullptr, 0, EXIT_STATUS);
        assert_true(get_ttl_ms("busy:0") <= MAX_REMAINING_MS);
    }
}

static void count_loss_line(const char *line, void *loss_count) {
    *(atomic_int *)loss_count += strncmp(line, "lost ", strlen("lost ")) == 0;
}

static int exit_while_counting_losses(void *loss_count, int) {
    locked_set_log(count_loss_line, loss_count);
    return exit_among_busy_threads(nullptr, 0);
}

TEST(grants_that_exit_shortened_are_not_logged_as_lost) {
    atomic_int *loss_count = shared_allocate(sizeof *loss_count);
    for (int round = 0; round < 8; round++) {
        server_execute(server, "FLUSHALL");
        run_child(exit_while_counting_losses, loss_count, 0, EXIT_STATUS);
    }
    assert_int_equal(*loss_count, 0);
    shared_free(loss_count);
}

static atomic_bool is_key_held;

static int hold_repeatedly(void *may_release, int) {
    for (;;) {
        LOCKED_BLOCK(1, WITH(), "key");
        is_key_held = true;
        WAIT_UNTIL(*(atomic_bool *)may_release);
        sleep_ms(60);
    }
}

static int exit_among_slow_waiters(void *may_release, int) {
    for (int index = 0; index < 12; index++)
        task_start(hold_repeatedly, may_release, index);
    WAIT_UNTIL(is_key_held && locked_count_blocked_calls() == 11);
    return EXIT_STATUS;
}

/* The holder's own release overtakes the request that shortens its lease, and frees the key. */
TEST(a_waiter_that_is_granted_during_the_exit_gets_a_short_lease) {
    atomic_bool *may_release = shared_allocate(sizeof *may_release);
    set_locked_url(proxy_get_url(proxy), nullptr);
    proxy_delay_request(proxy, "\n1500\r", 200); /* the shortened lease */
    pid_t child = child_start(exit_among_slow_waiters, may_release, 0);
    assert_becomes_true(proxy_get_counts(proxy).pending_rules == 0);
    *may_release = true;
    assert_int_equal(process_wait(child), EXIT_STATUS);
    assert_true(get_ttl_ms("key") <= MAX_REMAINING_MS);
    shared_free(may_release);
}

/* A call that cannot wait is in no queue of the lock table. */
static int try_lock_until_process_ends(void *, int) {
    LOCKED_BLOCK(1, WITH(.wait = 0), "thread");
    for (;;)
        pause();
}

static int exit_during_first_attempt(void *must_exit, int) {
    task_start(try_lock_until_process_ends, nullptr, 0);
    WAIT_UNTIL(*(atomic_bool *)must_exit);
    return EXIT_STATUS;
}

TEST(an_unqueued_attempt_with_a_late_reply_gets_a_short_lease) {
    atomic_bool *must_exit = shared_allocate(sizeof *must_exit);
    set_locked_url(proxy_get_url(proxy), nullptr);
    proxy_delay_reply(proxy, "lock:thread", 150);
    pid_t child = child_start(exit_during_first_attempt, must_exit, 0);
    assert_becomes_true(get_ttl_ms("thread") > 0);
    *must_exit = true;
    assert_int_equal(process_wait(child), EXIT_STATUS);
    assert_true(get_ttl_ms("thread") <= MAX_REMAINING_MS);
    shared_free(must_exit);
}

static void exit_on_signal(int) {
    exit(EXIT_STATUS); // NOLINT(bugprone-signal-handler): programs do this
}

static int lock_until_signalled(void *cycle_count, int) {
    signal(SIGTERM, exit_on_signal);
    return lock_repeatedly(cycle_count, 0);
}

TEST(exit_from_a_signal_handler_that_interrupts_a_call_ends_the_process) {
    atomic_int *cycle_count = shared_allocate(sizeof *cycle_count);
    pid_t child = child_start(lock_until_signalled, cycle_count, 0);
    assert_becomes_true(*cycle_count > 100);
    kill(child, SIGTERM);
    assert_int_equal(process_wait(child), EXIT_STATUS);
    shared_free(cycle_count);
}

CACHED(keys = "price", ttl = 600000, args = ())
static int get_price(const int *stored_price) {
    return *stored_price;
}

EVICTS(keys = "price", args = ())
static int set_price_and_exit(void *stored_price, int price) {
    *(int *)stored_price = price;
    exit(EXIT_STATUS);
}

TEST(exit_runs_the_threads_evictions) {
    int *stored_price = shared_allocate(sizeof *stored_price);
    assert_int_equal(get_price(stored_price), 0);
    run_child(set_price_and_exit, stored_price, 5, EXIT_STATUS);
    assert_int_equal(get_price(stored_price), 5);
    shared_free(stored_price);
}

static bool locks_in_destructor;

static void unlock_and_lock_again(void) {
    REQUIRE_OK(locked_unlock("key", nullptr));
    REQUIRE_OK(locked_lock("key", nullptr));
}

[[gnu::destructor(101)]] static void lock_in_destructor(void) {
    if (locks_in_destructor)
        unlock_and_lock_again();
}

static int exit_with_handlers(void *, int) {
    atexit(unlock_and_lock_again);
    locks_in_destructor = true;
    REQUIRE_OK(locked_lock("key", nullptr));
    return EXIT_STATUS;
}

TEST(exit_handlers_and_destructors_keep_and_take_locks) {
    run_child(exit_with_handlers, nullptr, 0, EXIT_STATUS);
    assert_int_equal(get_ttl_ms("key"), -2);
}

static ssize_t record_if_held(void *was_held, const char *, size_t size) {
    *(bool *)was_held = locked_still_held();
    return (ssize_t)size;
}

static int exit_with_buffered_output(void *was_held, int) {
    REQUIRE_OK(locked_lock("key", nullptr));
    fputs("text", fopencookie(was_held, "w", (cookie_io_functions_t){.write = record_if_held}));
    return EXIT_STATUS;
}

TEST(streams_are_flushed_before_the_release) {
    bool *was_held = shared_allocate(sizeof *was_held);
    run_child(exit_with_buffered_output, was_held, 0, EXIT_STATUS);
    assert_true(*was_held);
    assert_int_equal(get_ttl_ms("key"), -2);
    shared_free(was_held);
}

static int exit_on_request(void *stage, int) {
    for (int i = 0; i < 20; i++)
        REQUIRE_OK(locked_lock((char[]){(char)('a' + i), '\0'}, nullptr));
    *(atomic_int *)stage = 1;
    WAIT_UNTIL(*(atomic_int *)stage == 2);
    return EXIT_STATUS;
}

TEST_WITH(exit_does_not_wait_for_a_frozen_server, "timeout=60000&watchdog=600000") {
    atomic_int *stage = shared_allocate(sizeof *stage);
    pid_t child = child_start(exit_on_request, stage, 0);
    assert_becomes_true(*stage == 1);
    process_pause(server->pid);
    *stage = 2;
    int status = process_wait(child); /* it kills a child that waits for the timeout */
    process_resume(server->pid);
    assert_int_equal(status, EXIT_STATUS);
    shared_free(stage);
}

/* The remaining tests need the process to have no thread or allocator of a sanitizer. */
#if !defined __SANITIZE_ADDRESS__ && !defined __SANITIZE_THREAD__
EVICTS(keys = "price", args = ())
LOCKED(keys = "key", args = (), fail = -1)
static int fork_and_exit_in_child(const int *stored_price) {
    pid_t child = process_fork();
    if (child == 0) {
        REQUIRE_OK(locked_lock("child", nullptr));
        exit(EXIT_STATUS);
    }
    REQUIRE(process_wait(child) == EXIT_STATUS);
    return get_ttl_ms("key") > MAX_REMAINING_MS && get_price(stored_price) == 1;
}

TEST(the_exit_of_a_forked_child_does_not_affect_its_parent) {
    assert_int_equal(get_price(&(int){1}), 1);
    assert_int_equal(fork_and_exit_in_child(&(int){1}), 1);
    assert_ok(locked_last_status());
    assert_int_equal(get_ttl_ms("child"), -2);
}

struct exit_record {
    bool thread_finished, handler_ran, stream_was_flushed;
};

static struct exit_record *exit_record;

static void record_exit(void) {
    exit_record->handler_ran =
        exit_record->thread_finished && locked_lock("key", nullptr) == LOCKED_OK;
}

static void ignore_message(struct locked_bytes, void *) {
}

static void *leave_handles_behind(void *) {
    struct locked_subscription *subscription;
    REQUIRE_OK(locked_topic_subscribe(locked_named("news"),
                                      (struct locked_subscriber){.message = ignore_message},
                                      &subscription));
    REQUIRE_OK(locked_lock("handle", WITH(.owner = locked_owner_new())));
    sleep_ms(500); /* the runtime counts the threads several times meanwhile */
    exit_record->thread_finished = true;
    return nullptr;
}

static int end_main_thread(void *shared, int) {
    exit_record = shared;
    atexit(record_exit);
    fputs("text", fopencookie(&exit_record->stream_was_flushed, "w",
                              (cookie_io_functions_t){.write = record_if_held}));
    REQUIRE(pthread_create(&(pthread_t){}, nullptr, leave_handles_behind, nullptr) == 0);
    pthread_exit(nullptr);
}

TEST(a_process_ends_with_the_last_thread_of_the_program) {
    struct exit_record *record = shared_allocate(sizeof *record);
    run_child(end_main_thread, record, 0, 0);
    assert_true(record->handler_ran && record->stream_was_flushed);
    assert_true(get_ttl_ms("handle") <= MAX_REMAINING_MS);
    shared_free(record);
}

static atomic_bool loss_was_reported, loss_was_logged;

static void record_loss(const char *key, size_t, void *) {
    loss_was_reported = strcmp(key, "key") == 0;
}

static void record_log_line(const char *line, void *) {
    loss_was_logged = loss_was_logged || strstr(line, "lost") != nullptr;
}

[[noreturn]] static void *block_forever(void *) {
    for (;;)
        pause();
}

static void exhaust_resources(void) {
    REQUIRE(setrlimit(RLIMIT_NOFILE, &(struct rlimit){}) == 0);
    REQUIRE(setrlimit(RLIMIT_AS, &(struct rlimit){}) == 0);
    while (pthread_create(&(pthread_t){}, nullptr, block_forever, nullptr) == 0)
        continue;
    for (size_t size = 1024; size > 0; size -= 8)
        for (void *volatile memory = &size; memory != nullptr;)
            memory = malloc(size);
}

static int lose_lock_without_resources(void *, int) {
    mallopt(M_ARENA_MAX, 1); /* so that exhausting it affects every thread */
    locked_on_lost(record_loss, nullptr);
    locked_set_log(record_log_line, nullptr);
    REQUIRE_OK(locked_lock("key", WITH(.lease = 2500)));
    sleep_ms(1500); /* idle workers end after a second, which frees their stacks */
    exhaust_resources();
    WAIT_UNTIL(loss_was_reported && loss_was_logged);
    _exit(EXIT_STATUS);
}

TEST(a_loss_is_reported_and_logged_without_threads_descriptors_or_memory) {
    run_child(lose_lock_without_resources, nullptr, 0, EXIT_STATUS);
}
#endif
