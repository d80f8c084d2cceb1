/* A server that comes back without its data, long before the holder's next renewal. */
#include "topology/fixture.h"

/* The holder may restore its key first. */
static void take_key_by_force(void) {
    assert_becomes_true(locked_force_unlock("key", AS(peer_a), nullptr) == LOCKED_OK &&
                        locked_try_lock("key", AS(peer_a)) == LOCKED_OK);
}

static void assert_release_reports_the_loss(enum deployment_kind kind) {
    deploy(kind, (struct deployment_options){.node_count = 1}, "watchdog=120000");
    assert_ok(locked_lock("key", WITH()));
    server_restart(server);
    take_key_by_force();
    assert_status(locked_unlock("key", nullptr), LOCKED_LOST);
    assert_ok(locked_unlock("key", AS(peer_a)));
}

TEST(the_release_reports_the_loss) {
    assert_release_reports_the_loss(DEPLOY_SINGLE);
}

TEST(the_release_reports_the_loss_behind_a_proxy) {
    assert_release_reports_the_loss(DEPLOY_NUTCRACKER);
}

TEST(the_release_reports_the_loss_on_a_promoted_replica) {
    deploy(DEPLOY_REPLICATED, (struct deployment_options){.proxied = true},
           "replicas=0&watchdog=120000");
    proxy_refuse(deployment->replication_links[1]);
    assert_ok(locked_lock("key", WITH()));
    server_kill(server);
    server_execute(deployment->nodes[1], "REPLICAOF NO ONE");
    take_key_by_force();
    assert_status(locked_unlock("key", nullptr), LOCKED_LOST);
}

TEST(the_holder_restores_its_key_behind_a_proxy) {
    deploy(DEPLOY_NUTCRACKER, (struct deployment_options){.node_count = 1},
           "restart_grace=2000&timeout=6000");
    assert_ok(locked_lock("key", WITH()));
    server_restart(server);
    assert_busy(locked_lock("key", AS(peer_a, .wait = 3500)));
    assert_status(locked_unlock("key", nullptr), LOCKED_LOST);
    assert_ok(locked_lock("key", AS(peer_a)));
}

TEST(a_key_that_at_least_keeps_is_restored_behind_a_proxy) {
    deploy(DEPLOY_NUTCRACKER, (struct deployment_options){.node_count = 1}, "");
    assert_ok(locked_lock("key", WITH(.at_least = 200000)));
    assert_ok(locked_unlock("key", nullptr));
    server_restart(server);
    assert_becomes_true(has_lock(0, "key"));
}

/* A release checks one field, and a verification of a kept key two. */
static long long count_verifications(int release_count) {
    return (server_count_commands(server, "hexists") - release_count) / 2;
}

TEST(a_sample_of_many_kept_keys_is_polled_behind_a_proxy_and_all_are_restored) {
    constexpr int KEY_COUNT = 1000;
    constexpr long long SAMPLE_SIZE = 100;
    constexpr int POLL_INTERVAL_MS = 500;
    deploy(DEPLOY_NUTCRACKER, (struct deployment_options){.node_count = 1}, "");
    int64_t start_ms = get_time_ms();
    for (int i = 0; i < KEY_COUNT; i++) {
        char key[16];
        snprintf(key, sizeof key, "key%d", i);
        assert_ok(locked_lock(key, WITH(.at_least = 200000)));
        assert_ok(locked_unlock(key, nullptr));
    }
    long long poll_count = 0;
    assert_becomes_true((poll_count = count_verifications(KEY_COUNT) - KEY_COUNT) >= KEY_COUNT / 2);
    assert_in_range(poll_count, 0,
                    (1 + (get_time_ms() - start_ms) / POLL_INTERVAL_MS) * SAMPLE_SIZE);
    server_restart(server);
    assert_becomes_true(server_get_integer(server, "KEYS lock:key*") == KEY_COUNT);
}

TEST(the_holder_restores_its_key_on_a_promoted_replica) {
    deploy(DEPLOY_REPLICATED, (struct deployment_options){.proxied = true}, "replicas=0");
    proxy_refuse(deployment->replication_links[1]);
    assert_ok(locked_lock("key", WITH()));
    server_kill(server);
    server_execute(deployment->nodes[1], "REPLICAOF NO ONE");
    assert_becomes_true(has_lock(1, "key"));
    assert_status(locked_unlock("key", nullptr), LOCKED_LOST);
    assert_false(has_lock(1, "key"));
}
