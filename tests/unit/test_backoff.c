#include "core/backoff.h"
#include "unit.h"

static void doubles_from_initial_delay_to_max_delay(void **) {
    const struct backoff_policy policy = {.initial_delay = 4, .max_delay = 21};
    const nanos expected[] = {4, 8, 16, 21, 21};
    nanos delay = 0;
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        delay = get_backoff_delay(policy, delay);
        assert_int_equal(delay, expected[i]);
    }
    assert_int_equal(get_backoff_delay((struct backoff_policy){1, NEVER}, NEVER - 1), NEVER);
}

static void jitter_spreads_clock_ticks_over_upper_half_of_delay(void **) {
    nanos min_delay = NEVER, max_delay = 0;
    for (uint64_t tick = 0; tick < 100; tick++) {
        nanos delay = apply_jitter(100 * MILLISECOND, tick * MILLISECOND);
        min_delay = min_i64(min_delay, delay);
        max_delay = max_i64(max_delay, delay);
    }
    assert_in_range(min_delay, 50 * MILLISECOND, 55 * MILLISECOND);
    assert_in_range(max_delay, 95 * MILLISECOND, 100 * MILLISECOND);
    assert_int_equal(apply_jitter(0, 7), 0);
    assert_int_equal(apply_jitter(1, 7), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(doubles_from_initial_delay_to_max_delay),
        cmocka_unit_test(jitter_spreads_clock_ticks_over_upper_half_of_delay),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
