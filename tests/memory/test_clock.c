/* locked_test_advance_clock() */
#include "integration/fixture/stored_keys.h"
#include "memory/subjects.h"

/* Far more than a test lasts in real time. */
static constexpr int64_t MARGIN_MS = 120000;

static void outlast_an_hour(void) {
    assert_ok(locked_test_advance_clock(HOUR_MS - MARGIN_MS));
    assert_true(locked_still_held());
    assert_ok(locked_test_advance_clock(MARGIN_MS));
    assert_false(locked_still_held());
}

TEST(a_fixed_lease_and_at_most_expire) {
    assert_int_equal(lock_with_lease(outlast_an_hour), 0);
    assert_status(locked_last_status(), LOCKED_LOST);
    assert_int_equal(lock_at_most(outlast_an_hour), 0);
    assert_status(locked_last_status(), LOCKED_LOST);
    assert_becomes_true(count_losses() == 2);
}

TEST(at_least_and_a_rate_window_end) {
    int (*const functions[])(test_body *) = {lock_at_least, throttle_api};
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        assert_int_equal(functions[i](nullptr), 0);
        assert_ok(locked_test_advance_clock(HOUR_MS - MARGIN_MS));
        assert_int_equal(functions[i](nullptr), -1);
        assert_ok(locked_test_advance_clock(MARGIN_MS + 1));
        assert_int_equal(functions[i](nullptr), 0);
    }
}

TEST(a_cached_result_expires) {
    long first = get_cached_run_count(1);
    assert_ok(locked_test_advance_clock(HOUR_MS / 2));
    assert_int_equal(get_cached_run_count(1), first);
    assert_ok(locked_test_advance_clock(HOUR_MS / 2));
    assert_int_equal(get_cached_run_count(1), first + 1);
    evict_run_count(1);
    assert_int_equal(get_cached_run_count(1), first + 2);
}

TEST(a_permit_expires) {
    struct locked_permit permit;
    assert_ok(locked_semaphore_init("pool", 1, nullptr, nullptr));
    assert_ok(locked_permit_acquire("pool", HOUR_MS, nullptr, &permit));
    assert_ok(locked_test_advance_clock(HOUR_MS));
    assert_status(locked_permit_release("pool", &permit, nullptr), LOCKED_NOT_OWNER);
    assert_ok(locked_permit_acquire("pool", HOUR_MS, WITH(.wait = 0), &permit));
}

TEST(renewed_holds_survive_any_step) {
    FOR_EACH_KIND(kind)
        assert_ok(acquire_key(kind->key, AS(peer_a, OF(kind))));
    const int64_t steps[] = {0, 1, 29000, 31000, 20 * YEAR_MS};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        assert_ok(locked_test_advance_clock(steps[i]));
        assert_true(locked_owner_still_held(peer_a.owner));
        FOR_EACH_KIND(kind)
            assert_busy(acquire_key(kind->key, WITH(AGAINST(kind), .wait = 0)));
    }
    int64_t remaining_ms;
    assert_ok(locked_remaining("plain", nullptr, &remaining_ms));
    assert_in_range(remaining_ms, 1, 31000);
    FOR_EACH_KIND(kind)
        assert_ok(release_key(kind->key, AS(peer_a, OF(kind))));
    assert_int_equal(count_losses(), 0);
}

TEST_WITH(renewal_continues_in_real_time_after_a_step, SHORT_WATCHDOG) {
    assert_ok(locked_lock("key", nullptr));
    assert_ok(locked_test_advance_clock(YEAR_MS));
    sleep_ms(WATCHDOG_MS * 5 / 4);
    assert_busy(locked_try_lock("key", AS(peer_a)));
    assert_ok(locked_unlock("key", nullptr));
}

TEST(waits_time_out_and_a_fair_queue_keeps_its_order) {
    assert_ok(locked_lock("key", WITH(.mode = LOCKED_FAIR)));
    struct locked_pending *pending;
    assert_ok(locked_lock_async((const char *[]){"key"}, 1,
                                AS(local_peer, .mode = LOCKED_FAIR, .wait = HOUR_MS), nullptr,
                                nullptr, &pending));
    assert_becomes_true(count_fair_waiters("lock:key") == 1);
    struct attempt *expiring =
        start_attempt(locked_lock, "key", WITH(.mode = LOCKED_FAIR, .wait = HOUR_MS));
    assert_becomes_true(count_fair_waiters("lock:key") == 2);
    const struct test_client peers[] = {peer_a, peer_b};
    struct attempt *waiters[COUNT_OF(peers)];
    for (int i = 0; i < (int)COUNT_OF(peers); i++) {
        waiters[i] =
            start_attempt(locked_lock, "key", AS(peers[i], .mode = LOCKED_FAIR, .wait = YEAR_MS));
        assert_becomes_true(count_fair_waiters("lock:key") == 3 + i);
    }
    assert_ok(locked_test_advance_clock(HOUR_MS));
    assert_busy(locked_finish(pending));
    assert_busy(join_attempt(expiring));
    assert_ok(locked_unlock("key", nullptr));
    for (size_t i = 0; i < COUNT_OF(peers); i++) {
        assert_ok(join_attempt(waiters[i]));
        assert_ok(locked_unlock("key", AS(peers[i], .mode = LOCKED_FAIR)));
    }
}

TEST(a_waiter_enters_when_the_step_ends_a_lease) {
    assert_ok(locked_lock("key", AS(peer_a, .lease = HOUR_MS)));
    struct attempt *waiter =
        start_attempt(locked_lock, "key", AS(peer_b, .mode = LOCKED_FAIR, .wait = YEAR_MS));
    assert_becomes_true(count_fair_waiters("lock:key") == 1);
    assert_ok(locked_test_advance_clock(HOUR_MS));
    assert_ok(join_attempt(waiter));
}

static atomic_int inside_count;

static void check_exclusion(void) {
    REQUIRE(++inside_count == 1 && locked_still_held());
    inside_count--;
}

static void advance_an_hour(void) {
    REQUIRE_OK(locked_test_advance_clock(HOUR_MS));
    REQUIRE(locked_still_held());
}

static void lock_asynchronously(void) {
    struct locked_pending *pending;
    REQUIRE_OK(locked_lock_async((const char *[]){"order:0"}, 1, AS(peer_a, .wait = LOCKED_FOREVER),
                                 nullptr, nullptr, &pending));
    REQUIRE_OK(locked_finish(pending));
    REQUIRE(++inside_count == 1 && locked_owner_still_held(peer_a.owner));
    inside_count--;
    REQUIRE_OK(locked_release_async(peer_a.owner, nullptr, nullptr, &pending));
    REQUIRE_OK(locked_finish(pending));
}

static int call_or_advance(void *argument, int index) {
    atomic_int *advancing_count = argument;
    if (index < 2) {
        for (int i = 0; i < 200; i++)
            REQUIRE(limit_lot(advance_an_hour) == 0 && locked_last_status() == LOCKED_OK);
        --*advancing_count;
    }
    while (*advancing_count > 0) {
        if (index == 2)
            lock_asynchronously();
        else
            REQUIRE(lock_order(0, check_exclusion) == 0 && locked_last_status() == LOCKED_OK);
        REQUIRE(read_config(nullptr) == 0 && locked_last_status() == LOCKED_OK);
    }
    return 0;
}

TEST(no_call_loses_its_hold_to_a_concurrent_step) {
    atomic_int advancing_count = 2;
    assert_int_equal(tasks_run(6, call_or_advance, &advancing_count), 0);
    assert_int_equal(count_losses(), 0);
}

TEST(invalid_steps_are_refused) {
    assert_status(locked_test_advance_clock(-1), LOCKED_INVALID);
    assert_status(locked_test_advance_clock(INT64_MAX), LOCKED_INVALID);
    assert_contains(locked_last_error(), "200 years");
}
