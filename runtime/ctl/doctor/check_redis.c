#include "ctl/doctor/check_redis.h"

#include <stdlib.h>

#include "ctl/doctor/checks.h"

static void add_connection_failure(const struct check_context *context, const struct error *error) {
    add_finding(context->findings, "connection", VERDICT_FAIL,
                error->transient
                    ? "check the URL's scheme, host and port, that Redis runs, and any firewall"
                    : "check the URL's user, password, database, topology and TLS settings",
                "%s", error->text);
}

static bool check_node(const struct check_context *context, struct redis_node *node) {
    struct error error;
    struct redis_connection *connection =
        locked_connection_open(node, get_request_deadline(context->target), &error);
    if (connection == nullptr) {
        add_connection_failure(context, &error);
        return false;
    }
    add_finding(context->findings, "connection", VERDICT_OK, nullptr, "logged in%s",
                context->target->settings.tls ? " over TLS" : "");
    check_server(context, node, connection);
    check_service(context, node);
    check_acl(context, connection);
    locked_connection_close(connection);
    return true;
}

/* Checks every primary. Returns false if none is reachable. */
static bool check_nodes(const struct check_context *context) {
    const struct target *target = context->target;
    if (target->settings.topology == TOPOLOGY_PROXY) {
        check_proxy(context);
        add_finding(context->findings, "info", VERDICT_WARN,
                    "run doctor with the URL of each of them too",
                    "the servers behind a proxy cannot be checked");
        return true;
    }
    struct error error;
    /* One second after the connection's own timeout, whose error names the step that hung. */
    struct redis_node **nodes =
        locked_redis_list_primaries(target->redis, get_request_deadline(target) + SECOND, &error);
    if (nodes == nullptr) {
        add_connection_failure(context, &error);
        return false;
    }
    bool is_reachable = false;
    for (struct redis_node **node = nodes; *node != nullptr; node++) {
        context->findings->server = locked_node_get_name(*node);
        is_reachable = check_node(context, *node) || is_reachable;
    }
    context->findings->server = nullptr;
    free(nodes);
    return is_reachable;
}

bool check_redis(const struct target *target, struct findings *findings) {
    struct error error;
    struct check_context context = {target, locked_redis_open(&target->settings, &error), findings};
    if (context.strict_client == nullptr) {
        add_connection_failure(&context, &error);
        return false;
    }
    bool is_reachable = check_nodes(&context);
    if (is_reachable)
        check_listed_addresses(&context);
    locked_redis_close(context.strict_client);
    return is_reachable;
}
