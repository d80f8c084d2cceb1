/* What CACHED returns, and who computes it. */
#include <locked/testing.h>
#include <stdlib.h>

#include "suite.h"

enum {
    PROCESSES = 3,
    THREADS = 4
};

static void a_hit_skips_the_body(void **) {
    assert_int_equal(price(2), 20);
    assert_int_equal(errno, ERANGE);
    database->price = 11;
    errno = 0;
    assert_int_equal(price(2), 20);
    assert_int_equal(errno, 0);
    assert_ok(locked_last_status());
    assert_int_equal(price(3), 33);
    assert_int_equal(database->run_count, 2);
}

static void a_struct_result_is_cached(void **) {
    for (int i = 0; i < 2; i++) {
        struct quote quote = get_quote("EUR");
        assert_true(quote.rate == 1.25);
        assert_string_equal(quote.currency, "EUR");
    }
    assert_int_equal(database->run_count, 1);
    assert_true(get_quote(nullptr).rate == -1);
    assert_refused(locked_last_status(), "NULL");
}

static void padding_is_not_stored(void **) {
    get_padded();
    struct padded stored = get_padded();
    assert_false(locked_get_last_outcome()->body_ran);
    assert_int_equal(stored.kind, 1);
    assert_null(memchr(&stored, 'X', sizeof stored));
}

static void an_entry_expires_and_leaves_nothing(void **) {
    assert_int_equal(short_ttl_price(1), 10);
    if (is_on_redis())
        assert_becomes_true(deployment_count_keys(deployment, "*") == 0);
    else
        assert_ok(locked_test_advance_clock(100));
    database->price = 11;
    assert_int_equal(short_ttl_price(1), 11);
}

static void a_longer_ttl_does_not_extend_another_entry(void **) {
    assert_int_equal(short_ttl_price(1), 10);
    assert_int_equal(price(1), 10);
    database->price = 11;
    assert_becomes_true(short_ttl_price(1) == 11);
}

static void unless_excludes_failures(void **) {
    database->price = -1;
    assert_int_equal(price(1), -1);
    if (is_on_redis())
        assert_int_equal(deployment_count_keys(deployment, "*"), 0);
    database->price = 10;
    assert_int_equal(price(1), 10);
}

static void when_bypasses_the_cache(void **) {
    assert_int_equal(price_if(1, true), 10);
    database->price = 11;
    assert_int_equal(price_if(1, false), 11);
    assert_int_equal(price_if(1, true), 10);
}

static void calls_with_equal_key_text_have_separate_entries(void **) {
    for (int round = 0; round < 2; round++) {
        assert_int_equal(first_length("a:b", "c"), 3);
        assert_int_equal(first_length("a", "b:c"), 1);
        assert_int_equal(first_number(1, 23), 1);
        assert_int_equal(first_number(12, 3), 12);
        assert_int_equal(thousandths(0.5), 500);
        assert_int_equal(thousandths(0.53125), 531);
        assert_int_equal(price(1), 10);
        assert_int_equal(cost(1), 5);
    }
    assert_int_equal(database->run_count, 2);
}

static void a_changed_result_type_reads_no_old_entry(void **) {
    assert_int_equal(cents_in_release_1(), 100);
    assert_int_equal(cents_in_release_2(), 200);
    assert_int_equal(cents_in_release_3(), 100);
}

static void static_functions_of_one_name_keep_their_own_results(void **) {
    assert_int_equal(cents_in_release_1(), 100);
    assert_int_equal(cents_in_other_file(), 7);
}

static void recursion_is_cached(void **) {
    assert_int_equal(fibonacci(50), 12586269025);
    assert_int_equal(database->run_count, 51);
}

static void assert_greeting(int run_count) {
    char *text = greeting("a}b");
    assert_string_equal(text, "Hello, a}b");
    free(text);
    assert_int_equal(database->run_count, run_count);
}

static void a_codec_caches_pointer_results(void **) {
    assert_greeting(1);
    assert_greeting(1);
    database->is_undecodable = true;
    assert_greeting(2);
}

static void outer_annotations_run_once_and_inner_ones_on_a_miss(void **) {
    assert_ok(locked_lock("inner", nullptr));
    assert_int_equal(price_under_locks(1), -1);
    assert_int_equal(errno, EBUSY);
    assert_status(locked_last_status(), LOCKED_BUSY);
    assert_ok(locked_unlock("inner", nullptr));
    assert_int_equal(price_under_locks(1), 10); /* the refusal was not cached */

    assert_ok(locked_lock("inner", nullptr));
    assert_int_equal(price_under_locks(1), 10);
    assert_int_equal(price_under_locks(1), 10);
    assert_ok(locked_unlock("inner", nullptr));
    assert_int_equal(price_under_locks(1), -1); /* the fifth call */
    assert_int_equal(database->run_count, 1);
}

static int call_price_on_threads(void *shared, int) {
    database = shared;
    return tasks_run(THREADS, call_price, nullptr);
}

static void one_caller_among_all_processes_computes(void **) {
    if (!is_on_redis())
        skip();
    pid_t children[PROCESSES];
    database->is_blocked = true;
    for (int i = 0; i < PROCESSES; i++)
        children[i] = child_start(call_price_on_threads, database, i);
    assert_becomes_true(database->run_count > 0 && database->caller_count == PROCESSES * THREADS);
    database->is_blocked = false;
    for (int i = 0; i < PROCESSES; i++)
        assert_int_equal(process_wait(children[i]), 10 * THREADS);
    assert_int_equal(database->run_count, 1);
}

static void one_thread_computes(void **) {
    struct task *tasks[THREADS];
    database->is_blocked = true;
    for (int i = 0; i < THREADS; i++)
        tasks[i] = task_start(call_price, nullptr, i);
    assert_becomes_true(database->run_count > 0 && database->caller_count == THREADS);
    database->is_blocked = false;
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(task_join(tasks[i]), 10);
    assert_int_equal(database->run_count, 1);
}

static bool compute_price(void *result, void *context) {
    *(long *)result = database->price;
    return context == nullptr;
}

static long get_price_by_plain_call(const char *format, void *uncacheable_marker) {
    struct locked_options options = LOCKED_DEFAULTS;
    options.ttl = 60000;
    long cents = 0;
    assert_ok(locked_cached("price:1", format, &options, &cents, sizeof cents, compute_price,
                            uncacheable_marker));
    return cents;
}

static void the_plain_calls_cache_and_evict(void **state) {
    assert_int_equal(get_price_by_plain_call("v1", state), 10);
    database->price = 11;
    assert_int_equal(get_price_by_plain_call("v1", nullptr), 11);
    database->price = 12;
    assert_int_equal(get_price_by_plain_call("v1", nullptr), 11);
    assert_int_equal(get_price_by_plain_call("v2", nullptr), 12);
    assert_ok(locked_evict("price:1", nullptr));
    assert_int_equal(get_price_by_plain_call("v1", nullptr), 12);
    long cents;
    assert_refused(locked_cached("a", "v1", nullptr, &cents, sizeof cents, compute_price, nullptr),
                   "ttl");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        CACHE_TEST(a_hit_skips_the_body),
        CACHE_TEST(a_struct_result_is_cached),
        CACHE_TEST(padding_is_not_stored),
        CACHE_TEST(an_entry_expires_and_leaves_nothing),
        CACHE_TEST(a_longer_ttl_does_not_extend_another_entry),
        CACHE_TEST(unless_excludes_failures),
        CACHE_TEST(when_bypasses_the_cache),
        CACHE_TEST(calls_with_equal_key_text_have_separate_entries),
        CACHE_TEST(a_changed_result_type_reads_no_old_entry),
        CACHE_TEST(static_functions_of_one_name_keep_their_own_results),
        CACHE_TEST(recursion_is_cached),
        CACHE_TEST(a_codec_caches_pointer_results),
        CACHE_TEST(outer_annotations_run_once_and_inner_ones_on_a_miss),
        CACHE_TEST(one_caller_among_all_processes_computes),
        CACHE_TEST(one_thread_computes),
        CACHE_TEST(the_plain_calls_cache_and_evict),
    };
    suite_start(argc, argv);
    return suite_stop(cmocka_run_group_tests(tests, nullptr, nullptr));
}
