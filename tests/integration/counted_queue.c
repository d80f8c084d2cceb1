/* Costs, and the order of the clients that wait for permits or for a rate. */
#include "integration/fixture/actors.h"

#include <sched.h>

#define LIMIT_QUEUE "{lock:limited:key}:demands"
#define LIMIT_PERMITS "{lock:limited:key}:timeout"
#define SEMAPHORE_CHANNEL "redisson_sc:{lock:key}"

enum {
    LIMIT = 4,
    WINDOW_MS = 40
};

static void wait_until_queued(const char *queue, long long count) {
    assert_becomes_true(server_get_integer(server, "ZCOUNT %s 1 +inf", queue) == count);
}

static struct holder *start_queued_holder(int64_t cost, long long position) {
    struct holder *waiter = start_holder("key", WITH(.permits = LIMIT, .cost = cost));
    assert_becomes_true(count_subscribers("redisson_client_queue:{lock:limited:key}") == position);
    wait_until_queued(LIMIT_QUEUE, position);
    return waiter;
}

TEST(a_cost_out_of_range_is_invalid) {
    static const int64_t costs[] = {INT64_MIN, -1, 0, LIMIT + 1};
    for (size_t i = 0; i < sizeof costs / sizeof *costs; i++) {
        assert_status(locked_limit_enter("key", WITH(.permits = LIMIT, .cost = costs[i])),
                      LOCKED_INVALID);
        assert_contains(locked_last_error(), "must be from 1 to permits (4)");
        assert_status(locked_throttle("key", WITH(.rate = LIMIT, .per = 1000, .cost = costs[i])),
                      LOCKED_INVALID);
        assert_contains(locked_last_error(), "must be from 1 to rate (4)");
    }
    assert_status(
        locked_limit_enter("key", WITH(.permits = INT32_MAX, .cost = LOCKED_MAX_PERMIT_COST + 1)),
        LOCKED_INVALID);
    assert_int_equal(server_count_keys(server), 0);
}

THROTTLED(keys = "api", rate = 10, per = 600000, cost = size + 1, fail = -1)
LIMITED(keys = "key", permits = LIMIT, cost = size, wait = 0, fail = -1)
static long long count_permits_in_body(int size) {
    (void)size;
    return server_get_integer(server, "ZCARD " LIMIT_PERMITS);
}

TEST(an_annotation_takes_the_cost_of_its_expression) {
    assert_int_equal(count_permits_in_body(3), 3);
    assert_int_equal(count_permits_in_body(4), 4);
    assert_int_equal(count_permits_in_body(1), -1);
    assert_int_equal(server_get_integer(server, "GET {lock:throttled:600000:api}:value"), 1);
    assert_int_equal(server_get_integer(server, "GET lock:limited:key"), LIMIT);
}

TEST(the_highest_rate_cost_is_one_grant) {
#define WHOLE_RATE .rate = INT32_MAX, .per = 600000, .wait = 0
    assert_ok(locked_throttle("key", WITH(WHOLE_RATE, .cost = INT32_MAX - 1)));
    assert_busy(locked_throttle("key", WITH(WHOLE_RATE, .cost = INT32_MAX)));
    assert_in_range(locked_retry_after(), 600000 - LONG_WAIT_MS, 600002);
    assert_int_equal(locked_get_last_outcome()->remaining, 1);
    assert_int_equal(server_get_integer(server, "ZCARD {lock:throttled:600000:key}:permits"), 1);
}

/* The queue's member for the waiter with `cost`, or "". Each attempt changes its deadline. */
static const char *get_queue_entry(int cost) {
    return server_get_text(server, "EVAL %s 1 " LIMIT_QUEUE " %d:",
                           "for _, entry in ipairs(redis.call('zrangebyscore', KEYS[1], 1, 'inf')) "
                           "do if entry:find(ARGV[1], 1, true) == 1 then return entry end end",
                           cost);
}

static void wait_for_rejected_attempt(int cost) {
    char *earlier_entry = format_string("%s", get_queue_entry(cost));
    server_execute(server, "PUBLISH redisson_sc:{lock:limited:key} 1");
    assert_becomes_true(strcmp(get_queue_entry(cost), earlier_entry) != 0);
    assert_contains(get_queue_entry(cost), ":waiting:");
    free(earlier_entry);
}

TEST(clients_get_permits_in_order_and_a_killed_one_is_skipped) {
    /* No permit is free at first, because a client that is slow to subscribe skips the queue. */
    assert_ok(locked_limit_enter("key", AS(peer_a, .permits = LIMIT, .cost = 2)));
    assert_ok(locked_limit_enter("key", AS(peer_b, .permits = LIMIT, .cost = 2)));
    struct holder *killed = start_queued_holder(LIMIT, 1);
    struct holder *large = start_queued_holder(3, 2);
    struct attempt *small =
        start_attempt(locked_limit_enter, "key", AS(local_peer, .permits = LIMIT, .cost = 2));
    wait_until_subscribed(small);
    wait_until_queued(LIMIT_QUEUE, 3);
    kill_holder(killed);
    assert_becomes_true(count_subscribers("redisson_client_queue:{lock:limited:key}") == 2);
    /* An attempt between the two SUBSCRIBE commands of a client withholds nothing. */
    wait_for_rejected_attempt(3);
    assert_ok(locked_limit_leave("key", AS(peer_b)));
    wait_for_rejected_attempt(2);
    assert_busy(locked_limit_enter("key", AS(peer_b, .permits = LIMIT, .wait = 0)));

    proxy_stall(proxy); /* an attempt of `small` would end the turn of `large` after 200 ms */
    assert_ok(locked_limit_leave("key", AS(peer_a)));
    assert_becomes_true(large->holding);
    assert_contains(get_queue_entry(2), ":waiting:");
    proxy_clear_faults(proxy);
    assert_ok(finish_holder(large));
    assert_ok(join_attempt(small));
    assert_int_equal(server_get_integer(server, "EXISTS " LIMIT_QUEUE), 0);
}

TEST(a_nested_call_does_not_wait_behind_a_waiter_that_needs_its_permits) {
    assert_ok(locked_limit_enter("key", WITH(.permits = LIMIT)));
    struct attempt *large =
        start_attempt(locked_limit_enter, "key", AS(local_peer, .permits = LIMIT, .cost = LIMIT));
    wait_until_queued(LIMIT_QUEUE, 1);
    assert_ok(locked_limit_enter("key", WITH(.permits = LIMIT, .cost = 2, .wait = LOCKED_FOREVER)));
    assert_int_equal(server_get_integer(server, "ZCARD " LIMIT_PERMITS), 3);
    assert_ok(locked_limit_leave("key", nullptr));
    assert_int_equal(server_get_integer(server, "ZCARD " LIMIT_PERMITS), 1);
    assert_ok(locked_limit_leave("key", nullptr));
    assert_ok(join_attempt(large));
}

TEST_WITH(all_permits_of_a_cost_are_renewed_and_restored, SHORT_WATCHDOG "&timeout=5000") {
    assert_ok(locked_limit_enter("key", WITH(.permits = LIMIT, .cost = 3)));
    wait_for_renewal(LIMIT_PERMITS);
    assert_int_equal(server_get_integer(server, "EVAL %s 1 " LIMIT_PERMITS,
                                        "local p = redis.call('zrange', KEYS[1], 0, -1, "
                                        "'withscores') return p[6] - p[2]"),
                     0);
    assert_ok(locked_limit_leave("key", nullptr));
    assert_ok(locked_limit_enter("key", WITH(.permits = LIMIT, .cost = 3, .lease = 100000)));
    server_restart(server);
    assert_becomes_true(server_get_integer(server, "ZCARD " LIMIT_PERMITS) == 3);
    assert_status(locked_limit_leave("key", nullptr), LOCKED_LOST);
    assert_becomes_true(server_get_integer(server, "ZCARD " LIMIT_PERMITS) == 0);
}

TEST(a_cost_whose_reply_is_lost_is_taken_once) {
    proxy_drop_reply(proxy, "lock:limited:key");
    assert_ok(locked_limit_enter("key", WITH(.permits = LIMIT, .cost = 3)));
    assert_int_equal(proxy_get_counts(proxy).pending_rules, 0);
    assert_int_equal(server_get_integer(server, "ZCARD " LIMIT_PERMITS), 3);
}

static atomic_int permits_in_use;

/* Bodies are short, so that grants pass between the threads. */
static int count_used_permits(void *, int index) {
    const struct locked_options *options = WITH(.permits = LIMIT, .cost = index % 2 ? LIMIT : 1);
    for (int i = 0; i < 300; i++) {
        REQUIRE_OK(locked_limit_enter("key", options));
        REQUIRE((permits_in_use += (int)options->cost) <= LIMIT);
        sched_yield();
        permits_in_use -= (int)options->cost;
        REQUIRE_OK(locked_limit_leave("key", options));
    }
    return 0;
}

TEST(local_threads_with_different_costs_stay_within_the_limit) {
    tasks_run(6, count_used_permits, nullptr);
    assert_becomes_true(server_get_integer(server, "EXISTS " LIMIT_PERMITS) == 0);
}

static atomic_bool should_stop;
static atomic_int grant_count;

/* Each of these makes one call, and keeps its permits until another call has had time to begin. */

static enum locked_status use_limit(const char *key, const struct locked_options *options) {
    enum locked_status status = locked_limit_enter(key, options);
    sleep_ms(1);
    return status == LOCKED_OK ? locked_limit_leave(key, options) : status;
}

static enum locked_status use_semaphore(const char *key, const struct locked_options *options) {
    enum locked_status status = locked_semaphore_acquire(key, options->cost, options);
    sleep_ms(1);
    return status == LOCKED_OK ? locked_semaphore_release(key, options->cost, options) : status;
}

static keyed_call *repeated_call;

static enum locked_status call_repeatedly(const char *key, const struct locked_options *options) {
    while (!should_stop) {
        enum locked_status status = repeated_call(key, options);
        REQUIRE(status == LOCKED_OK || (status == LOCKED_BUSY && options->wait == 0));
        grant_count += status == LOCKED_OK;
    }
    return LOCKED_OK;
}

#define EVERY_LIMIT .permits = LIMIT, .rate = LIMIT, .per = WINDOW_MS

static void start_loops(keyed_call *call, int64_t wait_ms, struct attempt *loops[3]) {
    const struct test_client *peers[] = {&peer_a, &peer_b, &local_peer};
    repeated_call = call;
    should_stop = false;
    for (int i = 0; i < 3; i++)
        loops[i] =
            start_attempt(call_repeatedly, "key", AS(*peers[i], EVERY_LIMIT, .wait = wait_ms));
}

static void wait_for_grants(void) {
    int earlier_count = grant_count;
    assert_becomes_true(grant_count > earlier_count + LIMIT);
}

static void stop_loops(struct attempt *loops[3]) {
    should_stop = true;
    for (int i = 0; i < 3; i++)
        assert_ok(join_attempt(loops[i]));
}

TEST(a_large_cost_does_not_starve_behind_small_ones) {
    static keyed_call *const calls[] = {use_limit, use_semaphore, locked_throttle};
    assert_ok(locked_semaphore_init("key", LIMIT, nullptr, nullptr));
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        struct attempt *loops[3];
        start_loops(calls[i], calls[i] == use_semaphore ? LONG_WAIT_MS : 0, loops);
        for (int round = 0; round < 3; round++) {
            wait_for_grants();
            assert_ok(calls[i]("key", WITH(EVERY_LIMIT, .cost = LIMIT)));
        }
        stop_loops(loops);
    }
}

/* The protocol of Redisson and of version 0.1: an attempt after each message on the channel. */
static bool acquire_without_queue(void) {
    return server_get_integer(server, "EVAL %s 1 lock:key",
                              "if redis.call('get', KEYS[1]) == '0' then return 0 end "
                              "redis.call('decr', KEYS[1]) return 1") == 1;
}

TEST(semaphore_clients_with_and_without_the_queue_get_turns) {
    struct attempt *loops[3];
    assert_ok(locked_semaphore_init("key", 1, nullptr, nullptr));
    start_loops(use_semaphore, LONG_WAIT_MS, loops);
    redisContext *subscriber = redisConnect("127.0.0.1", server->port);
    redisSetTimeout(subscriber, (struct timeval){.tv_sec = LONG_WAIT_MS / 1000});
    freeReplyObject(redisCommand(subscriber, "SUBSCRIBE " SEMAPHORE_CHANNEL));
    for (int i = 0; i < 5; i++) {
        wait_for_grants();
        while (!acquire_without_queue()) {
            void *message = nullptr;
            assert_int_equal(redisGetReply(subscriber, &message), REDIS_OK);
            freeReplyObject(message);
        }
        assert_becomes_true(server_get_integer(server, "ZCOUNT {lock:key}:demands 1 +inf") >= 3);
        server_execute(server, "INCR lock:key");
        server_execute(server, "PUBLISH " SEMAPHORE_CHANNEL " 1");
    }
    stop_loops(loops);
    redisFree(subscriber);
}

/* They would take the withheld permits, and only the clients of the queue would go without. */
TEST(nothing_is_withheld_for_a_large_cost_while_clients_without_the_queue_wait) {
    redisContext *subscriber = redisConnect("127.0.0.1", server->port);
    freeReplyObject(redisCommand(subscriber, "SUBSCRIBE redisson_sc:{lock:limited:key}"));
    assert_ok(locked_limit_enter("key", AS(peer_a, .permits = LIMIT)));
    start_queued_holder(LIMIT, 1);
    assert_ok(locked_limit_enter("key", AS(peer_b, .permits = LIMIT, .wait = 0)));
    redisFree(subscriber);
}

TEST(a_client_that_cannot_subscribe_is_not_kept_behind_the_queue) {
    server_execute(server, "ACL SETUSER polling on >secret ~* &* +@all -subscribe");
    char url[96];
    snprintf(url, sizeof url, "redis://polling:secret@127.0.0.1:%d?restart_grace=0", server->port);
    struct locked_client *client = nullptr;
    assert_ok(locked_client_open(url, &client));
    assert_ok(locked_limit_enter("key", AS(peer_a, .permits = LIMIT)));
    start_queued_holder(LIMIT, 1);
    assert_ok(locked_limit_enter("key", WITH(.permits = LIMIT, .client = client)));
    assert_ok(locked_limit_leave("key", WITH(.client = client)));
    assert_ok(locked_client_close(client, LONG_WAIT_MS));
}

static enum locked_status acquire_all_permits(const char *name,
                                              const struct locked_options *options) {
    return locked_semaphore_acquire(name, LIMIT, options);
}

TEST_WITH(a_semaphore_holder_acquires_more_while_a_large_request_waits, SHORT_WATCHDOG) {
    assert_ok(locked_semaphore_init("key", LIMIT, nullptr, nullptr));
    assert_ok(locked_semaphore_acquire("key", 1, nullptr));
    struct attempt *large =
        start_attempt(acquire_all_permits, "key", AS(peer_a, .wait = LOCKED_FOREVER));
    wait_until_queued("{lock:key}:demands", 1);
    struct attempt *small = start_attempt(acquire_one_permit, "key", WITH(.wait = LOCKED_FOREVER));
    assert_becomes_true(small->ended_ms != 0);
    assert_ok(join_attempt(small));
    assert_ok(locked_semaphore_acquire("key", 1, WITH(.wait = 0)));
    assert_ok(locked_semaphore_release("key", 3, nullptr));
    assert_ok(join_attempt(large));
}

/* The process may end before the outage does, so LOCKED_OK would be a false success. */
TEST(an_unanswered_count_down_is_unavailable_and_is_not_retried) {
    assert_ok(locked_latch_init("key", 5, nullptr, nullptr));
    reconnect_with("timeout=300");
    proxy_refuse(proxy);
    assert_status(locked_latch_count_down("key", nullptr), LOCKED_UNAVAILABLE);
    proxy_clear_faults(proxy);
    assert_ok(locked_shutdown(LONG_WAIT_MS));
    assert_int_equal(server_get_integer(server, "GET lock:key"), 5);
}
