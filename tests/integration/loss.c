/* Loss detection: every loss is reported, and no loss is reported falsely. */
#include "integration/fixture/actors.h"
#include "sync/context/thread_state.h"
#include "sync/engine/grant_command.h"

TEST_WITH(a_partitioned_holder_detects_the_loss_before_another_acquires, SHORT_WATCHDOG) {
    struct locked_owner *owners[KIND_COUNT] = {0};
    FOR_EACH_KIND(kind) {
        owners[kind->index] = locked_owner_new();
        assert_ok(acquire_key(kind->key, WITH(OF(kind), .owner = owners[kind->index])));
    }
    proxy_discard_traffic(proxy);
    FOR_EACH_KIND(kind) {
        assert_ok(acquire_key(kind->key, AS(peer_a, AGAINST(kind))));
        assert_false(locked_owner_still_held(owners[kind->index]));
    }
    assert_becomes_true(count_losses() == KIND_COUNT);
    proxy_clear_faults(proxy);
    FOR_EACH_KIND(kind) {
        assert_status(locked_owner_free(owners[kind->index]), LOCKED_LOST);
        assert_ok(release_key(kind->key, AS(peer_a, AGAINST(kind))));
    }
    assert_int_equal(count_losses_of("plain"), 1);
    assert_int_equal(count_losses(), KIND_COUNT);
}

TEST(the_deadline_counts_from_before_the_request) {
    proxy_delay_reply(proxy, "lock:key", 400);
    assert_ok(locked_lock("key", WITH(.lease = 1200)));
    proxy_discard_traffic(proxy); /* so that only the local deadline can report the expiry */
    assert_becomes_true(!server_get_integer(server, "EXISTS lock:key"));
    assert_false(locked_still_held());
}

TEST(a_grant_that_arrives_after_its_lease_is_not_used) {
    proxy_delay_reply(proxy, "lock:key", 600);
    struct attempt *late =
        start_attempt(locked_lock, "key", AS(local_peer, .lease = 300, .wait = 0));
    assert_becomes_true(server_count_commands(server, "pexpire") > 0);
    assert_ok(locked_lock("key", AS(peer_a)));
    assert_int_not_equal(join_attempt(late), LOCKED_OK);
}

TEST_WITH(a_deleted_key_is_reported_lost_and_not_reacquired, SHORT_WATCHDOG) {
    FOR_EACH_KIND(kind)
        assert_ok(acquire_key(kind->key, WITH(OF(kind))));
    server_execute(server, "FLUSHALL");
    assert_becomes_true(count_losses() == KIND_COUNT);
    assert_false(locked_still_held());
    assert_false(locked_held_by_me("plain", nullptr));
    FOR_EACH_KIND(kind) {
        assert_int_equal(server_get_integer(server, "EXISTS %s", kind->redis_key), 0);
        assert_status(release_key(kind->key, WITH(OF(kind))), LOCKED_LOST);
    }
}

TEST(a_loss_detected_by_the_release_runs_the_callback) {
    FOR_EACH_KIND(kind) {
        assert_ok(acquire_key(kind->key, WITH(OF(kind))));
        server_execute(server, "FLUSHALL");
        assert_ok(acquire_key(kind->key, AS(peer_a, AGAINST(kind))));
        assert_status(release_key(kind->key, WITH(OF(kind))), LOCKED_LOST);
        assert_ok(release_key(kind->key, AS(peer_a, AGAINST(kind))));
    }
    assert_becomes_true(count_losses() == KIND_COUNT);
}

TEST(an_expired_hold_stops_blocking_local_owners) {
    assert_ok(locked_lock("key", WITH(.lease = 300)));
    assert_ok(locked_lock("key", AS(local_peer)));
    assert_false(locked_still_held());
    assert_status(locked_unlock("key", nullptr), LOCKED_LOST);
    assert_busy(locked_try_lock("key", AS(peer_a)));
    assert_ok(locked_unlock("key", AS(local_peer)));
}

TEST(one_lost_key_of_a_list_loses_the_call_and_frees_the_rest) {
    const char *keys[] = {"a", "b", "c"};
    assert_ok(locked_lock_all(keys, 3, nullptr));
    server_execute(server, "DEL lock:b");
    assert_status(locked_unlock_all(keys, 3, nullptr), LOCKED_LOST);
    assert_int_equal(server_count_keys(server), 0);
}

TEST_WITH(a_failed_renewal_is_retried, "watchdog=1800") {
    assert_ok(locked_lock("key", nullptr));
    const char *renewal = "\n1800\r"; /* the TTL, which a verification lacks */
    proxy_drop_request(proxy, renewal);
    proxy_inject_reply(proxy, renewal, "-BUSY Redis is busy running a script\r\n");
    proxy_inject_reply(proxy, renewal, "-LOADING Redis is loading the dataset in memory\r\n");
    proxy_inject_reply(proxy, renewal, "-ERR only the engine retries this\r\n");
    wait_for_renewal("lock:key");
    assert_int_equal(proxy_get_counts(proxy).pending_rules, 0);
    assert_ok(locked_unlock("key", nullptr));
    assert_int_equal(count_losses(), 0);
}

TEST_WITH(renewal_works_again_after_a_loss, SHORT_WATCHDOG) {
    assert_ok(locked_lock("key", nullptr));
    server_restart(server);
    assert_becomes_true(!locked_still_held());
    assert_status(locked_unlock("key", nullptr), LOCKED_LOST);
    assert_ok(locked_lock("key", nullptr));
    wait_for_renewal("lock:key");
    assert_ok(locked_unlock("key", nullptr));
}

static atomic_bool callback_entered, callback_may_return;

static void block_in_callback(const char *key, size_t key_size, void *context) {
    (void)key_size, (void)context;
    callback_entered = strcmp(key, "deleted") == 0;
    WAIT_UNTIL(callback_may_return);
}

static void block_in_log(const char *message, void *context) {
    (void)message, (void)context;
    WAIT_UNTIL(callback_may_return);
}

TEST_WITH(a_slow_callback_or_log_never_delays_a_renewal, SHORT_WATCHDOG) {
    locked_on_lost(block_in_callback, nullptr);
    locked_set_log(block_in_log, nullptr);
    assert_ok(locked_lock("kept", nullptr));
    assert_ok(locked_lock("deleted", AS(local_peer)));
    server_execute(server, "DEL lock:deleted");
    sleep_ms(WATCHDOG_MS * 2);
    bool kept = locked_still_held() && server_get_integer(server, "EXISTS lock:kept");
    callback_may_return = true;
    assert_true(kept);
    assert_becomes_true(callback_entered);
}

/* exit() lowers `max_end` after the last handler that a test could register. */
TEST(a_renewal_in_flight_does_not_extend_a_grant_past_a_lowered_max_end) {
    assert_ok(locked_lock("key", WITH(.lease = 60000)));
    struct grant *grant = get_owner(nullptr)->refs->grant;
    nanos now = read_clock();
    lock_shard(grant->lock->shard);
    struct command *renewal = locked_create_lease_command(grant, STORE_RENEW, 600000, now);
    nanos max_end = grant->max_end = grant->deadline;
    renewal->request.result =
        (struct store_result){.outcome = STORE_ACCEPTED, .lease_end = add_ms(now, 300000)};
    locked_apply_renewal(renewal, now);
    nanos end = max_i64(grant->deadline, grant->ttl_end);
    locked_unlock_shard(grant->lock->shard);
    locked_command_free(renewal);
    assert_int_equal(end, max_end);
}
