/* Checks one primary's version, eviction policy, persistence, replicas and round-trip time. */
#include <inttypes.h>
#include <stdlib.h>

#include "core/bytes.h"
#include "ctl/doctor/checks.h"
#include "redis/protocol/server_info.h"

static constexpr int PING_COUNT = 21;
static constexpr nanos MAX_ROUND_TRIP = 5 * MILLISECOND;

static int64_t get_info_number(const char *info, const char *name) {
    return strtoll(locked_info_get_field(info, name).text, nullptr, 10);
}

static void check_eviction(const struct check_context *context, const struct server_info *server,
                           const struct product *product) {
    enum verdict verdict = context->target->settings.allow_eviction ? VERDICT_WARN : VERDICT_FAIL;
    const char *remedy = product->eviction_remedy;
    if (server->eviction == EVICTION_UNKNOWN)
        add_finding(context->findings, "eviction", verdict,
                    server->has_info ? remedy : "grant the user +info",
                    "the policy is unknown, so it may delete held locks");
    else if (server->eviction == EVICTION_POSSIBLE)
        add_finding(context->findings, "eviction", verdict, remedy,
                    "%s deletes held locks when memory is full", server->policy);
    else if (strcmp(server->policy, "noeviction") != 0)
        add_finding(context->findings, "eviction", VERDICT_WARN, remedy,
                    "%s would delete held locks once maxmemory is set",
                    server->policy[0] != '\0' ? server->policy : "the unknown policy");
    else
        add_finding(context->findings, "eviction", VERDICT_OK, nullptr, "noeviction");
}

static bool syncs_every_write(const struct check_context *context,
                              struct redis_connection *connection) {
    struct error error;
    redisReply *reply = execute_command(context->target, connection, &error, "CONFIG", "GET",
                                        "appendfsync", nullptr);
    bool always = reply != nullptr && reply->elements == 2 && reply->element[1]->str != nullptr &&
                  strcmp(reply->element[1]->str, "always") == 0;
    freeReplyObject(reply);
    return always;
}

static void check_persistence(const struct check_context *context,
                              struct redis_connection *connection, const char *info) {
    static const char remedy[] =
        "set appendonly yes and appendfsync always; without IDEMPOTENT it is enough to keep a "
        "crashed server down for one lease, or to use fenced locks";
    if (context->target->settings.topology == TOPOLOGY_QUORUM)
        add_finding(context->findings, "persistence", VERDICT_OK, nullptr,
                    "not needed: a restarted server has no vote for one lease");
    else if (locked_info_get_field(info, "aof_enabled").text[0] == '\0')
        add_finding(context->findings, "persistence", VERDICT_WARN, remedy,
                    "unknown, so a crash may lose held locks and IDEMPOTENT records");
    else if (get_info_number(info, "aof_enabled") == 0)
        add_finding(context->findings, "persistence", VERDICT_WARN, remedy,
                    "no append-only file, so a crash loses held locks and IDEMPOTENT records");
    else if (!syncs_every_write(context, connection))
        add_finding(context->findings, "persistence", VERDICT_WARN, remedy,
                    "appendfsync is not known to be always, so a power failure may lose locks and "
                    "IDEMPOTENT records");
    else
        add_finding(context->findings, "persistence", VERDICT_OK, nullptr,
                    "every write is synced to disk");
}

static void check_replicas(const struct check_context *context, const struct server_info *server,
                           const char *info) {
    const struct settings *settings = &context->target->settings;
    int64_t online_count = server->replicas;
    bool has_failover = settings->topology == TOPOLOGY_REPLICATED ||
                        settings->topology == TOPOLOGY_SENTINEL ||
                        get_info_number(info, "cluster_enabled") != 0;
    if (server->is_replica)
        add_finding(context->findings, "replicas", VERDICT_FAIL,
                    "name the primary in the URL, or use topology=replicated",
                    "this server is a replica");
    else if (!server->has_replica_count)
        add_finding(context->findings, "replicas", VERDICT_WARN,
                    "use fenced locks where a failover must not admit a second writer",
                    "their number is unknown, because INFO does not list them");
    else if (online_count < settings->replicas)
        add_finding(context->findings, "replicas", VERDICT_FAIL,
                    "restart the replicas, or lower the replicas setting",
                    "%" PRId64 " online, but each grant needs %" PRId64, online_count,
                    settings->replicas);
    else if (online_count > 0 && settings->replicas == 0)
        add_finding(context->findings, "replicas", VERDICT_WARN, "remove replicas=0 from the URL",
                    "grants do not wait for replicas, so a failover can lose them");
    else if (online_count == 0 && has_failover)
        add_finding(context->findings, "replicas", VERDICT_WARN, "add a replica",
                    "none online, so no failover from this server is possible");
    else
        add_finding(context->findings, "replicas", VERDICT_OK, nullptr, "%" PRId64 " online",
                    online_count);
    if (has_failover && settings->topology != TOPOLOGY_REPLICATED)
        check_announced_replicas(context, info);
}

static int compare_times(const void *a, const void *b) {
    return (*(const nanos *)a > *(const nanos *)b) - (*(const nanos *)a < *(const nanos *)b);
}

static void check_round_trip(const struct check_context *context,
                             struct redis_connection *connection) {
    static const char remedy[] = "move the service nearer to Redis, or find what slows the server "
                                 "with SLOWLOG GET";
    nanos times[PING_COUNT];
    for (size_t i = 0; i < PING_COUNT; i++) {
        struct error error;
        nanos start = read_clock();
        redisReply *reply = execute_command(context->target, connection, &error, "PING", nullptr);
        times[i] = read_clock() - start;
        if (reply == nullptr) {
            add_finding(context->findings, "round trip", VERDICT_FAIL, remedy, "%s", error.text);
            return;
        }
        freeReplyObject(reply);
    }
    qsort(times, PING_COUNT, sizeof *times, compare_times);
    nanos median = times[PING_COUNT / 2];
    bool slow = median > MAX_ROUND_TRIP;
    add_finding(context->findings, "round trip", slow ? VERDICT_WARN : VERDICT_OK,
                slow ? remedy : nullptr, "%.2f ms, the median of %d", (double)median / MILLISECOND,
                PING_COUNT);
}

void check_server(const struct check_context *context, struct redis_node *node,
                  struct redis_connection *connection) {
    struct error error = {.text = "the INFO reply is not a string"};
    redisReply *info = execute_command(context->target, connection, &error, "INFO", nullptr);
    struct server_info server = locked_node_get_info(node);
    struct product product =
        identify_product(reply_text(info), context->target->settings.addresses[0].host);
    if (info == nullptr || info->type != REDIS_REPLY_STRING)
        add_finding(context->findings, "info", VERDICT_WARN, "grant the user +info", "%s",
                    error.text);
    check_version(context, &product);
    check_eviction(context, &server, &product);
    check_persistence(context, connection, reply_text(info));
    check_replicas(context, &server, reply_text(info));
    freeReplyObject(info);
    check_round_trip(context, connection);
}
