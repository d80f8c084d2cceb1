/* Compatibility with Redisson's layout. The server's side connection stands in for Redisson. */
#include "integration/fixture/actors.h"

#include <stdio.h>

#define JAVA_OWNER "8743c9c0-0795-4907-87fd-6c719a6b4586:1"

static char owner[256];

/* Checks the mode (NULL for none) and the one holder of the lock, and reads that into `owner`. */
static void assert_one_holder(const char *mode) {
    static const char holder[] = "for _, field in ipairs(redis.call('hkeys', 'lock:key')) do "
                                 "if field ~= 'mode' then return field end end";
    snprintf(owner, sizeof owner, "%s", server_get_text(server, "EVAL %s 0", holder));
    assert_int_equal(server_get_integer(server, "HLEN lock:key"), mode ? 2 : 1);
    assert_string_equal(server_get_text(server, "HGET lock:key mode"), mode ? mode : "");
    assert_string_equal(server_get_text(server, "HGET lock:key %s", owner), "1");
}

static redisContext *subscribe(const char *channel) {
    redisContext *listener = redisConnectUnix(server->socket_path);
    redisSetTimeout(listener, (struct timeval){.tv_sec = TEST_TIMEOUT_MS / 1000});
    freeReplyObject(redisCommand(listener, "SUBSCRIBE %s", channel));
    return listener;
}

static void assert_receives(redisContext *listener, const char *payload) {
    void *reply = nullptr;
    assert_int_equal(redisGetReply(listener, &reply), REDIS_OK);
    assert_string_equal(((redisReply *)reply)->element[2]->str, payload);
    freeReplyObject(reply);
    redisFree(listener);
}

TEST(a_lock_is_a_hash_of_one_fresh_owner) {
    assert_ok(locked_lock("key", nullptr));
    assert_one_holder(nullptr);
    assert_in_range(server_get_integer(server, "PTTL lock:key"), 20000, 30000);
    redisContext *listener = subscribe("redisson_lock__channel:{lock:key}");
    assert_ok(locked_unlock("key", nullptr));
    assert_receives(listener, "0");
    assert_ok(locked_lock("key", nullptr));
    assert_int_equal(server_get_integer(server, "HEXISTS lock:key %s", owner), 0);
}

TEST_WITH(a_name_with_a_brace_is_not_braced_again, "prefix=app:") {
    assert_ok(locked_lock("{user}:1", WITH(.fenced = true)));
    assert_int_equal(
        server_get_integer(server, "EXISTS app:{user}:1 redisson_lock_token:app:{user}:1"), 2);
    redisContext *listener = subscribe("redisson_lock__channel:app:{user}:1");
    assert_ok(locked_unlock("{user}:1", nullptr));
    assert_receives(listener, "0");
}

TEST(a_java_hold_without_expiry_excludes_every_mode) {
    int64_t ttl_ms = 0;
    server_execute(server, "HSET lock:key " JAVA_OWNER " 2");
    FOR_EACH_KIND(kind)
        if (!kind->permits)
            assert_busy(locked_try_lock("key", WITH(OF(kind))));
    assert_ok(locked_remaining("key", nullptr, &ttl_ms));
    assert_true(ttl_ms == -1);
    assert_string_equal(server_get_text(server, "HGETALL lock:key"), JAVA_OWNER " 2");
}

TEST(a_reader_has_a_timeout_key) {
    assert_ok(locked_lock("key", WITH(.mode = LOCKED_READ)));
    assert_one_holder("read");
    assert_in_range(server_get_integer(server, "PTTL {lock:key}:%s:rwlock_timeout:1", owner), 20000,
                    30000);
    redisContext *listener = subscribe("redisson_rwlock:{lock:key}");
    assert_ok(locked_unlock("key", nullptr));
    assert_receives(listener, "0");
    assert_int_equal(server_count_keys(server), 0);
}

TEST(a_writer_wakes_everyone_on_release_and_on_downgrade) {
    assert_ok(locked_lock("key", WITH(.mode = LOCKED_WRITE)));
    assert_one_holder("write");
    assert_string_equal(strrchr(owner, ':'), ":write");
    redisContext *listener = subscribe("redisson_rwlock:{lock:key}");
    assert_ok(locked_unlock("key", nullptr));
    assert_receives(listener, "1");

    assert_ok(locked_lock("key", WITH(.mode = LOCKED_WRITE)));
    assert_ok(locked_lock("key", WITH(.mode = LOCKED_READ)));
    listener = subscribe("redisson_rwlock:{lock:key}");
    assert_ok(locked_unlock("key", WITH(.mode = LOCKED_WRITE)));
    assert_receives(listener, "1");
    assert_one_holder("read");
}

TEST(a_java_reader_keeps_its_lease) {
    server_execute(server, "HSET lock:key mode read " JAVA_OWNER " 2");
    server_execute(server, "SET {lock:key}:" JAVA_OWNER ":rwlock_timeout:2 1 PX 100000");
    server_execute(server, "PEXPIRE lock:key 100000");
    assert_ok(locked_try_lock("key", WITH(.mode = LOCKED_READ)));
    assert_ok(locked_unlock("key", nullptr));
    assert_in_range(server_get_integer(server, "PTTL lock:key"), 80000, 100000);
    assert_busy(locked_try_lock("key", WITH(.mode = LOCKED_WRITE)));
}

/* A release notifies only the queue head, so waiters of other modes have not been notified. */
TEST(the_last_fair_waiter_to_cancel_on_a_free_lock_wakes_the_other_modes) {
    server_execute(server, "RPUSH redisson_lock_queue:{lock:key} " JAVA_OWNER);
    server_execute(server, "ZADD redisson_lock_timeout:{lock:key} 99999999999999 " JAVA_OWNER);
    struct attempt *waiter = start_attempt(locked_lock, "key", AS(peer_a, .mode = LOCKED_FAIR));
    assert_becomes_true(server_get_integer(server, "LLEN redisson_lock_queue:{lock:key}") == 2);
    redisContext *listener = subscribe("redisson_lock__channel:{lock:key}");
    server_execute(server, "ZREM redisson_lock_timeout:{lock:key} " JAVA_OWNER);
    locked_interrupt();
    if (join_attempt(waiter) == LOCKED_OK) /* its periodic attempt ran first */
        assert_ok(locked_unlock("key", AS(peer_a, .mode = LOCKED_FAIR)));
    assert_receives(listener, "0");
}

/* Only the head may have been notified that at_least shortened the key's TTL. */
TEST(a_queue_head_that_times_out_forwards_its_notification) {
    assert_ok(locked_lock("key", AS(peer_a)));
    redisContext *listener = subscribe("redisson_lock__channel:{lock:key}");
    assert_busy(locked_lock("key", WITH(.mode = LOCKED_FAIR, .wait = 500)));
    assert_receives(listener, "0");
}

TEST(a_read_release_that_leaves_only_a_short_lease_wakes_the_writers) {
    assert_ok(locked_lock("key", WITH(.mode = LOCKED_READ)));
    redisContext *listener = subscribe("redisson_rwlock:{lock:key}");
    assert_ok(locked_lock("key", AS(peer_a, .mode = LOCKED_READ, .lease = 900)));
    assert_ok(locked_unlock("key", nullptr));
    assert_receives(listener, "0");
}

TEST(a_java_waiter_is_served_first_and_woken_on_its_own_channel) {
    assert_ok(locked_lock("key", WITH(.mode = LOCKED_FAIR)));
    server_execute(server, "RPUSH redisson_lock_queue:{lock:key} " JAVA_OWNER);
    server_execute(server, "ZADD redisson_lock_timeout:{lock:key} 99999999999999 " JAVA_OWNER);
    redisContext *listener = subscribe("redisson_lock__channel:{lock:key}:" JAVA_OWNER);
    assert_ok(locked_unlock("key", nullptr));
    assert_receives(listener, "0");
    assert_busy(locked_lock("key", WITH(.mode = LOCKED_FAIR, .wait = 50)));
    assert_string_equal(server_get_text(server, "LRANGE redisson_lock_queue:{lock:key} 0 -1"),
                        JAVA_OWNER);
    /* Java never refreshes its queue entry, so the queue must not expire before that deadline. */
    long long ttl_ms = server_get_integer(server, "PTTL redisson_lock_queue:{lock:key}");
    assert_true(ttl_ms == -1 || ttl_ms > 1000000);
}

TEST(a_semaphore_is_its_count_and_publishes_it) {
    assert_ok(locked_semaphore_init("name", 3, nullptr, nullptr));
    assert_ok(locked_semaphore_acquire("name", 2, nullptr));
    assert_string_equal(server_get_text(server, "GET lock:name"), "1");
    redisContext *listener = subscribe("redisson_sc:{lock:name}");
    assert_ok(locked_semaphore_release("name", 1, nullptr));
    assert_receives(listener, "2");
}

TEST(a_permit_is_sixteen_bytes_scored_by_its_expiry) {
    static const char as_hex[] = "return (redis.call('zrange', KEYS[1], 0, 0)[1]:gsub('.', "
                                 "function(c) return string.format('%02x', c:byte()) end))";
    struct locked_permit permit;
    assert_ok(locked_semaphore_init("name", 3, nullptr, nullptr));
    assert_ok(locked_permit_acquire("name", -1, nullptr, &permit));
    assert_string_equal(server_get_text(server, "GET lock:name"), "2");
    assert_string_equal(server_get_text(server, "EVAL %s 1 {lock:name}:timeout", as_hex),
                        permit.id);
    assert_int_equal(
        server_get_integer(server, "ZCOUNT {lock:name}:timeout 922337203685477 922337203685477"),
        1);

    assert_ok(locked_limit_enter("key", WITH(.permits = 5)));
    assert_string_equal(server_get_text(server, "GET lock:limited:key"), "4");
    assert_int_equal(server_get_integer(server, "ZCARD {lock:limited:key}:timeout"), 1);
}

TEST(a_latch_is_its_count_and_publishes_zero) {
    assert_ok(locked_latch_init("{a}", 1, nullptr, nullptr));
    assert_string_equal(server_get_text(server, "GET lock:{a}"), "1");
    redisContext *listener = subscribe("redisson_countdownlatch__channel__{lock:{a}}");
    assert_ok(locked_latch_count_down("{a}", nullptr));
    assert_receives(listener, "0");
}

TEST(a_rate_limiter_is_a_hash_a_value_and_its_grants) {
    static const char permits_of_grant[] =
        "local _, permits = struct.unpack('Bc0I', redis.call('zrange', KEYS[1], 0, 0)[1]) "
        "return permits";
    assert_ok(locked_throttle("key", WITH(.rate = 5, .per = 60000)));
    assert_string_equal(
        server_get_text(server, "HMGET lock:throttled:60000:key rate interval type"), "5 60000 0");
    assert_string_equal(server_get_text(server, "GET {lock:throttled:60000:key}:value"), "4");
    assert_int_equal(server_get_integer(server, "EVAL %s 1 {lock:throttled:60000:key}:permits",
                                        permits_of_grant),
                     1);
}
