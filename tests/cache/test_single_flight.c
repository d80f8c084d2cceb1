/* Who computes on a miss. CACHED must not fail or serialize calls that would work without it. */
#include <locked/metrics.h>
#include <stdio.h>

#include "suite.h"

enum {
    THREAD_COUNT = 8,
    TIMEOUT_MS = 1000,
    TICKET_LEASE_MS = 2000
};

/* The first computation is blocked. The later ones return only once all of them have started. */
static void wait_for_parallel_callers(void) {
    if (++database->run_count == 1)
        WAIT_UNTIL(!database->is_blocked);
    else
        WAIT_UNTIL(database->run_count == THREAD_COUNT);
}

static int call_uncacheable(void *, int) {
    return (int)uncacheable_price_with_callback(1);
}

static void add_waiting_count(const struct locked_metrics *metrics, void *count) {
    *(uint64_t *)count += metrics->waiting;
}

static uint64_t count_waiting_callers(void) {
    uint64_t count = 0;
    locked_metrics_each(add_waiting_count, &count);
    return count;
}

static void callers_of_an_uncacheable_result_compute_in_parallel(void **) {
    price_callback = wait_for_parallel_callers;
    database->is_blocked = true;
    struct task *tasks[THREAD_COUNT];
    for (int i = 0; i < THREAD_COUNT; i++)
        tasks[i] = task_start(call_uncacheable, nullptr, i);
    assert_becomes_true(database->run_count == 1 && count_waiting_callers() == THREAD_COUNT - 1);
    database->is_blocked = false;
    for (int i = 0; i < THREAD_COUNT; i++)
        assert_int_equal(task_join(tasks[i]), 1);
}

static int call_without_waiting(void *, int) {
    return (int)no_wait_price(1);
}

static void a_caller_computes_when_its_wait_ends(void **) {
    database->is_blocked = true;
    struct task *first = task_start(call_without_waiting, nullptr, 0);
    assert_becomes_true(database->run_count == 1);
    struct task *second = task_start(call_without_waiting, nullptr, 0);
    assert_becomes_true(database->run_count == 2 || task_is_done(second));
    database->is_blocked = false;
    assert_int_equal(task_join(first), 10);
    assert_int_equal(task_join(second), 10);
    assert_int_equal(no_wait_price(1), 10);
    assert_int_equal(database->run_count, 2);
}

static int call_price_in_child(void *shared, int index) {
    database = shared;
    return call_price(nullptr, index);
}

static void one_caller_replaces_a_killed_process(void **) {
    database->is_blocked = true;
    pid_t child = child_start(call_price_in_child, database, 0);
    assert_becomes_true(database->run_count == 1);
    process_kill(child);
    struct test_server *server = find_server_of_key("lock:cached:price:1");
    assert_true(server_get_integer(server, "PTTL lock:cached:price:1") <= TICKET_LEASE_MS);
    database->is_blocked = false;
    assert_int_equal(tasks_run(THREAD_COUNT, call_price, nullptr), 10 * THREAD_COUNT);
    assert_int_equal(database->run_count, 2);
}

static void a_computation_outlasts_its_lease(void **) {
    reconfigure_client(deployment->url, "watchdog=1000");
    database->is_blocked = true;
    struct task *first = task_start(call_price, nullptr, 0);
    assert_becomes_true(database->run_count == 1);
    struct task *second = task_start(call_price, nullptr, 0);
    sleep_ms(1300);
    database->is_blocked = false;
    assert_int_equal(task_join(first) + task_join(second), 20);
    assert_int_equal(database->run_count, 1);
    reconfigure_client(deployment->url, nullptr);
}

static void call_same_entry(void) {
    if (++database->run_count == 1)
        assert_int_equal(uncacheable_price_with_callback(1), 1);
}

static void a_computation_does_not_wait_for_itself(void **) {
    price_callback = call_same_entry;
    assert_int_equal(uncacheable_price_with_callback(1), 1);
    assert_int_equal(database->run_count, 2);
}

static int call_with_inner_lock(void *, int) {
    return (int)price_under_inner_lock(1);
}

static void a_waiting_lock_holder_does_not_get_the_computation_refused(void **) {
    assert_ok(locked_lock("inner", nullptr));
    struct task *first = task_start(call_with_inner_lock, nullptr, 0);
    assert_becomes_true(deployment_count_keys(deployment, "lock:cached:price:1") == 1);
    sleep_ms(100); /* so that equal waits would end in the wrong order */
    long cents = price_under_inner_lock(1);
    assert_ok(locked_unlock("inner", nullptr));
    assert_int_equal(task_join(first), 10);
    assert_int_equal(cents, 10);
}

static bool is_hit(long item) {
    int run_count = database->run_count;
    REQUIRE(price(item) == 10 * item);
    return database->run_count == run_count;
}

static void only_the_first_call_waits_for_a_frozen_server(void **) {
    reconfigure_client(deployment->url, "timeout=1000");
    assert_int_equal(price(1), 10);
    struct test_server *server = find_server_of_key("lock:cached:price:1");
    server_pause(server);
    bool was_hit = is_hit(1);
    int64_t started_at = get_time_ms();
    for (int i = 0; i < 3; i++)
        was_hit |= is_hit(1);
    set_price(1, 10);
    enum locked_status eviction_status = locked_last_status();
    int64_t elapsed_ms = get_time_ms() - started_at;
    server_resume(server);
    assert_false(was_hit);
    assert_true(elapsed_ms < TIMEOUT_MS);
    assert_status(eviction_status, LOCKED_LOST);
    assert_becomes_true(is_hit(1));
    reconfigure_client(deployment->url, nullptr);
}

static void other_cluster_nodes_serve_hits_while_one_is_frozen(void **) {
    if (deployment->kind != DEPLOY_CLUSTER)
        skip();
    reconfigure_client(deployment->url, "timeout=1000");
    assert_int_equal(price(1) + price(2), 30);
    struct test_server *server = find_server_of_key("lock:cached:price:1");
    assert_ptr_not_equal(server, find_server_of_key("lock:cached:price:2"));
    server_pause(server);
    bool frozen_node_hit = is_hit(1);
    bool other_node_hit = is_hit(2);
    server_resume(server);
    assert_false(frozen_node_hit);
    assert_true(other_node_hit);
    reconfigure_client(deployment->url, nullptr);
}

static void a_server_in_its_restart_grace_caches(void **) {
    if (deployment->kind != DEPLOY_SINGLE)
        skip();
    char url[64];
    (void)snprintf(url, sizeof url, "redis://127.0.0.1:%d?restart_grace=3600000",
                   deployment->nodes[0]->port);
    assert_ok(locked_shutdown(TEST_TIMEOUT_MS));
    assert_ok(locked_configure(url));
    assert_false(is_hit(1));
    assert_true(is_hit(1));
    reconfigure_client(deployment->url, nullptr);
}

static void a_read_only_server_serves_hits_and_misses_compute(void **) {
    assert_false(is_hit(1));
    execute_on_all_servers("CONFIG SET min-replicas-to-write 1");
    bool second_hit = is_hit(2);
    bool first_hit = is_hit(1);
    execute_on_all_servers("CONFIG SET min-replicas-to-write 0");
    assert_false(second_hit);
    assert_true(first_hit);
}

static void a_refused_login_is_not_repeated_for_every_call(void **) {
    if (deployment->kind != DEPLOY_SINGLE)
        skip();
    enum {
        CALL_COUNT = 100
    };
    struct test_server *server = server_start(&(struct test_server_options){.password = "secret"});
    struct fault_proxy *proxy = proxy_start(server->port);
    reconfigure_client(proxy_get_url(proxy), nullptr);
    for (int i = 0; i < CALL_COUNT; i++)
        assert_false(is_hit(1));
    long connection_count = proxy_get_counts(proxy).accepted;
    reconfigure_client(deployment->url, nullptr);
    proxy_stop(proxy);
    server_stop(server);
    assert_true(connection_count < CALL_COUNT / 2);
}

int main(int argc, char **argv) {
    const struct CMUnitTest common_tests[] = {
        CACHE_TEST(a_caller_computes_when_its_wait_ends),
        CACHE_TEST(a_computation_does_not_wait_for_itself),
        CACHE_TEST(callers_of_an_uncacheable_result_compute_in_parallel),
    };
    const struct CMUnitTest redis_tests[] = {
        CACHE_TEST(one_caller_replaces_a_killed_process),
        CACHE_TEST(a_computation_outlasts_its_lease),
        CACHE_TEST(a_waiting_lock_holder_does_not_get_the_computation_refused),
        CACHE_TEST(a_refused_login_is_not_repeated_for_every_call),
        CACHE_TEST(a_server_in_its_restart_grace_caches),
        CACHE_TEST(a_read_only_server_serves_hits_and_misses_compute),
        CACHE_TEST(only_the_first_call_waits_for_a_frozen_server),
        CACHE_TEST(other_cluster_nodes_serve_hits_while_one_is_frozen),
    };
    suite_start(argc, argv);
    int failure_count = cmocka_run_group_tests(common_tests, nullptr, nullptr);
    if (is_on_redis())
        failure_count += cmocka_run_group_tests(redis_tests, nullptr, nullptr);
    return suite_stop(failure_count);
}
