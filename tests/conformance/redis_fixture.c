/* The Redis store. The variant is the name of a deployment; the default is one server. */
#include "conformance/store_fixture.h"
#include "support/support.h"

static struct deployment *deployment;

static void delete_key(const char *name) {
    /* Only the node that has the key's slot accepts the command. */
    for (int i = 0; i < deployment->node_count; i++)
        freeReplyObject(server_call(deployment->nodes[i], "DEL %s {%s}:timeout", name, name));
}

static void restart_server(void) {
    server_restart(deployment->nodes[0]);
}

static void set_reachable(bool is_reachable) {
    (is_reachable ? proxy_clear_faults : proxy_refuse)(deployment->proxies[0]);
}

static void drop_next_reply(const char *name) {
    proxy_drop_reply(deployment->proxies[0], name);
}

struct store_fixture start_store_fixture(const char *variant) {
    enum deployment_kind kind = variant != nullptr ? parse_deployment_kind(variant) : DEPLOY_SINGLE;
    deployment =
        deployment_start(kind, &(struct deployment_options){.proxied = kind == DEPLOY_SINGLE});
    struct store_fixture fixture = {.url = deployment->url, .delete_silently = delete_key};
    if (kind == DEPLOY_SINGLE) {
        fixture.restart_empty = restart_server;
        fixture.set_reachable = set_reachable;
        fixture.drop_next_reply = drop_next_reply;
    } else if (kind == DEPLOY_NUTCRACKER) {
        fixture.lacks_notifications = fixture.lacks_tracking = true;
    } else if (kind == DEPLOY_QUORUM) {
        fixture.unsupported_kinds = ~(1U << STORE_EXCLUSIVE | 1U << STORE_READ | 1U << STORE_WRITE);
        fixture.lacks_fencing = fixture.lacks_tracking = true;
        fixture.refusal_text = "quorum";
    }
    return fixture;
}

void stop_store_fixture(void) {
    deployment_stop(deployment);
}
