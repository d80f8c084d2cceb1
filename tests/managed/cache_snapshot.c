/* A server that restarts from a snapshot, behind a proxy or a service's endpoint. */
#include <locked/cache.h>

#include "managed/mock.h"
#include "topology/fixture.h"

#define LONG_TIMEOUT "timeout=20000"

static int64_t stored_cents;
static int computation_count;

static bool compute_price(void *result, void *) {
    computation_count++;
    *(int64_t *)result = stored_cents;
    return true;
}

/* Fails the test unless the result is `stored_cents`. */
static bool is_price_cached(const struct locked_options *options) {
    int previous_count = computation_count;
    int64_t cents = 0;
    assert_ok(locked_cached("price", "v1", options, &cents, sizeof cents, compute_price, nullptr));
    assert_int_equal(cents, stored_cents);
    return computation_count == previous_count;
}

static void restore_evicted_entry(const struct locked_options *options) {
    stored_cents++;
    assert_becomes_true(is_price_cached(options));
    for (int i = 0; i < deployment->node_count; i++)
        server_execute(deployment->nodes[i], "SAVE");
    stored_cents++;
    assert_ok(locked_evict("price", nullptr));
    for (int i = 0; i < deployment->node_count; i++)
        server_restart(deployment->nodes[i]);
    assert_int_equal(deployment_count_keys(deployment, "lock:cached:price"), 1);
}

static void assert_restored_entries_are_ignored(const char *url, const char *settings) {
    for (int i = 0; i < 4; i++) {
        const struct locked_options *options = WITH(.ttl = 600000, .stale_ttl = i % 2 * 600000);
        reconfigure(url, settings);
        assert_ok(locked_evict("price", nullptr));
        restore_evicted_entry(options);
        if (i >= 2) /* the first lookup of a new client */
            reconfigure(url, settings);
        assert_becomes_true(is_price_cached(options));
    }
}

TEST(twemproxy_serves_no_restored_entry) {
    deploy(DEPLOY_NUTCRACKER, (struct deployment_options){}, LONG_TIMEOUT);
    assert_restored_entries_are_ignored(deployment->url, LONG_TIMEOUT);
}

TEST(an_endpoint_with_its_own_run_id_serves_no_restored_entry) {
    static const struct service_profile profile = {
        .hidden_fields = " executable run_id ",
        .added_info = "run_id:0123456789012345678901234567890123456789\r\n"};
    assert_restored_entries_are_ignored(start_mock_service(&profile, server->port)->url,
                                        LONG_TIMEOUT);
}

TEST(an_endpoint_whose_scripts_cannot_read_the_run_id_is_identified_by_its_own) {
    static const struct service_profile profile = {.hidden_fields = " executable ",
                                                   .script_info = "redis.pcall('sync')"};
    assert_restored_entries_are_ignored(start_mock_service(&profile, server->port)->url,
                                        LONG_TIMEOUT);
}

TEST(a_direct_client_and_a_proxy_client_share_entries) {
    const struct locked_options *options = WITH(.ttl = 600000);
    const char *proxy_url = start_mock_service(&envoy_profile, server->port)->url;
    reconfigure(server->url, LONG_TIMEOUT);
    assert_false(is_price_cached(options));
    reconfigure(proxy_url, LONG_TIMEOUT "&topology=proxy");
    assert_true(is_price_cached(options));
    assert_ok(locked_evict("price", nullptr));
    assert_false(is_price_cached(options));
    reconfigure(server->url, LONG_TIMEOUT);
    assert_true(is_price_cached(options));
}
