/* Checks the servers that are used only after a failure: the other addresses in the URL, and the
 * replicas that could be promoted. Redis replicates neither passwords and ACLs nor the eviction
 * policy, so each needs its own check. */
#include <stdlib.h>

#include "ctl/doctor/checks.h"
#include "redis/protocol/server_info.h"

static bool probe_acl(const struct check_context *context, const struct address *address,
                      struct error *error) {
    struct redis_connection *connection =
        locked_connection_open_standby(context->strict_client, address, error);
    if (connection == nullptr)
        return false;
    const char *previous_server = context->findings->server;
    char *server = address->port != 0 ? format_string("%s:%d", address->host, address->port)
                                      : format_string("%s", address->host);
    context->findings->server = server;
    check_standby_acl(context, connection);
    context->findings->server = previous_server;
    free(server);
    locked_connection_close(connection);
    return true;
}

static void check_standby(const struct check_context *context, const struct address *address,
                          bool is_sentinel) {
    struct error error;
    bool is_data_server = !is_sentinel && context->target->settings.topology != TOPOLOGY_PROXY;
    if (locked_redis_check_standby(context->strict_client, address, is_sentinel, &error) &&
        (!is_data_server || probe_acl(context, address, &error)))
        return;
    add_finding(context->findings, "standby", VERDICT_WARN,
                "fix this server or its address, or locking may stop at the next failover", "%s",
                error.text);
}

void check_listed_addresses(const struct check_context *context) {
    const struct settings *settings = &context->target->settings;
    if (settings->topology == TOPOLOGY_SINGLE || settings->topology == TOPOLOGY_QUORUM)
        return;
    for (size_t i = 0; i < settings->address_count; i++)
        check_standby(context, &settings->addresses[i], settings->topology == TOPOLOGY_SENTINEL);
}

void check_announced_replicas(const struct check_context *context, const char *info) {
    for (struct replica_info replica; locked_info_parse_next_replica(&info, &replica);) {
        if (replica.port != 0)
            check_standby(context, &(struct address){replica.host, replica.port}, false);
    }
}
