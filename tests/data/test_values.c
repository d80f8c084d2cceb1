/* Buckets, counters, bit sets, and what holds for every object. */
#include "fixture.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include <locked/options.h>

static const struct locked_object it = {"it", nullptr};

static void a_bucket_is_a_plain_string_without_the_prefix(void **) {
    assert_value(locked_bucket_get(it, &value), nullptr);
    assert_ok(locked_bucket_set(it, T("one"), LOCKED_NO_TTL));
    assert_stored("it", "one", "GET it");
    assert_value(locked_bucket_get_and_set(it, locked_binary(nullptr, 0), LOCKED_NO_TTL, &value),
                 "one");
    assert_value(locked_bucket_get(it, &value), "");
    assert_value(locked_bucket_get_and_delete(it, &value), "");
    assert_flag(locked_object_exists(it, &flag), false);
}

static void values_and_names_are_never_interpreted(void **) {
    size_t size = 3000000;
    char *bytes = allocate_zeroed(size);
    for (size_t i = 0; i < size; i++)
        bytes[i] = "\r\n\0$*%s \xff"[i % 9];
    struct locked_object unexpected_replies = locked_named("a b\r\n%s \xc3\xa9");
    assert_ok(locked_bucket_set(unexpected_replies, locked_binary(bytes, size), LOCKED_NO_TTL));
    struct locked_value value;
    assert_ok(locked_bucket_get(unexpected_replies, &value));
    assert_int_equal(value.size, size);
    assert_memory_equal(value.data, bytes, size);
    assert_int_equal(value.data[size], 0);
    locked_value_free(&value);
    assert_null(value.data);
    locked_value_free(&value);
    free(bytes);
}

static void assert_ttl_near_an_hour(void) {
    int64_t ttl;
    assert_ok(locked_object_ttl(it, &ttl));
    assert_in_range(ttl, 3000000, 3600000);
}

static void a_ttl_is_set_kept_and_cleared(void **) {
    assert_number(locked_object_ttl(it, &number), 0);
    assert_flag(locked_object_expire(it, 1000, &flag), false);
    assert_flag(locked_object_expire(it, LOCKED_NO_TTL, &flag), false);
    assert_ok(locked_bucket_set(it, T("1"), 3600000));
    assert_ok(locked_bucket_set(it, T("2"), LOCKED_KEEP_TTL));
    assert_flag(locked_bucket_compare_and_set(it, T("2"), T("3"), LOCKED_KEEP_TTL, &flag), true);
    assert_flag(locked_atomic_compare_and_set(it, 3, 4, &flag), true);
    assert_number(locked_atomic_get_and_set(it, 5, &number), 4);
    assert_ok(locked_atomic_set(it, 6));
    assert_ttl_near_an_hour();
    assert_flag(locked_bucket_compare_and_set(it, T("6"), T("7"), LOCKED_NO_TTL, &flag), true);
    assert_number(locked_object_ttl(it, &number), LOCKED_NO_TTL);
    assert_flag(locked_object_expire(it, LOCKED_NO_TTL, &flag), true);
    assert_flag(locked_bucket_compare_and_set(it, T("7"), T("8"), 3600000, &flag), true);
    assert_ttl_near_an_hour();
    assert_flag(locked_object_expire(it, LOCKED_NO_TTL, &flag), true);
    assert_number(locked_object_ttl(it, &number), LOCKED_NO_TTL);
    assert_flag(locked_object_expire(it, 1, &flag), true);
    assert_becomes_true(deployment_count_keys(deployment, "*") == 0);
}

static void conditional_writes_compare_the_value(void **) {
    assert_flag(locked_bucket_compare_and_set(it, T(""), T("x"), LOCKED_NO_TTL, &flag), false);
    assert_flag(locked_bucket_set_if_absent(it, T("a"), 3600000, &flag), true);
    assert_flag(locked_bucket_set_if_absent(it, T("b"), LOCKED_NO_TTL, &flag), false);
    assert_flag(locked_bucket_compare_and_set(it, T("b"), T("c"), LOCKED_NO_TTL, &flag), false);
    assert_flag(locked_bucket_compare_and_delete(it, T("b"), &flag), false);
    assert_ttl_near_an_hour();
    assert_flag(locked_bucket_compare_and_delete(it, T("a"), &flag), true);
    assert_flag(locked_object_delete(it, &flag), false);
}

static void bulk_buckets_span_servers(void **) {
    enum {
        COUNT = 300
    };
    static char names[COUNT + 1][16];
    struct locked_object buckets[COUNT + 1];
    struct locked_bytes texts[COUNT];
    struct locked_value values[COUNT + 1];
    for (int i = 0; i <= COUNT; i++) {
        snprintf(names[i], sizeof names[i], "b%d", i);
        buckets[i] = locked_named(names[i]);
        texts[i % COUNT] = T(names[i % COUNT]);
    }
    texts[COUNT - 1].data = nullptr;
    assert_refused(locked_bucket_set_all(buckets, texts, COUNT, LOCKED_NO_TTL), "NULL");
    assert_int_equal(deployment_count_keys(deployment, "*"), 0);
    texts[COUNT - 1] = T(names[COUNT - 1]);
    assert_ok(locked_bucket_set_all(buckets, texts, COUNT, LOCKED_NO_TTL));
    assert_ok(locked_bucket_get_all(buckets, COUNT + 1, values));
    for (int i = 0; i <= COUNT; i++)
        assert_true(compare_and_free_value(&values[i], i < COUNT ? names[i] : nullptr));

    assert_ok(locked_queue_offer(buckets[COUNT], T("x")));
    assert_refused(locked_bucket_get_all(buckets, COUNT + 1, values),
                   "\"b300\": the name holds another kind");
    assert_null(values[0].data);
    assert_refused(locked_bucket_set_all(buckets + 1, texts, COUNT, LOCKED_NO_TTL), "another kind");
    assert_stored("b1", "b1", "GET b1");
    assert_ok(locked_bucket_get_all(nullptr, 0, nullptr));
}

static void a_counter_has_all_64_bits(void **) {
    assert_number(locked_atomic_get(it, &number), 0);
    assert_flag(locked_atomic_compare_and_set(it, 0, INT64_MAX - 1, &flag), true);
    assert_flag(locked_atomic_compare_and_set(it, INT64_MAX, 1, &flag), false);
    assert_number(locked_atomic_add(it, 1, &number), INT64_MAX);
    assert_refused(locked_atomic_add(it, 1, nullptr), "overflow");
    assert_number(locked_atomic_get_and_set(it, INT64_MIN, &number), INT64_MAX);
    assert_number(locked_atomic_get(it, &number), INT64_MIN);
    assert_stored("it", "-9223372036854775808", "GET it");
}

static void text_is_not_a_counter(void **) {
    static const char *const texts[] = {"", "12x", " 1", "007", "-0", "1.5", "9223372036854775808"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        int64_t number = 1;
        assert_ok(locked_bucket_set(it, T(texts[i]), LOCKED_NO_TTL));
        assert_refused(locked_atomic_get(it, &number), "not a 64-bit integer");
        assert_int_equal(number, 0);
        assert_refused(locked_atomic_add(it, 1, nullptr), "not a 64-bit integer");
        assert_refused(locked_atomic_get_and_set(it, 1, nullptr), "not a 64-bit integer");
        assert_refused(locked_atomic_compare_and_set(it, 0, 1, nullptr), "not a 64-bit integer");
        assert_stored("it", texts[i], "GET it");
    }
}

static int add_by_swapping(void *, int) {
    for (int added = 0; added < 25;) {
        int64_t seen;
        bool stored;
        REQUIRE(locked_atomic_get(it, &seen) == LOCKED_OK);
        REQUIRE(locked_atomic_compare_and_set(it, seen, seen + 1, &stored) == LOCKED_OK);
        added += stored;
    }
    return 0;
}

static void compare_and_set_loses_no_update(void **) {
    tasks_run(8, add_by_swapping, nullptr);
    assert_stored("it", "200", "GET it");
}

static bool record_bit(int64_t index, void *context) {
    char *text = context;
    snprintf(text + strlen(text), 16, "%lld ", (long long)index);
    return index < 2000000;
}

static void bits_are_in_redis_order(void **) {
    assert_flag(locked_bitset_set(it, 1, true, &flag), false);
    assert_flag(locked_bitset_set(it, 7, true, &flag), false);
    assert_stored("it", "A", "GET it");
    assert_flag(locked_bitset_set(it, 7, false, &flag), true);
    assert_flag(locked_bitset_get(it, UINT32_MAX, &flag), false);
    assert_ok(locked_bitset_set_all(it, (int64_t[]){524287, 524288, 9, 2000000, 2000001}, 5, true));
    assert_ok(locked_bitset_set_all(it, (int64_t[]){9}, 1, false));
    assert_refused(locked_bitset_set_all(it, (int64_t[]){2, -1}, 2, true), "index");
    assert_refused(locked_bitset_set(it, INT64_C(1) << 32, true, nullptr), "index");
    assert_number(locked_bitset_count(it, &number), 5);
    char seen[128] = "";
    assert_ok(locked_bitset_each(it, record_bit, seen));
    assert_string_equal(seen, "1 524287 524288 2000000 ");
}

static void a_key_of_another_type_is_unchanged(void **) {
    assert_ok(locked_map_put(it, T("f"), T("v"), nullptr));
    struct locked_value value;
    static char large[200000];
    assert_refused(locked_bucket_get(it, &value), "another kind");
    assert_refused(locked_bucket_set(it, T("x"), LOCKED_NO_TTL), "another kind");
    assert_refused(locked_bucket_set(it, locked_binary(large, sizeof large), 1000), "another kind");
    assert_refused(locked_bucket_set_all(&it, (struct locked_bytes[]){T("x")}, 1, 1000),
                   "another kind");
    assert_refused(locked_bucket_set_if_absent(it, T("x"), 1000, nullptr), "another kind");
    assert_refused(locked_bucket_compare_and_set(it, T("x"), T("y"), 1000, nullptr),
                   "another kind");
    assert_refused(locked_bucket_get_and_delete(it, &value), "another kind");
    assert_refused(locked_atomic_set(it, 1), "another kind");
    assert_refused(locked_atomic_get_and_set(it, 1, nullptr), "another kind");
    assert_refused(locked_bitset_set(it, 1, true, nullptr), "another kind");
    assert_refused(locked_set_add(it, T("x"), nullptr), "another kind");
    assert_refused(locked_sorted_add(it, T("x"), 1, nullptr), "another kind");
    assert_refused(locked_queue_offer(it, T("x")), "another kind");
    assert_false(locked_write_uncertain());
    assert_stored("it", "f v", "HGETALL it");
    assert_number(locked_object_ttl(it, &number), LOCKED_NO_TTL);
}

static void bad_arguments_are_named_and_change_nothing(void **) {
    assert_ok(locked_bucket_set(it, T("kept"), LOCKED_NO_TTL));
    char *long_name = allocate_zeroed(LOCKED_MAX_KEY_SIZE + 2);
    memset(long_name, 'n', LOCKED_MAX_KEY_SIZE + 1);
    assert_refused(locked_bucket_set(locked_named(long_name), T("x"), 1000), "longer than");
    free(long_name);
    assert_refused(locked_bucket_set(locked_named(nullptr), T("x"), 1000), "NULL or empty");
    assert_refused(locked_bucket_set(locked_named(""), T("x"), 1000), "NULL or empty");
    assert_refused(locked_bucket_set(it, T(nullptr), 1000), "NULL");
    assert_refused(locked_bucket_set(it, locked_binary("x", SIZE_MAX), 1000), "larger than");
    assert_refused(locked_bucket_set(it, T("x"), 0), "ttl_ms");
    assert_refused(locked_bucket_compare_and_set(it, T("kept"), T("x"), -3, nullptr), "ttl_ms");
    assert_refused(locked_object_expire(it, 0, nullptr), "ttl_ms");
    assert_refused(locked_object_expire(it, INT64_MAX, nullptr), "ttl_ms");
    assert_refused(locked_bucket_get_and_delete(it, nullptr), "result");
    assert_refused(locked_bucket_set_all(&it, nullptr, 1, 1000), "array is NULL");
    assert_refused(locked_bitset_set_all(it, (int64_t[]){1}, SIZE_MAX, true), "LOCKED_MAX_BULK");
    assert_refused(locked_bitset_each(it, nullptr, nullptr), "callback");
    assert_int_equal(errno, EINVAL);
    assert_value(locked_bucket_get(it, &value), "kept");
}

static int add_one(void *) {
    return (int)locked_atomic_add(it, 1, nullptr);
}

static void objects_work_on_both_sides_of_a_fork(void **) {
    skip_unless_forkable();
    assert_ok(locked_atomic_set(it, 1));
    assert_int_equal(run_forked(add_one, nullptr), 0);
    assert_number(locked_atomic_add(it, 1, &number), 3);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        DATA_TEST(a_bucket_is_a_plain_string_without_the_prefix),
        DATA_TEST(values_and_names_are_never_interpreted),
        DATA_TEST(a_ttl_is_set_kept_and_cleared),
        DATA_TEST(conditional_writes_compare_the_value),
        DATA_TEST(bulk_buckets_span_servers),
        DATA_TEST(a_counter_has_all_64_bits),
        DATA_TEST(text_is_not_a_counter),
        DATA_TEST(compare_and_set_loses_no_update),
        DATA_TEST(bits_are_in_redis_order),
        DATA_TEST(a_key_of_another_type_is_unchanged),
        DATA_TEST(bad_arguments_are_named_and_change_nothing),
        DATA_TEST(objects_work_on_both_sides_of_a_fork),
    };
    fixture_start(argc, argv, nullptr);
    return fixture_stop(cmocka_run_group_tests(tests, nullptr, nullptr));
}
