#include "fixture.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "peers/redisson.h"
#include "process_usage.h"
#include "support/support.h"
#include "support/zookeeper.h"

#define DELAY_EACH_WAY_US 500
#define ZOOKEEPER_TICK_MS 2000 /* as in its sample configuration */

struct fixture {
    enum setup setup;
    struct deployment *deployment;       /* nullptr with ON_ZOOKEEPER */
    struct zookeeper_ensemble *ensemble; /* only with ON_ZOOKEEPER */
    char *address;
    char *redisson_config;
    cpu_set_t original_affinity;
};

static void pin_to_one_core(const cpu_set_t *cores) {
    size_t first = 0;
    while (!CPU_ISSET(first, cores))
        first++;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(first, &one);
    REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
}

static struct deployment *start_deployment(enum setup setup) {
    enum deployment_kind kind = setup == OVER_TLS       ? DEPLOY_TLS
                                : setup == WITH_REPLICA ? DEPLOY_REPLICATED
                                : setup == ON_CLUSTER   ? DEPLOY_CLUSTER
                                                        : DEPLOY_SINGLE;
    struct deployment_options options = {.config = setup == OVER_TLS ? "tls-auth-clients no\n" : "",
                                         .proxied = setup == WITH_DELAY};
    struct deployment *deployment = deployment_start(kind, &options);
    if (setup == WITH_DELAY)
        proxy_delay(deployment->proxies[0], DELAY_EACH_WAY_US, DELAY_EACH_WAY_US);
    return deployment;
}

static void start_redis(struct fixture *fixture) {
    fixture->deployment = start_deployment(fixture->setup);
    fixture->address = format_string("127.0.0.1:%d", deployment_get_port(fixture->deployment, 0));
    fixture->redisson_config = make_redisson_config(fixture->deployment, true);
    set_locked_url(fixture->deployment->url, nullptr);
}

static void start_zookeeper(struct fixture *fixture) {
    fixture->ensemble = ensemble_start(&(struct zookeeper_options){.uses_production_settings = true,
                                                                   .tick_ms = ZOOKEEPER_TICK_MS});
    fixture->address = format_string("%s", fixture->ensemble->hosts);
    set_locked_url(fixture->ensemble->url, nullptr);
}

struct fixture *open_fixture(enum setup setup) {
    struct fixture *fixture = allocate_zeroed(sizeof *fixture);
    fixture->setup = setup;
    REQUIRE(sched_getaffinity(0, sizeof fixture->original_affinity, &fixture->original_affinity) ==
            0);
    if (setup == ON_ONE_CORE)
        pin_to_one_core(&fixture->original_affinity);
    (setup == ON_ZOOKEEPER ? start_zookeeper : start_redis)(fixture);
    return fixture;
}

void close_fixture(struct fixture *fixture) {
    if (fixture->ensemble)
        ensemble_stop(fixture->ensemble);
    else
        deployment_stop(fixture->deployment);
    REQUIRE(sched_setaffinity(0, sizeof fixture->original_affinity, &fixture->original_affinity) ==
            0);
    free(fixture->address);
    free(fixture->redisson_config);
    free(fixture);
}

enum setup get_fixture_setup(const struct fixture *fixture) {
    return fixture->setup;
}

const char *get_server_address(const struct fixture *fixture, enum contender contender) {
    return CONTENDER_BIT(contender) & REDISSON_CONTENDERS ? fixture->redisson_config
                                                          : fixture->address;
}

/* ZooKeeper keeps nothing of a sample but empty containers. */
void flush_servers(struct fixture *fixture) {
    for (int i = 0; fixture->deployment && i < fixture->deployment->node_count; i++)
        if (strcmp(server_get_info(fixture->deployment->nodes[i], "role"), "master") == 0)
            server_execute(fixture->deployment->nodes[i], "FLUSHALL");
}

int count_machine_cores(const struct fixture *fixture) {
    return CPU_COUNT(&fixture->original_affinity);
}

char *describe_server(struct fixture *fixture) {
    if (fixture->deployment)
        return format_string("Redis %s",
                             server_get_info(fixture->deployment->nodes[0], "redis_version"));
    char *status = ensemble_run_command(fixture->ensemble, 0, "srvr");
    char version[16];
    REQUIRE(sscanf(status, "Zookeeper version: %15[0-9.]", version) == 1);
    free(status);
    return format_string("ZooKeeper %s", version);
}

static double parse_status_field(const char *status, const char *label) {
    const char *field = strstr(status, label);
    REQUIRE(field);
    return strtod(field + strlen(label), nullptr);
}

/* Its commands are transactions, and its reads are requests. */
static struct server_usage get_zookeeper_usage(struct zookeeper_ensemble *ensemble) {
    char *status = ensemble_run_command(ensemble, 0, "srvr");
    struct server_usage usage = {.cpu_ns = get_process_cpu_ns(ensemble->servers[0].pid),
                                 .commands = parse_status_field(status, "Zxid: "),
                                 .reads = parse_status_field(status, "Received: ")};
    free(status);
    return usage;
}

struct server_usage get_server_usage(struct fixture *fixture) {
    if (fixture->ensemble)
        return get_zookeeper_usage(fixture->ensemble);
    struct server_usage usage = {};
    for (int i = 0; i < fixture->deployment->node_count; i++) {
        struct test_server *node = fixture->deployment->nodes[i];
        usage.cpu_ns += get_process_cpu_ns(node->pid);
        usage.commands += (double)server_get_info_integer(node, "total_commands_processed");
        usage.reads += (double)server_get_info_integer(node, "total_reads_processed");
    }
    return usage;
}
