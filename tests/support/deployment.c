#include "support/deployment_parts.h"

#include "support/process.h"
#include "support/roles.h"
#include "support/wait.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_FAILOVER_MS = 5000
};

static const struct {
    const char *name;
    const char *topology; /* the setting, where the URL needs one */
    int node_count;
} kinds[DEPLOYMENT_KIND_COUNT] = {
    [DEPLOY_SINGLE] = {"single", nullptr, 1},
    [DEPLOY_TLS] = {"tls", nullptr, 1},
    [DEPLOY_REPLICATED] = {"replicated", "replicated", 2},
    [DEPLOY_SENTINEL] = {"sentinel", "sentinel", 2},
    [DEPLOY_CLUSTER] = {"cluster", "cluster", CLUSTER_SHARDS},
    [DEPLOY_CLUSTER_REPLICAS] = {"cluster_replicas", "cluster", 2 * CLUSTER_SHARDS},
    [DEPLOY_NUTCRACKER] = {"nutcracker", "proxy", 2},
    [DEPLOY_QUORUM] = {"quorum", "quorum", 3},
};

const char *deployment_get_name(enum deployment_kind kind) {
    return kinds[kind].name;
}

enum deployment_kind parse_deployment_kind(const char *name) {
    for (enum deployment_kind kind = DEPLOY_SINGLE; kind < DEPLOYMENT_KIND_COUNT; kind++)
        if (strcmp(name, kinds[kind].name) == 0)
            return kind;
    exit_with_error("there is no deployment named %s", name);
}

int deployment_get_port(const struct deployment *deployment, int node) {
    return deployment->proxies[node] ? proxy_get_port(deployment->proxies[node])
                                     : deployment->nodes[node]->port;
}

static bool is_cluster(enum deployment_kind kind) {
    return kind == DEPLOY_CLUSTER || kind == DEPLOY_CLUSTER_REPLICAS;
}

static void start_nodes(struct deployment *deployment, const struct deployment_options *options) {
    bool tls = deployment->kind == DEPLOY_TLS;
    if (tls)
        deployment->certificates = certificates_create("DNS:localhost,IP:127.0.0.1");
    char *tls_config = tls ? certificates_config(&deployment->certificates) : allocate_zeroed(1);
    char *config = format_string("%s%s", tls_config, options->config ? options->config : "");
    const struct test_server_options node = {.config = config,
                                             .password = options->password,
                                             .tls = tls,
                                             .cluster = is_cluster(deployment->kind)};
    for (int i = 0; i < deployment->node_count; i++) {
        deployment->nodes[i] = server_start(&node);
        if (options->proxied)
            deployment->proxies[i] = proxy_start(deployment->nodes[i]->port);
    }
    free(config);
    free(tls_config);
}

/* The ports in the URL. */
static int list_entry_ports(const struct deployment *deployment, int ports[MAX_NODES]) {
    if (deployment->kind == DEPLOY_NUTCRACKER) {
        ports[0] = deployment->nutcracker_port.number;
        return 1;
    }
    bool sentinel = deployment->kind == DEPLOY_SENTINEL;
    int count = sentinel ? SENTINEL_COUNT : deployment->node_count;
    for (int i = 0; i < count; i++)
        ports[i] = sentinel ? deployment->sentinels[i]->port : deployment_get_port(deployment, i);
    return count;
}

static char *build_url(const struct deployment *deployment, const char *password) {
    int ports[MAX_NODES] = {0};
    int port_count = list_entry_ports(deployment, ports);
    const struct certificates *certificates = &deployment->certificates;
    char *url = nullptr;
    size_t size = 0;
    FILE *out = open_memstream(&url, &size);
    REQUIRE(out);
    fputs(certificates->ca ? "rediss://" : "redis://", out);
    if (password)
        fprintf(out, ":%s@", password);
    fprintf(out, "127.0.0.1:%d?" NO_RESTART_GRACE, ports[0]);
    if (certificates->ca)
        fprintf(out, "&tls_ca=%s&tls_cert=%s&tls_key=%s", certificates->ca, certificates->client,
                certificates->client_key);
    if (kinds[deployment->kind].topology)
        fprintf(out, "&topology=%s", kinds[deployment->kind].topology);
    if (deployment->kind == DEPLOY_SENTINEL)
        fputs("&master_name=" SENTINEL_MASTER_NAME, out);
    for (int i = 1; i < port_count; i++)
        fprintf(out, "&addr=127.0.0.1:%d", ports[i]);
    REQUIRE(fclose(out) == 0);
    return url;
}

struct deployment *deployment_start(enum deployment_kind kind,
                                    const struct deployment_options *options) {
    static const struct deployment_options defaults;
    options = options ? options : &defaults;
    int failover_ms = options->failover_ms ? options->failover_ms : DEFAULT_FAILOVER_MS;
    struct deployment *deployment = allocate_zeroed(sizeof *deployment);
    deployment->kind = kind;
    deployment->node_count = options->node_count ? options->node_count : kinds[kind].node_count;
    REQUIRE(deployment->node_count <= MAX_NODES);

    start_nodes(deployment, options);
    if (kind == DEPLOY_REPLICATED || kind == DEPLOY_SENTINEL)
        form_replication(deployment);
    if (kind == DEPLOY_SENTINEL)
        start_sentinels(deployment, failover_ms);
    if (is_cluster(kind))
        form_cluster(deployment, failover_ms);
    if (kind == DEPLOY_NUTCRACKER)
        start_nutcracker(deployment);
    deployment->url = build_url(deployment, options->password);
    return deployment;
}

void deployment_stop(struct deployment *deployment) {
    if (deployment->nutcracker)
        process_kill(deployment->nutcracker);
    port_release(deployment->nutcracker_port);
    port_release(deployment->nutcracker_stats_port);
    for (int i = 0; i < SENTINEL_COUNT; i++)
        if (deployment->sentinels[i])
            server_stop(deployment->sentinels[i]);
    /* Kill every node before any port is released, so that none connects to another suite's server.
     */
    for (int i = 0; i < deployment->node_count; i++)
        server_kill(deployment->nodes[i]);
    for (int i = 0; i < deployment->node_count; i++) {
        if (deployment->proxies[i])
            proxy_stop(deployment->proxies[i]);
        if (deployment->replication_links[i])
            proxy_stop(deployment->replication_links[i]);
        server_stop(deployment->nodes[i]);
    }
    certificates_free(&deployment->certificates);
    free(deployment->url);
    free(deployment);
}

long long deployment_count_keys(struct deployment *deployment, const char *pattern) {
    long long count = 0;
    for (int i = 0; i < deployment->node_count; i++) {
        struct test_server *node = deployment->nodes[i];
        if (is_primary(node))
            count += server_get_integer(node, "KEYS %s", pattern);
    }
    return count;
}

void deployment_await_uptime(struct deployment *deployment, int64_t uptime_ms) {
    /* The reported uptime is a difference of whole seconds, so it can be almost one too high. */
    int64_t seconds = (uptime_ms + 999) / 1000 + 1;
    for (int i = 0; i < deployment->node_count; i++)
        while (server_get_info_integer(deployment->nodes[i], "uptime_in_seconds") < seconds)
            sleep_ms(50);
}
