/* Keys with stray braces, on a sharded service that looks like one server. */
#include "managed/mock.h"
#include "topology/fixture.h"

#define SETTINGS "allow_eviction=true"

static const char *const keys[] = {"a{b", "}a", "a{}b"};

static void assert_waiter_acquires(const struct test_kind *kind, const char *key) {
    assert_ok(acquire_key(key, AS(peer_a, OF(kind))));
    assert_busy(acquire_key(key, AS(peer_b, AGAINST(kind), .wait = 5)));
    struct attempt *waiter = start_attempt(acquire_key, key, AS(peer_b, AGAINST(kind)));
    assert_true(is_blocked(waiter));
    assert_ok(release_key(key, AS(peer_a, OF(kind))));
    assert_ok(join_attempt(waiter));
    assert_ok(release_key(key, AS(peer_b, AGAINST(kind))));
}

TEST(every_kind_waits_for_a_key_with_a_stray_brace) {
    reconnect_clients(start_mock_service(&azure_profile, server->port)->url, SETTINGS);
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        failure_context = keys[i];
        FOR_EACH_KIND(kind)
            assert_waiter_acquires(kind, keys[i]);
        assert_ok(locked_lock(keys[i], WITH()));
        assert_ok(locked_force_unlock(keys[i], AS(peer_a), nullptr));
        assert_status(locked_unlock(keys[i], nullptr), LOCKED_LOST);

        assert_ok(locked_semaphore_init(keys[i], 1, nullptr, nullptr));
        assert_ok(locked_semaphore_acquire(keys[i], 1, nullptr));
        assert_busy(locked_semaphore_acquire(keys[i], 1, AS(peer_a, .wait = 0)));
        assert_ok(locked_semaphore_delete(keys[i], nullptr));
        assert_ok(locked_latch_init(keys[i], 1, nullptr, nullptr));
        assert_ok(locked_latch_count_down(keys[i], nullptr));
        assert_ok(locked_latch_await(keys[i], AS(peer_a)));
        assert_ok(locked_throttle(keys[i], WITH(.rate = 1, .per = 600000)));
        assert_busy(locked_throttle(keys[i], AS(peer_a, .rate = 1, .per = 600000, .wait = 0)));
    }
}

TEST(the_event_loop_renews_a_reader_with_a_stray_brace) {
    reconnect_clients(start_mock_service(&tair_profile, server->port)->url,
                      LONG_WATCHDOG "&replicas=0");
    assert_ok(locked_lock("a{b", WITH(.mode = LOCKED_READ)));
    wait_for_renewal("lock:a{b");
    assert_ok(locked_unlock("a{b", nullptr));
}

/* Redisson and version 0.1 can use the keys of "}a" there, so they must not get a slot prefix, even
 * after those of "a{b" needed one. */
TEST(keys_that_the_service_accepts_get_no_slot_prefix) {
    struct service_profile profile = azure_profile;
    profile.uses_last_hash_tag = true;
    reconnect_clients(start_mock_service(&profile, server->port)->url, SETTINGS);
    assert_ok(locked_lock("a{b", WITH(.mode = LOCKED_READ)));
    assert_ok(locked_lock("}a", WITH(.mode = LOCKED_READ)));
    assert_int_equal(server_get_integer(server, "KEYS redisson_slot:*a{b:*:rwlock_timeout:1"), 1);
    assert_int_equal(server_get_integer(server, "KEYS {lock:}a}:*:rwlock_timeout:1"), 1);
    assert_ok(locked_unlock("}a", nullptr));
    assert_ok(locked_unlock("a{b", nullptr));
}

/* The first request is encoded before the handshake reports a cluster. */
TEST(keys_that_a_cluster_endpoint_accepts_keep_their_names_after_the_handshake) {
    reconfigure(start_mock_service(&memorydb_profile, server->port)->url, nullptr);
    assert_ok(locked_lock("a{b", WITH(.mode = LOCKED_READ)));
    assert_ok(locked_unlock("a{b", nullptr));
    assert_int_equal(server_count_keys(server), 0);
}

TEST(a_java_holder_of_a_key_with_a_stray_brace_excludes_every_mode) {
    reconnect_clients(start_mock_service(&azure_profile, server->port)->url, SETTINGS);
    server_execute(server, "HSET lock:a{b 0b9d6c1e-52f7-4a38-9c41-7e3d2a5f8b60:42 1");
    FOR_EACH_KIND(kind)
        if (!kind->permits)
            assert_busy(locked_lock("a{b", WITH(OF(kind), .wait = 5)));
}
