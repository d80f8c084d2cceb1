#include "fixture.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define HOUR 3600000

static const struct locked_object it = {"it", nullptr};

static struct locked_delivery expect_delivery(const char *payload, int64_t attempt,
                                              int64_t redeliver_ms) {
    struct locked_delivery delivery;
    assert_ok(locked_delayed_take(it, TEST_TIMEOUT_MS, redeliver_ms, &delivery));
    assert_true(compare_and_free_value(&delivery.payload, payload));
    assert_int_equal(delivery.attempt, attempt);
    return delivery;
}

static void assert_nothing_due(int64_t wait_ms) {
    struct locked_delivery delivery;
    assert_status(locked_delayed_take(it, wait_ms, HOUR, &delivery), LOCKED_BUSY);
    assert_null(delivery.payload.data);
}

static void items_are_delivered_in_due_order(void **) {
    int64_t start = get_time_ms();
    assert_ok(locked_delayed_offer(it, T("never"), HOUR, nullptr));
    assert_ok(locked_delayed_offer(it, T("first"), 0, nullptr));
    assert_ok(locked_delayed_offer(it, T("second"), 0, nullptr));
    assert_ok(locked_delayed_offer(it, T("late"), 300, nullptr));
    expect_delivery("first", 1, HOUR);
    expect_delivery("second", 1, HOUR);
    expect_delivery("late", 1, HOUR);
    assert_true(get_time_ms() - start >= 299);
    assert_nothing_due(0);
    assert_nothing_due(50);
    assert_number(locked_delayed_size(it, &number), 4);
}

static int offer_equal_payloads(void *, int) {
    for (int i = 0; i < 2; i++)
        REQUIRE(locked_delayed_offer(it, T("twin"), 200, nullptr) == LOCKED_OK);
    return 0;
}

static void equal_payloads_are_delivered_after_their_producer_exits(void **) {
    assert_int_equal(process_wait(child_start(offer_equal_payloads, nullptr, 0)), 0);
    sleep_ms(210);
    struct locked_delivery duplicates[2];
    for (int i = 0; i < 2; i++) {
        assert_ok(locked_delayed_take(it, 0, HOUR, &duplicates[i]));
        assert_true(compare_and_free_value(&duplicates[i].payload, "twin"));
        assert_ok(locked_delayed_ack(it, duplicates[i].id.text));
    }
    assert_string_not_equal(duplicates[0].id.text, duplicates[1].id.text);
    assert_ok(locked_delayed_ack(it, duplicates[0].id.text));
    assert_int_equal(deployment_count_keys(deployment, "*"), 0);
}

static int take_and_block(void *taken, int) {
    struct locked_delivery delivery;
    REQUIRE(locked_delayed_take(it, TEST_TIMEOUT_MS, 300, &delivery) == LOCKED_OK);
    *(atomic_bool *)taken = true;
    return pause();
}

static void an_item_is_redelivered_when_its_consumer_is_killed(void **) {
    struct locked_delayed_id id;
    assert_ok(locked_delayed_offer(it, T("work"), 0, &id));
    atomic_bool *taken = shared_allocate(sizeof *taken);
    pid_t consumer = child_start(take_and_block, taken, 0);
    assert_becomes_true(*taken);
    process_kill(consumer);
    shared_free(taken);
    struct locked_delivery again = expect_delivery("work", 2, 1);
    assert_string_equal(again.id.text, id.text);
    assert_ok(locked_delayed_ack(it, id.text));
    assert_nothing_due(20);
}

#define assert_extension_lost(id, cause)                                 \
    do {                                                                 \
        assert_status(locked_delayed_extend(it, id, HOUR), LOCKED_LOST); \
        assert_contains(locked_last_error(), cause);                     \
    } while (0)

static void extending_postpones_a_redelivery(void **) {
    struct locked_delayed_id id;
    assert_ok(locked_delayed_offer(it, T("work"), 0, &id));
    assert_refused(locked_delayed_extend(it, id.text, HOUR), "has not been taken");
    expect_delivery("work", 1, 1);
    assert_ok(locked_delayed_extend(it, id.text, 50));
    expect_delivery("work", 2, 1);
    assert_ok(locked_delayed_extend(it, id.text, HOUR));
    assert_ok(locked_delayed_extend(it, id.text, 1)); /* never makes it due earlier */
    assert_nothing_due(20);
    assert_refused(locked_delayed_extend(it, id.text, 0), "redeliver_ms");
    assert_refused(locked_delayed_extend(it, nullptr, HOUR), "not the id");
    assert_ok(locked_delayed_ack(it, id.text));
    assert_extension_lost(id.text, "already acknowledged or cancelled");
    assert_int_equal(deployment_count_keys(deployment, "*"), 0);
}

static int take_briefly(void *, int) {
    struct locked_delivery delivery;
    REQUIRE(locked_delayed_take(it, TEST_TIMEOUT_MS, 1, &delivery) == LOCKED_OK);
    locked_value_free(&delivery.payload);
    return (int)delivery.attempt;
}

static int extend_briefly(void *id, int) {
    return (int)locked_delayed_extend(it, id, 1);
}

static void only_the_current_delivery_can_be_extended(void **) {
    assert_ok(locked_delayed_offer(it, T("work"), 0, nullptr));
    struct locked_delayed_id id = expect_delivery("work", 1, 1).id;
    assert_int_equal(task_join(task_start(take_briefly, nullptr, 0)), 2);
    assert_extension_lost(id.text, "redelivered: it is at attempt 2, and the caller has attempt 1");
    /* A thread that has not taken the item acts for its process. */
    assert_int_equal(task_join(task_start(extend_briefly, id.text, 0)), LOCKED_OK);
    assert_int_equal(process_wait(child_start(take_briefly, nullptr, 0)), 3);
    assert_int_equal(task_join(task_start(extend_briefly, id.text, 0)), LOCKED_LOST);
    expect_delivery("work", 4, HOUR);
}

static void cancelling_removes_that_item_alone(void **) {
    struct locked_delayed_id ids[2];
    for (int i = 0; i < 2; i++)
        assert_ok(locked_delayed_offer(it, T("same"), 0, &ids[i]));
    assert_flag(locked_delayed_cancel(it, ids[0].text, &flag), true);
    assert_flag(locked_delayed_cancel(it, ids[0].text, &flag), false);
    struct locked_delivery other = expect_delivery("same", 1, HOUR);
    assert_string_equal(other.id.text, ids[1].text);
    assert_nothing_due(0);
}

enum {
    CONSUMERS = 6,
    ITEMS = 300
};

static int consume_all(void *deliveries, int) {
    for (int i = 0; i < ITEMS / CONSUMERS; i++) {
        struct locked_delivery delivery;
        REQUIRE(locked_delayed_take(it, TEST_TIMEOUT_MS, HOUR, &delivery) == LOCKED_OK);
        ((atomic_int *)deliveries)[*(const int *)(const void *)delivery.payload.data]++;
        locked_value_free(&delivery.payload);
        REQUIRE(locked_delayed_ack(it, delivery.id.text) == LOCKED_OK);
    }
    return 0;
}

static void each_item_goes_to_one_consumer(void **) {
    static atomic_int deliveries[ITEMS];
    struct task *consumers[CONSUMERS];
    for (int i = 0; i < CONSUMERS; i++)
        consumers[i] = task_start(consume_all, deliveries, i);
    for (int i = 0; i < ITEMS; i++)
        assert_ok(locked_delayed_offer(it, locked_binary(&i, sizeof i), i % 7, nullptr));
    for (int i = 0; i < CONSUMERS; i++)
        task_join(consumers[i]);
    for (int i = 0; i < ITEMS; i++)
        assert_int_equal(deliveries[i], 1);
    assert_int_equal(deployment_count_keys(deployment, "*"), 0);
}

static int take_without_timeout(void *, int) {
    struct locked_delivery delivery;
    return (int)locked_delayed_take(it, -1, HOUR, &delivery);
}

static struct task *start_blocked_consumer(void) {
    assert_ok(locked_delayed_offer(it, T("later"), HOUR, nullptr));
    long long poll_count = server_count_scripts(find_server_of_key("it"));
    struct task *blocked_consumer = task_start(take_without_timeout, nullptr, 0);
    assert_becomes_true(server_count_scripts(find_server_of_key("it")) > poll_count);
    return blocked_consumer;
}

static void an_interruption_or_a_shutdown_ends_the_wait(void **) {
    struct task *blocked_consumer = start_blocked_consumer();
    locked_interrupt();
    assert_int_equal(task_join(blocked_consumer), LOCKED_INTERRUPTED);
    blocked_consumer = start_blocked_consumer();
    reconfigure_client(deployment->url, nullptr);
    assert_int_equal(task_join(blocked_consumer), LOCKED_INTERRUPTED);
}

/* Queues outlive releases, so this must never change. */
static void the_stored_layout_is_fixed(void **) {
    struct locked_delayed_id id;
    assert_ok(locked_delayed_offer(it, T("work"), 0, &id));
    expect_delivery("work", 1, HOUR);
    struct test_server *server = find_server_of_key("it");
    assert_stored("it", "locked-delayed-1 work 1", "HMGET it layout %s %s:attempts", id.text,
                  id.text);
    long long due_s = server_get_integer(server, "ZSCORE {it}:locked-due %s", id.text) / 1000000;
    assert_in_range(due_s - strtoll(server_get_text(server, "TIME"), nullptr, 10), 3500, 3600);
    assert_ok(locked_delayed_offer(locked_named("{it}"), T("apart"), 0, &id));
    assert_stored("it", id.text, "ZRANGE {it}:locked_due 0 -1");
}

static void a_name_may_have_stray_braces(void **) {
    static const char *const names[] = {"a{b", "}a", "{}", "a{}b{c}", "a}b{"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct locked_object queue = locked_named(names[i]);
        assert_ok(locked_delayed_offer(queue, T("work"), 0, nullptr));
        assert_int_equal(deployment_count_keys(deployment, "*"), 2);
        assert_flag(locked_delayed_delete(queue, &flag), true);
    }
    assert_int_equal(deployment_count_keys(deployment, "*"), 0);
}

static void delete_and_expire_cover_both_keys(void **) {
    assert_flag(locked_delayed_delete(it, &flag), false);
    assert_ok(locked_delayed_offer(it, T("a"), 0, nullptr));
    assert_flag(locked_object_exists(it, &flag), true);
    assert_flag(locked_delayed_delete(it, &flag), true);
    assert_int_equal(deployment_count_keys(deployment, "*"), 0);
    assert_ok(locked_delayed_offer(it, T("b"), 0, nullptr));
    assert_flag(locked_delayed_expire(it, HOUR, &flag), true);
    assert_flag(locked_delayed_expire(it, LOCKED_NO_TTL, &flag), true);
    assert_stored("it", "-1", "PTTL {it}:locked-due");
    assert_flag(locked_delayed_expire(it, 1, &flag), true);
    assert_becomes_true(deployment_count_keys(deployment, "*") == 0);

    assert_ok(locked_delayed_offer(it, T("c"), 0, nullptr));
    assert_flag(locked_object_delete(it, &flag), true);
    assert_ok(locked_delayed_offer(it, T("d"), 0, nullptr));
    expect_delivery("d", 1, HOUR);
    assert_number(locked_delayed_size(it, &number), 1);
}

static void a_full_server_can_be_drained(void **) {
    assert_ok(locked_delayed_offer(it, T("work"), 0, nullptr));
    execute_on_all_servers("CONFIG SET maxmemory 1");
    enum locked_status offered = locked_delayed_offer(it, T("more"), 0, nullptr);
    struct locked_delivery delivery;
    enum locked_status taken = locked_delayed_take(it, 0, HOUR, &delivery);
    enum locked_status extended = locked_delayed_extend(it, delivery.id.text, 2 * HOUR);
    enum locked_status acknowledged = locked_delayed_ack(it, delivery.id.text);
    execute_on_all_servers("CONFIG SET maxmemory 0");
    assert_int_equal(offered, LOCKED_UNAVAILABLE);
    assert_int_equal(taken, LOCKED_OK);
    assert_int_equal(extended, LOCKED_OK);
    assert_int_equal(acknowledged, LOCKED_OK);
    assert_true(compare_and_free_value(&delivery.payload, "work"));
    assert_int_equal(deployment_count_keys(deployment, "*"), 0);
}

static void bad_arguments_and_other_objects_are_refused(void **) {
    struct locked_delivery delivery;
    assert_refused(locked_delayed_offer(it, T("x"), -1, nullptr), "delay_ms");
    assert_refused(locked_delayed_offer(it, T("x"), INT64_MAX, nullptr), "delay_ms");
    assert_refused(locked_delayed_take(it, 0, 0, &delivery), "redeliver_ms");
    assert_refused(locked_delayed_take(it, -2, HOUR, &delivery), "wait_ms");
    assert_refused(locked_delayed_cancel(it, "layout", nullptr), "not the id");
    assert_refused(locked_delayed_ack(it, nullptr), "not the id");
    assert_ok(locked_map_put(it, T("f"), T("v"), nullptr));
    assert_refused(locked_delayed_offer(it, T("x"), 0, nullptr), "something other");
    assert_refused(locked_delayed_take(it, -1, HOUR, &delivery), "something other");
    assert_refused(locked_delayed_delete(it, nullptr), "something other");
    assert_stored("it", "f v", "HGETALL it");
    assert_ok(locked_queue_offer(locked_named("list"), T("x")));
    assert_refused(locked_delayed_offer(locked_named("list"), T("x"), 0, nullptr), "another kind");
    assert_int_equal(deployment_count_keys(deployment, "*"), 2);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        DATA_TEST(items_are_delivered_in_due_order),
        DATA_TEST(equal_payloads_are_delivered_after_their_producer_exits),
        DATA_TEST(an_item_is_redelivered_when_its_consumer_is_killed),
        DATA_TEST(extending_postpones_a_redelivery),
        DATA_TEST(only_the_current_delivery_can_be_extended),
        DATA_TEST(cancelling_removes_that_item_alone),
        DATA_TEST(each_item_goes_to_one_consumer),
        DATA_TEST(an_interruption_or_a_shutdown_ends_the_wait),
        DATA_TEST(the_stored_layout_is_fixed),
        DATA_TEST(a_name_may_have_stray_braces),
        DATA_TEST(delete_and_expire_cover_both_keys),
        DATA_TEST(a_full_server_can_be_drained),
        DATA_TEST(bad_arguments_and_other_objects_are_refused),
    };
    fixture_start(argc, argv, nullptr);
    return fixture_stop(cmocka_run_group_tests(tests, nullptr, nullptr));
}
