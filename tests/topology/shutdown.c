/* A shutdown spends its time on releases and rollbacks that Redis has yet to answer. */
#include "topology/fixture.h"

#define IMPATIENT "timeout=300&watchdog=120000"

static void assert_shutdown_outlasts_the_outage(void) {
    struct attempt *closing = start_attempt(shut_down, "", WITH());
    assert_true(is_blocked(closing));
    assert_true(has_lock(0, "key"));
    proxy_clear_faults(proxy);
    assert_ok(join_attempt(closing));
    assert_false(has_lock(0, "key"));
}

static void leave_a_release_unanswered(void) {
    assert_ok(locked_lock("key", WITH()));
    proxy_refuse(proxy);
    assert_status(locked_unlock("key", nullptr), LOCKED_LOST);
}

TEST_WITH(it_finishes_a_release, IMPATIENT) {
    leave_a_release_unanswered();
    assert_shutdown_outlasts_the_outage();
}

TEST_WITH(it_finishes_an_undo, "timeout=30000&watchdog=120000") {
    proxy_discard_reply(proxy, "lock:key");
    struct attempt *attempt = start_attempt(locked_lock, "key", AS(local_peer, .wait = 0));
    assert_becomes_true(has_lock(0, "key"));
    proxy_refuse(proxy);
    assert_status(join_attempt(attempt), LOCKED_UNAVAILABLE);
    assert_shutdown_outlasts_the_outage();
}

TEST_WITH(it_gives_up_in_time_and_still_closes, IMPATIENT) {
    leave_a_release_unanswered();
    int64_t start = get_time_ms();
    assert_ok(locked_shutdown(400));
    assert_in_range(get_time_ms() - start, 399, 400 + TOLERANCE_MS);
}

TEST_WITH(for_ever_is_one_watchdog_at_most, SHORT_WATCHDOG) {
    assert_ok(locked_lock("key", WITH(.lease = 600000)));
    proxy_refuse(proxy);
    assert_status(locked_unlock("key", nullptr), LOCKED_LOST);
    int64_t start = get_time_ms();
    assert_ok(locked_shutdown(LOCKED_FOREVER));
    assert_in_range(get_time_ms() - start, 0, WATCHDOG_MS + TOLERANCE_MS);
}
