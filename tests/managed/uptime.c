/* restart_grace behind a proxy or a service's endpoint, where each grant reads the uptime. */
#include "managed/mock.h"
#include "topology/fixture.h"

#define GRACE "restart_grace=1000&timeout=20000"
static constexpr int GRACE_MS = 1000;

/* The endpoint reports its own uptime, so only a script can detect a restart. */
static const struct service_profile endpoint_profile = {
    .hidden_fields = " executable run_id uptime_in_seconds ",
    .added_info = "uptime_in_seconds:1000000\r\n"};

static int64_t restart_server(void) {
    int64_t restarted_ms = get_time_ms();
    server_restart(server);
    return restarted_ms;
}

static void assert_grant_is_delayed(int64_t restarted_ms) {
    assert_ok(locked_lock("key", WITH()));
    assert_true(get_time_ms() - restarted_ms >= GRACE_MS);
    assert_ok(locked_unlock("key", nullptr));
}

TEST(a_restart_behind_an_endpoint_delays_grants) {
    struct mock_service *endpoint = start_mock_service(&endpoint_profile, server->port);
    int64_t restarted_ms = restart_server();
    reconnect_clients(endpoint->url, GRACE);
    assert_grant_is_delayed(restarted_ms);
    assert_ok(locked_lock("key", WITH()));
    assert_busy(locked_try_lock("key", AS(peer_a)));
}

/* It has a run id too, which no restart changes. */
static void hold_key_behind_endpoint(void) {
    static const struct service_profile profile = {
        .hidden_fields = " executable run_id uptime_in_seconds ",
        .added_info = "uptime_in_seconds:1000000\r\n"
                      "run_id:0123456789012345678901234567890123456789\r\n"};
    reconnect_clients(start_mock_service(&profile, server->port)->url, GRACE);
    assert_ok(locked_lock("key", WITH()));
}

TEST(the_holder_restores_its_key_behind_an_endpoint) {
    hold_key_behind_endpoint();
    restart_server();
    assert_becomes_true(server_get_integer(server, "EXISTS lock:key") == 1);
    assert_status(locked_unlock("key", nullptr), LOCKED_LOST);
    assert_ok(locked_lock("key", AS(peer_a)));
}

TEST(a_key_that_is_deleted_behind_an_endpoint_is_not_restored) {
    hold_key_behind_endpoint();
    server_execute(server, "DEL lock:key");
    assert_becomes_true(!locked_still_held());
    assert_ok(locked_lock("key", AS(peer_a, .wait = 0)));
    assert_status(locked_unlock("key", nullptr), LOCKED_LOST);
}

TEST(an_unrecognised_error_of_the_probe_does_not_disable_the_check) {
    struct mock_service *endpoint = start_mock_service(&endpoint_profile, server->port);
    int64_t restarted_ms = restart_server();
    reconnect_clients(endpoint->url, GRACE);
    endpoint->script_error = "-ERR shard rebalancing, code 17\r\n";
    endpoint->script_error_count = 3; /* the cross-slot probe, and both uptime probes */
    assert_grant_is_delayed(restarted_ms);
}

TEST(an_uptime_that_scripts_cannot_read_is_logged) {
    struct service_profile profile = endpoint_profile;
    profile.script_info = "redis.pcall('sync')";
    reconfigure(start_mock_service(&profile, server->port)->url, GRACE);
    assert_ok(locked_lock("key", WITH()));
    assert_true(was_logged("scripts cannot read the uptime"));
    assert_ok(locked_unlock("key", nullptr));
}

TEST(a_proxy_whose_scripts_cannot_read_the_uptime_is_refused) {
    struct service_profile profile = envoy_profile;
    profile.script_info = "redis.pcall('sync')";
    reconfigure(start_mock_service(&profile, server->port)->url, GRACE "&topology=proxy");
    assert_status(locked_lock("key", WITH()), LOCKED_UNAVAILABLE);
    assert_contains(locked_last_error(), "restart_grace=0");
}

/* Redis reports such an uptime after its clock was set back by an hour. */
static void assert_negative_uptime_is_timed(struct service_profile profile, const char *settings) {
    profile.script_info =
        "(redis.call('info', 'server'):gsub('uptime_in_seconds:%d+', 'uptime_in_seconds:-3600'))";
    reconfigure(start_mock_service(&profile, server->port)->url, settings);
    assert_grant_is_delayed(get_time_ms());
    assert_grant_is_delayed(restart_server());
}

TEST(a_negative_uptime_behind_a_proxy_delays_grants_once_for_each_run) {
    assert_negative_uptime_is_timed(envoy_profile, GRACE "&topology=proxy");
}

TEST(a_negative_uptime_behind_an_endpoint_delays_grants_once_for_each_run) {
    assert_negative_uptime_is_timed(endpoint_profile, GRACE);
}
