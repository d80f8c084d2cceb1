/* Checks what a managed service or a proxy may lack, and names the URL settings that it needs. */
#include <stdlib.h>

#include "core/bytes.h"
#include "ctl/doctor/checks.h"

void check_version(const struct check_context *context, const struct product *product) {
    char *name = format_string("%s %s%s%s", product->engine,
                               product->version.text[0] != '\0' ? product->version.text
                                                                : "of an unknown version",
                               product->service != nullptr ? " on " : "",
                               product->service != nullptr ? product->service : "");
    if (product->version.text[0] == '\0')
        add_finding(context->findings, "version", VERDICT_WARN,
                    "confirm that it is Redis 6.2 or newer, or Valkey", "%s", name);
    else if (!product->is_tested_engine)
        add_finding(context->findings, "version", VERDICT_WARN, "use Redis or Valkey",
                    "%s is not tested with Locked", name);
    else if (strverscmp(product->version.text, "6.2") < 0)
        add_finding(context->findings, "version", VERDICT_FAIL,
                    "upgrade to Redis 6.2 or newer, or Valkey", "%s is too old", name);
    else
        add_finding(context->findings, "version", VERDICT_OK, nullptr, "%s", name);
    free(name);
}

static void check_url_settings(const struct check_context *context, const struct server_info *info,
                               bool needs_replicas) {
    const struct settings *settings = &context->target->settings;
    bool needs_eviction = info->eviction != EVICTION_NEVER && !settings->allow_eviction;
    bool needs_no_wait = needs_replicas && (info->missing_capabilities & CAPABILITY_WAIT);
    if (!needs_eviction && !needs_no_wait)
        return;
    char *remedy = format_string("add %s%s%s to the URL, which accepts that a lock can be lost",
                                 needs_eviction ? "allow_eviction=true" : "",
                                 needs_eviction && needs_no_wait ? "&" : "",
                                 needs_no_wait ? "replicas=0" : "");
    add_finding(context->findings, "settings", VERDICT_FAIL, remedy,
                "locks are refused unless the server or the URL changes: %s%s%s",
                needs_eviction ? "it may evict keys" : "",
                needs_eviction && needs_no_wait ? ", and " : "",
                needs_no_wait ? "WAIT is unavailable" : "");
    free(remedy);
}

void check_service(const struct check_context *context, struct redis_node *node) {
    struct server_info info = locked_node_get_info(node);
    if (info.missing_capabilities & CAPABILITY_CROSS_SLOT_SCRIPTS)
        add_finding(context->findings, "scripts", VERDICT_OK, nullptr,
                    "a script's keys need one slot, so concurrent calls are not merged");
    if (info.has_info && !info.is_plain_server && !info.checks_uptime_per_grant)
        add_finding(context->findings, "restart", VERDICT_WARN,
                    "use fenced locks where a late writer would do harm",
                    "this endpoint may keep a connection open while a server behind it restarts, "
                    "and restart_grace does not apply then");
    check_url_settings(context, &info, locked_node_needs_replicas(node));
}

void check_proxy(const struct check_context *context) {
    char *key = add_prefix(context->target, "lockedctl-doctor");
    struct locked_bytes arguments[] = {to_bytes("EVAL"),
                                       to_bytes("return redis.call('info', 'server')"),
                                       to_bytes("1"), to_bytes(key)};
    struct redis_request request = {.keys = &arguments[3],
                                    .key_count = 1,
                                    .args = arguments,
                                    .arg_count = COUNT_OF(arguments),
                                    .flags = REQUEST_IDEMPOTENT | REQUEST_RAW_REPLY};
    if (locked_redis_call(context->target->redis, &(struct redis_request *){&request}, 1,
                          get_request_deadline(context->target))) {
        struct product product = identify_product(reply_text(request.reply), "");
        product.service = "a server behind the proxy";
        check_version(context, &product);
    }
    freeReplyObject(request.reply);
    free(key);
    add_finding(
        context->findings, "proxy", VERDICT_WARN,
        "twemproxy needs hash_tag: \"{}\" and auto_eject_hosts: false; Envoy needs "
        "enable_hashtagging: true, and no health check or outlier detection that ejects hosts",
        "the proxy's configuration cannot be checked");
}
