/* The fair lock's queue with waiters of both languages, also killed ones. */
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "java.h"

static struct locked_options make_fair_options(void) {
    struct locked_options options = make_waiting_options();
    options.mode = LOCKED_FAIR;
    return options;
}

struct queue {
    const char *name;
    atomic_int grant_count;
};

static int wait_in_c(void *argument, int index) {
    struct queue *queue = argument;
    struct locked_options options = make_fair_options();
    REQUIRE(locked_lock(queue->name, &options) == LOCKED_OK);
    int grant_index = queue->grant_count++;
    REQUIRE(locked_unlock(queue->name, &options) == LOCKED_OK);
    return grant_index == index;
}

static void wait_for_queue_length(const char *name, int length) {
    assert_becomes_true(
        atoi(java_call("main getList redisson_lock_queue:{lock:%s} . size", name)) == length);
}

/* Asserts that waiters acquire in arrival order. `order` has a C or a J (Java) for each. Java's
 * lock() subtracts five minutes from the deadline of every later waiter, which must not remove a C
 * waiter from the queue. */
static void assert_fifo_order(const char *order) {
    struct queue queue = {.name = make_unique_name()};
    struct locked_options options = make_fair_options();
    struct task *tasks[8] = {};
    assert_ok(locked_lock(queue.name, &options));
    for (int index = 0; order[index]; index++) {
        if (order[index] == 'C')
            tasks[index] = task_start(wait_in_c, &queue, index);
        else
            java_begin("t%d getFairLock lock:%s . lock", index, queue.name);
        wait_for_queue_length(queue.name, index + 1);
    }
    assert_ok(locked_unlock(queue.name, &options));

    int out_of_order_count = 0;
    for (int index = 0; order[index]; index++)
        if (order[index] == 'J') {
            assert_string_equal(java_finish(nullptr), "null");
            out_of_order_count += queue.grant_count++ != index;
            /* The next Java waiter's result may arrive before that of this unlock; both are null.
             */
            assert_string_equal(java_call("t%d getFairLock lock:%s . unlock", index, queue.name),
                                "null");
        }
    for (int index = 0; order[index]; index++)
        out_of_order_count += tasks[index] && !task_join(tasks[index]);
    assert_int_equal(out_of_order_count, 0);
}

static void test_fair_queue_is_fifo_across_languages(void **) {
    assert_fifo_order("CJCJ");
    assert_fifo_order("JCCJC");
}

/* Enqueues a waiter in a JVM of its own, and kills that. */
static void enqueue_killed_java_waiter(const char *name, int queue_length) {
    /* Redisson 4.8 cannot tell that a waiter is dead, so every client waits out the
     * fairLockWaitTimeout. Later versions let its entry expire after the lockWatchdogTimeout. */
    char *config = format_string("{lockWatchdogTimeout: 3000, %s%s",
                                 java_is_previous_version ? "fairLockWaitTimeout: 3000, " : "",
                                 java_config + 1);
    struct peer jvm = start_jvm(config);
    peer_send(&jvm, "main getFairLock lock:%s . lock", name);
    wait_for_queue_length(name, queue_length);
    peer_kill(&jvm);
    free(config);
}

static void enqueue_killed_c_waiter(const char *name, int queue_length) {
    pid_t pid = process_fork();
    if (pid == 0) {
        struct locked_options options = make_fair_options();
        _exit(locked_lock(name, &options) == LOCKED_OK);
    }
    wait_for_queue_length(name, queue_length);
    process_kill(pid);
}

/* Returns the options of a holder whose TTL, which Java adds to a waiter's deadline, is short. */
static struct locked_options lock_with_short_watchdog(const char *name) {
    struct locked_options options = make_fair_options();
    char *url = add_url_settings(deployment->url, "watchdog=3000");
    assert_ok(locked_client_open(url, &options.client));
    free(url);
    assert_ok(locked_lock(name, &options));
    return options;
}

static void unlock_and_close(const char *name, const struct locked_options *options) {
    assert_ok(locked_unlock(name, options));
    assert_ok(locked_client_close(options->client, TEST_TIMEOUT_MS));
}

static void test_fair_lock_drops_killed_waiters_before_a_c_waiter(void **) {
    const char *name = make_unique_name();
    struct locked_options holder = lock_with_short_watchdog(name);
    enqueue_killed_java_waiter(name, 1);
    enqueue_killed_c_waiter(name, 2);
    unlock_and_close(name, &holder);
    struct locked_options options = make_fair_options();
    assert_ok(locked_lock(name, &options));
    assert_ok(locked_unlock(name, &options));
    wait_for_queue_length(name, 0);
}

static void test_fair_lock_drops_killed_waiters_before_a_java_waiter(void **) {
    const char *name = make_unique_name();
    struct locked_options holder = lock_with_short_watchdog(name);
    enqueue_killed_java_waiter(name, 1);
    enqueue_killed_c_waiter(name, 2);
    unlock_and_close(name, &holder);
    /* A blocking call could sleep until its own estimate of its turn. */
    assert_becomes_true(strcmp(java_call("main getFairLock lock:%s . tryLock", name), "true") == 0);
    assert_string_equal(java_call("main getFairLock lock:%s . unlock", name), "null");
}

int run_fair_lock_tests(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_fair_queue_is_fifo_across_languages),
        cmocka_unit_test(test_fair_lock_drops_killed_waiters_before_a_c_waiter),
        cmocka_unit_test(test_fair_lock_drops_killed_waiters_before_a_java_waiter),
    };
    return cmocka_run_group_tests_name("fair lock", tests, nullptr, nullptr);
}
