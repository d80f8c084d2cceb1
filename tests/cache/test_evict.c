/* EVICTS, on every way out of its function. */
#include <setjmp.h>
#include <stdlib.h>

#include "suite.h"

static void an_eviction_removes_every_entry_of_its_keys(void **) {
    assert_int_equal(price(1) + cost(1) + price(2) + price(3), 10 + 5 + 20 + 30);
    assert_int_equal(set_price(1, 100), 7);
    assert_int_equal(errno, EDOM);
    assert_ok(locked_last_status());
    assert_int_equal(price(1) + cost(1) + price(2), 100 + 50 + 20);
    reset_prices(1, 2);
    assert_int_equal(price(1) + price(2) + price(3), 3 + 6 + 30);
}

static void a_running_computation_cannot_store_after_an_eviction(void **) {
    database->is_blocked = true;
    struct task *computation = task_start(call_price, nullptr, 0);
    assert_becomes_true(database->run_count == 1);
    set_price(1, 100);
    database->is_blocked = false;
    assert_int_equal(task_join(computation), 10);
    assert_int_equal(price(1), 100);
}

static void try_to_shut_down(void) {
    assert_status(locked_shutdown(0), LOCKED_BUSY);
    assert_status(locked_shutdown(LOCKED_FOREVER), LOCKED_DEADLOCK);
}

static void a_shutdown_lets_a_running_function_evict(void **) {
    assert_int_equal(price(1), 10);
    change_price(1, 100, try_to_shut_down);
    assert_ok(locked_last_status());
    restart_client();
    assert_int_equal(price(1), 100);
}

static void exit_thread(void) {
    pthread_exit(nullptr);
}

static int exit_in_body(void *argument, int evicts) {
    (void)argument;
    price_callback = exit_thread;
    if (evicts)
        change_price(1, 100, exit_thread);
    return (int)price_with_callback(1);
}

static void a_thread_that_exits_still_evicts_and_leaves_nothing(void **) {
    assert_int_equal(task_join(task_start(exit_in_body, nullptr, false)), -1);
    if (is_on_redis())
        assert_int_equal(deployment_count_keys(deployment, "*"), 0);
    assert_int_equal(price(1), 10);
    assert_int_equal(task_join(task_start(exit_in_body, nullptr, true)), -1);
    assert_int_equal(price(1), 100);
    restart_client();
}

static void exit_process(void) {
    exit(3);
}

static int exit_in_computation(void *shared, int) {
    database = shared;
    price_callback = exit_process;
    return (int)price_with_callback(1);
}

static void a_process_that_exits_in_a_computation_releases_its_ticket(void **) {
    if (!is_on_redis())
        skip();
    assert_int_equal(process_wait(child_start(exit_in_computation, database, 0)), 3);
    assert_int_equal(deployment_count_keys(deployment, "*"), 0);
}

static jmp_buf jump_buffer;
static uint64_t mark;

static void call_longjmp(void) {
    longjmp(jump_buffer, 1);
}

static void unwind(void) {
    assert_ok(locked_unwind(mark));
}

static void unwinding_evicts(void **) {
    assert_int_equal(price(1), 10);
    mark = locked_mark();
    if (setjmp(jump_buffer) == 0)
        change_price(1, 100, call_longjmp);
    unwind();
    assert_int_equal(price(1), 100);

    change_price(1, 200, unwind);
    assert_status(locked_last_status(), LOCKED_LOST);
    price_callback = unwind;
    assert_int_equal(price_with_callback(1), 1);
    if (is_on_redis())
        assert_int_equal(deployment_count_keys(deployment, "*"), 0);
    restart_client();
}

static struct fault_proxy *lossy_proxy;

static void write_with_lost_reply(void) {
    proxy_drop_reply(lossy_proxy, "INCRBY");
    assert_status(locked_atomic_add(locked_named("sales"), 1, nullptr), LOCKED_UNAVAILABLE);
}

static void an_uncertain_write_in_the_body_stays_reported(void **) {
    if (!is_on_redis() || deployment->kind != DEPLOY_SINGLE)
        skip();
    lossy_proxy = proxy_start(deployment->nodes[0]->port);
    reconfigure_client(proxy_get_url(lossy_proxy), nullptr);
    change_price(1, 100, write_with_lost_reply);
    assert_true(locked_write_uncertain());
    price_callback = write_with_lost_reply;
    assert_int_equal(price_with_callback(1), 1);
    assert_true(locked_write_uncertain());
    restart_client();
    proxy_stop(lossy_proxy);
}

static void an_eviction_without_a_key_is_reported(void **) {
    assert_int_equal(rename_item(nullptr), 5);
    assert_status(locked_last_status(), LOCKED_LOST);
    assert_contains(locked_last_error(), "NULL");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        CACHE_TEST(an_eviction_removes_every_entry_of_its_keys),
        CACHE_TEST(a_running_computation_cannot_store_after_an_eviction),
        CACHE_TEST(a_shutdown_lets_a_running_function_evict),
        CACHE_TEST(a_thread_that_exits_still_evicts_and_leaves_nothing),
        CACHE_TEST(a_process_that_exits_in_a_computation_releases_its_ticket),
        CACHE_TEST(unwinding_evicts),
        CACHE_TEST(an_uncertain_write_in_the_body_stays_reported),
        CACHE_TEST(an_eviction_without_a_key_is_reported),
    };
    suite_start(argc, argv);
    return suite_stop(cmocka_run_group_tests(tests, nullptr, nullptr));
}
