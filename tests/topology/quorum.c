/* Redlock over three servers, some of them slow, stalled or restarted. */
#include "topology/fixture.h"

TEST(a_majority_does_not_count_once_its_early_grant_has_expired) {
    deploy_quorum(SHORT_WATCHDOG, WATCHDOG_MS);
    proxy_delay(deployment->proxies[1], 400000, 0);
    proxy_delay(deployment->proxies[2], 400000, 0);
    assert_int_not_equal(locked_lock("key", WITH(.lease = 300, .wait = 1000)), LOCKED_OK);
    assert_false(locked_still_held());

    /* A lease that outlasts the delay is shortened by it. */
    assert_ok(locked_lock("longer", WITH(.lease = WATCHDOG_MS)));
    assert_becomes_true(count_copies("longer") < 2);
    assert_false(locked_still_held());
}

TEST(a_stalled_server_delays_nobody_and_its_late_grant_is_removed) {
    deploy_quorum(LONG_WATCHDOG "&timeout=60000", LONG_WATCHDOG_MS);
    struct test_server *stalled = deployment->nodes[2];
    assert_becomes_true(server_count_commands(stalled, "pexpire") > 0 && count_copies("warm") == 0);
    long long grants = server_count_commands(stalled, "pexpire");
    server_pause(stalled);
    int64_t began = get_time_ms();
    assert_ok(locked_lock("key", WITH()));
    sleep_ms(LONG_WATCHDOG_MS); /* two servers renew it */
    assert_busy(locked_try_lock("key", AS(peer_a)));
    assert_ok(locked_unlock("key", nullptr));
    assert_true(get_time_ms() - began < TEST_TIMEOUT_MS);

    server_resume(stalled);
    assert_becomes_true(server_count_commands(stalled, "pexpire") > grants &&
                        count_copies("key") == 0);
    assert_int_equal(server_get_info_integer(stalled, "expired_keys"), 0);
}

TEST(a_restarted_server_has_no_vote_while_the_hold_that_it_forgot_may_last) {
    deploy_quorum(LONG_WATCHDOG, LONG_WATCHDOG_MS);
    proxy_inject_reply(deployment->proxies[2], "lock:key", "-OOM command not allowed\r\n");
    assert_ok(locked_lock("key", WITH(.lease = LONG_WATCHDOG_MS)));
    assert_becomes_true(proxy_get_counts(deployment->proxies[2]).pending_rules == 0);
    server_restart(deployment->nodes[1]);

    /* Two of the three servers now say that the key is free. */
    assert_false(has_lock(1, "key") || has_lock(2, "key"));
    assert_ok(locked_lock("key", AS(peer_a)));
    assert_false(locked_still_held());
}

TEST(without_a_majority_the_holder_is_notified_and_others_are_refused) {
    deploy_quorum(SHORT_WATCHDOG, WATCHDOG_MS);
    assert_ok(locked_lock("key", WITH()));
    server_kill(deployment->nodes[1]);
    server_kill(deployment->nodes[2]);
    assert_status(locked_lock("other", AS(peer_a, .wait = 100)), LOCKED_UNAVAILABLE);
    assert_becomes_true(count_losses_of("key") == 1);
    assert_status(locked_unlock("key", nullptr), LOCKED_LOST);

    server_restart(deployment->nodes[1]);
    assert_ok(locked_lock("key", AS(peer_a)));
}

static constexpr int LONG_LEASE_MS = 3 * WATCHDOG_MS;

static long long get_ttl_ms(const char *key) {
    long long ttl_ms = 0;
    for (int i = 0; i < deployment->node_count; i++) {
        long long node_ttl_ms = server_get_integer(deployment->nodes[i], "PTTL lock:%s", key);
        ttl_ms = node_ttl_ms > ttl_ms ? node_ttl_ms : ttl_ms;
    }
    return ttl_ms;
}

/* Other clients count a restarted server's vote after one watchdog. */
TEST(a_hold_needs_a_majority_in_each_watchdog_whatever_its_ttl) {
    deploy_quorum(SHORT_WATCHDOG, LONG_LEASE_MS);
    assert_ok(locked_lock("reachable", WITH(.lease = LONG_LEASE_MS)));
    assert_becomes_true(get_ttl_ms("reachable") < LONG_LEASE_MS - WATCHDOG_MS);
    assert_true(locked_held_by_me("reachable", nullptr));
    assert_becomes_true(count_copies("reachable") == 0);
    assert_false(locked_held_by_me("reachable", nullptr));

    assert_ok(locked_lock("fixed", WITH(.lease = LONG_LEASE_MS)));
    assert_ok(locked_lock("kept", WITH(.at_least = LONG_LEASE_MS)));
    for (int i = 0; i < deployment->node_count; i++)
        proxy_refuse(deployment->proxies[i]);
    int64_t refused_ms = get_time_ms();
    WAIT_UNTIL(get_time_ms() > refused_ms + WATCHDOG_MS);
    assert_false(locked_held_by_me("fixed", nullptr));
    assert_false(locked_held_by_me("kept", nullptr));
    for (int i = 0; i < deployment->node_count; i++)
        proxy_clear_faults(deployment->proxies[i]);
}
