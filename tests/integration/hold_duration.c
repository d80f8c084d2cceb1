/* The options at_least and at_most. */
#include "integration/fixture/actors.h"

static long long get_ttl_ms(const char *redis_key) {
    return server_get_integer(server, "PTTL %s", redis_key);
}

TEST(at_least_excludes_every_owner_including_the_last_holder) {
    const enum locked_mode modes[] = {LOCKED_EXCLUSIVE, LOCKED_FAIR, LOCKED_WRITE};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        assert_ok(locked_lock("job", WITH(.mode = modes[i], .at_least = 100000)));
        assert_ok(locked_unlock("job", nullptr));
        assert_in_range(get_ttl_ms("lock:job"), 80000, 100000);
        assert_busy(locked_try_lock("job", WITH(.mode = modes[i])));
        assert_busy(locked_try_lock("job", AS(local_peer, .mode = LOCKED_READ)));
        assert_busy(locked_try_lock("job", AS(peer_a, .mode = modes[i])));
        server_execute(server, "FLUSHALL");
    }
}

TEST(at_least_is_not_handed_to_a_local_waiter) {
    assert_ok(locked_lock("job", WITH(.at_least = 100000)));
    struct attempt *waiter = start_attempt(locked_lock, "job", AS(local_peer, .wait = 1000));
    assert_true(is_blocked(waiter));
    assert_ok(locked_unlock("job", nullptr));
    assert_busy(join_attempt(waiter));
}

TEST_WITH(at_least_survives_renewal_and_a_crash, SHORT_WATCHDOG) {
    struct holder *holder = start_holder("job", WITH(.at_least = 100000));
    assert_becomes_true(holder->holding);
    sleep_ms(WATCHDOG_MS / 2);
    kill_holder(holder);
    assert_in_range(get_ttl_ms("lock:job"), 80000, 100000);
}

TEST(at_least_counts_from_entry) {
    assert_ok(locked_lock("job", WITH(.at_least = 100)));
    sleep_ms(150);
    assert_ok(locked_unlock("job", nullptr));
    assert_int_equal(server_count_keys(server), 0);
}

TEST(at_least_does_not_count_the_wait) {
    int64_t start = get_time_ms();
    assert_ok(locked_lock("job", AS(peer_a, .lease = 500)));
    assert_ok(locked_lock("job", WITH(.at_least = 100000)));
    assert_ok(locked_unlock("job", nullptr));
    long long ttl_ms = get_ttl_ms("lock:job");
    assert_true(get_time_ms() + ttl_ms - start > 100000 + 450);
}

TEST(at_least_on_an_inner_call_holds_too) {
    assert_ok(locked_lock("job", nullptr));
    assert_ok(locked_lock("job", WITH(.at_least = 100000)));
    assert_ok(locked_unlock("job", nullptr));
    assert_ok(locked_unlock("job", nullptr));
    assert_in_range(get_ttl_ms("lock:job"), 80000, 100000);
}

TEST(a_refused_list_does_not_start_the_at_least_period) {
    assert_ok(locked_lock("b", AS(peer_a)));
    assert_busy(
        locked_lock_all((const char *[]){"a", "b"}, 2, WITH(.at_least = 100000, .wait = 0)));
    assert_ok(locked_try_lock("a", AS(peer_b)));
}

TEST(at_most_caps_the_first_lease) {
    assert_ok(locked_lock("renewed", WITH(.at_most = 10000)));
    assert_in_range(get_ttl_ms("lock:renewed"), 1, 10000);
    assert_ok(locked_lock("fixed", WITH(.at_most = 10000, .lease = 60000)));
    assert_in_range(get_ttl_ms("lock:fixed"), 1, 10000);
}

TEST_WITH(at_most_ends_a_hung_body, SHORT_WATCHDOG) {
    enum {
        AT_MOST_MS = WATCHDOG_MS * 3 / 2
    };
    int64_t start = get_time_ms();
    assert_ok(locked_lock("job", WITH(.at_most = AT_MOST_MS)));
    assert_ok(locked_lock("job", WITH(.lease = 60000)));
    assert_ok(locked_lock("job", AS(peer_a)));
    assert_in_range(get_time_ms() - start, AT_MOST_MS - 50, AT_MOST_MS + TOLERANCE_MS);
    assert_status(locked_unlock("job", nullptr), LOCKED_LOST);
    assert_status(locked_unlock("job", nullptr), LOCKED_LOST);
}

TEST_WITH(a_renewal_in_flight_does_not_lengthen_the_period, "watchdog=3000") {
    assert_ok(locked_lock("job", WITH(.at_least = 2000)));
    proxy_delay_request(proxy, "\n3000\r", 300); /* the TTL, which a verification lacks */
    assert_becomes_true(proxy_get_counts(proxy).pending_rules == 0);
    assert_ok(locked_unlock("job", nullptr));
    wait_for_delayed_requests();
    assert_true(get_ttl_ms("lock:job") < 2000);
}
