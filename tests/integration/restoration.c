/* A holder restores a key that a restart lost, and only such a key. */
#include "integration/fixture/actors.h"

#define WITH_GRACE "restart_grace=1000&timeout=5000"

enum {
    GRACE_MS = 1000,
    DETECTION_MS = 1000 + TOLERANCE_MS /* well before the first renewal */
};

static void take_every_kind(void) {
    FOR_EACH_KIND(kind)
        assert_ok(acquire_key(kind->key, WITH(OF(kind))));
}

static void wait_for_losses(int expected_count) {
    POLL_UNTIL(count_losses() == expected_count, DETECTION_MS,
               fail_msg("%d of %d losses were reported", count_losses(), expected_count))
}

/* The first request after the acquisitions verifies the holds. */
static void wait_until_monitored(void) {
    long long check_count = server_count_commands(server, "hexists");
    assert_becomes_true(server_count_commands(server, "hexists") > check_count);
    sleep_ms(100);
}

TEST_WITH(no_caller_enters_after_a_restart_while_the_body_runs, WITH_GRACE) {
    take_every_kind();
    assert_ok(locked_lock("fixed", WITH(.lease = 100000)));
    assert_ok(locked_lock("periodic", WITH(.at_least = 200000)));
    server_restart(server);
    FOR_EACH_KIND(kind) {
        assert_busy(acquire_key(kind->key, AS(peer_a, AGAINST(kind), .wait = 0)));
        assert_busy(acquire_key(kind->key, AS(local_peer, AGAINST(kind), .wait = 0)));
    }
    wait_for_losses(KIND_COUNT + 2);
    assert_false(locked_still_held());
    assert_status(locked_lock("plain", nullptr), LOCKED_LOST);
    assert_in_range(server_get_integer(server, "PTTL lock:fixed"), 70000, 100000);
    assert_status(locked_unlock("periodic", nullptr), LOCKED_LOST);
    assert_in_range(server_get_integer(server, "PTTL lock:periodic"), 170000, 200000);
    FOR_EACH_KIND(kind) {
        assert_busy(acquire_key(kind->key, AS(peer_a, AGAINST(kind), .wait = 0)));
        assert_status(release_key(kind->key, WITH(OF(kind))), LOCKED_LOST);
        assert_ok(acquire_key(kind->key, AS(peer_a, AGAINST(kind), .wait = 0)));
    }
    assert_int_equal(count_losses(), KIND_COUNT + 2);
}

TEST(a_restored_key_has_only_the_rest_of_its_lease) {
    assert_ok(locked_lock("key", WITH(.lease = 100000)));
    assert_becomes_true(server_get_integer(server, "PTTL lock:key") < 99000);
    server_restart(server);
    assert_becomes_true(server_get_integer(server, "EXISTS lock:key"));
    /* The time that the restoration spends in transit adds to its TTL. */
    assert_in_range(server_get_integer(server, "PTTL lock:key"), 70000, 99700);
}

TEST_WITH(every_kind_of_acquisition_waits_for_the_end_of_restart_grace, WITH_GRACE) {
    server_kill(server);
    int64_t start = get_time_ms();
    server_restart(server);
    server_execute(server, "SET lock:semaphore 1");
    struct attempt *attempts[KIND_COUNT + 2] = {
        [KIND_COUNT] = start_attempt(acquire_one_permit, "semaphore", WITH(.wait = 0)),
        start_attempt(locked_throttle, "rate", WITH(.wait = 0, .rate = 1, .per = 1000))};
    FOR_EACH_KIND(kind)
        attempts[kind->index] = start_attempt(acquire_key, kind->key, WITH(OF(kind), .wait = 0));
    for (size_t i = 0; i < COUNT_OF(attempts); i++) {
        assert_ok(join_attempt(attempts[i]));
        assert_true(attempts[i]->ended_ms - start >= GRACE_MS);
    }
}

TEST_WITH(a_grace_period_that_outlasts_the_timeout_refuses, "restart_grace=60000") {
    assert_status(locked_try_lock("key", nullptr), LOCKED_UNAVAILABLE);
    assert_contains(locked_last_error(), "restart_grace");
}

TEST_WITH(a_restored_key_is_renewed_and_restored_again, "watchdog=2400") {
    assert_ok(locked_lock("key", nullptr));
    for (int i = 0; i < 2; i++) {
        server_restart(server);
        assert_becomes_true(server_get_integer(server, "EXISTS lock:key"));
    }
    wait_for_renewal("lock:key");
    assert_busy(locked_try_lock("key", AS(peer_a)));
    assert_status(locked_unlock("key", nullptr), LOCKED_LOST);
    assert_int_equal(server_count_keys(server), 0);
    assert_int_equal(count_losses(), 1);
}

TEST(a_key_that_survives_a_restart_is_not_lost_and_gets_its_lease_back) {
    take_every_kind();
    assert_ok(locked_lock("fixed", WITH(.lease = 20000)));
    server_execute(server, "SAVE");
    assert_ok(locked_lock("fixed", WITH(.lease = 100000)));
    server_restart(server);
    assert_becomes_true(server_get_integer(server, "PTTL lock:fixed") > 70000);
    FOR_EACH_KIND(kind)
        assert_ok(release_key(kind->key, WITH(OF(kind))));
    assert_int_equal(count_losses(), 0);
}

/* An untracked key is polled every 500 ms. */
static bool is_server_idle_for_poll_interval(void) {
    long long script_count = server_count_scripts(server);
    sleep_ms(700);
    return server_count_scripts(server) == script_count;
}

#define FOR_EACH_LOCK_KIND(kind) \
    FOR_EACH_KIND(kind)          \
        if ((kind)->permits == 0)

static void keep_every_lock_kind(void) {
    FOR_EACH_LOCK_KIND(kind) {
        assert_ok(locked_lock(kind->key, WITH(OF(kind), .at_least = 200000)));
        assert_ok(locked_unlock(kind->key, nullptr));
    }
}

TEST_WITH(at_least_survives_restarts_after_its_call_has_returned, WITH_GRACE) {
    keep_every_lock_kind();
    for (int i = 0; i < 2; i++) {
        server_restart(server);
        FOR_EACH_LOCK_KIND(kind) {
            assert_busy(locked_lock(kind->key, AS(peer_a, AGAINST(kind), .wait = 0)));
            assert_in_range(server_get_integer(server, "PTTL %s", kind->redis_key), 170000, 200001);
        }
    }
    assert_int_equal(count_losses(), 0);
    assert_ok(locked_shutdown(0));
}

static redisContext *start_command_monitor(void) {
    redisContext *monitor = redisConnectUnix(server->socket_path);
    redisSetTimeout(monitor, (struct timeval){.tv_sec = TEST_TIMEOUT_MS / 1000});
    freeReplyObject(redisCommand(monitor, "MONITOR"));
    return monitor;
}

static void wait_for_command(redisContext *monitor, const char *expected_text) {
    int64_t deadline_ms = get_time_ms() + TEST_TIMEOUT_MS;
    for (bool is_found = false; !is_found;) {
        void *reply = nullptr;
        assert_true(get_time_ms() < deadline_ms);
        assert_int_equal(redisGetReply(monitor, &reply), REDIS_OK);
        is_found = strstr(((redisReply *)reply)->str, expected_text) != nullptr;
        freeReplyObject(reply);
    }
}

TEST(a_kept_key_that_was_removed_is_not_restored_after_a_restart) {
    keep_every_lock_kind();
    redisContext *monitor = start_command_monitor();
    assert_ok(locked_force_unlock("plain", AS(peer_a), nullptr));
    wait_for_command(monitor, "\"del\" \"lock:plain\"");
    wait_for_command(monitor, "\"hexists\" \"lock:plain\"");
    redisFree(monitor);
    assert_becomes_true(is_server_idle_for_poll_interval());
    server_restart(server);
    assert_becomes_true(
        server_get_integer(server, "EXISTS lock:shared lock:written lock:queued lock:fenced") == 4);
    assert_ok(locked_try_lock("plain", AS(peer_a)));
}

TEST(a_key_that_was_removed_during_its_body_is_not_kept_after_a_restart) {
    assert_ok(locked_lock("removed", WITH(.at_least = 200000)));
    assert_ok(locked_lock("intact", WITH(.at_least = 200000)));
    assert_ok(locked_force_unlock("removed", AS(peer_a), nullptr));
    assert_becomes_true(count_losses() == 1);
    server_restart(server);
    assert_becomes_true(server_get_integer(server, "EXISTS lock:intact"));
    assert_status(locked_unlock("removed", nullptr), LOCKED_LOST);
    assert_status(locked_unlock("intact", nullptr), LOCKED_LOST);
    assert_becomes_true(is_server_idle_for_poll_interval());
    assert_ok(locked_try_lock("removed", AS(peer_a)));
}

TEST(the_release_of_a_removed_hold_leaves_the_next_kept_key_monitored) {
    assert_ok(locked_lock("key", AS(local_peer, .at_least = 200000)));
    assert_ok(locked_force_unlock("key", AS(peer_a), nullptr));
    assert_becomes_true(count_losses() == 1);
    assert_ok(locked_lock("key", WITH(.at_least = 200000)));
    assert_ok(locked_unlock("key", nullptr));
    assert_status(locked_unlock("key", AS(local_peer)), LOCKED_LOST);
    assert_becomes_true(is_server_idle_for_poll_interval());
    server_restart(server);
    assert_becomes_true(server_get_integer(server, "EXISTS lock:key"));
}

TEST_WITH(the_memory_for_kept_keys_is_limited, "timeout=20000") {
    constexpr int KEY_COUNT = 600; /* 37 MiB of names */
    static char key[LOCKED_MAX_KEY_SIZE + 1];
    for (int i = 0; i < KEY_COUNT; i++) {
        (void)snprintf(key, sizeof key, "%0*d", LOCKED_MAX_KEY_SIZE, i);
        assert_ok(locked_lock(key, WITH(.at_least = 200000)));
        assert_ok(locked_unlock(key, nullptr));
    }
    assert_becomes_true(was_logged("a restart of the server would lose further ones"));
    assert_busy(locked_try_lock(key, AS(peer_a)));
}

/* Waits until the server has executed a restoration of every kind, and frees `monitor`. */
static void wait_for_restorations(redisContext *monitor) {
    int64_t deadline_ms = get_time_ms() + TEST_TIMEOUT_MS;
    for (unsigned pending_kinds = (1U << KIND_COUNT) - 1; pending_kinds != 0;) {
        void *reply = nullptr;
        assert_true(get_time_ms() < deadline_ms);
        assert_int_equal(redisGetReply(monitor, &reply), REDIS_OK);
        const char *command = ((redisReply *)reply)->str;
        FOR_EACH_KIND(kind) /* a verification lacks the TTL */
            if (strstr(command, kind->redis_key) && strstr(command, "\"30000\""))
                pending_kinds &= ~(1U << kind->index);
        freeReplyObject(reply);
    }
    redisFree(monitor);
}

TEST(a_key_is_not_restored_over_another_holder) {
    take_every_kind();
    proxy_refuse(proxy);
    server_restart(server);
    FOR_EACH_KIND(kind)
        assert_ok(acquire_key(kind->key, AS(peer_a, AGAINST(kind))));
    redisContext *monitor = start_command_monitor();
    proxy_clear_faults(proxy);
    wait_for_restorations(monitor);
    assert_becomes_true(count_losses() == KIND_COUNT);
    FOR_EACH_KIND(kind) {
        assert_status(release_key(kind->key, WITH(OF(kind))), LOCKED_LOST);
        assert_ok(release_key(kind->key, AS(peer_a, AGAINST(kind))));
        assert_ok(acquire_key(kind->key, AS(local_peer, AGAINST(kind))));
    }
}

/* The server's next start has conflicting keys of holders that have released them. */
static void save_former_holders(int64_t lease_ms) {
    FOR_EACH_KIND(kind)
        assert_ok(acquire_key(kind->key, AS(peer_b, AGAINST(kind), .lease = lease_ms)));
    server_execute(server, "SAVE");
    FOR_EACH_KIND(kind)
        release_key(kind->key, AS(peer_b, AGAINST(kind)));
}

TEST_WITH(no_caller_enters_after_a_restart_from_an_old_snapshot,
          "restart_grace=2000&timeout=6000&watchdog=3000") {
    assert_ok(locked_lock("after_grace", AS(peer_b)));
    save_former_holders(2500);
    take_every_kind();
    server_restart(server);
    struct attempt *attempts[KIND_COUNT];
    FOR_EACH_KIND(kind)
        attempts[kind->index] = start_attempt(
            acquire_key, kind->key, WITH(AGAINST(kind), .client = peer_a.client, .wait = 3500));
    FOR_EACH_KIND(kind)
        assert_busy(join_attempt(attempts[kind->index]));
    FOR_EACH_KIND(kind)
        assert_status(release_key(kind->key, WITH(OF(kind))), LOCKED_LOST);
    FOR_EACH_KIND(kind)
        assert_ok(acquire_key(kind->key, AS(peer_a, AGAINST(kind))));
}

TEST(no_waiter_enters_when_the_holder_of_a_conflicting_key_releases_it) {
    take_every_kind();
    proxy_refuse(proxy);
    server_restart(server);
    struct attempt *attempts[KIND_COUNT];
    FOR_EACH_KIND(kind)
        assert_ok(acquire_key(kind->key, AS(peer_b, AGAINST(kind))));
    redisContext *monitor = start_command_monitor();
    proxy_clear_faults(proxy);
    wait_for_restorations(monitor);
    long long script_count = server_count_scripts(server);
    proxy_stall(proxy); /* so that no further restoration precedes the waiters */
    FOR_EACH_KIND(kind)
        attempts[kind->index] = start_attempt(
            acquire_key, kind->key, WITH(AGAINST(kind), .client = peer_a.client, .wait = 400));
    assert_becomes_true(server_count_scripts(server) >= script_count + 2LL * KIND_COUNT);
    FOR_EACH_KIND(kind)
        assert_ok(release_key(kind->key, AS(peer_b, AGAINST(kind))));
    FOR_EACH_KIND(kind)
        assert_busy(join_attempt(attempts[kind->index]));
    proxy_clear_faults(proxy);
    FOR_EACH_KIND(kind) {
        assert_status(release_key(kind->key, WITH(OF(kind))), LOCKED_LOST);
        assert_ok(acquire_key(kind->key, AS(peer_a, AGAINST(kind), .wait = 3 * DETECTION_MS)));
    }
}

/* Redisson's unlock decrements the count of its field, and deletes the key at 0. */
TEST(a_java_holder_has_one_more_count_during_a_conflicting_restoration) {
    static const char FIELD[] = "01234567-89ab-cdef-0123-456789abcdef:1";
    assert_ok(locked_lock("key", nullptr));
    proxy_refuse(proxy);
    server_restart(server);
    server_execute(server, "HSET lock:key %s 1", FIELD);
    server_execute(server, "PEXPIRE lock:key 30000");
    proxy_clear_faults(proxy);
    assert_becomes_true(server_get_integer(server, "HINCRBY lock:key %s 0", FIELD) == 2);
    assert_status(locked_unlock("key", nullptr), LOCKED_LOST);
    assert_becomes_true(server_get_integer(server, "HLEN lock:key") == 1);
    assert_int_equal(server_get_integer(server, "HINCRBY lock:key %s 0", FIELD), 1);
}

TEST_WITH(a_waiter_removes_the_java_count_of_an_expired_restoration, "watchdog=1500") {
    static const char FIELD[] = "01234567-89ab-cdef-0123-456789abcdef:1";
    assert_ok(locked_lock("key", nullptr));
    proxy_refuse(proxy);
    server_execute(server, "DEL lock:key");
    server_execute(server, "HSET lock:key %s 1", FIELD);
    server_execute(server, "PEXPIRE lock:key 100000");
    server_execute(server, "SAVE");
    server_restart(server);
    proxy_clear_faults(proxy);
    assert_becomes_true(server_get_integer(server, "HINCRBY lock:key %s 0", FIELD) == 2);
    proxy_refuse(proxy);
    server_execute(server, "HINCRBY lock:key %s -1", FIELD);
    assert_ok(locked_lock("key", AS(peer_a, .wait = 5000)));
}

TEST(a_kept_key_that_another_holder_displaced_ends_with_its_at_least) {
    assert_ok(locked_lock("key", WITH(.at_least = 2000)));
    assert_ok(locked_unlock("key", nullptr));
    proxy_refuse(proxy);
    server_restart(server);
    assert_ok(locked_lock("key", AS(peer_a)));
    proxy_clear_faults(proxy);
    POLL_UNTIL(server_get_integer(server, "HLEN lock:key") > 1, 2000, )
    assert_becomes_true(server_get_integer(server, "HLEN lock:key") == 1);
    assert_ok(locked_unlock("key", AS(peer_a)));
    assert_ok(locked_try_lock("key", AS(peer_b)));
}

TEST(a_key_is_restored_once_its_other_holder_is_gone) {
    save_former_holders(60000);
    assert_ok(locked_lock("plain", nullptr));
    server_restart(server);
    wait_for_losses(1);
    assert_ok(locked_force_unlock("plain", AS(peer_a), nullptr));
    assert_becomes_true(server_get_integer(server, "EXISTS lock:plain"));
    assert_status(locked_unlock("plain", nullptr), LOCKED_LOST);
    assert_ok(locked_lock("plain", AS(peer_a)));
}

TEST_WITH(a_restoration_that_arrives_after_the_release_is_rolled_back, "timeout=20000") {
    assert_ok(locked_lock("key", nullptr));
    wait_until_monitored();
    proxy_delay_request(proxy, "30000", 700); /* the TTL, which a verification lacks */
    server_restart(server);
    assert_becomes_true(count_losses() == 1 && proxy_get_counts(proxy).pending_rules == 0);
    assert_status(locked_unlock("key", nullptr), LOCKED_LOST);
    assert_becomes_true(server_count_commands(server, "hset") > 0);
    assert_ok(locked_lock("key", AS(peer_a, .wait = DETECTION_MS)));
}

static void assert_nothing_is_restored(void) {
    wait_for_losses(KIND_COUNT);
    FOR_EACH_KIND(kind) {
        assert_ok(acquire_key(kind->key, AS(local_peer, AGAINST(kind), .wait = 0)));
        assert_status(release_key(kind->key, WITH(OF(kind))), LOCKED_LOST);
    }
}

static void remove_every_key(void) {
    server_execute(server, "DEL {lock:limited:parking}:timeout");
    FOR_EACH_KIND(kind)
        if (kind->permits == 0)
            assert_ok(locked_force_unlock(kind->key, AS(peer_a), nullptr));
}

TEST(a_removed_key_is_detected_without_polling) {
    take_every_kind();
    wait_until_monitored();
    assert_becomes_true(is_server_idle_for_poll_interval()); /* once tracking has started */
    remove_every_key();
    assert_nothing_is_restored();
}

TEST(a_flush_is_detected) {
    take_every_kind();
    wait_until_monitored();
    server_execute(server, "FLUSHALL");
    assert_nothing_is_restored();
}

TEST(a_key_removed_before_its_first_verification_is_detected) {
    take_every_kind();
    remove_every_key();
    assert_nothing_is_restored();
}

TEST_WITH(a_key_removed_after_a_renewal_is_detected, "watchdog=15000") {
    take_every_kind();
    long long expiry_count = server_count_commands(server, "pexpire");
    assert_becomes_true(server_count_commands(server, "pexpire") >= expiry_count + KIND_COUNT + 2);
    remove_every_key();
    assert_nothing_is_restored();
}

TEST(a_removed_key_is_detected_without_the_tracking_permission) {
    server_execute(server, "ACL SETUSER app on >secret ~* &* +@all -client");
    reconfigure(deployment->url, "user=app&password=secret");
    take_every_kind();
    wait_until_monitored();
    remove_every_key();
    assert_nothing_is_restored();
}
