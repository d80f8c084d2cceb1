#include "faults/redis_servers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    FAILOVER_MS = 1500,
    REPLICA_NOTICE_MS = 1200
};

static const char standalone_config[] =
    "appendonly yes\nappendfsync no\nauto-aof-rewrite-percentage 0";
static const char cluster_config[] =
    "cluster-replica-validity-factor 0\ncluster-allow-replica-migration no";

static int count_replicas_per_primary(const struct deployment *deployment) {
    if (deployment->kind == DEPLOY_REPLICATED || deployment->kind == DEPLOY_SENTINEL)
        return deployment->node_count - 1;
    return deployment->kind == DEPLOY_CLUSTER_REPLICAS;
}

/* Ignores errors, because Sentinel closes the connection when it reconfigures the same server. */
static void set_primary(struct test_server *replica, int port) {
    freeReplyObject(server_call(replica, "REPLICAOF 127.0.0.1 %d", port));
    freeReplyObject(server_call(replica, "CONFIG REWRITE"));
}

/* The server accepts both passwords while the file changes, as in a real rotation. */
void set_new_password(struct environment *environment) {
    struct test_server *server = environment->deployment->nodes[0];
    char *password = format_string("password%d", ++environment->password_count);
    char *new_path = format_string("%s.new", environment->password_path);
    server_execute(server, "ACL SETUSER " ACL_USER " on >%s ~* &* +@all", password);
    file_write(new_path, password);
    REQUIRE(rename(new_path, environment->password_path) == 0);
    server_execute(server, "ACL SETUSER " ACL_USER " resetpass >%s", password);
    server_execute(server, "CONFIG REWRITE");
    free(new_path);
    free(password);
}

void export_redis_url(const struct environment *environment, int) {
    char *login =
        environment->password_path == nullptr
            ? allocate_zeroed(1)
            : format_string("&user=" ACL_USER "&password_file=%s", environment->password_path);
    char *settings = format_string("watchdog=%d&timeout=%d&restart_grace=%d%s", WATCHDOG_MS,
                                   TIMEOUT_MS, RESTART_GRACE_MS, login);
    set_locked_url(environment->deployment->url, settings);
    free(settings);
    free(login);
}

void start_redis_servers(struct environment *environment) {
    enum deployment_kind kind = environment->topology->kind;
    struct deployment_options options = {.proxied = true, .failover_ms = FAILOVER_MS};
    if (kind == DEPLOY_SINGLE || kind == DEPLOY_NUTCRACKER)
        options.config = standalone_config; /* so that a killed server restarts with its data */
    if (kind == DEPLOY_CLUSTER_REPLICAS)
        options.config = cluster_config;
    if (kind == DEPLOY_SENTINEL)
        options.node_count = 3;
    struct deployment *deployment = environment->deployment = deployment_start(kind, &options);
    if (kind == DEPLOY_REPLICATED) {
        environment->replication_links[0] = deployment->replication_links[1];
        environment->replication_links[1] = proxy_start(deployment->nodes[1]->port);
    }
    if (kind == DEPLOY_SINGLE) {
        environment->password_path = format_string("%s/password", deployment->nodes[0]->directory);
        set_new_password(environment);
    }
}

void stop_redis_servers(struct environment *environment) {
    if (environment->replication_links[1])
        proxy_stop(environment->replication_links[1]);
    deployment_stop(environment->deployment);
    free(environment->password_path);
}

int get_primary_index(struct environment *environment, const char *key, int observer_index) {
    struct deployment *deployment = environment->deployment;
    if (deployment->kind == DEPLOY_SENTINEL)
        return sentinel_get_primary(deployment, observer_index);
    if (deployment->kind == DEPLOY_CLUSTER_REPLICAS)
        return cluster_get_primary(deployment, observer_index, key);
    return environment->primary;
}

/* Returns the index of the primary if all Sentinels agree on it, no failover is in progress and no
 * server is down; otherwise -1. */
static int get_agreed_primary(struct deployment *deployment) {
    int primary = sentinel_get_primary(deployment, 0);
    for (int i = 0; i < SENTINEL_COUNT; i++) {
        struct test_server *sentinel = deployment->sentinels[i];
        if (!strstr(server_get_text(sentinel, "SENTINEL MASTER " SENTINEL_MASTER_NAME),
                    " flags master ") ||
            strstr(server_get_text(sentinel, "SENTINEL REPLICAS " SENTINEL_MASTER_NAME),
                   "s_down") ||
            sentinel_get_primary(deployment, i) != primary)
            return -1;
    }
    return primary;
}

/* Also demotes a former primary itself, because Sentinel takes eight seconds to do so. */
static bool sentinels_agree(struct deployment *deployment) {
    for (int i = 0; i < deployment->node_count; i++) {
        bool claims = is_primary(deployment->nodes[i]);
        int primary = get_agreed_primary(deployment);
        if (primary < 0)
            return false;
        if (claims && i != primary)
            set_primary(deployment->nodes[i], deployment_get_port(deployment, primary));
    }
    return true;
}

static bool cluster_agrees(struct deployment *deployment) {
    for (int i = 0; i < deployment->node_count; i++) {
        if (!strstr(server_get_text(deployment->nodes[i], "CLUSTER INFO"), "cluster_state:ok") ||
            strstr(server_get_text(deployment->nodes[i], "CLUSTER NODES"), ",fail"))
            return false;
        for (int key = 0; key < KEYS; key++) {
            char *name = format_string("lock:key:%d", key);
            bool same = cluster_get_primary(deployment, i, name) ==
                        cluster_get_primary(deployment, 0, name);
            free(name);
            if (!same)
                return false;
        }
    }
    return true;
}

static bool replicas_follow(struct deployment *deployment) {
    int replicas = count_replicas_per_primary(deployment);
    for (int i = 0; i < deployment->node_count; i++) {
        struct test_server *node = deployment->nodes[i];
        if (!is_primary(node))
            continue;
        redisReply *reply = server_call(node, "WAIT %d 100", replicas);
        bool acknowledged = reply && reply->integer >= replicas;
        freeReplyObject(reply);
        if (!acknowledged)
            return false;
    }
    return true;
}

static bool is_converged(struct deployment *deployment) {
    return (deployment->kind != DEPLOY_SENTINEL || sentinels_agree(deployment)) &&
           (deployment->kind != DEPLOY_CLUSTER_REPLICAS || cluster_agrees(deployment)) &&
           replicas_follow(deployment);
}

void wait_for_replication(struct environment *environment) {
    struct deployment *deployment = environment->deployment;
    if (count_replicas_per_primary(deployment) == 0)
        return;
    if (deployment->kind == DEPLOY_REPLICATED) {
        server_execute(deployment->nodes[environment->primary], "CONFIG REWRITE");
        set_primary(deployment->nodes[1 - environment->primary],
                    proxy_get_port(environment->replication_links[environment->primary]));
    }
    do {
        WAIT_FOR_SERVERS(is_converged(deployment));
        sleep_ms(REPLICA_NOTICE_MS);
    } while (!is_converged(deployment));
}

/* Fencing token counters and idempotency records outlast the round, so they are not counted. */
long long count_leaked_redis_keys(struct environment *environment) {
    struct deployment *deployment = environment->deployment;
    long long counters = deployment_count_keys(deployment, "redisson_lock_token:*");
    long long records = deployment_count_keys(deployment, "*:idempotent:*");
    return deployment_count_keys(deployment, "*") - counters - records;
}
