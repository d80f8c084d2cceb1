/* Concurrency and rate limits in detail. */
#include "integration/fixture/actors.h"

#define PER_MINUTE(calls) .rate = (calls), .per = 60000, .wait = 0

/* How many calls in a row succeed. */
static int count_grants(keyed_call *call, const struct locked_options *options) {
    int count = 0;
    while (count < 100 && call("key", options) == LOCKED_OK)
        count++;
    assert_busy(locked_last_status());
    return count;
}

TEST(locks_and_both_limits_stack_on_one_name) {
    assert_ok(locked_lock("key", nullptr));
    assert_ok(locked_limit_enter("key", WITH(.permits = 1, .wait = 0)));
    assert_ok(locked_throttle("key", WITH(PER_MINUTE(1))));
    assert_ok(locked_unlock("key", nullptr));
    assert_status(locked_unlock("key", nullptr), LOCKED_NOT_OWNER);
    assert_ok(locked_limit_leave("key", nullptr));
}

TEST(changed_permits_take_effect_without_a_reset) {
    assert_int_equal(count_grants(locked_limit_enter, AS(peer_a, .permits = 2, .wait = 0)), 2);
    assert_int_equal(count_grants(locked_limit_enter, WITH(.permits = 5, .wait = 0)), 3);
    for (int i = 0; i < 3; i++) {
        assert_int_equal(count_grants(locked_limit_enter, AS(peer_b, .permits = 3, .wait = 0)), 0);
        assert_ok(locked_limit_leave("key", nullptr));
    }
    assert_int_equal(count_grants(locked_limit_enter, AS(peer_b, .permits = 3, .wait = 0)), 1);
}

TEST(a_changed_rate_takes_effect_without_a_reset) {
    assert_int_equal(count_grants(locked_throttle, AS(peer_a, PER_MINUTE(2))), 2);
    assert_int_equal(count_grants(locked_throttle, WITH(PER_MINUTE(5))), 3);
    assert_int_equal(count_grants(locked_throttle, WITH(PER_MINUTE(4))), 0);
}

TEST(a_short_window_does_not_erase_a_long_one_on_the_same_key) {
    for (int i = 0; i < 3; i++) {
        assert_ok(locked_throttle("key", WITH(.rate = 1, .per = 20)));
        assert_ok(locked_throttle("key", WITH(PER_MINUTE(3))));
    }
    assert_ok(locked_throttle("key", WITH(.rate = 1, .per = 20)));
    assert_busy(locked_throttle("key", WITH(PER_MINUTE(3))));
}

TEST(a_short_permit_does_not_expire_a_long_one) {
    assert_ok(locked_limit_enter("key", AS(peer_a, .permits = 2, .lease = 60000)));
    assert_ok(locked_limit_enter("key", WITH(.permits = 2, .lease = 300)));
    assert_ok(locked_limit_enter("key", AS(peer_b, .permits = 2)));
    assert_int_equal(count_grants(locked_limit_enter, AS(peer_b, .permits = 2, .wait = 0)), 0);
    assert_ok(locked_limit_leave("key", AS(peer_a)));
}

TEST(per_client_rates_are_independent) {
    assert_int_equal(count_grants(locked_throttle, WITH(PER_MINUTE(3), .per_client = true)), 3);
    assert_int_equal(
        count_grants(locked_throttle, AS(local_peer, PER_MINUTE(3), .per_client = true)), 0);
    assert_int_equal(count_grants(locked_throttle, AS(peer_a, PER_MINUTE(3), .per_client = true)),
                     3);
}

TEST(a_retry_after_locked_retry_after_is_granted) {
    const struct locked_options *options = WITH(.rate = 2, .per = 300, .wait = 0);
    for (int round = 0; round < 3; round++) {
        count_grants(locked_throttle, options);
        assert_in_range(locked_retry_after(), 1, 310);
        sleep_ms(locked_retry_after());
        assert_ok(locked_throttle("key", options));
    }
}

TEST(on_outage_run_applies_only_to_outages) {
    const struct locked_options *fail_open = WITH(PER_MINUTE(1), .on_outage = LOCKED_OUTAGE_RUN);
    assert_int_equal(count_grants(locked_throttle, fail_open), 1);
    server_execute(server, "RPUSH lock:throttled:60000:list data");
    assert_status(locked_throttle("list", fail_open), LOCKED_INVALID);
    proxy_refuse(proxy);
    assert_ok(locked_throttle("key", fail_open));
    assert_status(locked_throttle("key", WITH(PER_MINUTE(1))), LOCKED_UNAVAILABLE);
}

static int throttle_fifty_times(void *argument, int index) {
    (void)argument;
    struct locked_client *client = index % 2 ? peer_a.client : nullptr;
    int count = 0;
    for (int i = 0; i < 50; i++)
        count += locked_throttle("key", WITH(PER_MINUTE(150), .client = client)) == LOCKED_OK;
    return count;
}

TEST(a_rate_is_exact_under_concurrency) {
    assert_int_equal(tasks_run(8, throttle_fifty_times, nullptr), 150);
}

enum {
    RATE = 20,
    WINDOW_MS = 50,
    WINDOWS = 30,
    CALLS = RATE * WINDOWS
};

/* The server granted each call at some moment between these two. */
static int64_t sent_ms[CALLS], replied_ms[CALLS];
static atomic_int calls_begun;

static int throttle_until_done(void *argument, int index) {
    (void)argument;
    const struct locked_options *options =
        WITH(.rate = RATE, .per = WINDOW_MS, .client = index % 2 ? peer_a.client : peer_b.client);
    for (int call; (call = calls_begun++) < CALLS;) {
        sent_ms[call] = get_time_ms();
        REQUIRE_OK(locked_throttle("key", options));
        replied_ms[call] = get_time_ms();
    }
    return 0;
}

TEST(no_window_exceeds_the_rate_and_the_counter_does_not_drift) {
    /* Otherwise the counter expires 100 ms after the last window. */
    server_execute(server, "HSET lock:throttled:%d:key rate %d interval %d type 0 keepAliveTime %d",
                   WINDOW_MS, RATE, WINDOW_MS, TEST_TIMEOUT_MS);
    int64_t start = get_time_ms();
    tasks_run(8, throttle_until_done, nullptr);
    assert_true(get_time_ms() - start >= (WINDOWS - 1) * (WINDOW_MS - 1));
    for (int first = 0; first < CALLS; first++) {
        int count_in_window = 0;
        for (int i = 0; i < CALLS; i++)
            count_in_window +=
                sent_ms[i] >= sent_ms[first] && replied_ms[i] < sent_ms[first] + WINDOW_MS - 2;
        assert_in_range(count_in_window, 0, RATE);
    }
    sleep_ms(WINDOW_MS + 10);
    assert_ok(locked_throttle("key", WITH(.rate = RATE, .per = WINDOW_MS, .wait = 0)));
    assert_int_equal(server_get_integer(server, "GET {lock:throttled:%d:key}:value", WINDOW_MS),
                     RATE - 1);
}

TEST(a_permit_is_not_handed_to_a_local_waiter_with_a_lower_limit) {
    assert_ok(locked_limit_enter("key", AS(peer_a, .permits = 2)));
    struct attempt *strict = start_attempt(locked_limit_enter, "key", AS(local_peer, .permits = 1));
    assert_becomes_true(count_subscribers("redisson_sc:{lock:limited:key}") == 1);
    for (int i = 0; i < 20; i++) {
        assert_ok(locked_limit_enter("key", WITH(.permits = 2, .wait = 0)));
        assert_ok(locked_limit_leave("key", nullptr));
    }
    assert_true(is_blocked(strict));
}
