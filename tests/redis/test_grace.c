/* restart_grace, and the identity of the server run that answers. */
#include "harness.h"

#define GRACE_MS 400
#define GRACE "restart_grace=400"

static struct redis_request request_grant(struct client *client) {
    return add(client, "n", "1", REQUEST_NEW_GRANT | REQUEST_IDEMPOTENT);
}

/* Retries as the lock engine does. */
static struct redis_request wait_for_grant(struct client *client) {
    struct redis_request request;
    assert_becomes_true(succeeded(request = request_grant(client)));
    return request;
}

static void restart_nodes(struct deployment *deployment) {
    for (int i = 0; i < deployment->node_count; i++)
        server_restart(deployment->nodes[i]);
}

static void assert_grace_after_restart(enum deployment_kind kind) {
    struct deployment *deployment = deployment_start(kind, nullptr);
    struct client *client = client_open(deployment->url, GRACE);
    uint64_t first_run_id = wait_for_grant(client).server_run_id;
    for (int i = 0; i < deployment->node_count; i++)
        server_kill(deployment->nodes[i]);
    int64_t killed_at = get_time_ms();
    restart_nodes(deployment);
    struct redis_request granted = wait_for_grant(client);
    assert_true(get_time_ms() - killed_at >= GRACE_MS);
    assert_int_equal(granted.integer, 1); /* no refused attempt ran */
    if (kind != DEPLOY_QUORUM) {
        assert_int_not_equal(first_run_id, 0);
        assert_int_not_equal(granted.server_run_id, 0);
        assert_int_not_equal(granted.server_run_id, first_run_id);
        assert_int_equal(request_grant(client).server_run_id, granted.server_run_id);
    }
    client_close(client);
    deployment_stop(deployment);
}

static void a_restarted_server_delays_grants(void **) {
    assert_grace_after_restart(DEPLOY_SINGLE);
}

static void a_restart_behind_a_proxy_delays_grants(void **) {
    assert_grace_after_restart(DEPLOY_NUTCRACKER);
}

static void a_restarted_quorum_delays_grants(void **) {
    assert_grace_after_restart(DEPLOY_QUORUM);
}

static void only_new_grants_are_refused(void **) {
    const enum deployment_kind kinds[] = {DEPLOY_SINGLE, DEPLOY_CLUSTER, DEPLOY_NUTCRACKER,
                                          DEPLOY_QUORUM};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        struct deployment *deployment = deployment_start(kinds[i], nullptr);
        struct client *client = client_open(deployment->url, "restart_grace=600000");
        struct redis_request refused = request_grant(client);
        assert_outage(refused.error, "restart_grace");
        /* A quorum decides before its last server has answered. */
        assert_true(!refused.uncertain || kinds[i] == DEPLOY_QUORUM);
        assert_in_range((refused.not_before - read_clock()) / MILLISECOND, 500000, 600000);
        assert_result(add(client, "n", "1", REQUEST_REPLICATED), 1);
        client_close(client);
        deployment_stop(deployment);
    }
}

static void an_old_server_grants_at_once(void **) {
    struct deployment *deployment = deployment_start(DEPLOY_SINGLE, nullptr);
    deployment_await_uptime(deployment, GRACE_MS);
    struct client *client = client_open(deployment->url, GRACE);
    struct redis_request granted = request_grant(client);
    assert_result(granted, 1);
    assert_int_equal(granted.not_before, 0);
    client_close(client);
    deployment_stop(deployment);
}

static void without_info_only_the_first_client_of_a_run_waits(void **) {
    struct test_server *server = server_start(
        &(struct test_server_options){.config = "user app on >pw ~* +@all -@dangerous"});
    for (int run = 0; run < 2; run++) {
        struct client *client =
            client_open(server->url, GRACE "&user=app&password=pw&allow_eviction=true");
        int64_t opened_at = get_time_ms();
        assert_int_equal(wait_for_grant(client).server_run_id, 0);
        assert_true(get_time_ms() - opened_at >= GRACE_MS);
        client_close(client);
        client = client_open(server->url, GRACE "&user=app&password=pw&allow_eviction=true");
        assert_result(request_grant(client), 2);
        client_close(client);
        server_restart(server);
    }
    server_stop(server);
}

static void the_period_starts_again_after_loading(void **) {
    struct test_server *server = server_start(nullptr);
    struct fault_proxy *proxy = proxy_start(server->port);
    struct client *client = client_open(proxy_get_url(proxy), GRACE);
    wait_for_grant(client);
    int64_t loading_at = get_time_ms();
    proxy_inject_reply(proxy, "EVAL", "-LOADING Redis is loading the dataset in memory\r\n");
    wait_for_grant(client);
    assert_true(get_time_ms() - loading_at >= GRACE_MS);
    client_close(client);
    proxy_stop(proxy);
    server_stop(server);
}

/* Loading takes 2 s, so the uptime alone exceeds restart_grace when the server begins to serve. */
static void the_period_counts_from_the_end_of_a_long_load(void **) {
    struct test_server *server =
        server_start(&(struct test_server_options){.config = "key-load-delay 100000"});
    for (int i = 0; i < 20; i++)
        server_execute(server, "SET key%d value", i);
    server_execute(server, "SAVE");
    server_restart(server);
    int64_t loaded_at = get_time_ms();
    struct client *client = client_open(server->url, GRACE);
    wait_for_grant(client);
    assert_true(get_time_ms() - loaded_at >= GRACE_MS);
    client_close(client);
    client = client_open(server->url, GRACE);
    assert_result(request_grant(client), 2); /* only the first client waits */
    client_close(client);
    server_stop(server);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_restarted_server_delays_grants),
        cmocka_unit_test(a_restart_behind_a_proxy_delays_grants),
        cmocka_unit_test(a_restarted_quorum_delays_grants),
        cmocka_unit_test(only_new_grants_are_refused),
        cmocka_unit_test(an_old_server_grants_at_once),
        cmocka_unit_test(without_info_only_the_first_client_of_a_run_waits),
        cmocka_unit_test(the_period_starts_again_after_loading),
        cmocka_unit_test(the_period_counts_from_the_end_of_a_long_load),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
