/* Each row of docs/services.md, on a mock: what a plain URL gets, and that locks work with
 * the settings that the errors name. */
#include <stdio.h>

#include "managed/mock.h"
#include "topology/fixture.h"

static constexpr int THREAD_COUNT = 8;
static constexpr int GRACE_MS = 400;

static void assert_refused(const char *url, const char *settings, const char *expected_text) {
    reconnect_clients(url, settings);
    enum locked_status status = locked_lock("refused", WITH());
    assert_true(status == LOCKED_UNAVAILABLE || status == LOCKED_INVALID);
    assert_contains(locked_last_error(), expected_text);
    assert_false(has_lock(0, "refused"));
}

static int lock_own_keys(void *, int index) {
    char key[16];
    snprintf(key, sizeof key, "own:%d", index);
    for (int i = 0; i < 25; i++) {
        REQUIRE_OK(locked_lock(key, WITH()));
        REQUIRE_OK(locked_unlock(key, nullptr));
    }
    return 1;
}

static void assert_every_kind_excludes(void) {
    FOR_EACH_KIND(kind) {
        assert_ok(acquire_key(kind->key, AS(peer_a, OF(kind))));
        assert_busy(acquire_key(kind->key, AS(peer_b, AGAINST(kind), .wait = 0)));
        assert_ok(release_key(kind->key, AS(peer_a, OF(kind))));
    }
}

static void assert_waiter_is_served(void) {
    assert_ok(locked_lock("contended", AS(peer_a)));
    struct attempt *waiter = start_attempt(locked_lock, "contended", AS(peer_b));
    assert_true(is_blocked(waiter));
    assert_ok(locked_unlock("contended", AS(peer_a)));
    assert_ok(join_attempt(waiter));
    assert_ok(locked_unlock("contended", AS(peer_b)));
}

static void assert_deletion_is_detected(void) {
    assert_ok(locked_lock("deleted", WITH()));
    wait_for_renewal("lock:deleted");
    server_execute(server, "DEL lock:deleted");
    assert_becomes_true(count_losses_of("deleted") == 1);
    assert_status(locked_unlock("deleted", nullptr), LOCKED_LOST);
}

static void assert_restart_delays_grants(const char *url, const char *settings) {
    char *with_grace = format_string("%s&restart_grace=%d", settings, GRACE_MS);
    reconnect_clients(url, with_grace);
    free(with_grace);
    int64_t restarted_ms = get_time_ms();
    server_restart(server);
    assert_ok(locked_lock("restarted", WITH()));
    assert_true(get_time_ms() - restarted_ms >= GRACE_MS);
    assert_ok(locked_unlock("restarted", nullptr));
}

/* `settings` are those that the service needs, and a plain URL's error has `expected_text`. */
static struct mock_service *test_service(const struct service_profile *profile,
                                         const char *settings, const char *expected_text) {
    struct mock_service *mock = start_mock_service(profile, server->port);
    if (expected_text != nullptr)
        assert_refused(mock->url, nullptr, expected_text);
    char *all_settings = format_string(LONG_WATCHDOG "&%s", settings);
    reconnect_clients(mock->url, all_settings);
    assert_every_kind_excludes();
    assert_int_equal(tasks_run(THREAD_COUNT, lock_own_keys, nullptr), THREAD_COUNT);
    assert_waiter_is_served();
    assert_deletion_is_detected();
    assert_restart_delays_grants(mock->url, all_settings);
    free(all_settings);
    return mock;
}

TEST(elasticache) {
    test_service(&elasticache_profile, "allow_eviction=true", "maxmemory-policy volatile-lru");
}

TEST(elasticache_serverless) {
    struct mock_service *mock = test_service(&serverless_profile, "allow_eviction=true&replicas=0",
                                             "it also needs replicas=0");
    assert_refused(mock->url, "allow_eviction=true", "set replicas=0");
}

TEST(memorydb) {
    test_service(&memorydb_profile, "", nullptr);
}

TEST(azure) {
    test_service(&azure_profile, "allow_eviction=true", "maxmemory-policy volatile-lru");
}

TEST(memorystore) {
    test_service(&memorystore_profile, "allow_eviction=true", "maxmemory-policy volatile-lru");
}

TEST(redis_cloud) {
    struct mock_service *mock =
        test_service(&redis_cloud_profile, "allow_eviction=true&replicas=0", "is unknown");
    assert_refused(mock->url, "allow_eviction=true", "has replicas, and no WAIT");
}

TEST(upstash) {
    test_service(&upstash_profile, "", nullptr);
}

TEST(tair) {
    test_service(&tair_profile, "replicas=0", "an unknown number of replicas");
}

TEST(envoy) {
    test_service(&envoy_profile, "topology=proxy", "set topology=proxy");
}
