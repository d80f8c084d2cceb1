/* Faults behind twemproxy, which reports them as errors of its own. */
#include "topology/fixture.h"

static void deploy_proxy(void) {
    deploy(DEPLOY_NUTCRACKER, (struct deployment_options){.node_count = 1, .proxied = true},
           nullptr);
    assert_ok(locked_lock("warm", AS(local_peer)));
}

TEST(a_wait_outlasts_a_server_that_disconnects) {
    deploy_proxy();
    proxy_stall(proxy);
    struct attempt *waiter = start_attempt(locked_lock, "key", AS(local_peer));
    assert_becomes_true(proxy_get_counts(proxy).held_bytes > 0);
    server_restart(server);
    proxy_clear_faults(proxy);
    assert_ok(join_attempt(waiter));
}

TEST(a_grant_whose_reply_is_lost_counts_once) {
    deploy_proxy();
    FOR_EACH_KIND(kind) {
        proxy_drop_reply(proxy, kind->redis_key);
        assert_ok(acquire_key(kind->key, WITH(OF(kind))));
        assert_int_equal(proxy_get_counts(proxy).pending_rules, 0);
        assert_ok(release_key(kind->key, WITH(OF(kind))));
        assert_ok(acquire_key(kind->key, AS(peer_a, AGAINST(kind), .wait = 0)));
    }
}

/* After one of these errors, twemproxy disconnects from the server and reports "Invalid argument".
 */
TEST(a_wait_outlasts_a_server_that_is_loading_or_busy) {
    deploy_proxy();
    proxy_inject_reply(proxy, "lock:key", "-LOADING Redis is loading the dataset in memory\r\n");
    proxy_inject_reply(proxy, "lock:key", "-BUSY Redis is busy running a script\r\n");
    proxy_inject_reply(proxy, "lock:key", "-OOM command not allowed\r\n");
    assert_ok(locked_lock("key", WITH()));
    assert_int_equal(proxy_get_counts(proxy).pending_rules, 0);
}

TEST(a_lock_on_a_server_that_may_evict_is_refused_and_rolled_back) {
    deploy_proxy();
    server_execute(server, "CONFIG SET maxmemory-policy allkeys-lru");
    server_execute(server, "CONFIG SET maxmemory 100mb");
    assert_becomes_true(locked_try_lock("key", WITH()) == LOCKED_UNAVAILABLE ||
                        locked_unlock("key", nullptr) != LOCKED_OK);
    assert_contains(locked_last_error(), "allow_eviction=true");
    assert_becomes_true(!has_lock(0, "key"));
    assert_ok(locked_unlock("warm", AS(local_peer)));
}
