/* When waiters enter and leave the queue of a fair lock. */
#include "integration/fixture/actors.h"

#define FAIR .mode = LOCKED_FAIR

static long long get_queue_length(void) {
    return server_get_integer(server, "LLEN redisson_lock_queue:{lock:key}");
}

static struct attempt *join_queue(const struct locked_options *options) {
    long long before = get_queue_length();
    struct attempt *waiter = start_attempt(locked_lock, "key", options);
    assert_becomes_true(get_queue_length() > before);
    return waiter;
}

static long long get_server_time_ms(void) {
    return server_get_integer(
        server, "EVAL %s 0",
        "local t = redis.call('time') return t[1] * 1000 + math.floor(t[2] / 1000)");
}

TEST(a_try_never_joins_the_queue) {
    assert_ok(locked_lock("key", AS(peer_a, FAIR)));
    assert_busy(locked_try_lock("key", WITH(FAIR)));
    assert_int_equal(server_count_keys(server), 1);
}

TEST(a_waiter_that_times_out_is_dequeued_immediately) {
    assert_ok(locked_lock("key", AS(peer_a, FAIR)));
    assert_busy(locked_lock("key", WITH(FAIR, .wait = 100)));
    assert_int_equal(server_count_keys(server), 1);

    struct attempt *waiter = join_queue(WITH(FAIR));
    locked_interrupt();
    assert_status(join_attempt(waiter), LOCKED_INTERRUPTED);
    assert_int_equal(server_count_keys(server), 1);
}

TEST(re_entry_bypasses_the_queue) {
    assert_ok(locked_lock("key", WITH(FAIR)));
    join_queue(AS(peer_a, FAIR));
    assert_ok(locked_try_lock("key", WITH(FAIR)));
}

TEST(local_waiters_do_not_pass_an_earlier_remote_one) {
    assert_ok(locked_lock("key", WITH(FAIR)));
    struct attempt *remote = join_queue(AS(peer_a, FAIR));
    wait_until_subscribed(remote); /* a head without a subscription is skipped after 500 ms */
    struct attempt *local = join_queue(AS(local_peer, FAIR));
    assert_ok(locked_unlock("key", nullptr));
    assert_ok(join_attempt(remote));
    assert_true(is_blocked(local));
}

TEST(a_waiter_that_gets_a_handoff_stops_blocking_readers) {
    assert_ok(locked_lock("key", AS(peer_a, .mode = LOCKED_READ)));
    struct locked_owner *owner = locked_owner_new();
    struct attempt *first = join_queue(WITH(FAIR, .owner = owner));
    struct attempt *second = join_queue(AS(local_peer, FAIR));
    /* waiting_writer names the waiter that made the latest attempt. */
    server_execute(server, "SET {lock:key}:waiting_writer %s PX 60000",
                   server_get_text(server, "LINDEX redisson_lock_queue:{lock:key} 1"));
    assert_ok(locked_unlock("key", AS(peer_a, .mode = LOCKED_READ)));
    assert_ok(join_attempt(first));
    assert_ok(locked_owner_free(owner));
    assert_ok(join_attempt(second));
    assert_ok(locked_unlock("key", AS(local_peer, FAIR)));
    assert_ok(locked_try_lock("key", AS(peer_a, .mode = LOCKED_READ)));
}

TEST(live_waiters_keep_their_order_and_killed_ones_cost_one_waiter_ttl_in_total) {
    enum {
        KILLED_COUNT = 4
    };
    struct holder *killed_waiters[KILLED_COUNT];
    assert_ok(locked_lock("key", WITH(FAIR)));
    for (int i = 0; i < KILLED_COUNT; i++)
        killed_waiters[i] = start_holder("key", WITH(FAIR));
    assert_becomes_true(get_queue_length() == KILLED_COUNT);
    struct attempt *first = join_queue(AS(peer_a, FAIR));
    struct attempt *second = join_queue(AS(peer_b, FAIR));
    for (int i = 0; i < KILLED_COUNT; i++)
        kill_holder(killed_waiters[i]);

    int64_t start = get_time_ms();
    long long last_deadline = strtoll(
        strrchr(server_get_text(server, "ZRANGE redisson_lock_timeout:{lock:key} -1 -1 WITHSCORES"),
                ' '),
        nullptr, 10);
    long long waiter_ttl_ms = last_deadline - get_server_time_ms();
    assert_in_range(waiter_ttl_ms, 1, 6000);
    assert_ok(locked_unlock("key", nullptr));
    assert_ok(join_attempt(first));
    assert_in_range(get_time_ms() - start, 0, waiter_ttl_ms + 1000 + TOLERANCE_MS);

    /* The second has now waited past the deadline that it had in the beginning. */
    assert_becomes_true(get_server_time_ms() > last_deadline + 100);
    struct attempt *late_waiter = join_queue(AS(local_peer, FAIR));
    assert_ok(locked_unlock("key", AS(peer_a, FAIR)));
    assert_ok(join_attempt(second));
    assert_true(is_blocked(late_waiter));
}

TEST(a_waiter_joins_again_after_the_server_lost_the_queue) {
    assert_ok(locked_lock("key", AS(peer_a, FAIR)));
    struct attempt *waiter = join_queue(AS(local_peer, FAIR));
    server_execute(server, "DEL redisson_lock_queue:{lock:key} redisson_lock_timeout:{lock:key}");
    assert_becomes_true(get_queue_length() == 1);
    assert_ok(locked_unlock("key", AS(peer_a, FAIR)));
    assert_ok(join_attempt(waiter));
}

TEST(a_lost_reply_does_not_enqueue_a_waiter_twice) {
    assert_ok(locked_lock("key", AS(peer_a, FAIR)));
    proxy_drop_reply(proxy, "lock:key");
    struct attempt *waiter = join_queue(AS(local_peer, FAIR));
    assert_becomes_true(server_count_channels(server) > 0);
    assert_int_equal(get_queue_length(), 1);
    assert_ok(locked_unlock("key", AS(peer_a, FAIR)));
    assert_ok(join_attempt(waiter));
    assert_int_equal(server_get_integer(server, "EXISTS lock:key"), 1);
    assert_int_equal(server_count_keys(server), 1);
}

/* An odd score marks a waiter whose client has subscribed. */
static void wait_until_tail_is_subscribed(void) {
    assert_becomes_true(
        server_get_integer(
            server, "EVAL %s 2 redisson_lock_queue:{lock:key} redisson_lock_alive:{lock:key}",
            "return redis.call('zscore', KEYS[2], redis.call('lindex', KEYS[1], -1)) % 2") == 1);
}

TEST(a_killed_waiter_is_skipped_by_the_release) {
    assert_ok(locked_lock("key", WITH(FAIR)));
    struct holder *killed_waiter = start_holder("key", WITH(FAIR));
    assert_becomes_true(get_queue_length() == 1);
    wait_until_tail_is_subscribed();
    kill_holder(killed_waiter);
    assert_becomes_true(server_count_channels(server) == 0);
    assert_ok(locked_unlock("key", nullptr));
    assert_int_equal(server_count_keys(server), 0);
}

/* As Redisson and version 0.1 release: only the head's own channel gets a message. */
TEST(a_waiter_subscribes_to_its_own_channel_for_other_libraries) {
    assert_ok(locked_lock("key", WITH(FAIR)));
    join_queue(AS(peer_a, FAIR));
    wait_until_tail_is_subscribed();
    struct locked_owner *owner = locked_owner_new();
    struct attempt *second = join_queue(WITH(FAIR, .client = peer_a.client, .owner = owner));
    char *channel =
        format_string("redisson_lock__channel:{lock:key}:%s",
                      server_get_text(server, "LINDEX redisson_lock_queue:{lock:key} 1"));
    assert_becomes_true(count_subscribers(channel) == 1);
    free(channel);
    locked_interrupt();
    assert_status(join_attempt(second), LOCKED_INTERRUPTED);
    assert_ok(locked_owner_free(owner));
}
