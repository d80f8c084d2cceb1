/* topology=proxy: twemproxy, which forwards commands by key and has no connection state. */
#include <strings.h>

#include "redis/topology/ops_tables.h"
#include "redis/transport/proxy_handshake.h"

static bool init_proxy(struct topology_state *topology, struct error *error) {
    if (topology->pool.context->settings->user != nullptr)
        return locked_fail(error, LOCKED_INVALID,
                           "topology=proxy takes a password but no user name");
    locked_topology_set_primary(topology->pool.nodes);
    return true;
}

/* twemproxy closes the connection on an unsupported command, which would fail all requests on it.
 * */
static bool check_command(struct redis_request *request) {
    static const char *const unsupported[] = {
        "BLMOVE", "BLPOP", "BRPOP",  "BRPOPLPUSH", "CLIENT", "INFO", "MULTI", "PUBLISH",
        "RENAME", "SCAN",  "SCRIPT", "SPUBLISH",   "TIME",   "WAIT", "WATCH"};
    struct locked_bytes name = request->script != nullptr ? to_bytes("EVAL") : request->args[0];
    bool is_supported = request->key_count > 0 || bytes_equal(name, to_bytes("PING"));
    for (size_t i = 0; is_supported && request->script == nullptr && i < COUNT_OF(unsupported); i++)
        is_supported = name.size != strlen(unsupported[i]) ||
                       strncasecmp(name.data, unsupported[i], name.size) != 0;
    return is_supported || locked_fail(&request->error, LOCKED_INVALID,
                                       "topology=proxy cannot run %s", locked_quote_key(name).text);
}

/* All configured proxies lead to the same servers, so the first that answers is used. */
static bool find_live_proxy(struct topology_state *topology, struct seed_list seeds,
                            struct error *error) {
    for (struct redis_node **node = seeds.nodes; *node != nullptr; node++) {
        struct error cause;
        struct server_info info;
        if (locked_discovery_probe(*node, seeds.timeout, &info, &cause)) {
            locked_context_lock(topology->pool.context);
            topology->discovery.seed = *node;
            locked_topology_set_primary(*node);
            locked_context_unlock(topology->pool.context);
            return true;
        }
        locked_discovery_merge_error(error, &cause);
    }
    return false;
}

const struct topology_ops *locked_proxy_get_ops(void) {
    static const struct topology_ops ops = {
        .handshake = locked_handshake_with_proxy,
        .discover = find_live_proxy,
        .init = init_proxy,
        .check_request = check_command,
        .failover = FAILOVER_TO_ANY_SEED,
    };
    return &ops;
}
