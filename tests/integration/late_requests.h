/* Requests that time out, and reach the server when the test decides. They wait in a relay, which
 * is a second proxy between `proxy` and the server. */
#ifndef LOCKED_INTEGRATION_LATE_REQUESTS_H
#define LOCKED_INTEGRATION_LATE_REQUESTS_H

#include "integration/fixture/actors.h"

/* For tests in which one request times out, and the others must not although a thread stalls. */
#define REQUEST_TIMEOUT "timeout=1000"

/* Connects the process's client through a new relay. */
static inline struct fault_proxy *start_relay(void) {
    struct fault_proxy *relay = proxy_start(server->port);
    proxy_set_target(proxy, proxy_get_port(relay));
    proxy_close_connections(proxy);
    int64_t permits = 0;
    assert_ok(locked_semaphore_available("warm", nullptr, &permits));
    return relay;
}

/* Stalls the open connections. New ones bypass the relay. */
static inline void stall_relay(struct fault_proxy *relay) {
    proxy_set_target(proxy, server->port);
    proxy_stall(relay);
}

/* Returns once the server has executed the stalled requests. Frees `relay`. */
static inline void deliver_late_requests(struct fault_proxy *relay) {
    assert_becomes_true(proxy_get_counts(relay).held_bytes > 0);
    proxy_clear_faults(relay);
    assert_becomes_true(proxy_get_counts(relay).held_bytes == 0);
    wait_for_delayed_requests();
    proxy_stop(relay);
}

/* Makes the later calls on the current connection send no script text. The server then reads all
 * late requests at once, before its first reply can reset the closed connection. */
static inline void load_scripts(void) {
    FOR_EACH_KIND(kind) {
        assert_ok(acquire_key("warm", WITH(OF(kind))));
        assert_ok(release_key("warm", WITH(OF(kind))));
    }
}

/* Runs `call` on every kind's key concurrently, so that their timeouts overlap. */
static inline void call_for_each_kind(keyed_call *call, int64_t wait_ms,
                                      enum locked_status expected) {
    struct attempt *attempts[KIND_COUNT] = {};
    FOR_EACH_KIND(kind)
        attempts[kind->index] = start_attempt(call, kind->key, WITH(OF(kind), .wait = wait_ms));
    FOR_EACH_KIND(kind)
        assert_status(join_attempt(attempts[kind->index]), expected);
}

#endif
