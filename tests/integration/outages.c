/* An outage is not contention, and no call outlasts its bound. */
#include "integration/fixture/actors.h"

enum {
    WAIT_MS = 200,
    TIMEOUT_MS = 200
};
#define SHORT_TIMEOUT "timeout=200"

static void assert_unavailable_in_time(void) {
    int64_t start = get_time_ms();
    assert_status(locked_lock("key", WITH(.wait = WAIT_MS)), LOCKED_UNAVAILABLE);
    assert_int_equal(errno, EIO);
    assert_in_range(get_time_ms() - start, 0, WAIT_MS + TIMEOUT_MS + TOLERANCE_MS);
    assert_contains(locked_last_error(), "127.0.0.1");
    assert_false(locked_still_held());
}

static void assert_recovers(void) {
    proxy_clear_faults(proxy);
    assert_ok(locked_lock("another", nullptr));
}

TEST_WITH(a_closed_port_is_unavailable, SHORT_TIMEOUT) {
    proxy_refuse(proxy);
    assert_unavailable_in_time();
    assert_recovers();
}

TEST_WITH(a_server_that_stops_replying_is_unavailable, SHORT_TIMEOUT) {
    assert_ok(locked_lock("warm", AS(local_peer)));
    proxy_discard_traffic(proxy);
    assert_unavailable_in_time();
    assert_recovers();
}

TEST_WITH(a_timeout_during_a_reconnect_is_unavailable, SHORT_TIMEOUT) {
    assert_ok(locked_lock("warm", AS(local_peer)));
    proxy_discard_replies(proxy);
    proxy_close_connections(proxy);
    assert_unavailable_in_time();
    assert_recovers();
}

TEST_WITH(a_connection_that_timed_out_is_not_used_again, SHORT_TIMEOUT) {
    assert_ok(locked_lock("taken", AS(peer_a)));
    assert_ok(locked_lock("warm", nullptr));
    proxy_delay_reply(proxy, "lock:key", 3 * TIMEOUT_MS);
    if (locked_try_lock("key", nullptr) == LOCKED_OK)
        locked_unlock("key", nullptr);
    /* The late grant for "key" must not be read as the answer for "taken". */
    assert_int_not_equal(locked_lock("taken", WITH(.wait = 4 * TIMEOUT_MS)), LOCKED_OK);
}

TEST_WITH(threads_queued_during_an_outage_get_unavailable_not_busy, SHORT_TIMEOUT) {
    struct attempt *attempts[8];
    proxy_discard_traffic(proxy);
    int64_t start = get_time_ms();
    for (size_t i = 0; i < COUNT_OF(attempts); i++)
        attempts[i] = start_attempt(locked_lock, "key", WITH(.wait = i % 2 ? WAIT_MS : 50));
    for (size_t i = 0; i < COUNT_OF(attempts); i++)
        assert_status(join_attempt(attempts[i]), LOCKED_UNAVAILABLE);
    assert_in_range(get_time_ms() - start, 0, WAIT_MS + TIMEOUT_MS + TOLERANCE_MS);
}

TEST_WITH(a_release_ends_within_the_timeout, SHORT_TIMEOUT) {
    static const char *const keys[] = {"a", "b", "c", "d", "e", "f", "g", "h", "i", "j",
                                       "k", "l", "m", "n", "o", "p", "q", "r", "s", "t"};
    assert_ok(locked_lock_all(keys, COUNT_OF(keys), nullptr));
    proxy_discard_traffic(proxy);
    int64_t start = get_time_ms();
    assert_status(locked_unlock_all(keys, COUNT_OF(keys), nullptr), LOCKED_LOST);
    assert_in_range(get_time_ms() - start, 0, TIMEOUT_MS + TOLERANCE_MS);
}

TEST_WITH(a_wait_continues_through_an_outage, SHORT_TIMEOUT) {
    server_kill(server);
    struct attempt *waiter = start_attempt(locked_lock, "key", AS(local_peer));
    assert_becomes_true(proxy_get_counts(proxy).accepted > 1);
    server_restart(server);
    assert_ok(join_attempt(waiter));
}

TEST(errors_that_precede_execution_are_retried) {
    proxy_inject_reply(proxy, "lock:key", "-LOADING Redis is loading the dataset in memory\r\n");
    proxy_inject_reply(proxy, "lock:key", "-BUSY Redis is busy running a script\r\n");
    assert_ok(locked_lock("key", nullptr));
    assert_int_equal(proxy_get_counts(proxy).pending_rules, 0);
}

TEST(an_unexpected_reply_is_not_a_grant) {
    const char *replies[] = {"+OK\r\n",     "$-1\r\n",       "*0\r\n",
                             "$1\r\n0\r\n", "-ERR what\r\n", "?\r\n"};
    assert_ok(locked_lock("key", AS(peer_a)));
    for (size_t i = 0; i < COUNT_OF(replies); i++) {
        proxy_inject_reply(proxy, "lock:key", replies[i]);
        assert_int_not_equal(locked_try_lock("key", nullptr), LOCKED_OK);
    }
}

TEST_WITH(every_acquisition_and_query_reports_an_outage, SHORT_TIMEOUT) {
    const struct locked_options *no_wait = WITH(.wait = 0, .permits = 1, .rate = 1, .per = 1000);
    struct locked_permit permit;
    int64_t number = 0;
    proxy_refuse(proxy);
    assert_status(locked_limit_enter("key", no_wait), LOCKED_UNAVAILABLE);
    assert_status(locked_throttle("key", no_wait), LOCKED_UNAVAILABLE);
    assert_status(locked_remaining("key", no_wait, &number), LOCKED_UNAVAILABLE);
    assert_status(locked_force_unlock("key", no_wait, nullptr), LOCKED_UNAVAILABLE);
    assert_status(locked_semaphore_acquire("key", 1, no_wait), LOCKED_UNAVAILABLE);
    assert_status(locked_permit_acquire("key", 1000, no_wait, &permit), LOCKED_UNAVAILABLE);
    assert_status(locked_latch_await("key", no_wait), LOCKED_UNAVAILABLE);
    assert_status(locked_latch_count("key", no_wait, &number), LOCKED_UNAVAILABLE);
}

TEST_WITH(a_re_entry_that_retries_during_an_outage_can_be_interrupted, SHORT_TIMEOUT) {
    assert_ok(locked_lock("key", AS(local_peer, .lease = 60000)));
    proxy_refuse(proxy);
    struct attempt *inner = start_attempt(locked_lock, "key", AS(local_peer, .lease = 120000));
    assert_true(is_blocked(inner));
    POLL_UNTIL(inner->ended_ms || (locked_interrupt(), false), TOLERANCE_MS,
               fail_msg("locked_interrupt() did not end the wait"))
    assert_status(join_attempt(inner), LOCKED_INTERRUPTED);
    assert_true(locked_owner_still_held(local_peer.owner));
}

TEST(a_release_that_the_server_will_not_write_is_unconfirmed_and_is_repeated) {
    if (server_get_info_integer(server, "redis_version") < 7)
        skip(); /* min-replicas-to-write does not hold for its scripts */
    FOR_EACH_KIND(kind)
        assert_ok(acquire_key(kind->key, WITH(OF(kind))));
    server_execute(server, "CONFIG SET min-replicas-to-write 1");
    FOR_EACH_KIND(kind) {
        assert_status(release_key(kind->key, WITH(OF(kind))), LOCKED_LOST);
        assert_contains(locked_last_error(), "NOREPLICAS");
    }
    server_execute(server, "CONFIG SET min-replicas-to-write 0");
    FOR_EACH_KIND(kind)
        assert_ok(acquire_key(kind->key, AS(peer_a, AGAINST(kind), .wait = 5000)));
    assert_int_equal(count_losses(), 0);
}
