/* CACHED(stale_ttl=). */
#include <locked/testing.h>

#include "suite.h"

#define NAME "lock:cached:price:1"

enum {
    LONG_MS = 600000,
    CALLER_COUNT = 8
};

/* Only a lower bound matters here, so Redis's real clock can serve. */
static void pass_time(int ms) {
    if (is_on_redis())
        sleep_ms(ms + 2);
    else
        assert_ok(locked_test_advance_clock(ms));
}

/* Leaves the price 10 in the cache past its ttl, and 7 in the database. Later results are fresh. */
static void store_stale_price(int stale_ttl_ms) {
    database->ttl_ms = 1;
    database->stale_ttl_ms = stale_ttl_ms;
    assert_int_equal(stale_price(1), 10);
    pass_time(1);
    database->ttl_ms = database->stale_ttl_ms = LONG_MS;
    database->price = 7;
    database->run_count = 0;
}

static int call_stale_price(void *shared, int) {
    if (shared != nullptr)
        database = shared;
    return (int)stale_price(1);
}

static struct task *start_blocked_recomputation(void) {
    database->is_blocked = true;
    struct task *task = task_start(call_stale_price, nullptr, 0);
    assert_becomes_true(database->run_count == 1);
    return task;
}

static int finish_recomputation(struct task *task) {
    database->is_blocked = false;
    return task_join(task);
}

static void one_caller_recomputes_while_the_others_get_the_old_result(void **) {
    store_stale_price(LONG_MS);
    struct task *recomputation = start_blocked_recomputation();
    assert_int_equal(tasks_run(CALLER_COUNT, call_stale_price, nullptr), 10 * CALLER_COUNT);
    if (is_on_redis())
        assert_int_equal(process_wait(child_start(call_stale_price, database, 0)), 10);
    assert_int_equal(finish_recomputation(recomputation), 7);
    assert_int_equal(tasks_run(CALLER_COUNT, call_stale_price, nullptr), 7 * CALLER_COUNT);
    assert_int_equal(database->run_count, 1);
}

static void a_result_is_not_served_after_its_stale_ttl(void **) {
    store_stale_price(30);
    struct task *recomputation = start_blocked_recomputation(); /* its ticket keeps the key */
    pass_time(30);
    struct task *caller = task_start(call_stale_price, nullptr, 0);
    assert_becomes_true(database->run_count == 2);
    assert_int_equal(finish_recomputation(recomputation), 7);
    assert_int_equal(task_join(caller), 7);
}

static void an_evicted_result_is_neither_served_nor_stored(void **) {
    store_stale_price(LONG_MS);
    struct task *recomputation = start_blocked_recomputation();
    set_price(1, 3);
    struct task *caller = task_start(call_stale_price, nullptr, 0);
    assert_becomes_true(database->run_count == 2);
    assert_int_equal(finish_recomputation(recomputation), 7);
    assert_int_equal(task_join(caller), 3);
    assert_int_equal(stale_price(1), 3);
}

static void another_caller_recomputes_after_a_result_that_is_not_stored(void **) {
    store_stale_price(LONG_MS);
    database->price = -1;
    struct task *failure = start_blocked_recomputation();
    assert_int_equal(stale_price(1), 10);
    assert_int_equal(finish_recomputation(failure), -1);
    database->price = 7;
    database->run_count = 0;
    struct task *recomputation = start_blocked_recomputation();
    assert_int_equal(stale_price(1), 10);
    assert_int_equal(finish_recomputation(recomputation), 7);
}

static void another_caller_recomputes_after_a_process_is_killed(void **) {
    if (!is_on_redis() || deployment->kind != DEPLOY_SINGLE)
        skip();
    store_stale_price(LONG_MS);
    database->is_blocked = true;
    pid_t child = child_start(call_stale_price, database, 0);
    assert_becomes_true(database->run_count == 1);
    process_kill(child);
    database->is_blocked = false;
    assert_becomes_true(stale_price(1) == 7);
    assert_int_equal(database->run_count, 2);
}

static bool is_local_hit(void) {
    long long count = server_count_commands(deployment->nodes[0], "hmget");
    stale_price(1);
    return server_count_commands(deployment->nodes[0], "hmget") == count;
}

static void a_local_copy_ends_with_the_ttl(void **) {
    if (!is_on_redis() || deployment->kind != DEPLOY_SINGLE)
        skip();
    database->is_local = true;
    store_stale_price(LONG_MS);
    struct task *recomputation = start_blocked_recomputation();
    for (int i = 0; i < 20; i++)
        assert_false(is_local_hit());
    assert_int_equal(finish_recomputation(recomputation), 7);
    assert_int_equal(stale_price(1), 7);
    assert_becomes_true(is_local_hit());

    set_price(1, 5);
    database->ttl_ms = 100;
    assert_int_equal(stale_price(1), 5);
    database->ttl_ms = LONG_MS; /* so that only the entry limits its copy */
    database->price = 3;
    for (int i = 0; i < 10; i++, sleep_ms(1))
        stale_price(1);
    pass_time(100);
    assert_int_equal(stale_price(1), 3);
}

/* The released build reads the field that starts with '=', and relies on the key's expiry. */
static void a_released_process_cannot_read_a_result_past_its_ttl(void **) {
    if (!is_on_redis())
        skip();
    store_stale_price(LONG_MS);
    struct test_server *server = find_server_of_key(NAME);
    redisReply *fields = server_call(server, "HKEYS " NAME);
    assert_true(fields->elements > 0);
    for (size_t i = 0; i < fields->elements; i++)
        assert_int_equal(fields->element[i]->str[0], '?');
    freeReplyObject(fields);

    assert_int_equal(price(1), 7);
    assert_int_equal(stale_price(1), 7);
    assert_in_range(server_get_integer(server, "PTTL " NAME), 1, 60000);
}

static bool compute_price(void *result, void *) {
    *(long *)result = database->price;
    return true;
}

static enum locked_status get_price(int64_t stale_ttl_ms, long *cents) {
    struct locked_options options = LOCKED_DEFAULTS;
    options.ttl = LONG_MS;
    options.stale_ttl = stale_ttl_ms;
    return locked_cached("price:1", "v1", &options, cents, sizeof *cents, compute_price, nullptr);
}

static void an_entry_without_a_stale_ttl_is_a_hit(void **) {
    long cents;
    assert_ok(get_price(0, &cents));
    database->price = 7;
    assert_ok(get_price(LONG_MS, &cents));
    assert_int_equal(cents, 10);
    assert_refused(get_price(-1, &cents), "stale_ttl is -1");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        CACHE_TEST(one_caller_recomputes_while_the_others_get_the_old_result),
        CACHE_TEST(a_result_is_not_served_after_its_stale_ttl),
        CACHE_TEST(an_evicted_result_is_neither_served_nor_stored),
        CACHE_TEST(another_caller_recomputes_after_a_result_that_is_not_stored),
        CACHE_TEST(another_caller_recomputes_after_a_process_is_killed),
        CACHE_TEST(a_local_copy_ends_with_the_ttl),
        CACHE_TEST(a_released_process_cannot_read_a_result_past_its_ttl),
        CACHE_TEST(an_entry_without_a_stale_ttl_is_a_hit),
    };
    suite_start(argc, argv);
    return suite_stop(cmocka_run_group_tests(tests, nullptr, nullptr));
}
