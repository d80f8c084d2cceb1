/* A process that is killed in an EVICTS body, after it has written to the database. */
#include <stdlib.h>

#include "suite.h"

#define NAME "lock:cached:price:1"

enum {
    LEASE_MS = 1000
};

static void block_until_killed(void) {
    database->caller_count++;
    WAIT_UNTIL(database->caller_count == 0);
}

static int run_writer(void *shared, int) {
    database = shared;
    change_price(1, 10, block_until_killed);
    return 0;
}

/* Returns once the writer is in its body. The price is cached, and still 10. */
static pid_t start_writer(void) {
    assert_int_equal(price(1), 10);
    export_deployment_url("watchdog=1000");
    pid_t writer = child_start(run_writer, database, 0);
    export_deployment_url(nullptr);
    assert_becomes_true(database->caller_count == 1);
    return writer;
}

static void assert_fresh_within_lease(pid_t writer) {
    database->price = 7;
    process_kill(writer);
    assert_true(server_get_integer(find_server_of_key(NAME), "PTTL " NAME) <= LEASE_MS);
    assert_becomes_true(price(1) == 7);
}

static void an_entry_from_before_the_body_is_removed(void **) {
    assert_fresh_within_lease(start_writer());
}

static void an_entry_stored_after_the_first_lease_expires(void **) {
    pid_t writer = start_writer();
    sleep_ms(LEASE_MS + 200);
    assert_int_equal(price(1), 10);
    assert_fresh_within_lease(writer);
}

static void another_eviction_keeps_the_lease(void **) {
    pid_t writer = start_writer();
    set_price(1, 10);
    assert_int_equal(price(1), 10);
    assert_fresh_within_lease(writer);
}

static void an_entry_with_a_short_ttl_keeps_the_lease(void **) {
    pid_t writer = start_writer();
    assert_int_equal(short_ttl_price(1), 10);
    sleep_ms(110); /* its ttl is 100 ms */
    assert_int_equal(price(1), 10);
    assert_fresh_within_lease(writer);
}

static void cache_price_in_body(void) {
    assert_int_equal(price(1) + price(1), 14);
    assert_int_equal(database->run_count, 1);
}

static void a_body_that_returns_ends_its_lease(void **) {
    change_price(1, 7, cache_price_in_body);
    assert_int_equal(deployment_count_keys(deployment, "*"), 0);
    assert_int_equal(price(1), 7);
    assert_true(server_get_integer(find_server_of_key(NAME), "PTTL " NAME) > 30000);
}

#define WRITERS "lock:cached-patterns"

/* With `is_long`, the patterns do not fit in the writer's record. */
static int run_pattern_writer(void *shared, int is_long) {
    database = shared;
    char catalog[4096] = " 2:%s";
    if (is_long)
        memset(catalog, 'x', sizeof catalog - 1);
    change_all_prices(catalog, block_until_killed);
    return 0;
}

/* Returns once the writer is in its body. The price of item 1 is cached, and still 10. */
static pid_t start_pattern_writer(bool is_long) {
    reconfigure_client(deployment->url, "watchdog=1000");
    assert_int_equal(price(1), 10);
    export_deployment_url("watchdog=1000");
    pid_t writer = child_start(run_pattern_writer, database, is_long);
    export_deployment_url(nullptr);
    assert_becomes_true(database->caller_count == 1);
    return writer;
}

/* Counts the leases that last for more than `ms` from now, on the server's clock. */
static int64_t count_longer_leases(int ms) {
    static const char script[] = "local time = redis.call('time') "
                                 "local now = time[1] * 1000 + math.floor(time[2] / 1000) "
                                 "return redis.call('zcount', KEYS[1], now + ARGV[1] + 1, '+inf')";
    return server_get_integer(find_server_of_key(WRITERS), "EVAL %s 1 " WRITERS " %d", script, ms);
}

static void kill_and_wait_one_lease(pid_t writer) {
    database->price = 7;
    assert_becomes_true(count_longer_leases(0) == 1);
    process_kill(writer);
    assert_int_equal(count_longer_leases(LEASE_MS), 0);
    assert_becomes_true(count_longer_leases(0) == 0);
}

static int64_t count_pattern_writers(void) {
    return server_get_integer(find_server_of_key(WRITERS), "ZCARD " WRITERS);
}

static bool is_price_cached(void) {
    int run_count = database->run_count;
    assert_int_equal(price(1), 7);
    return database->run_count == run_count;
}

static void a_pattern_is_evicted_after_its_writers_lease(void **) {
    pid_t writer = start_pattern_writer(false);
    get_quote("EUR");
    assert_int_equal(price(2), 20);
    kill_and_wait_one_lease(writer);
    assert_int_equal(price(2), 14);
    assert_becomes_true(count_pattern_writers() == 0);
    assert_becomes_true(is_price_cached());
    assert_int_equal(price(2), 14);
    assert_int_equal(deployment_count_keys(deployment, "lock:cached:quote:*"), 1);
}

static void a_new_client_evicts_patterns_too_long_to_record(void **) {
    kill_and_wait_one_lease(start_pattern_writer(true));
    restart_client();
    assert_int_equal(price(1), 7);
    restart_client(); /* waits for the sweep */
    assert_int_equal(count_pattern_writers(), 0);
    assert_int_equal(price(1), 7);
}

static void a_local_copy_ends_with_a_pattern_writers_lease(void **) {
    pid_t writer = start_pattern_writer(false);
    for (int i = 0; i < 20; i++) {
        assert_int_equal(local_price(1), 10);
        sleep_ms(10); /* client tracking starts in the background */
    }
    kill_and_wait_one_lease(writer);
    assert_int_equal(local_price(1), 7);
    restart_client(); /* waits for the sweep, which could remove the next test's writers */
}

static void many_abandoned_writers_evict_every_key(void **) {
    assert_int_equal(price(1), 10);
    database->price = 7;
    for (int id = 0; id < 17; id++) {
        char *member = format_string("%d 7:other:1", id);
        freeReplyObject(server_call(find_server_of_key(WRITERS), "ZADD " WRITERS " 1 %s", member));
        free(member);
    }
    restart_client();
    assert_int_equal(price(1), 7);
    assert_becomes_true(count_pattern_writers() == 0);
    assert_int_equal(price(1), 7);
}

static void assert_one_pattern_writer(void) {
    assert_int_equal(count_pattern_writers(), 1);
    assert_int_equal(price(1), 10);
    change_all_prices("refused", nullptr);
    assert_int_equal(locked_last_status(), LOCKED_BUSY);
    assert_int_equal(count_pattern_writers(), 1);
    assert_int_equal(deployment_count_keys(deployment, NAME), 1);
}

static void a_pattern_writer_that_returns_or_is_refused_leaves_no_record(void **) {
    restart_client();
    change_all_prices("shoes", assert_one_pattern_writer);
    assert_ok(locked_last_status());
    assert_int_equal(deployment_count_keys(deployment, "*"), 0);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        CACHE_TEST(an_entry_from_before_the_body_is_removed),
        CACHE_TEST(an_entry_stored_after_the_first_lease_expires),
        CACHE_TEST(another_eviction_keeps_the_lease),
        CACHE_TEST(an_entry_with_a_short_ttl_keeps_the_lease),
        CACHE_TEST(a_body_that_returns_ends_its_lease),
        CACHE_TEST(a_pattern_is_evicted_after_its_writers_lease),
        CACHE_TEST(a_new_client_evicts_patterns_too_long_to_record),
        CACHE_TEST(a_local_copy_ends_with_a_pattern_writers_lease),
        CACHE_TEST(many_abandoned_writers_evict_every_key),
        CACHE_TEST(a_pattern_writer_that_returns_or_is_refused_leaves_no_record),
    };
    suite_start(argc, argv);
    return suite_stop(cmocka_run_group_tests(tests, nullptr, nullptr));
}
