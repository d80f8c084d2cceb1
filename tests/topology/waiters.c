/* A waiter's connections stay open to a former primary, which keeps its copy of the lock. */
#include "topology/fixture.h"

#include <unistd.h>

static struct attempt *wait_behind_a_long_lease(void) {
    server_execute(server, "HSET lock:key holder:1 1");
    server_execute(server, "PEXPIRE lock:key 600000");
    assert_becomes_true(has_lock(1, "key"));
    struct attempt *waiter = start_attempt(locked_lock, "key", AS(local_peer));
    assert_becomes_true(count_subscribers("redisson_lock__channel:{lock:key}") == 1);
    /* After its first probe, it opens no connection that could tell it of a change. */
    assert_becomes_true(server_count_commands(server, "renamenx") > 0);
    return waiter;
}

static void assert_enters_on_the_second_node(struct attempt *waiter) {
    int64_t start = get_time_ms();
    server_execute(deployment->nodes[1], "DEL lock:key");
    assert_ok(join_attempt(waiter));
    assert_in_range(get_time_ms() - start, 0, 2000 + TOLERANCE_MS);
    assert_true(has_lock(1, "key"));
}

static void deploy_pair(void) {
    deploy(DEPLOY_REPLICATED, (struct deployment_options){.proxied = true}, nullptr);
}

TEST(it_leaves_a_demoted_primary) {
    deploy_pair();
    struct attempt *waiter = wait_behind_a_long_lease();
    promote_replica();
    demote_primary();
    assert_enters_on_the_second_node(waiter);
}

TEST(it_leaves_a_primary_that_does_not_know_of_its_successor) {
    deploy_pair();
    struct attempt *waiter = wait_behind_a_long_lease();
    promote_replica();
    assert_enters_on_the_second_node(waiter);
}

/* The former primary comes back empty, and is the only one that takes a new connection. */
TEST(it_stays_with_a_primary_that_is_merely_full) {
    deploy_pair();
    promote_replica();
    server_restart(server);
    struct test_server *successor = deployment->nodes[1];
    assert_ok(locked_lock("key", AS(peer_a, .lease = 600000)));
    struct attempt *waiter = start_attempt(locked_lock, "key", AS(local_peer));
    assert_becomes_true(server_get_info_integer(successor, "pubsub_channels") > 0 &&
                        server_count_commands(successor, "renamenx") > 0);
    server_execute(successor, "CONFIG SET maxclients 1");
    assert_becomes_true(server_get_info_integer(successor, "rejected_connections") >= 2 ||
                        waiter->ended_ms != 0);
    assert_false(has_lock(0, "key"));
    assert_ok(locked_unlock("key", AS(peer_a)));
    assert_ok(join_attempt(waiter));
    assert_true(has_lock(1, "key"));
}

TEST(it_leaves_a_full_primary_for_its_successor) {
    deploy_pair();
    struct attempt *waiter = wait_behind_a_long_lease();
    server_execute(server, "CONFIG SET maxclients 1");
    promote_replica();
    assert_enters_on_the_second_node(waiter);
}

TEST(it_leaves_a_primary_that_sentinel_has_replaced) {
    deploy(DEPLOY_SENTINEL, (struct deployment_options){0}, nullptr);
    struct attempt *waiter = wait_behind_a_long_lease();
    server_execute(deployment->sentinels[0], "SENTINEL FAILOVER " SENTINEL_MASTER_NAME);
    assert_becomes_true(sentinel_get_primary(deployment, 0) == 1);
    assert_enters_on_the_second_node(waiter);
}

/* As with a managed service's DNS name. */
TEST(it_follows_a_single_address_that_has_moved) {
    deploy_pair();
    char *address = format_string("%s/primary", server->directory);
    char *url = format_string("unix://%s", address);
    assert_int_equal(symlink(server->socket_path, address), 0);
    reconfigure(url, "replicas=0");
    struct attempt *waiter = wait_behind_a_long_lease();
    promote_replica();
    assert_int_equal(unlink(address), 0);
    assert_int_equal(symlink(deployment->nodes[1]->socket_path, address), 0);
    demote_primary();
    assert_enters_on_the_second_node(waiter);
    free(url);
    free(address);
}
