#include "store/zookeeper/request.h"

#include "store/zookeeper/claim_driver.h"
#include "store/zookeeper/operation.h"
#include "store/zookeeper/query.h"
#include "store/zookeeper/session.h"

/* Long enough to find a server that has just returned. */
#define MIN_CONNECTION_WAIT (500 * MILLISECOND)

/* A request waits through a leader election, but fails early once an outage has lasted longer. */
static nanos get_timer_due(const struct zookeeper_store *store, nanos deadline) {
    if (is_connected(store))
        return deadline;
    nanos outage_start = add_ms(store->session.disconnected_at, store->settings->timeout_ms);
    return min_i64(deadline, max_i64(outage_start, read_clock() + MIN_CONNECTION_WAIT));
}

static bool check_request(struct zookeeper_store *store, const struct store_request *request,
                          struct error *error) {
    if (store->is_closing)
        return locked_fail(error, LOCKED_UNAVAILABLE, "the ZooKeeper client is closed");
    if (request->name.size > ZOOKEEPER_MAX_NAME_SIZE)
        return locked_fail(error, LOCKED_INVALID,
                           "the key %s has %zu bytes with its prefix, but ZooKeeper allows %zu",
                           locked_quote_key(request->name).text, request->name.size,
                           ZOOKEEPER_MAX_NAME_SIZE);
    return store->base.operations->check_support(&store->base, request->kind, false, error) &&
           locked_zookeeper_start_session(store, error);
}

void locked_zookeeper_start_operation(struct zookeeper_store *store, struct store_request *request,
                                      struct caller *caller, nanos deadline) {
    struct operation *operation = request->scratch;
    *operation = (struct operation){.request = request, .caller = caller, .deadline = deadline};
    memset(&request->result, 0, offsetof(struct store_result, error.text));
    if (!check_request(store, request, &request->result.error)) {
        locked_zookeeper_fail_operation(store, operation);
        return;
    }
    locked_heap_insert(&store->operation_timers, &operation->timer, get_timer_due(store, deadline));
    bool is_started = is_query(request->operation)
                          ? locked_zookeeper_add_query(store, operation)
                          : locked_zookeeper_add_to_claim(store, operation);
    if (!is_started) {
        locked_fail_no_memory(&request->result.error);
        locked_zookeeper_fail_operation(store, operation);
    }
}

static void describe_timeout(struct zookeeper_store *store, struct error *error) {
    const struct settings *settings = store->settings;
    const char *others = settings->address_count > 1 ? " or its other addresses" : "";
    if (store->is_closing) {
        locked_fail(error, LOCKED_UNAVAILABLE, "the ZooKeeper client is closed");
        return;
    }
    set_store_reachable(&store->health, false);
    if (!is_connected(store) && store->session.open_error.status != LOCKED_OK)
        *error = store->session.open_error;
    else
        locked_fail_outage(error, "%s ZooKeeper at %s:%d%s",
                           is_connected(store) ? "timed out waiting for" : "cannot connect to",
                           settings->addresses[0].host, settings->addresses[0].port, others);
}

void locked_zookeeper_handle_timeout(struct zookeeper_store *store, struct operation *operation,
                                     nanos now) {
    if (is_connected(store) && now < operation->deadline && !store->is_closing) {
        locked_heap_insert(&store->operation_timers, &operation->timer, operation->deadline);
        return;
    }
    struct claim *claim = operation->claim;
    describe_timeout(store, get_operation_error(operation));
    if (operation->query != nullptr)
        locked_zookeeper_remove_from_query(operation);
    locked_zookeeper_fail_operation(store, operation);
    if (claim != nullptr)
        locked_zookeeper_advance_claim(claim);
}
