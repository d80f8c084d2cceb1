/* A primary with replicas, and the Sentinels that watch them. */
#include "support/deployment_parts.h"

#include "support/wait.h"

#include <stdlib.h>
#include <string.h>

enum {
    SENTINEL_QUORUM = 2
};

static bool is_online(struct test_server *primary, int replica) {
    char *field = format_string("slave%d", replica);
    bool online = strstr(server_get_info(primary, field), "state=online") != nullptr;
    free(field);
    return online;
}

void await_replicas(struct test_server *primary, int count) {
    for (int i = 0; i < count; i++)
        WAIT_UNTIL(is_online(primary, i));
    /* An online replica may not be sent writes yet. This write needs no slot, but must wait until
     * now: it aborts a synchronization, and Redis 6.2 can then stop answering. */
    server_execute(primary, "FLUSHALL");
    WAIT_UNTIL(server_get_integer(primary, "WAIT %d 100", count) == count);
}

void form_replication(struct deployment *deployment) {
    for (int i = 0; i < deployment->node_count; i++) {
        struct test_server *node = deployment->nodes[i];
        int primary_port = deployment_get_port(deployment, 0);
        if (i > 0 && deployment->proxies[i] && deployment->kind == DEPLOY_REPLICATED) {
            deployment->replication_links[i] = proxy_start(deployment->nodes[0]->port);
            primary_port = proxy_get_port(deployment->replication_links[i]);
        }
        server_execute(node, "CONFIG SET replica-announce-port %d",
                       deployment_get_port(deployment, i));
        if (i > 0)
            server_execute(node, "REPLICAOF 127.0.0.1 %d", primary_port);
        server_execute(node, "CONFIG REWRITE");
    }
    await_replicas(deployment->nodes[0], deployment->node_count - 1);
}

static bool has_discovered_all_nodes(struct test_server *sentinel, int replica_count) {
    const char *const name = SENTINEL_MASTER_NAME;
    return server_get_integer(sentinel, "SENTINEL SENTINELS %s", name) == SENTINEL_COUNT - 1 &&
           !strstr(server_get_text(sentinel, "SENTINEL SENTINELS %s", name), "disconnected") &&
           server_get_integer(sentinel, "SENTINEL REPLICAS %s", name) == replica_count &&
           !strstr(server_get_text(sentinel, "SENTINEL REPLICAS %s", name),
                   "master-link-status err");
}

void start_sentinels(struct deployment *deployment, int failover_ms) {
    const char *password = deployment->nodes[0]->password;
    char *config = format_string(
        "sentinel monitor " SENTINEL_MASTER_NAME " 127.0.0.1 %d %d\n"
        "sentinel down-after-milliseconds " SENTINEL_MASTER_NAME " %d\n"
        "sentinel failover-timeout " SENTINEL_MASTER_NAME " %d\n%s%s",
        deployment_get_port(deployment, 0), SENTINEL_QUORUM, failover_ms, failover_ms + 2000,
        password ? "sentinel auth-pass " SENTINEL_MASTER_NAME " " : "", password ? password : "");
    for (int i = 0; i < SENTINEL_COUNT; i++)
        deployment->sentinels[i] =
            server_start(&(struct test_server_options){.config = config, .sentinel = true});
    free(config);
    for (int i = 0; i < SENTINEL_COUNT; i++)
        WAIT_UNTIL(has_discovered_all_nodes(deployment->sentinels[i], deployment->node_count - 1));
}
