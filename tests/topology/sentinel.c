/* Holds and waiters follow Sentinel's failovers, while the first Sentinel in the URL is down. */
#include "topology/fixture.h"

#define CHANNEL "redisson_lock__channel:{lock:key}"

static bool both_name_the_replica(void) {
    return sentinel_get_primary(deployment, 1) == 1 && sentinel_get_primary(deployment, 2) == 1;
}

static void ask_for_failover(void) {
    freeReplyObject(
        server_call(deployment->sentinels[1], "SENTINEL FAILOVER " SENTINEL_MASTER_NAME));
}

TEST(renewals_and_waiters_move_to_the_new_primary) {
    deploy(DEPLOY_SENTINEL, (struct deployment_options){0}, "watchdog=15000");
    assert_ok(locked_lock("key", WITH()));
    struct attempt *waiter = start_attempt(locked_lock, "key", AS(peer_a, .wait = LOCKED_FOREVER));
    assert_becomes_true(count_subscribers(CHANNEL) == 1);
    server_kill(deployment->sentinels[0]);

    ask_for_failover();
    assert_becomes_true(both_name_the_replica());
    server_execute(server, "REPLICAOF 127.0.0.1 %d", deployment->nodes[1]->port);
    /* As Sentinel would, but the holder keeps its connection, and so meets READONLY. */
    server_execute(server, "CLIENT KILL TYPE pubsub");
    server = deployment->nodes[1];
    long long expiry = get_time_ms() + server_get_integer(server, "PTTL lock:key");
    assert_becomes_true(get_time_ms() + server_get_integer(server, "PTTL lock:key") >
                        expiry + 2000);
    assert_becomes_true(count_subscribers(CHANNEL) == 1);

    assert_true(is_blocked(waiter));
    assert_ok(locked_unlock("key", nullptr));
    assert_ok(join_attempt(waiter));
    assert_int_equal(count_losses(), 0);
}

TEST(a_hold_survives_and_locking_resumes_when_no_replica_is_left) {
    deploy(DEPLOY_SENTINEL, (struct deployment_options){.failover_ms = 1500}, "watchdog=120000");
    assert_ok(locked_lock("key", WITH(.fenced = true)));
    uint64_t token = locked_token();
    server_kill(deployment->sentinels[0]);
    server_kill(server);

    assert_ok(locked_lock("other", AS(local_peer, .wait = 3 * TEST_TIMEOUT_MS)));
    assert_true(has_lock(1, "other"));
    assert_becomes_true(locked_try_lock("key", AS(peer_a)) == LOCKED_BUSY);
    assert_ok(locked_unlock("key", nullptr));
    assert_ok(locked_lock("key", WITH(.client = peer_a.client, .fenced = true)));
    assert_true(locked_token() > token);
}
