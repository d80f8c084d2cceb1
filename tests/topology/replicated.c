/* A primary that is cut off from its replica, but still answers its clients. */
#include "topology/fixture.h"

static void deploy_pair(const char *settings) {
    deploy(DEPLOY_REPLICATED, (struct deployment_options){.proxied = true}, settings);
}

static void cut_replication(void) {
    proxy_refuse(deployment->replication_links[1]);
    assert_becomes_true(server_get_info_integer(server, "connected_slaves") == 0);
}

TEST(its_holder_knows_before_anyone_enters_on_the_promoted_replica) {
    deploy_pair(LONG_WATCHDOG);
    /* The holder is on the old primary's side of the partition. */
    reconfigure(server->url, LONG_WATCHDOG "&replicas=1");
    assert_ok(locked_lock("key", WITH()));
    cut_replication();
    long long scripts = server_count_scripts(server);
    server_execute(deployment->nodes[1], "REPLICAOF NO ONE");

    assert_ok(locked_lock("key", AS(peer_a)));
    assert_false(locked_still_held());
    assert_true(has_lock(1, "key"));
    assert_true(server_count_scripts(server) > scripts); /* it did try to renew there */
    assert_status(locked_unlock("key", nullptr), LOCKED_LOST);
    assert_ok(locked_unlock("key", AS(peer_a)));
}

TEST(its_grant_is_refused_and_rolled_back) {
    deploy_pair("watchdog=120000");
    assert_ok(locked_lock("warm", WITH()));
    cut_replication();
    assert_status(locked_try_lock("key", nullptr), LOCKED_UNAVAILABLE);
    assert_contains(locked_last_error(), "replicas");
    assert_becomes_true(!has_lock(0, "key"));

    server_kill(server);
    server_execute(deployment->nodes[1], "REPLICAOF NO ONE");
    assert_ok(locked_lock("key", WITH()));
    assert_true(has_lock(1, "key"));
    assert_ok(locked_unlock("warm", nullptr));
}

TEST(no_client_returns_to_it_while_its_successor_is_unreachable) {
    deploy_pair("watchdog=120000");
    promote_replica();
    assert_ok(locked_lock("key", AS(peer_a)));
    assert_busy(locked_try_lock("key", nullptr));
    proxy_refuse(deployment->proxies[1]);
    assert_status(locked_lock("key", WITH(.wait = 500)), LOCKED_UNAVAILABLE);
    assert_contains(locked_last_error(), "is not its successor");
    assert_false(has_lock(0, "key"));

    proxy_clear_faults(deployment->proxies[1]);
    assert_becomes_true(locked_try_lock("key", nullptr) == LOCKED_BUSY);
}

TEST(without_acknowledgements_its_grant_is_lost_and_the_holder_notified) {
    deploy_pair("replicas=0&watchdog=6000");
    cut_replication();
    assert_ok(locked_lock("key", WITH()));
    server_execute(deployment->nodes[1], "REPLICAOF NO ONE");

    assert_ok(locked_lock("key", AS(peer_a)));
    server_kill(server); /* only now, or the holder could restore its key before peer_a takes it */
    assert_becomes_true(count_losses_of("key") == 1);
    assert_status(locked_unlock("key", nullptr), LOCKED_LOST);
    assert_ok(locked_unlock("key", AS(peer_a)));
}
