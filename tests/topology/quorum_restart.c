/* Holds on a quorum whose servers are unreachable for a while, or restart without their data. */
#include "topology/fixture.h"

static constexpr int LONG_LEASE_MS = 600000;

/* A re-entry needs no server that has been up for its lease. */
static void acquire_long_lease(const char *key) {
    assert_ok(locked_lock(key, WITH()));
    assert_ok(locked_lock(key, WITH(.lease = LONG_LEASE_MS)));
    assert_ok(locked_unlock(key, nullptr));
}

static void apply_to_proxies(void (*action)(struct fault_proxy *proxy)) {
    for (int i = 0; i < deployment->node_count; i++)
        action(deployment->proxies[i]);
}

static void connect_without_proxies(struct test_client *peer, const char *settings) {
    struct test_server **nodes = deployment->nodes;
    char *url = format_string("%s&topology=quorum&addr=127.0.0.1:%d&addr=127.0.0.1:%d&%s",
                              nodes[0]->url, nodes[1]->port, nodes[2]->port, settings);
    assert_ok(locked_client_close(peer->client, TEST_TIMEOUT_MS));
    assert_ok(locked_client_open(url, &peer->client));
    free(url);
}

TEST(a_release_is_retried_until_the_ttl_ends) {
    deploy_quorum(SHORT_WATCHDOG, WATCHDOG_MS);
    acquire_long_lease("key");
    apply_to_proxies(proxy_refuse);
    assert_status(locked_unlock("key", nullptr), LOCKED_LOST);
    int64_t released_ms = get_time_ms();
    WAIT_UNTIL(get_time_ms() > released_ms + WATCHDOG_MS);
    apply_to_proxies(proxy_clear_faults);
    assert_ok(locked_lock("key", AS(peer_a)));
}

static void wait_for_two_verifications(struct test_server *node) {
    long long check_count = server_count_commands(node, "hexists");
    assert_becomes_true(server_count_commands(node, "hexists") >= check_count + 2);
}

TEST(a_release_reconnects_to_a_server_that_was_unreachable) {
    deploy_quorum(LONG_WATCHDOG, LONG_WATCHDOG_MS);
    acquire_long_lease("key");
    assert_becomes_true(server_get_integer(deployment->nodes[0], "PTTL lock:key") >
                        LONG_WATCHDOG_MS);
    proxy_refuse(deployment->proxies[0]);
    assert_ok(locked_lock("other", WITH()));
    assert_ok(locked_unlock("other", nullptr));
    wait_for_two_verifications(deployment->nodes[1]); /* the callers' reconnection has failed */
    proxy_clear_faults(deployment->proxies[0]);
    wait_for_two_verifications(deployment->nodes[0]);
    assert_ok(locked_unlock("key", nullptr));
    assert_becomes_true(count_copies("key") == 0);
}

TEST(a_long_lease_is_lost_before_restarted_servers_admit_another_holder) {
    deploy_quorum(SHORT_WATCHDOG, WATCHDOG_MS);
    connect_without_proxies(&peer_a, SHORT_WATCHDOG);
    acquire_long_lease("key");
    apply_to_proxies(proxy_refuse);
    server_restart(deployment->nodes[0]);
    server_restart(deployment->nodes[1]);
    assert_ok(locked_lock("key", AS(peer_a)));
    assert_false(locked_still_held());
    apply_to_proxies(proxy_clear_faults);
    assert_status(locked_unlock("key", nullptr), LOCKED_LOST);

    /* The servers may have lost an earlier call's key with the same options. */
    assert_status(locked_try_lock("job", AS(peer_a, .at_least = LONG_LEASE_MS)),
                  LOCKED_UNAVAILABLE);
    assert_contains(locked_last_error(), "600000 ms");
}

static void acquire_every_kind(void) {
    FOR_EACH_KIND(kind)
        assert_ok(acquire_key(kind->key, WITH(OF(kind))));
}

/* Every background request checks its field once, and the second after a copy follows its
 * confirmation. */
static void wait_for_confirmed_copies(struct test_server *node) {
    int key_count = 0;
    FOR_EACH_KIND(kind) {
        assert_becomes_true(count_copies(kind->key) == deployment->node_count);
        key_count++;
    }
    long long check_count = server_count_commands(node, "hexists");
    assert_becomes_true(server_count_commands(node, "hexists") >= check_count + 3LL * key_count);
}

TEST(a_hold_survives_successive_restarts_and_its_release_removes_the_copies) {
    deploy_quorum(LONG_WATCHDOG, LONG_WATCHDOG_MS);
    acquire_every_kind();
    proxy_delay(deployment->proxies[0], 0, 20000); /* so that the majority decides without it */
    for (int i = 0; i < 2; i++) {
        server_restart(deployment->nodes[i]);
        wait_for_confirmed_copies(deployment->nodes[i]);
    }
    FOR_EACH_KIND(kind) {
        assert_ok(release_key(kind->key, WITH(OF(kind))));
        assert_becomes_true(count_copies(kind->key) == 0);
    }
    for (int i = 0; i < deployment->node_count; i++)
        assert_int_equal(server_get_info_integer(deployment->nodes[i], "expired_keys"), 0);
}

TEST(no_caller_enters_after_a_majority_has_restarted_at_once) {
    deploy_quorum(LONG_WATCHDOG, LONG_WATCHDOG_MS);
    acquire_every_kind();
    server_kill(deployment->nodes[1]);
    server_restart(deployment->nodes[0]);
    server_restart(deployment->nodes[1]);
    deployment_await_uptime(deployment, LONG_WATCHDOG_MS);
    FOR_EACH_KIND(kind) {
        assert_busy(acquire_key(kind->key, AS(peer_a, AGAINST(kind), .wait = 0)));
        assert_status(release_key(kind->key, WITH(OF(kind))), LOCKED_LOST);
        assert_ok(acquire_key(kind->key, AS(peer_a, AGAINST(kind))));
    }
}

TEST(no_caller_enters_after_one_server_missed_the_acquisition_and_another_failed) {
    deploy_quorum(LONG_WATCHDOG, LONG_WATCHDOG_MS);
    connect_without_proxies(&peer_a, LONG_WATCHDOG);
    proxy_refuse(deployment->proxies[2]);
    acquire_every_kind();
    proxy_refuse(deployment->proxies[1]);
    proxy_clear_faults(deployment->proxies[2]);
    int64_t end_ms = get_time_ms() + LONG_WATCHDOG_MS + 300;
    FOR_EACH_KIND(kind) {
        int64_t wait_ms = end_ms > get_time_ms() ? end_ms - get_time_ms() : 0;
        assert_busy(acquire_key(kind->key, AS(peer_a, AGAINST(kind), .wait = wait_ms)));
    }
    FOR_EACH_KIND(kind) {
        assert_status(release_key(kind->key, WITH(OF(kind))), LOCKED_LOST);
        assert_ok(acquire_key(kind->key, AS(peer_a, AGAINST(kind))));
    }
}

TEST(a_hold_is_restored_if_a_server_restarts_between_its_vote_and_the_majority) {
    deploy_quorum(LONG_WATCHDOG, LONG_WATCHDOG_MS);
    assert_ok(locked_lock("monitored", WITH())); /* its verifications detect the restart */
    proxy_inject_reply(deployment->proxies[2], "lock:key", "-ERR injected\r\n");
    proxy_delay_reply(deployment->proxies[0], "lock:key", 1500);
    struct attempt *attempt = start_attempt(locked_lock, "key", AS(local_peer));
    assert_becomes_true(has_lock(1, "key"));
    server_restart(deployment->nodes[1]);
    assert_ok(join_attempt(attempt));
    assert_becomes_true(has_lock(1, "key"));
}

TEST(a_copy_that_follows_another_holder_has_no_vote) {
    deploy_quorum(LONG_WATCHDOG, LONG_WATCHDOG_MS);
    assert_ok(locked_lock("key", WITH()));
    assert_becomes_true(count_copies("key") == 3);
    proxy_delay_request(deployment->proxies[2], "waiting_writer", 400); /* a key of the copy */
    server_execute(deployment->nodes[2], "DEL lock:key");
    assert_becomes_true(proxy_get_counts(deployment->proxies[2]).pending_rules == 0);
    server_execute(deployment->nodes[0], "DEL lock:key");
    if (locked_try_lock("key", AS(peer_a)) != LOCKED_OK)
        return; /* the copy arrived first */
    locked_unlock("key", AS(peer_a));
    assert_becomes_true(has_lock(2, "key") || count_losses() > 0);
    assert_status(locked_unlock("key", nullptr), LOCKED_LOST);
}
