/* The fast path, measured in requests rather than time. */
#include "integration/fixture/actors.h"

#include <stdio.h>

static long count_requests(void) {
    return proxy_get_counts(proxy).requests;
}

static void acquire_and_release(const struct test_kind *kind) {
    REQUIRE_OK(acquire_key(kind->key, WITH(OF(kind))));
    REQUIRE_OK(release_key(kind->key, WITH(OF(kind))));
}

/* Health checks of the connection may add a few, and verifications some more in a slow run. */
enum {
    CYCLES = 100,
    MAX_BACKGROUND_REQUESTS = 10,
    FIRST_VERIFICATION_MS = 280 /* no younger hold is verified in the background */
};

TEST(an_uncontended_call_sends_only_its_acquisition_and_release) {
    FOR_EACH_KIND(kind) {
        acquire_and_release(kind);
        long before = count_requests();
        int64_t start_ms = get_time_ms();
        for (int i = 0; i < CYCLES; i++)
            acquire_and_release(kind);
        /* A token is a command of its own, and so is the message of an exclusive release. */
        int max_count =
            (2 + kind->fenced + (kind->mode == LOCKED_EXCLUSIVE && !kind->permits)) * CYCLES;
        long request_count = count_requests() - before;
        int64_t background_count = MAX_BACKGROUND_REQUESTS + (get_time_ms() - start_ms) / 100;
        assert_in_range(request_count, 2 * CYCLES, max_count + background_count);
    }
    /* A slow run subscribes to the channel of key tracking, and stays subscribed. */
    assert_int_equal(server_count_channels(server), 0);
    assert_int_equal(server_count_commands(server, "unsubscribe"), 0);
}

static const char *const list_keys[] = {"a", "b", "c", "d"};

static enum locked_status unlock_list(const char *, const struct locked_options *options) {
    return locked_unlock_all(list_keys, COUNT_OF(list_keys), options);
}

TEST(a_list_is_one_script_in_and_one_round_trip_out) {
    /* After so long a round trip, a release verifies only holds that have lasted for a second. */
    proxy_delay_reply(proxy, "lock:a", 10);
    int64_t start_ms = get_time_ms();
    assert_ok(locked_lock_all(list_keys, COUNT_OF(list_keys), AS(local_peer)));
    long long script_count = server_count_scripts(server);
    bool may_be_verified = get_time_ms() - start_ms >= FIRST_VERIFICATION_MS;
    assert_in_range(script_count, 1, may_be_verified ? 1 + COUNT_OF(list_keys) : 1);

    for (size_t i = 0; i < COUNT_OF(list_keys); i++)
        proxy_delay_request(proxy, "\nPUBLISH\r", 0);
    proxy_discard_replies(proxy);
    struct attempt *release = start_attempt(unlock_list, "", AS(local_peer));
    assert_becomes_true(server_count_commands(server, "publish") == COUNT_OF(list_keys));
    assert_int_equal(server_count_keys(server), 0);
    assert_int_equal(proxy_get_counts(proxy).pending_rules, 0);
    proxy_refuse(proxy);
    assert_status(join_attempt(release), LOCKED_LOST);
}

TEST(the_only_reader_queries_no_lease) {
    assert_ok(locked_lock("key", WITH(.mode = LOCKED_READ)));
    assert_ok(locked_unlock("key", WITH(.mode = LOCKED_READ)));
    assert_int_equal(server_count_commands(server, "pttl"), 0);
    assert_int_equal(server_count_commands(server, "hgetall"), 0);
    assert_int_equal(server_count_keys(server), 0);
}

TEST(re_entry_with_an_async_release_and_local_answers_need_no_server) {
    FOR_EACH_KIND(kind)
        assert_ok(acquire_key(kind->key, WITH(OF(kind))));
    proxy_stall(proxy);
    FOR_EACH_KIND(kind) {
        if (kind->permits)
            continue;
        assert_ok(acquire_key(kind->key, WITH(OF(kind))));
        assert_ok(release_key(kind->key, WITH(OF(kind), .release = LOCKED_RELEASE_ASYNC)));
        assert_true(locked_held_by_me(kind->key, nullptr));
    }
    assert_busy(locked_try_lock("plain", AS(local_peer)));
    assert_true(locked_still_held());
}

static atomic_int acquisition_count;
static atomic_bool stop;

static enum locked_status lock_repeatedly(const char *key, const struct locked_options *options) {
    while (!stop && locked_lock(key, options) == LOCKED_OK) {
        acquisition_count++;
        REQUIRE_OK(locked_unlock(key, options));
    }
    return locked_last_status();
}

static void start_contending_threads(enum locked_mode mode) {
    stop = false;
    acquisition_count = 0;
    for (int i = 0; i < 8; i++)
        start_attempt(lock_repeatedly, "key", WITH(.mode = mode));
}

static void assert_grant_reuse_is_bounded(enum locked_mode mode) {
    proxy_delay(proxy, 200, 200);
    start_contending_threads(mode);
    assert_becomes_true(acquisition_count > 2000);
    /* A call that shares nothing takes two or three requests. */
    assert_in_range(count_requests(), 1, acquisition_count);
    for (int i = 0; i < 5; i++) {
        assert_ok(locked_lock("key", AS(peer_a, .mode = LOCKED_WRITE, .wait = 5000)));
        int count_before = acquisition_count;
        sleep_ms(5);
        assert_int_equal(acquisition_count, count_before);
        assert_ok(locked_unlock("key", AS(peer_a, .mode = LOCKED_WRITE)));
        assert_becomes_true(acquisition_count > count_before + 100);
    }
    stop = true;
    assert_becomes_true(!server_get_integer(server, "EXISTS lock:key"));
}

TEST(local_threads_hand_off_a_lock_for_a_bounded_time) {
    assert_grant_reuse_is_bounded(LOCKED_EXCLUSIVE);
}

TEST(local_readers_share_a_hold_for_a_bounded_time) {
    assert_grant_reuse_is_bounded(LOCKED_READ);
}

TEST(blocked_waiters_share_their_periodic_requests) {
    server_execute(server, "HSET lock:key other:1 1"); /* a holder that sends no request */
    server_execute(server, "PEXPIRE lock:key 600000");
    /* Until its subscriptions are active, the head polls. */
    wait_until_subscribed(start_attempt(locked_lock, "key", WITH()));
    start_contending_threads(LOCKED_EXCLUSIVE);
    assert_int_equal(count_subscribers("redisson_lock__channel:{lock:key}"), 1);
    assert_becomes_true(server_get_integer(server, "LLEN {lock:key}:waiting_clients") == 1);
    int64_t start = get_time_ms();
    long long before = server_count_scripts(server);
    sleep_ms(1200);
    long long script_count = server_count_scripts(server) - before;
    /* Each second has a probe and a refresh of the queue entry, and a script may be loaded. */
    assert_in_range(script_count, 0, 3 + 3 * (get_time_ms() - start) / 1000);
    stop = true;
}

static atomic_int caller_count;

static int lock_own_key(void *argument, int index) {
    (void)argument;
    char key[16];
    snprintf(key, sizeof key, "%d", index);
    caller_count++;
    REQUIRE_OK(locked_lock(key, WITH()));
    WAIT_UNTIL(stop);
    return 0;
}

TEST_WITH(requests_that_arrive_together_share_a_connection_and_a_script, "timeout=20000") {
    struct task *threads[32];
    const int count = COUNT_OF(threads);
    stop = false;
    proxy_stall(proxy);
    for (int i = 0; i < count; i++)
        threads[i] = task_start(lock_own_key, nullptr, i);
    assert_becomes_true(caller_count == count && proxy_get_counts(proxy).held_bytes > 0);
    sleep_ms(100);
    proxy_clear_faults(proxy);
    assert_becomes_true(server_count_keys(server) == count);
    long long scripts = server_count_scripts(server);
    stop = true;
    for (int i = 0; i < count; i++)
        task_join(threads[i]);
    assert_in_range(scripts, 1, count / 2);
    assert_in_range(proxy_get_counts(proxy).accepted, 1, 8);
}

TEST(renewals_are_batched) {
    enum {
        HOLDS = 1000
    };
    uint64_t mark = locked_mark();
    reconfigure(server->url, "watchdog=4800");
    for (int i = 0; i < HOLDS; i++) {
        char key[16];
        snprintf(key, sizeof key, "%d", i);
        assert_ok(locked_lock(key, nullptr));
    }
    long long before = server_count_scripts(server);
    /* Each hold gets a holder record, a renewal, and that record again. */
    long long expected_count = server_count_commands(server, "pexpire") + 3LL * HOLDS;
    assert_becomes_true(server_count_commands(server, "pexpire") >= expected_count);
    assert_in_range(server_count_scripts(server) - before, 1, HOLDS / 2);
    assert_ok(locked_unwind(mark));
}

enum {
    WAITERS = 30,
    ROUND_TRIP_MS = 300
};

/* One after another they would take a round trip each. */
static void assert_waiters_enter_together(keyed_call *wait, const struct locked_options *options,
                                          const char *unblocking_command) {
    struct attempt *waiters[WAITERS];
    for (int i = 0; i < WAITERS; i++)
        waiters[i] = start_attempt(wait, "name", options);
    assert_becomes_true(server_get_integer(server, "PUBSUB CHANNELS *name*") > 0);
    assert_true(is_blocked(waiters[0]));
    proxy_delay(proxy, 0, ROUND_TRIP_MS * 1000L);
    int64_t start = get_time_ms();
    server_execute(server, unblocking_command);
    for (int i = 0; i < WAITERS; i++)
        assert_ok(join_attempt(waiters[i]));
    assert_in_range(get_time_ms() - start, 0, 1000 + 4 * ROUND_TRIP_MS + TOLERANCE_MS);
}

TEST(waiters_take_a_semaphores_free_permits_together) {
    assert_waiters_enter_together(acquire_one_permit, WITH(), "SET lock:name 100");
    assert_int_equal(server_get_integer(server, "GET lock:name"), 100 - WAITERS);
}

TEST(waiters_pass_an_open_latch_together) {
    assert_ok(locked_latch_init("name", 1, nullptr, nullptr));
    assert_waiters_enter_together(locked_latch_await, WITH(), "DEL lock:name");
}
