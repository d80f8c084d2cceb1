/* No key stays locked without a holder: not after a late request, nor after an outage. */
#include "integration/late_requests.h"

#include <stdio.h>

enum {
    ORPHAN_TIMEOUT_MS = 1000 + TOLERANCE_MS /* far below a lease */
};

/* Every grant sets a TTL. */
static void deliver_late_grants(struct fault_proxy *relay, int grant_count) {
    long long initial_count = server_count_commands(server, "pexpire");
    deliver_late_requests(relay);
    assert_true(server_count_commands(server, "pexpire") >= initial_count + grant_count);
}

/* A rollback is repeated, so the proxy sees one even if the first has passed already. */
static void wait_for_rollback(const char *redis_key) {
    proxy_delay_request(proxy, redis_key, 0);
    assert_becomes_true(proxy_get_counts(proxy).pending_rules == 0);
    wait_for_delayed_requests();
}

static void assert_late_grants_are_rolled_back(struct fault_proxy *relay) {
    deliver_late_grants(relay, KIND_COUNT);
    FOR_EACH_KIND(kind)
        assert_ok(acquire_key(kind->key, AS(peer_a, AGAINST(kind), .wait = ORPHAN_TIMEOUT_MS)));
}

TEST_WITH(a_request_that_arrives_after_its_rollback_is_rolled_back, REQUEST_TIMEOUT) {
    struct fault_proxy *relay = start_relay();
    load_scripts();
    stall_relay(relay);
    call_for_each_kind(acquire_key, 0, LOCKED_UNAVAILABLE);
    FOR_EACH_KIND(kind)
        wait_for_rollback(kind->redis_key);
    assert_late_grants_are_rolled_back(relay);
}

static enum locked_status acquire_and_release(const char *key,
                                              const struct locked_options *options) {
    enum locked_status status = acquire_key(key, options);
    return status == LOCKED_OK ? release_key(key, options) : status;
}

TEST_WITH(a_request_that_arrives_after_the_release_of_its_retry_is_rolled_back, REQUEST_TIMEOUT) {
    struct fault_proxy *relay = start_relay();
    load_scripts();
    stall_relay(relay);
    call_for_each_kind(acquire_and_release, LONG_WAIT_MS, LOCKED_OK);
    assert_late_grants_are_rolled_back(relay);
}

TEST_WITH(a_late_request_does_not_count_against_the_rate, REQUEST_TIMEOUT) {
    const struct locked_options *options = WITH(.rate = 1, .per = 60000, .wait = 0);
    struct fault_proxy *relay = start_relay();
    assert_ok(locked_throttle("warm", options));
    stall_relay(relay);
    assert_status(locked_throttle("key", options), LOCKED_UNAVAILABLE);
    wait_for_rollback("60000:key");
    deliver_late_grants(relay, 1);
    POLL_UNTIL(locked_throttle("key", options) == LOCKED_OK, ORPHAN_TIMEOUT_MS,
               fail_msg("the late request still counts"))
}

enum {
    LIST_SIZE = 4000,
    LIST_COUNT = 3
};

TEST_WITH(no_release_is_dropped_during_an_outage, "watchdog=120000") {
    static char names[LIST_SIZE][16];
    static const char *keys[LIST_SIZE];
    uint64_t mark = locked_mark();
    for (int list = 0; list < LIST_COUNT; list++) {
        for (int i = 0; i < LIST_SIZE; i++) {
            snprintf(names[i], sizeof names[i], "%d:%d", list, i);
            keys[i] = names[i];
        }
        assert_ok(locked_lock_all(keys, LIST_SIZE, WITH()));
    }
    proxy_refuse(proxy);
    assert_status(locked_unwind(mark), LOCKED_LOST);
    assert_int_equal(server_count_keys(server), LIST_COUNT * LIST_SIZE);
    proxy_clear_faults(proxy);
    assert_becomes_true(server_get_integer(server, "DBSIZE") == 0);
}
