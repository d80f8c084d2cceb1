/* Whole Redis deployments on loopback, each ready for use when it is returned. */
#ifndef LOCKED_SUPPORT_DEPLOYMENT_H
#define LOCKED_SUPPORT_DEPLOYMENT_H

#include "support/certificates.h"
#include "support/proxy.h"
#include "support/server.h"

#include <stdint.h>

#define SENTINEL_MASTER_NAME "main"

enum deployment_kind {
    DEPLOY_SINGLE,
    DEPLOY_TLS,              /* own CA; requires a client certificate */
    DEPLOY_REPLICATED,       /* a primary, then its replicas */
    DEPLOY_SENTINEL,         /* the same, watched by three Sentinels */
    DEPLOY_CLUSTER,          /* three primaries, each with a third of the slots, in order */
    DEPLOY_CLUSTER_REPLICAS, /* the same, then a replica of each, in the same order */
    DEPLOY_NUTCRACKER,       /* two servers behind twemproxy */
    DEPLOY_QUORUM,           /* independent servers; see deployment_await_uptime() */
    DEPLOYMENT_KIND_COUNT
};

enum {
    MAX_NODES = 8,
    SENTINEL_COUNT = 3,
    CLUSTER_SHARDS = 3
};

struct deployment_options {
    const char *config;   /* more lines of redis.conf for each node */
    const char *password; /* of each node, not of the Sentinels */
    int node_count;       /* replicated and sentinel (2 unless given), quorum (3) */
    int failover_ms; /* until Sentinel or the cluster marks a node as down; 5000 unless given */
    bool proxied;    /* put each node behind a fault proxy */
};

struct deployment {
    enum deployment_kind kind;
    char *url; /* for set_locked_url() */
    int node_count;
    struct test_server *nodes[MAX_NODES];
    /* If proxied: how clients, Sentinels and a cluster's replicas reach each node. */
    struct fault_proxy *proxies[MAX_NODES];
    /* If proxied and DEPLOY_REPLICATED: how each replica reaches the first node. */
    struct fault_proxy *replication_links[MAX_NODES];
    struct test_server *sentinels[SENTINEL_COUNT];
    struct certificates certificates;
    pid_t nutcracker;
    struct reserved_port nutcracker_port, nutcracker_stats_port;
};

/* `options` may be NULL. */
struct deployment *deployment_start(enum deployment_kind kind,
                                    const struct deployment_options *options);
void deployment_stop(struct deployment *deployment); /* and frees it */

/* single, tls, replicated, sentinel, cluster, cluster_replicas, nutcracker, quorum */
const char *deployment_get_name(enum deployment_kind kind);
enum deployment_kind parse_deployment_kind(const char *name);

/* The port that a node advertises: its proxy's, or its own. */
int deployment_get_port(const struct deployment *deployment, int node);

/* The keys that match a pattern, over all running primaries. A paused node blocks this. */
long long deployment_count_keys(struct deployment *deployment, const char *pattern);

/* A quorum gives no vote to a server that is younger than a lease. */
void deployment_await_uptime(struct deployment *deployment, int64_t uptime_ms);

#endif
