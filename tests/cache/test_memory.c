/* What is specific to the cache on memory://: its clock, reset and memory limit. */
#include <locked/testing.h>
#include <stdlib.h>

#include "suite.h"

enum {
    TTL_MS = 60000, /* of price() */
    MIB = 1 << 20,
    LIMIT_MIB = 64
};

static void advancing_the_clock_expires_an_entry_at_its_ttl(void **) {
    assert_int_equal(price(1), 10);
    database->price = 11;
    assert_ok(locked_test_advance_clock(TTL_MS - TEST_TIMEOUT_MS));
    assert_int_equal(price(1), 10);
    assert_ok(locked_test_advance_clock(TEST_TIMEOUT_MS));
    assert_int_equal(price(1), 11);
}

static struct task *start_blocked_computation(task_function *function) {
    database->is_blocked = true;
    struct task *task = task_start(function, nullptr, 0);
    assert_becomes_true(database->run_count == 1);
    return task;
}

static int call_with_long_wait(void *, int) {
    return (int)long_wait_price(1);
}

static bool has_second_caller_computed_after_clock_step(void) {
    assert_ok(locked_test_advance_clock(LONG_WAIT_MS / 10));
    return database->run_count == 2;
}

static void advancing_the_clock_ends_a_wait(void **) {
    struct task *first = start_blocked_computation(call_with_long_wait);
    struct task *second = task_start(call_with_long_wait, nullptr, 0);
    assert_becomes_true(has_second_caller_computed_after_clock_step());
    database->is_blocked = false;
    assert_int_equal(task_join(first) + task_join(second), 20);
}

static void advance_clock_by_an_hour(void) {
    database->run_count++;
    assert_ok(locked_test_advance_clock(3600000));
}

static void a_ttl_starts_when_a_long_computation_ends(void **) {
    price_callback = advance_clock_by_an_hour;
    assert_int_equal(price_with_callback(1) + price_with_callback(1), 2);
    assert_int_equal(database->run_count, 1);
}

static void a_reset_removes_entries_and_tickets(void **) {
    struct task *computation = start_blocked_computation(call_price);
    assert_true(get_quote("EUR").rate == 1.25);
    assert_ok(locked_test_reset());
    database->price = 11;
    database->is_blocked = false;
    assert_int_equal(task_join(computation), 10);
    assert_int_equal(price(1), 11);
    assert_true(get_quote("EUR").rate == 1.25);
    assert_int_equal(database->run_count, 4);
}

static void clients_share_entries_that_outlive_a_shutdown(void **) {
    assert_int_equal(price(1) + price(2), 30);
    struct locked_options options = LOCKED_DEFAULTS;
    assert_ok(locked_client_open(MEMORY_URL, &options.client));
    assert_ok(locked_evict("price:1", &options));
    assert_ok(locked_client_close(options.client, TEST_TIMEOUT_MS));
    restart_client();
    database->price = 11;
    assert_int_equal(price(1), 11);
    assert_int_equal(price(2), 20);
}

static bool count_computation(void *, void *) {
    database->run_count++;
    return true;
}

static bool is_hit(int key_index, size_t size) {
    struct locked_options options = LOCKED_DEFAULTS;
    options.ttl = INT32_MAX;
    char *key = format_string("large:%d", key_index);
    void *result = allocate_zeroed(size);
    int run_count = database->run_count;
    assert_ok(locked_cached(key, "v1", &options, result, size, count_computation, nullptr));
    free(result);
    free(key);
    return database->run_count == run_count;
}

static void the_least_recently_used_entries_are_removed_at_the_limit(void **) {
    for (int i = 0; i <= LIMIT_MIB; i++) {
        assert_false(is_hit(i, MIB));
        assert_true(is_hit(0, MIB));
    }
    /* With their overhead, 63 entries fit. */
    assert_true(is_hit(3, MIB));
    assert_false(is_hit(2, MIB));
}

static void a_result_above_the_limit_is_not_cached_and_removes_nothing(void **) {
    assert_false(is_hit(0, 1));
    assert_false(is_hit(1, (size_t)LIMIT_MIB * MIB));
    assert_false(is_hit(1, (size_t)LIMIT_MIB * MIB));
    assert_true(is_hit(0, 1));
}

static void assert_type_refused(enum locked_status status, const char *type_name) {
    assert_refused(status, type_name);
    assert_contains(locked_last_error(), "is not available with memory://");
}

static void ignore_message(struct locked_bytes, void *) {
}

static void data_objects_are_refused_by_type(void **) {
    struct locked_object it = locked_named("it");
    struct locked_value value;
    struct locked_bloom filter;
    struct locked_local_map *local_map;
    struct locked_subscription *subscription;
    struct locked_transaction *transaction;
    assert_type_refused(locked_object_exists(it, nullptr), "a data object");
    assert_type_refused(locked_atomic_set(it, 1), "an atomic long");
    assert_type_refused(locked_bitset_count(it, nullptr), "a bit set");
    assert_type_refused(locked_bloom_create(it, 10, 0.1, &filter), "a Bloom filter");
    assert_type_refused(locked_bucket_get(it, &value), "a bucket");
    assert_type_refused(locked_delayed_size(it, nullptr), "a delayed queue");
    assert_type_refused(locked_geo_distance(it, T("a"), T("b"), nullptr), "a geo index");
    assert_type_refused(locked_list_size(it, nullptr), "a list");
    assert_type_refused(locked_local_map_open(it, MIB, &local_map), "a locally cached map");
    assert_type_refused(locked_map_size(it, nullptr), "a map");
    assert_type_refused(locked_queue_offer(it, T("a")), "a queue");
    assert_type_refused(locked_queue_take(it, 0, &value), "a blocking queue");
    assert_type_refused(locked_set_size(it, nullptr), "a set");
    assert_type_refused(locked_sorted_size(it, nullptr), "a sorted set");
    assert_type_refused(
        locked_topic_subscribe(it, (struct locked_subscriber){.message = ignore_message},
                               &subscription),
        "a topic");
    assert_type_refused(locked_transaction_begin(nullptr, &transaction), "a transaction");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CACHE_TEST(advancing_the_clock_expires_an_entry_at_its_ttl),
        CACHE_TEST(advancing_the_clock_ends_a_wait),
        CACHE_TEST(a_ttl_starts_when_a_long_computation_ends),
        CACHE_TEST(a_reset_removes_entries_and_tickets),
        CACHE_TEST(clients_share_entries_that_outlive_a_shutdown),
        CACHE_TEST(the_least_recently_used_entries_are_removed_at_the_limit),
        CACHE_TEST(a_result_above_the_limit_is_not_cached_and_removes_nothing),
        CACHE_TEST(data_objects_are_refused_by_type),
    };
    start_memory_suite();
    return suite_stop(cmocka_run_group_tests(tests, nullptr, nullptr));
}
