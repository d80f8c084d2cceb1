/* The metrics of annotated functions on a real server. */
#include <stdatomic.h>
#include <stdlib.h>

#include <locked/locked.h>

#include "support/test.h"

static struct test_server *server;
static atomic_int events[LOCKED_EVENT_LOST + 1];

LOCKED(keys = "order:%d", wait = wait_ms)
static int pay([[maybe_unused]] int order, [[maybe_unused]] int wait_ms, void (*work)(void)) {
    work();
    return 0;
}

static void copy_pay_metrics(const struct locked_metrics *metrics, void *destination) {
    if (strcmp(metrics->site->function, "pay") == 0)
        *(struct locked_metrics *)destination = *metrics;
}

static struct locked_metrics get_pay_metrics(void) {
    struct locked_metrics metrics = {};
    locked_metrics_each(copy_pay_metrics, &metrics);
    return metrics;
}

static void count_event(const struct locked_event *event, void *) {
    REQUIRE(strcmp(event->site->keys, "order:%d") == 0);
    REQUIRE(event->key.size == 7 && memcmp(event->key.data, "order:", 6) == 0);
    events[event->kind]++;
}

static void sleep_20_ms(void) {
    sleep_ms(20);
}

static void test_calls_are_counted_and_timed_per_site(void **) {
    for (int order = 1; order <= 3; order++)
        assert_int_equal(pay(order, 0, sleep_20_ms), 0);
    struct locked_metrics metrics = get_pay_metrics();
    assert_int_equal(metrics.entered, 3);
    assert_int_equal(metrics.contended, 0);
    assert_int_equal(metrics.hold.count, 3);
    assert_true(metrics.hold.sum_ns >= 60000000);
    assert_int_equal(events[LOCKED_EVENT_ENTERED], 3);
    assert_int_equal(events[LOCKED_EVENT_LEFT], 3);
}

static int pay_with_long_wait(void *, int order) {
    return pay(order, TEST_TIMEOUT_MS, sleep_20_ms);
}

static void test_refusals_and_contention_are_counted_separately(void **) {
    server_execute(server, "HSET lock:order:4 other:1 1");
    struct task *waiter = task_start(pay_with_long_wait, nullptr, 4);
    assert_becomes_true(server_count_channels(server) > 0);
    assert_int_equal(pay(4, 0, sleep_20_ms), -1);
    server_execute(server, "DEL lock:order:4");
    assert_int_equal(task_join(waiter), 0);
    server_execute(server, "SET lock:order:5 data");
    assert_int_equal(pay(5, 0, sleep_20_ms), -1);

    struct locked_metrics metrics = get_pay_metrics();
    assert_int_equal(metrics.contended, 1);
    assert_int_equal(metrics.refused[LOCKED_BUSY], 1);
    assert_int_equal(metrics.refused[LOCKED_INVALID], 1);
    assert_int_equal(metrics.wait.count, metrics.entered + 2);
    assert_int_equal(events[LOCKED_EVENT_REFUSED], 2);
}

static void delete_key_after_renewal(void) {
    WAIT_UNTIL(events[LOCKED_EVENT_RENEWED] > 0);
    server_execute(server, "DEL lock:order:6");
    WAIT_UNTIL(events[LOCKED_EVENT_LOST] > 0);
}

static void test_renewals_and_losses_are_counted_per_site(void **) {
    assert_int_equal(pay(6, 0, delete_key_after_renewal), 0);
    assert_int_equal(locked_last_status(), LOCKED_LOST);
    assert_true(get_pay_metrics().renewed > 0);
    assert_int_equal(get_pay_metrics().lost, 1);
    char *text = locked_metrics_prometheus();
    assert_contains(text, "locked_lost_total{function=\"pay\",annotation=\"LOCKED\"");
    free(text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_calls_are_counted_and_timed_per_site),
        cmocka_unit_test(test_refusals_and_contention_are_counted_separately),
        cmocka_unit_test(test_renewals_and_losses_are_counted_per_site),
    };
    server = server_start(nullptr);
    set_locked_url(server->url, "watchdog=3000");
    locked_on_event(count_event, nullptr);
    int failures = cmocka_run_group_tests(tests, nullptr, nullptr);
    REQUIRE(locked_shutdown(TEST_TIMEOUT_MS) == LOCKED_OK);
    server_stop(server);
    return failures;
}
