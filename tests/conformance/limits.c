/* STORE_LIMIT and STORE_RATE. */
#include "conformance/harness.h"

static const enum store_kind limit_kinds[] = {STORE_LIMIT, STORE_RATE};

static size_t get_limit_kind_count(void) {
    return is_supported(STORE_RATE) ? COUNT_OF(limit_kinds) : 1;
}

static struct store_result acquire_under_limit(enum store_kind kind, int64_t limit) {
    return SEND(create_owner(store_b, kind), STORE_ACQUIRE, .limit = limit);
}

TEST(each_request_brings_its_own_limit) {
    for (size_t i = 0; i < get_limit_kind_count(); i++, change_name()) {
        enum store_kind kind = limit_kinds[i];
        assert_int_equal(assert_accepted(acquire_under_limit(kind, 2)).available_count, 1);
        assert_int_equal(assert_accepted(acquire_under_limit(kind, 2)).available_count, 0);
        assert_rejected(acquire_under_limit(kind, 2));
        assert_int_equal(assert_accepted(acquire_under_limit(kind, 5)).available_count, 2);
        assert_rejected(acquire_under_limit(kind, 3));
        assert_rejected(acquire_under_limit(kind, 1));
    }
}

TEST(a_repeat_counts_once_and_a_rollback_frees_one_grant) {
    for (size_t i = 0; i < get_limit_kind_count(); i++, change_name()) {
        enum store_kind kind = limit_kinds[i];
        struct owner *owner = create_owner(store_a, kind);
        assert_accepted(SEND(owner, STORE_ACQUIRE, .limit = 2));
        assert_accepted(SEND(owner, STORE_ACQUIRE, .limit = 2));
        assert_accepted(acquire_under_limit(kind, 2));
        assert_accepted(SEND(owner, STORE_ACQUIRE, .limit = 2));
        assert_accepted(SEND(owner, STORE_ROLL_BACK, .limit = 2));
        assert_rejected(SEND(owner, STORE_ROLL_BACK, .limit = 2));
        assert_accepted(acquire_under_limit(kind, 2));
        assert_rejected(acquire_under_limit(kind, 2));
    }
}

TEST(a_rate_rejection_has_the_exact_retry_time) {
    int64_t start_ms = get_time_ms();
    create_holder(store_a, STORE_RATE);
    int64_t retry_after_ms = assert_rejected(acquire_under_limit(STORE_RATE, 1)).retry_after_ms;
    assert_in_range(retry_after_ms, LONG_TTL_MS - (get_time_ms() - start_ms) - 2, LONG_TTL_MS + 2);
}

static bool is_granted_in_short_window(void) {
    struct owner *owner = create_owner(store_b, STORE_RATE);
    return SEND(owner, STORE_ACQUIRE, .window_ms = SHORT_TTL_MS).outcome == STORE_ACCEPTED;
}

TEST(a_rate_grant_counts_for_one_window_from_its_renewal) {
    struct owner *owner = create_owner(store_a, STORE_RATE);
    assert_accepted(SEND(owner, STORE_ACQUIRE, .window_ms = SHORT_TTL_MS));
    sleep_ms(SHORT_TTL_MS / 2);
    int64_t renewal_ms = get_time_ms();
    assert_accepted(SEND(owner, STORE_RENEW, .window_ms = SHORT_TTL_MS));
    assert_becomes_true(is_granted_in_short_window());
    assert_true(get_time_ms() - renewal_ms >= SHORT_TTL_MS - 1);
}

TEST(per_client_rates_are_independent) {
    struct owner *owner = create_owner(store_a, STORE_RATE);
    assert_accepted(SEND(owner, STORE_ACQUIRE, .is_per_client = true));
    assert_accepted(SEND(create_owner(store_b, STORE_RATE), STORE_ACQUIRE, .is_per_client = true));
    assert_rejected(SEND(create_owner(store_a, STORE_RATE), STORE_ACQUIRE, .is_per_client = true));
    assert_accepted(SEND(owner, STORE_ROLL_BACK, .is_per_client = true));
    assert_rejected(SEND(create_owner(store_b, STORE_RATE), STORE_ACQUIRE, .is_per_client = true));
    assert_accepted(SEND(create_owner(store_a, STORE_RATE), STORE_ACQUIRE, .is_per_client = true));
}

static struct store_result acquire_cost(struct owner *owner, int64_t limit, int64_t cost) {
    return SEND(owner, STORE_ACQUIRE, .limit = limit, .amount = cost);
}

/* The cost exceeds the members that one command of the script writes. */
TEST(a_cost_is_taken_whole_and_once_and_is_rolled_back_whole) {
    for (size_t i = 0; i < get_limit_kind_count(); i++, change_name()) {
        struct owner *owner = create_owner(store_a, limit_kinds[i]);
        struct owner *other = create_owner(store_b, limit_kinds[i]);
        assert_accepted(acquire_cost(owner, 1502, 1500));
        assert_accepted(acquire_cost(owner, 1502, 1500));
        assert_rejected(acquire_cost(other, 1502, 3));
        assert_int_equal(assert_accepted(acquire_cost(other, 1502, 2)).available_count, 0);
        assert_accepted(SEND(owner, STORE_ROLL_BACK, .amount = 1500));
        assert_rejected(acquire_cost(create_owner(store_b, limit_kinds[i]), 1502, 1501));
        assert_accepted(acquire_cost(create_owner(store_b, limit_kinds[i]), 1502, 1500));
    }
}

static bool is_cost_granted(int64_t limit, int64_t cost) {
    return acquire_cost(create_owner(store_b, STORE_LIMIT), limit, cost).outcome == STORE_ACCEPTED;
}

TEST(the_permits_of_a_cost_expire_and_are_renewed_together) {
    struct owner *renewed = create_owner(store_a, STORE_LIMIT);
    while (SEND(renewed, STORE_ACQUIRE, .limit = 6, .amount = 3, .ttl_ms = SHORT_TTL_MS).outcome !=
               STORE_ACCEPTED ||
           SEND(renewed, STORE_RENEW, .amount = 3).outcome != STORE_ACCEPTED) {
    }
    assert_accepted(SEND(create_owner(store_a, STORE_LIMIT), STORE_ACQUIRE, .limit = 6, .amount = 3,
                         .ttl_ms = SHORT_TTL_MS));
    assert_becomes_true(is_cost_granted(6, 3));
    assert_false(is_cost_granted(6, 1));
    assert_accepted(SEND(renewed, STORE_RELEASE, .amount = 3));
    assert_true(is_cost_granted(6, 3));
}

TEST(a_rate_reports_its_free_units_and_when_a_cost_fits) {
    for (int is_per_client = 0; is_per_client <= 1; is_per_client++, change_name()) {
#define ACQUIRE_UNITS(cost)                                                               \
    SEND(create_owner(store_a, STORE_RATE), STORE_ACQUIRE, .limit = 10, .amount = (cost), \
         .is_per_client = is_per_client)
        assert_int_equal(assert_accepted(ACQUIRE_UNITS(3)).available_count, 7);
        sleep_ms(SHORT_TTL_MS);
        int64_t second_grant_ms = get_time_ms();
        assert_int_equal(assert_accepted(ACQUIRE_UNITS(5)).available_count, 2);
        struct store_result after_first = assert_rejected(ACQUIRE_UNITS(5));
        struct store_result after_second = assert_rejected(ACQUIRE_UNITS(6));
        assert_int_equal(after_first.available_count, 2);
        assert_true(after_first.retry_after_ms <= LONG_TTL_MS - SHORT_TTL_MS + 2);
        assert_in_range(after_second.retry_after_ms,
                        LONG_TTL_MS - (get_time_ms() - second_grant_ms) - 2, LONG_TTL_MS + 2);
    }
}
