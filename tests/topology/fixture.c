#include "topology/fixture.h"

static void reopen_client(struct test_client *peer) {
    REQUIRE_OK(locked_client_close(peer->client, TEST_TIMEOUT_MS));
    REQUIRE_OK(locked_client_open(getenv("LOCKED_URL"), &peer->client));
}

void reconnect_clients(const char *url, const char *settings) {
    set_locked_url(url, settings);
    reconfigure(url, settings);
    reopen_client(&peer_a);
    reopen_client(&peer_b);
}

void deploy(enum deployment_kind kind, struct deployment_options options, const char *settings) {
    deployment_stop(deployment);
    deployment = deployment_start(kind, &options);
    server = deployment->nodes[0];
    proxy = deployment->proxies[0];
    reconnect_clients(deployment->url, settings);
}

bool has_lock(int node, const char *key) {
    return server_get_integer(deployment->nodes[node], "KEYS lock:%s", key) == 1;
}

void promote_replica(void) {
    proxy_refuse(deployment->replication_links[1]);
    server_execute(deployment->nodes[1], "REPLICAOF NO ONE");
}

void demote_primary(void) {
    server_execute(server, "REPLICAOF 127.0.0.1 %d",
                   proxy_get_port(deployment->replication_links[1]));
}

void deploy_quorum(const char *settings, int64_t watchdog_ms) {
    deploy(DEPLOY_QUORUM, (struct deployment_options){.proxied = true}, settings);
    deployment_await_uptime(deployment, watchdog_ms);
    assert_ok(locked_lock("warm", WITH()));
    assert_ok(locked_unlock("warm", nullptr));
}

int count_copies(const char *key) {
    return has_lock(0, key) + has_lock(1, key) + has_lock(2, key);
}
