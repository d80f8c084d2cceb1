/* locked_sleep() */
#include "outcome/subjects.h"

/* Sleeps for `options->wait`, holding `key` unless it is NULL. */
static enum locked_status sleep_holding(const char *key, const struct locked_options *options) {
    if (key != nullptr)
        REQUIRE_OK(locked_lock(key, WITH(.client = options->client)));
    return locked_sleep(options->wait);
}

static struct attempt *start_sleeper(const char *key, const struct locked_options *options) {
    struct attempt *sleeper = start_attempt(sleep_holding, key, options);
    assert_becomes_true(sleeper->sleep_timeout_ms > TEST_TIMEOUT_MS);
    return sleeper;
}

TEST(a_sleep_lasts_its_duration_and_keeps_errno) {
    int64_t start_us = get_time_us();
    errno = EDOM;
    assert_ok(locked_sleep(20));
    assert_int_equal(errno, EDOM);
    assert_true(get_time_us() - start_us >= 20000);
    assert_ok(locked_sleep(0));
    assert_status(locked_sleep(-2), LOCKED_INVALID);
    assert_contains(locked_last_error(), "ms");
}

TEST(a_loss_ends_only_the_sleep_of_its_holder) {
    struct attempt *loser = start_sleeper("lost", WITH(.wait = LOCKED_FOREVER));
    struct attempt *other = start_sleeper("intact", WITH(.wait = HOUR_MS));
    remove_lock("lost");
    assert_status(join_attempt(loser), LOCKED_LOST);
    locked_interrupt();
    assert_status(join_attempt(other), LOCKED_INTERRUPTED);
    assert_ok(locked_sleep(1));
}

TEST(an_interrupt_during_a_hold_ends_the_next_sleep_once) {
    locked_interrupt();
    assert_ok(locked_lock("worker", nullptr));
    assert_ok(locked_sleep(1));
    locked_interrupt();
    assert_ok(locked_lock("item", nullptr));
    assert_ok(locked_unlock("item", nullptr));
    assert_status(locked_sleep(0), LOCKED_INTERRUPTED);
    assert_ok(locked_sleep(1));
    locked_interrupt();
    assert_ok(locked_unlock("worker", nullptr));
    assert_ok(locked_sleep(1));
}

TEST(a_lease_that_runs_out_ends_this_and_later_sleeps) {
    assert_ok(locked_lock("key", WITH(.lease = 200)));
    assert_status(locked_sleep(LOCKED_FOREVER), LOCKED_LOST);
    assert_contains(locked_last_error(), "\"key\"");
    assert_true(is_readable(locked_get_loss_fd(), 0));
    assert_status(locked_sleep(HOUR_MS), LOCKED_LOST);
    assert_status(locked_unlock("key", nullptr), LOCKED_LOST);
    assert_ok(locked_sleep(1));
}

TEST(a_shutdown_ends_the_sleeps_under_its_client) {
    struct attempt *holder = start_sleeper("key", WITH(.wait = HOUR_MS));
    struct attempt *idle = start_sleeper(nullptr, WITH(.wait = HOUR_MS));
    assert_ok(locked_lock("peer", WITH(.client = peer_a.client)));
    assert_ok(locked_shutdown(LONG_WAIT_MS));
    assert_status(join_attempt(holder), LOCKED_INTERRUPTED);
    assert_status(join_attempt(idle), LOCKED_INTERRUPTED);
    assert_ok(locked_sleep(1));
    assert_ok(locked_unlock("peer", WITH(.client = peer_a.client)));
    assert_status(locked_sleep(HOUR_MS), LOCKED_INTERRUPTED);
    assert_contains(locked_last_error(), "shutdown");
}

TEST(an_interrupt_ends_a_sleep_before_any_client_is_used) {
    struct attempt *sleeper = start_sleeper(nullptr, WITH(.wait = HOUR_MS));
    locked_interrupt();
    assert_status(join_attempt(sleeper), LOCKED_INTERRUPTED);
}

static int sleep_with_pending_cancellation(void *, int) {
    REQUIRE_OK(locked_lock("key", nullptr));
    pthread_cancel(pthread_self());
    return (int)locked_sleep(HOUR_MS);
}

TEST(a_cancelled_sleeper_releases_its_lock) {
    assert_int_equal(task_join(task_start(sleep_with_pending_cancellation, nullptr, 0)), -1);
    assert_ok(locked_try_lock("key", AS(peer_a)));
    locked_interrupt(); /* would wake a sleeper that is still registered */
}

TEST(a_sleep_follows_the_test_clock_and_test_losses) {
    if (!uses_memory_store)
        skip();
    struct attempt *shorter = start_sleeper("shorter", WITH(.wait = HOUR_MS));
    struct attempt *longer = start_sleeper("longer", WITH(.wait = 2 * HOUR_MS));
    assert_ok(locked_test_advance_clock(HOUR_MS));
    assert_ok(join_attempt(shorter));
    assert_ok(locked_test_lose_lock("longer"));
    assert_status(join_attempt(longer), LOCKED_LOST);
}
