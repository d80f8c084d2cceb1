#include "fixture.h"

#include <math.h>
#include <stdlib.h>

static const struct locked_object it = {"it", nullptr};

typedef enum locked_status bulk_fn(const struct locked_bloom *, const struct locked_bytes *, size_t,
                                   bool *);

/* How many of `count` numbers from `first` get a true flag. */
static size_t count_flags(bulk_fn *call, const struct locked_bloom *filter, size_t first,
                          size_t count) {
    uint64_t *numbers = allocate_zeroed(count * sizeof *numbers);
    struct locked_bytes *elements = allocate_zeroed(count * sizeof *elements);
    bool *flags = allocate_zeroed(count * sizeof *flags);
    for (size_t i = 0; i < count; i++) {
        numbers[i] = first + i;
        elements[i] = locked_binary(&numbers[i], sizeof numbers[i]);
    }
    assert_ok(call(filter, elements, count, flags));
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += flags[i];
    free(numbers);
    free(elements);
    free(flags);
    return total;
}

static void the_false_positive_rate_matches_error_rate(void **) {
    static const double rates[] = {0.5, 0.03, 0.01};
    size_t insertions = 4000, trials = 12000;
    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        struct locked_bloom filter;
        assert_ok(locked_object_delete(it, nullptr));
        assert_ok(locked_bloom_create(it, (int64_t)insertions, rates[i], &filter));
        count_flags(locked_bloom_add_all, &filter, 0, insertions);
        assert_int_equal(count_flags(locked_bloom_contains_all, &filter, 0, insertions),
                         insertions);
        double rate = (double)count_flags(locked_bloom_contains_all, &filter, insertions, trials) /
                      (double)trials;
        print_message("asked for %g, measured %.4f\n", rates[i], rate);
        assert_true(fabs(rate / rates[i] - 1) < 0.25);
        int64_t estimate;
        assert_ok(locked_bloom_count(&filter, &estimate));
        assert_in_range(estimate, 3800, 4200);
    }
}

static void a_filter_is_shared_by_name(void **) {
    struct locked_bloom first, second;
    assert_refused(locked_bloom_open(it, &second), "no such");
    assert_ok(locked_bloom_create(it, 100, 1e-9, &first));
    assert_flag(locked_bloom_contains(&first, T("a"), &flag), false);
    assert_flag(locked_bloom_add(&first, T("a"), &flag), true);
    assert_ok(locked_bloom_create(it, 100, 1e-9, &second));
    assert_flag(locked_bloom_add(&second, T("a"), &flag), false);
    assert_refused(locked_bloom_create(it, 200, 1e-9, &second), "another size");
    assert_refused(locked_bloom_add(&second, T("a"), nullptr), "not opened");
    assert_ok(locked_bloom_open(it, &second));
    assert_flag(locked_bloom_contains(&second, T("a"), &flag), true);
    assert_number(locked_bloom_count(&second, &number), 1);
}

/* Filters outlive releases, so these bytes must never change. */
static void the_stored_format_is_fixed(void **) {
    struct locked_bloom filter;
    assert_ok(locked_bloom_create(it, 10, 0.1, &filter));
    assert_ok(locked_bloom_add(&filter, T("order:1"), nullptr));
    static const char expected[] = "LKBLOOM1\0\0\0\x31\0\0\0\x03"
                                   "\x00\x40\x00\x00\x28";
    struct locked_value value;
    assert_ok(locked_bucket_get(it, &value));
    assert_int_equal(value.size, sizeof expected - 1);
    assert_memory_equal(value.data, expected, value.size);
    locked_value_free(&value);
}

static void a_deleted_filter_is_refused(void **) {
    struct locked_bloom old, fresh;
    assert_ok(locked_bloom_create(it, 100, 0.01, &old));
    assert_flag(locked_object_delete(it, &flag), true);
    assert_refused(locked_bloom_contains(&old, T("a"), nullptr), "deleted");
    assert_refused(locked_bloom_add(&old, T("a"), nullptr), "deleted");
    assert_flag(locked_object_exists(it, &flag), false);
    assert_ok(locked_bloom_create(it, 5000, 0.01, &fresh));
    assert_refused(locked_bloom_contains(&old, T("a"), nullptr), "another size");
    assert_refused(locked_bloom_add(&old, T("a"), nullptr), "another size");
    assert_refused(locked_bloom_count(&old, nullptr), "another size");
    assert_number(locked_bloom_count(&fresh, &number), 0);
}

static void other_filters_and_objects_are_refused(void **) {
    struct locked_bloom filter;
    assert_ok(locked_map_put(locked_named("{it}:config"), T("hashIterations"), T("7"), nullptr));
    assert_refused(locked_bloom_create(it, 100, 0.01, &filter), "Redisson");
    assert_flag(locked_object_exists(it, &flag), false);
    assert_ok(locked_bitset_set(it, 500, true, nullptr));
    assert_refused(locked_bloom_open(it, &filter), "Redisson");
    assert_ok(
        locked_bucket_set(locked_named("text"), T("some text of a fair length"), LOCKED_NO_TTL));
    assert_refused(locked_bloom_create(locked_named("text"), 100, 0.01, &filter),
                   "something other");
    assert_stored("text", "some text of a fair length", "GET text");
    assert_ok(locked_queue_offer(locked_named("list"), T("x")));
    assert_refused(locked_bloom_create(locked_named("list"), 100, 0.01, &filter), "another kind");
}

static void invalid_sizes_are_refused(void **) {
    struct locked_bloom filter;
    assert_refused(locked_bloom_create(it, 0, 0.01, &filter), "insertions");
    assert_refused(locked_bloom_create(it, 10, 0, &filter), "error_rate");
    assert_refused(locked_bloom_create(it, 10, 1, &filter), "error_rate");
    assert_refused(locked_bloom_create(it, 10, NAN, &filter), "error_rate");
    assert_refused(locked_bloom_create(it, INT64_MAX, 0.01, &filter), "512 MB");
    assert_int_equal(deployment_count_keys(deployment, "*"), 0);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        DATA_TEST(the_false_positive_rate_matches_error_rate),
        DATA_TEST(a_filter_is_shared_by_name),
        DATA_TEST(the_stored_format_is_fixed),
        DATA_TEST(a_deleted_filter_is_refused),
        DATA_TEST(other_filters_and_objects_are_refused),
        DATA_TEST(invalid_sizes_are_refused),
    };
    fixture_start(argc, argv, nullptr);
    return fixture_stop(cmocka_run_group_tests(tests, nullptr, nullptr));
}
