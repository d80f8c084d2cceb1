/* Processes that wait for one name are served in order, whatever happens to the others. */
#include "integration/fixture/actors.h"

#define QUEUE "{lock:key}:waiting_clients"
#define QUEUE_CHANNEL "redisson_client_queue:{lock:key}"
#define LOCK_CHANNEL "redisson_lock__channel:{lock:key}"

enum {
    PROCESS_COUNT = 6
};

/* The entry "*" is no client. It stays in the queue during a periodic open turn. */
static long long count_queued_clients(void) {
    return server_get_integer(server, "EVAL %s 1 " QUEUE,
                              "return redis.call('llen', KEYS[1]) - "
                              "(redis.call('lpos', KEYS[1], '*') and 1 or 0)");
}

static void wait_until_queued(long long count) {
    assert_becomes_true(count_subscribers(QUEUE_CHANNEL) == count &&
                        count_queued_clients() == count);
}

static void start_waiters(struct holder **waiters, int count, enum locked_mode mode) {
    for (int i = 0; i < count; i++) {
        waiters[i] = start_holder("key", WITH(.mode = mode));
        wait_until_queued(i + 1);
    }
}

/* peer_a acquires the key after a wait, so its release uses the queue. */
static void lock_after_contention(void) {
    assert_ok(locked_lock("key", AS(peer_b)));
    struct attempt *holder = start_attempt(locked_lock, "key", AS(peer_a));
    wait_until_queued(1);
    assert_ok(locked_unlock("key", AS(peer_b)));
    assert_ok(join_attempt(holder));
    wait_until_queued(0);
}

/* The index of the waiter that holds the key, or -1. */
static int find_holder(struct holder *const waiters[PROCESS_COUNT]) {
    for (int i = 0; i < PROCESS_COUNT; i++)
        if (waiters[i]->pid != 0 && waiters[i]->holding)
            return i;
    return -1;
}

/* A process that is descheduled for the 200 ms of its reservation loses its turn. So each waiter
 * that is served after a later one must be explained by an expired key. */
static void assert_served_in_order(enum locked_mode mode) {
    struct holder *waiters[PROCESS_COUNT];
    assert_ok(locked_lock("key", AS(peer_a, .mode = mode)));
    start_waiters(waiters, PROCESS_COUNT, mode);
    assert_ok(locked_unlock("key", AS(peer_a, .mode = mode)));
    int overtaken_count = 0;
    for (int i = 0, max_index = 0; i < PROCESS_COUNT; i++) {
        assert_becomes_true(find_holder(waiters) >= 0);
        int index = find_holder(waiters);
        if (index < max_index)
            overtaken_count++;
        else
            max_index = index;
        assert_in_range(overtaken_count, 0, server_get_info_integer(server, "expired_keys"));
        assert_ok(finish_holder(waiters[index]));
    }
    assert_in_range(overtaken_count, 0, PROCESS_COUNT / 2);
    assert_int_equal(server_count_keys(server), 0);
}

TEST(exclusive_waiters_are_served_in_order_of_arrival) {
    assert_served_in_order(LOCKED_EXCLUSIVE);
}

TEST(writers_are_served_in_order_of_arrival) {
    assert_served_in_order(LOCKED_WRITE);
}

TEST(a_killed_waiter_is_skipped_by_the_release) {
    struct holder *waiters[2];
    lock_after_contention();
    start_waiters(waiters, 2, LOCKED_EXCLUSIVE);
    kill_holder(waiters[0]);
    assert_becomes_true(count_subscribers(QUEUE_CHANNEL) == 1);
    assert_ok(locked_unlock("key", AS(peer_a)));
    assert_int_equal(server_get_integer(server, "LLEN " QUEUE), 0);
    assert_becomes_true(waiters[1]->holding);
}

/* The lease is 30 s, so the second waiter would time out if the first one had been granted it. */
TEST(a_paused_waiter_loses_its_turn) {
    struct holder *waiters[2];
    assert_ok(locked_lock("key", AS(peer_a)));
    start_waiters(waiters, 2, LOCKED_EXCLUSIVE);
    process_pause(waiters[0]->pid);
    assert_ok(locked_unlock("key", AS(peer_a)));
    assert_becomes_true(waiters[1]->holding);
    process_resume(waiters[0]->pid);
    assert_becomes_true(server_get_integer(server, "LLEN " QUEUE) == 1);
    assert_false(waiters[0]->holding);
    assert_ok(finish_holder(waiters[1]));
    assert_becomes_true(waiters[0]->holding);
}

TEST(a_waiter_that_times_out_leaves_nothing) {
    assert_ok(locked_lock("key", AS(peer_a)));
    struct attempt *waiter = start_attempt(locked_lock, "key", WITH(.wait = 1000));
    wait_until_queued(1);
    assert_busy(join_attempt(waiter));
    assert_int_equal(server_get_integer(server, "EXISTS " QUEUE), 0);
    assert_becomes_true(count_subscribers(QUEUE_CHANNEL) + count_subscribers(LOCK_CHANNEL) == 0);
}

static atomic_bool should_stop;
static atomic_int grant_count;

static enum locked_status lock_repeatedly(const char *key, const struct locked_options *options) {
    while (!should_stop) {
        REQUIRE_OK(locked_lock(key, options));
        grant_count++;
        REQUIRE_OK(locked_unlock(key, options));
    }
    return LOCKED_OK;
}

/* The protocol of Redisson and of version 0.1: an attempt after each message on the channel. */
static bool acquire_without_queue(void) {
    return server_get_integer(server, "EVAL %s 1 lock:key",
                              "if redis.call('exists', KEYS[1]) == 1 then return 0 end "
                              "redis.call('hset', KEYS[1], 'other:1', 1) "
                              "return redis.call('pexpire', KEYS[1], 30000)") == 1;
}

static void wait_for_message(redisContext *subscriber) {
    void *reply = nullptr;
    assert_int_equal(redisGetReply(subscriber, &reply), REDIS_OK);
    freeReplyObject(reply);
}

TEST(clients_with_and_without_the_queue_get_turns) {
    struct attempt *loops[] = {start_attempt(lock_repeatedly, "key", AS(peer_a)),
                               start_attempt(lock_repeatedly, "key", AS(peer_b)),
                               start_attempt(lock_repeatedly, "key", AS(local_peer))};
    redisContext *subscriber = redisConnect("127.0.0.1", server->port);
    redisSetTimeout(subscriber, (struct timeval){.tv_sec = LONG_WAIT_MS / 1000});
    freeReplyObject(redisCommand(subscriber, "SUBSCRIBE " LOCK_CHANNEL));
    for (int i = 0; i < 10; i++) {
        int earlier_count = grant_count;
        assert_becomes_true(grant_count > earlier_count + 10);
        while (!acquire_without_queue())
            wait_for_message(subscriber);
        earlier_count = grant_count;
        wait_until_queued(3);
        assert_int_equal(grant_count, earlier_count);
        assert_int_equal(server_get_integer(server, "HDEL lock:key other:1"), 1);
        server_execute(server, "PUBLISH " LOCK_CHANNEL " 0");
    }
    should_stop = true;
    for (size_t i = 0; i < sizeof loops / sizeof *loops; i++)
        assert_ok(join_attempt(loops[i]));
    redisFree(subscriber);
}

#define OPEN_TURN "{lock:key}:open_turn"

/* As Redisson's spin lock does: no subscription, and a release that publishes nothing. */
TEST(a_client_that_polls_every_128_ms_gets_the_long_turn) {
    struct holder *waiter;
    lock_after_contention();
    start_waiters(&waiter, 1, LOCKED_EXCLUSIVE);
    server_execute(server, "SET " OPEN_TURN " 1 PX 4000"); /* the long turn is due */
    long long release_ms = get_time_ms();
    assert_ok(locked_unlock("key", AS(peer_a)));
    assert_becomes_true(waiter->holding);
    assert_true(get_time_ms() - release_ms > 128);
}

/* peer_a holds the key. */
static void assert_no_grant_at_maxmemory(void) {
    struct attempt *waiter = start_attempt(locked_lock, "key", AS(local_peer));
    assert_becomes_true(server_get_integer(server, "LLEN " QUEUE) == 1);
    wait_until_subscribed(waiter);
    server_execute(server, "CONFIG SET maxmemory 1");
    assert_ok(locked_unlock("key", AS(peer_a)));
    assert_becomes_true(was_logged("OOM"));
    assert_int_equal(waiter->ended_ms, 0);
    server_execute(server, "CONFIG SET maxmemory 0");
    assert_ok(join_attempt(waiter));
}

TEST(a_server_at_maxmemory_refuses_a_free_lock_to_the_head) {
    assert_ok(locked_lock("key", AS(peer_a)));
    assert_no_grant_at_maxmemory();
}

TEST(a_server_at_maxmemory_refuses_the_claim_of_a_reservation) {
    lock_after_contention();
    assert_no_grant_at_maxmemory();
}

TEST_WITH(a_reservation_can_be_force_unlocked_without_a_prefix, "prefix=") {
    server_execute(server, "HSET key mode write host/1/00:reserved 1");
    server_execute(server, "PEXPIRE key 600000");
    assert_ok(locked_force_unlock("key", nullptr, nullptr));
    assert_int_equal(server_get_integer(server, "EXISTS key"), 0);
}
