/* The ZooKeeper store, on one server behind the fault proxy. */
#include <stdlib.h>

#include "conformance/store_fixture.h"
#include "support/support.h"
#include "support/zookeeper.h"

static struct zookeeper_ensemble *ensemble;

/* The suite's names need no escapes. */
static void delete_nodes(const char *name) {
    char *path = format_string("/%s", name);
    ensemble_delete_nodes(ensemble, path);
    free(path);
}

static void set_reachable(bool is_reachable) {
    (is_reachable ? proxy_clear_faults : proxy_refuse)(ensemble->servers[0].proxy);
}

/* Matches a request about a child, not the creation or listing of the key's own node. */
static void drop_next_reply(const char *name) {
    char *path = format_string("%s/", name);
    proxy_drop_reply(ensemble->servers[0].proxy, path);
    free(path);
}

struct store_fixture start_store_fixture(const char *) {
    ensemble = ensemble_start(nullptr);
    return (struct store_fixture){.url = ensemble->proxied_url,
                                  .unsupported_kinds = ~0U << STORE_RATE,
                                  .refusal_text = "ZooKeeper",
                                  .delete_silently = delete_nodes,
                                  .set_reachable = set_reachable,
                                  .drop_next_reply = drop_next_reply};
}

void stop_store_fixture(void) {
    ensemble_stop(ensemble);
}
