#include "fixture.h"

#include <stdatomic.h>

#include <locked/lock.h>

static const struct locked_object it = {"it", nullptr};

static int take_one(void *expected, int) {
    struct locked_value value;
    enum locked_status status = locked_queue_take(it, -1, &value);
    REQUIRE(compare_and_free_value(&value, status == LOCKED_OK ? expected : nullptr));
    return (int)status;
}

static struct task *start_consumer(void) {
    static char expected[] = "x";
    struct task *consumer_task = task_start(take_one, expected, 0);
    assert_becomes_true(sum_info_field("blocked_clients") > 0);
    return consumer_task;
}

static void existing_elements_are_taken_from_either_end(void **) {
    assert_ok(locked_list_add_all(it, (struct locked_bytes[]){T("a"), T("b"), T("")}, 3, nullptr));
    assert_value(locked_deque_take_last(it, 0, &value), "");
    assert_value(locked_queue_take(it, 0, &value), "a");
    assert_value(locked_queue_take(it, -1, &value), "b");
}

static void an_empty_queue_is_busy_after_the_wait(void **) {
    static const int64_t waits[] = {0, 1, 250};
    struct locked_value value;
    for (size_t i = 0; i < COUNT_OF(waits); i++) {
        int64_t start = get_time_ms();
        assert_status(locked_queue_take(it, waits[i], &value), LOCKED_BUSY);
        assert_true(get_time_ms() - start >= waits[i]);
        assert_null(value.data);
    }
    assert_refused(locked_queue_take(it, -2, &value), "wait_ms");
    assert_refused(locked_queue_take(it, 10, nullptr), "result");
    assert_refused(locked_queue_take(locked_named(nullptr), 10, &value), "name");
    assert_ok(locked_atomic_set(it, 1));
    assert_refused(locked_queue_take(it, -1, &value), "another kind");
}

static void waits_reuse_their_connection(void **) {
    long long connections = 0;
    for (int i = 0; i < 5; i++) {
        struct task *consumer_task = start_consumer();
        assert_ok(locked_queue_offer(it, T("x")));
        assert_int_equal(task_join(consumer_task), LOCKED_OK);
        if (i == 0)
            connections = sum_info_field("total_connections_received");
    }
    assert_int_equal(sum_info_field("total_connections_received"), connections);
}

static void waiters_delay_neither_locks_nor_renewals(void **) {
    reconfigure_client(deployment->url, "watchdog=1000");
    struct task *consumer_tasks[8];
    for (size_t i = 0; i < COUNT_OF(consumer_tasks); i++)
        consumer_tasks[i] = start_consumer();
    /* The tag puts the lock on the queue's server. */
    assert_ok(locked_lock("{it}", nullptr));
    sleep_ms(1300);
    assert_ok(locked_unlock("{it}", nullptr));
    for (size_t i = 0; i < COUNT_OF(consumer_tasks); i++)
        assert_ok(locked_queue_offer(it, T("x")));
    for (size_t i = 0; i < COUNT_OF(consumer_tasks); i++)
        assert_int_equal(task_join(consumer_tasks[i]), LOCKED_OK);
}

static void an_interruption_or_a_shutdown_ends_the_wait(void **) {
    struct task *consumer_task = start_consumer();
    locked_interrupt();
    assert_int_equal(task_join(consumer_task), LOCKED_INTERRUPTED);
    consumer_task = start_consumer();
    reconfigure_client(deployment->url, nullptr);
    assert_int_equal(task_join(consumer_task), LOCKED_INTERRUPTED);
}

static void an_interruption_loses_no_element(void **) {
    for (int i = 0; i < 10; i++) {
        struct task *consumer_task = start_consumer();
        locked_interrupt();
        assert_ok(locked_queue_offer(it, T("x")));
        bool taken = task_join(consumer_task) == LOCKED_OK;
        assert_value(locked_queue_poll(it, &value), taken ? nullptr : "x");
    }
}

static int offer_and_poll_empty_queue(void *) {
    struct locked_value value;
    REQUIRE(locked_queue_take(locked_named("{it}:other"), 20, &value) == LOCKED_BUSY);
    return (int)locked_queue_offer(it, T("x"));
}

static void a_forked_child_does_not_disturb_its_parents_wait(void **) {
    skip_unless_forkable();
    struct task *consumer_task = start_consumer();
    assert_int_equal(run_forked(offer_and_poll_empty_queue, nullptr), 0);
    assert_int_equal(task_join(consumer_task), LOCKED_OK);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        DATA_TEST(existing_elements_are_taken_from_either_end),
        DATA_TEST(an_empty_queue_is_busy_after_the_wait),
        DATA_TEST(waits_reuse_their_connection),
        DATA_TEST(waiters_delay_neither_locks_nor_renewals),
        DATA_TEST(an_interruption_or_a_shutdown_ends_the_wait),
        DATA_TEST(an_interruption_loses_no_element),
        DATA_TEST(a_forked_child_does_not_disturb_its_parents_wait),
    };
    fixture_start(argc, argv, nullptr);
    return fixture_stop(cmocka_run_group_tests(tests, nullptr, nullptr));
}
