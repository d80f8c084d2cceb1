/* The cache in an outage, on a full server, after a loss, and on a name that holds other data. */
#include <stdlib.h>

#include "suite.h"

static void an_outage_runs_the_body_and_delays_an_eviction(void **) {
    if (deployment->kind != DEPLOY_SINGLE)
        skip();
    struct fault_proxy *proxy = proxy_start(deployment->nodes[0]->port);
    reconfigure_client(proxy_get_url(proxy), nullptr);
    assert_int_equal(price(1), 10);
    proxy_refuse(proxy);
    assert_int_equal(set_price(1, 100), 7);
    assert_status(locked_last_status(), LOCKED_LOST);
    assert_int_equal(price(1), 100);
    assert_ok(locked_last_status());
    proxy_clear_faults(proxy);
    assert_becomes_true(deployment_count_keys(deployment, "*") == 0);
    reconfigure_client(deployment->url, nullptr);
    proxy_stop(proxy);
}

static void a_key_of_another_type_is_refused_and_kept(void **) {
    assert_ok(locked_bucket_set(locked_named("lock:cached:price:1"), T("data"), LOCKED_NO_TTL));
    assert_int_equal(price(1), -1);
    assert_refused(locked_last_status(), "price:1");
    assert_value(locked_bucket_get(locked_named("lock:cached:price:1"), &value), "data");
}

static void an_eviction_keeps_a_key_of_another_type(void **) {
    assert_ok(locked_bucket_set(locked_named("lock:cached:price:1"), T("data"), LOCKED_NO_TTL));
    assert_refused(locked_evict("price:1", nullptr), "price:1");
    assert_value(locked_bucket_get(locked_named("lock:cached:price:1"), &value), "data");
}

static void a_lock_of_the_same_name_is_unchanged(void **) {
    assert_ok(locked_lock("cached:price:1", nullptr));
    assert_refused(locked_evict("price:1", nullptr), "other than a cache entry");
    assert_int_equal(price(1), -1);
    assert_refused(locked_last_status(), "other than a cache entry");
    assert_ok(locked_unlock("cached:price:1", nullptr));
    assert_int_equal(deployment_count_keys(deployment, "*"), 0);
}

static bool was_held_in_body;

static void record_whether_held(void) {
    was_held_in_body = locked_still_held();
}

static void a_computation_holds_no_lock(void **) {
    price_callback = record_whether_held;
    assert_int_equal(price_with_callback(1), 1);
    assert_false(was_held_in_body);
}

static void lose_the_outer_lock(void) {
    assert_ok(locked_force_unlock("outer:1", nullptr, nullptr));
}

static void a_call_that_loses_an_outer_lock_is_not_cached(void **) {
    price_callback = lose_the_outer_lock;
    assert_int_equal(locked_price_with_callback(1), 10);
    assert_status(locked_last_status(), LOCKED_LOST);
    database->price = 11;
    price_callback = record_whether_held;
    assert_int_equal(locked_price_with_callback(1), 11);
    database->price = 12;
    assert_int_equal(locked_price_with_callback(1), 11);
}

static void a_full_server_evicts_and_does_not_delay_the_body(void **) {
    if (deployment->kind == DEPLOY_NUTCRACKER)
        skip();
    assert_int_equal(price(1), 10);
    execute_on_all_servers("CONFIG SET maxmemory 1");
    set_price(1, 11);
    enum locked_status eviction = locked_last_status();
    int64_t started_at = get_time_ms();
    long cents = price(1);
    int64_t elapsed_ms = get_time_ms() - started_at;
    execute_on_all_servers("CONFIG SET maxmemory 0");
    assert_ok(eviction);
    assert_int_equal(cents, 11);
    assert_true(elapsed_ms < TEST_TIMEOUT_MS / 2); /* its `wait` is TEST_TIMEOUT_MS */
}

static int call_with_unlimited_wait(void *, int) {
    return (int)unlimited_wait_price(1);
}

static int call_with_unlimited_wait_in_child(void *shared, int index) {
    database = shared;
    return call_with_unlimited_wait(nullptr, index);
}

/* Returns once a thread of this process waits for the computation of the process `*computation`. */
static struct task *start_waiter(pid_t *computation) {
    database->is_blocked = true;
    *computation = child_start(call_with_unlimited_wait_in_child, database, 0);
    assert_becomes_true(database->run_count == 1);
    struct task *waiter = task_start(call_with_unlimited_wait, nullptr, 0);
    assert_becomes_true(is_ticket_contended("unlimited_wait:1"));
    return waiter;
}

static void an_outage_ends_an_unlimited_wait(void **) {
    if (deployment->kind != DEPLOY_SINGLE)
        skip();
    struct fault_proxy *proxy = proxy_start(deployment->nodes[0]->port);
    reconfigure_client(proxy_get_url(proxy), nullptr);
    pid_t computation;
    struct task *waiter = start_waiter(&computation);
    proxy_refuse(proxy);
    process_kill(computation);
    database->is_blocked = false;
    assert_becomes_true(task_is_done(waiter));
    assert_int_equal(task_join(waiter), 10);
    reconfigure_client(deployment->url, nullptr);
    proxy_stop(proxy);
}

static void an_interrupt_ends_an_unlimited_wait(void **) {
    if (deployment->kind != DEPLOY_SINGLE)
        skip();
    pid_t computation;
    struct task *waiter = start_waiter(&computation);
    locked_interrupt();
    assert_int_equal(task_join(waiter), -EINTR);
    database->is_blocked = false;
    assert_int_equal(process_wait(computation), 10);
}

static void an_interrupt_during_the_first_request_ends_the_wait(void **) {
    if (deployment->kind != DEPLOY_SINGLE)
        skip();
    struct fault_proxy *proxy = proxy_start(deployment->nodes[0]->port);
    reconfigure_client(proxy_get_url(proxy), nullptr);
    database->is_blocked = true;
    pid_t computation = child_start(call_with_unlimited_wait_in_child, database, 0);
    assert_becomes_true(database->run_count == 1);
    proxy_delay_reply(proxy, "HMGET", 200);
    struct task *waiter = task_start(call_with_unlimited_wait, nullptr, 0);
    assert_becomes_true(proxy_get_counts(proxy).pending_rules == 0);
    locked_interrupt();
    assert_becomes_true(task_is_done(waiter));
    assert_int_equal(task_join(waiter), -EINTR);
    database->is_blocked = false;
    assert_int_equal(process_wait(computation), 10);
    restart_client();
    proxy_stop(proxy);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        CACHE_TEST(an_outage_runs_the_body_and_delays_an_eviction),
        CACHE_TEST(a_key_of_another_type_is_refused_and_kept),
        CACHE_TEST(an_eviction_keeps_a_key_of_another_type),
        CACHE_TEST(a_lock_of_the_same_name_is_unchanged),
        CACHE_TEST(a_computation_holds_no_lock),
        CACHE_TEST(a_call_that_loses_an_outer_lock_is_not_cached),
        CACHE_TEST(a_full_server_evicts_and_does_not_delay_the_body),
        CACHE_TEST(an_outage_ends_an_unlimited_wait),
        CACHE_TEST(an_interrupt_ends_an_unlimited_wait),
        CACHE_TEST(an_interrupt_during_the_first_request_ends_the_wait),
    };
    suite_start(argc, argv);
    return suite_stop(cmocka_run_group_tests(tests, nullptr, nullptr));
}
