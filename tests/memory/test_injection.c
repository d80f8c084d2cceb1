/* locked_test_inject_status() */
#include "memory/subjects.h"

static atomic_int body_count;
static bool was_held;

static void record_body(void) {
    body_count++;
}

static void record_hold(void) {
    body_count++;
    was_held = locked_still_held();
}

TEST(an_injection_refuses_matching_keys_until_its_count_is_used) {
    body_count = 0;
    assert_ok(locked_test_inject_status("order:4?", LOCKED_BUSY, 2));
    assert_ok(locked_test_inject_status("order:*2", LOCKED_UNAVAILABLE, 1));
    assert_int_equal(lock_order(7, nullptr), 0);
    for (int i = 0; i < 2; i++) {
        assert_int_equal(lock_order(42, record_body), -1);
        assert_int_equal(errno, EBUSY);
        assert_busy(locked_last_status());
    }
    assert_int_equal(lock_order(42, record_body), -1);
    assert_status(locked_last_status(), LOCKED_UNAVAILABLE);
    assert_contains(locked_last_error(), "\"order:42\"");
    assert_int_equal(body_count, 0);
    assert_int_equal(lock_order(42, record_body), 0);
    assert_int_equal(body_count, 1);
}

TEST(any_key_of_a_list_matches_and_the_call_counts_once) {
    assert_ok(locked_test_inject_status("account:[23]", LOCKED_BUSY, 2));
    assert_int_equal(lock_accounts(1, 2, nullptr), -1);
    assert_int_equal(lock_accounts(2, 3, nullptr), -1);
    assert_int_equal(lock_accounts(1, 2, nullptr), 0);
}

TEST(an_injected_loss_runs_the_body_without_its_hold) {
    int (*const functions[])(test_body *) = {lock_with_lease, read_config, limit_lot};
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        body_count = 0;
        assert_ok(locked_test_inject_status("*", LOCKED_LOST, 1));
        assert_int_equal(functions[i](record_hold), 0);
        assert_status(locked_last_status(), LOCKED_LOST);
        assert_true(body_count == 1 && !was_held);
        assert_int_equal(functions[i](record_hold), 0);
        assert_ok(locked_last_status());
        assert_true(was_held);
    }
    assert_becomes_true(count_losses_of("leased") == 1 && count_losses_of("config") == 1 &&
                        count_losses_of("lot") == 1);
}

TEST(plain_and_asynchronous_calls_return_each_status) {
    const enum locked_status statuses[] = {LOCKED_BUSY, LOCKED_UNAVAILABLE, LOCKED_LOST};
    assert_ok(locked_semaphore_init("pool", 1, nullptr, nullptr));
    for (size_t i = 0; i < COUNT_OF(statuses); i++) {
        assert_ok(locked_test_inject_status("*", statuses[i], 3));
        assert_status(locked_lock("key", WITH(.wait = LOCKED_FOREVER)), statuses[i]);
        assert_status(locked_semaphore_acquire("pool", 1, WITH()), statuses[i]);
        struct locked_pending *pending;
        assert_ok(
            locked_lock_async((const char *[]){"key"}, 1, AS(peer_a), nullptr, nullptr, &pending));
        assert_status(locked_finish(pending), statuses[i]);
    }
    assert_ok(locked_try_lock("key", AS(peer_b)));
    assert_ok(locked_semaphore_acquire("pool", 1, WITH(.wait = 0)));
}

TEST(a_rate_limit_treats_an_injection_as_the_real_status) {
    assert_ok(locked_test_inject_status("api", LOCKED_BUSY, 1));
    assert_int_equal(throttle_api(nullptr), -1);
    assert_int_equal(locked_retry_after(), HOUR_MS);
    assert_ok(locked_test_inject_status("api", LOCKED_UNAVAILABLE, 2));
    assert_int_equal(throttle_api(nullptr), -1);
    assert_int_equal(throttle_or_run(nullptr), 0);
    assert_int_equal(throttle_api(nullptr), 0);
}

static void reenter_with_injection(void) {
    assert_ok(locked_test_inject_status("order:1", LOCKED_BUSY, 1));
    assert_int_equal(lock_order(1, nullptr), -1);
    assert_true(locked_still_held());
}

TEST(an_injection_applies_to_a_reentry) {
    assert_int_equal(lock_order(1, reenter_with_injection), 0);
    assert_ok(locked_last_status());
}

static int count_refusals(void *, int index) {
    int refusal_count = 0;
    for (int i = 0; i < 100; i++)
        refusal_count -= lock_order(index % 2, record_body);
    return refusal_count;
}

TEST(threads_share_an_exact_count) {
    body_count = 0;
    assert_ok(locked_test_inject_status("order:*", LOCKED_BUSY, 150));
    assert_int_equal(tasks_run(4, count_refusals, nullptr), 150);
    assert_int_equal(body_count, 250);
}

TEST(invalid_injections_are_refused) {
    assert_status(locked_test_inject_status(nullptr, LOCKED_BUSY, 1), LOCKED_INVALID);
    assert_status(locked_test_inject_status("*", LOCKED_OK, 1), LOCKED_INVALID);
    assert_status(locked_test_inject_status("*", LOCKED_BUSY, 0), LOCKED_INVALID);
    assert_int_equal(lock_order(1, nullptr), 0);
}
