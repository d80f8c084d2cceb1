/* What grants and other writes check about the server behind a proxy or a service's endpoint. */
#include "harness.h"

#include "managed/mock.h"

#define GRACE_MS 200
#define GRACE "restart_grace=200"
#define PROXY_GRACE "topology=proxy&" GRACE
#define INFO_WITH(pattern, replacement) \
    "(redis.call('info', 'server'):gsub('" pattern "', " replacement "))"
#define INFO_WITH_UPTIME(seconds) \
    INFO_WITH("uptime_in_seconds:%d+", "'uptime_in_seconds:" #seconds "'")

static struct redis_request request_grant(struct client *client, const char *key) {
    return add(client, key, "1", REQUEST_NEW_GRANT | REQUEST_IDEMPOTENT);
}

static void restart_with_snapshot(struct test_server *server, int key_count) {
    for (int i = 0; i < key_count; i++)
        server_execute(server, "SET snapshot%d value", i);
    server_execute(server, "SAVE");
    server_restart(server);
}

/* Loading takes 1.5 s, so the uptime alone exceeds restart_grace when the server begins to serve.
 */
static void the_period_counts_from_the_end_of_a_long_load(void **) {
    struct deployment *deployment = deployment_start(
        DEPLOY_NUTCRACKER,
        &(struct deployment_options){.node_count = 1, .config = "key-load-delay 100000"});
    struct client *client = client_open(deployment->url, GRACE);
    assert_result(add(client, "n", "1", 0), 1);
    restart_with_snapshot(deployment->nodes[0], 14);
    int64_t loaded_at = get_time_ms();
    assert_becomes_true(succeeded(request_grant(client, "n")));
    assert_true(get_time_ms() - loaded_at >= GRACE_MS);
    client_close(client);
    deployment_stop(deployment);
}

/* Redis 6.2 does not count the expired keys of a snapshot. */
static void the_period_counts_from_the_end_of_a_load_of_expired_keys(void **) {
    struct deployment *deployment = deployment_start(
        DEPLOY_NUTCRACKER,
        &(struct deployment_options){.node_count = 1, .config = "key-load-delay 100000"});
    struct test_server *server = deployment->nodes[0];
    if (server_get_info_integer(server, "redis_version") < 7) {
        deployment_stop(deployment);
        skip();
    }
    for (int i = 0; i < 14; i++)
        server_execute(server, "SET snapshot%d value PX 300", i);
    int64_t expiry_ms = get_time_ms() + 300;
    server_execute(server, "SAVE");
    assert_becomes_true(get_time_ms() > expiry_ms);
    server_restart(server);
    int64_t loaded_at = get_time_ms();
    struct client *clients[] = {client_open(deployment->url, GRACE),
                                client_open(server->url, GRACE)};
    int early_grant_count = 0;
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        early_grant_count +=
            succeeded(request_grant(clients[i], "n")) && get_time_ms() - loaded_at < GRACE_MS;
        client_close(clients[i]);
    }
    assert_int_equal(early_grant_count, 0);
    deployment_stop(deployment);
}

/* A client of a mock whose scripts get `script_info` from INFO. */
struct mock_fixture {
    struct test_server *server;
    struct mock_service *mock;
    struct client *client;
};

static struct mock_fixture start_mock_fixture(struct service_profile profile,
                                              const char *script_info, int loaded_key_count,
                                              const char *settings) {
    struct mock_fixture fixture = {.server = server_start(nullptr)};
    restart_with_snapshot(fixture.server, loaded_key_count);
    profile.script_info = script_info;
    fixture.mock = start_mock_service(&profile, fixture.server->port);
    fixture.client = client_open(fixture.mock->url, settings);
    return fixture;
}

static void stop_mock_fixture(struct mock_fixture fixture) {
    client_close(fixture.client);
    server_stop(fixture.server);
}

static void an_old_server_that_loaded_data_grants_at_once(void **) {
    struct mock_fixture fixture =
        start_mock_fixture(envoy_profile, INFO_WITH_UPTIME(302), 1, PROXY_GRACE);
    assert_result(request_grant(fixture.client, "n"), 1);
    stop_mock_fixture(fixture);
}

static void a_young_server_that_loaded_no_data_grants_at_once(void **) {
    struct mock_fixture fixture =
        start_mock_fixture(envoy_profile, INFO_WITH_UPTIME(10), 0, PROXY_GRACE);
    assert_result(request_grant(fixture.client, "n"), 1);
    assert_result(request_grant(fixture.client, "n"), 2); /* Redis 6.2 now reports a key */
    stop_mock_fixture(fixture);
}

static void a_run_id_may_have_any_length(void **) {
    static const char *const script_infos[] = {
        "'uptime_in_seconds:10 run_id:12AB'",
        "'uptime_in_seconds:10 run_id:' .. string.rep('ab', 32)"};
    for (size_t i = 0; i < COUNT_OF(script_infos); i++) {
        struct mock_fixture fixture =
            start_mock_fixture(envoy_profile, script_infos[i], 0, PROXY_GRACE);
        assert_result(request_grant(fixture.client, "n"), 1);
        stop_mock_fixture(fixture);
    }
}

static void an_endpoint_delays_grants_for_one_period_after_a_load(void **) {
    const struct service_profile profile = {.hidden_fields = " executable "};
    struct mock_fixture fixture = start_mock_fixture(profile, INFO_WITH_UPTIME(10), 1, GRACE);
    assert_result(add(fixture.client, "n", "1", 0), 1);
    nanos grace_end = add_ms(read_clock(), GRACE_MS);
    assert_becomes_true(read_clock() >= grace_end);
    assert_result(request_grant(fixture.client, "n"), 2);
    stop_mock_fixture(fixture);
}

/* Returns how many of `key_count` keys were granted. */
static int request_grants(struct client *client, int key_count) {
    int grant_count = 0;
    for (int i = 0; i < key_count; i++) {
        char key[16];
        (void)snprintf(key, sizeof key, "key%d", i);
        grant_count += succeeded(request_grant(client, key));
    }
    return grant_count;
}

/* Each key has its own run_id, and so stands for a server. */
static void each_server_of_a_large_pool_delays_grants_once(void **) {
    constexpr int server_count = 100;
    struct mock_fixture fixture = start_mock_fixture(
        envoy_profile, "'uptime_in_seconds:10 run_id:' .. redis.sha1hex(KEYS[1])", 1, PROXY_GRACE);
    assert_int_equal(request_grants(fixture.client, server_count), 0);
    nanos grace_end = add_ms(read_clock(), GRACE_MS);
    assert_becomes_true(read_clock() >= grace_end);
    assert_int_equal(request_grants(fixture.client, server_count), server_count);
    stop_mock_fixture(fixture);
}

static void enable_eviction(struct test_server *server) {
    server_execute(server, "CONFIG SET maxmemory-policy allkeys-lru");
    server_execute(server, "CONFIG SET maxmemory 100mb");
}

static void assert_grants_become_refused(struct client *client, const char *message) {
    struct redis_request request;
    assert_becomes_true(!succeeded(request = request_grant(client, "n")));
    assert_refused(request.error, message);
    assert_true(request.uncertain);
    assert_refused(request_grant(client, "n").error, message);
}

static void a_changed_eviction_policy_refuses_grants(void **) {
    struct deployment *deployment =
        deployment_start(DEPLOY_NUTCRACKER, &(struct deployment_options){.node_count = 1});
    struct client *client = client_open(deployment->url, "replicas=0");
    struct client *permissive_client = client_open(deployment->url, "allow_eviction=true");
    assert_result(request_grant(client, "n"), 1);
    enable_eviction(deployment->nodes[0]);
    assert_grants_become_refused(client, "(maxmemory-policy allkeys-lru)");
    assert_result(request_grant(permissive_client, "other"), 1);
    server_execute(deployment->nodes[0], "CONFIG SET maxmemory 0");
    assert_true(succeeded(request_grant(client, "n")));
    client_close(permissive_client);
    client_close(client);
    deployment_stop(deployment);
}

static void a_new_replica_refuses_grants(void **) {
    struct deployment *deployment = deployment_start(
        DEPLOY_NUTCRACKER,
        &(struct deployment_options){.node_count = 1, .config = "repl-diskless-sync-delay 0"});
    struct client *client = client_open(deployment->url, "allow_eviction=true");
    struct client *permissive_client = client_open(deployment->url, "replicas=0");
    assert_result(request_grant(client, "n"), 1);
    struct test_server *replica = server_start(nullptr);
    server_execute(replica, "REPLICAOF 127.0.0.1 %d", deployment->nodes[0]->port);
    assert_grants_become_refused(client, "has replicas, and topology=proxy cannot wait");
    assert_result(request_grant(permissive_client, "other"), 1);
    client_close(permissive_client);
    client_close(client);
    server_stop(replica);
    deployment_stop(deployment);
}

static void a_writable_replica_refuses_grants_and_writes(void **) {
    struct deployment *deployment = deployment_start(
        DEPLOY_NUTCRACKER,
        &(struct deployment_options){.node_count = 1, .config = "replica-read-only no"});
    struct client *client = client_open(deployment->url, "allow_eviction=true&replicas=0");
    assert_result(request_grant(client, "n"), 1);
    struct test_server *primary = server_start(nullptr);
    server_kill(primary);
    server_execute(deployment->nodes[0], "REPLICAOF 127.0.0.1 %d", primary->port);
    struct redis_request request;
    assert_becomes_true(!succeeded(request = request_grant(client, "n")));
    assert_outage(request.error, "is a replica");
    assert_outage(add(client, "n", "1", REQUEST_REPLICATED).error, "is a replica");
    client_close(client);
    server_stop(primary);
    deployment_stop(deployment);
}

static void a_server_that_was_down_on_connecting_is_checked(void **) {
    constexpr int key_count = 16;
    struct deployment *deployment = deployment_start(DEPLOY_NUTCRACKER, nullptr);
    server_kill(deployment->nodes[1]);
    struct client *client = client_open(deployment->url, nullptr);
    int grant_count = request_grants(client, key_count);
    assert_in_range(grant_count, 1, key_count - 1);
    server_restart(deployment->nodes[1]);
    enable_eviction(deployment->nodes[1]);
    assert_int_equal(request_grants(client, key_count), grant_count);
    assert_true(server_count_scripts(deployment->nodes[1]) > 0);
    client_close(client);
    deployment_stop(deployment);
}

static void a_server_is_checked_once_a_second(void **) {
    constexpr int grant_count = 200;
    struct deployment *deployment =
        deployment_start(DEPLOY_NUTCRACKER, &(struct deployment_options){.node_count = 1});
    struct client *client = client_open(deployment->url, nullptr);
    assert_result(request_grant(client, "n"), 1);
    server_execute(deployment->nodes[0], "CONFIG RESETSTAT");
    int64_t start_ms = get_time_ms();
    assert_int_equal(request_grants(client, grant_count), grant_count);
    int64_t max_check_count = (get_time_ms() - start_ms) / 1000 + 2;
    assert_in_range(server_count_commands(deployment->nodes[0], "info"), grant_count,
                    grant_count + 2 * max_check_count);
    client_close(client);
    deployment_stop(deployment);
}

static struct redis_request write_key(struct client *client, int index) {
    char key[16];
    (void)snprintf(key, sizeof key, "key%d", index);
    return add(client, key, "1", REQUEST_REPLICATED | REQUEST_NEW_DATA);
}

static void writes_check_a_bounded_number_of_keys_each_second(void **) {
    constexpr int write_count = 1000;
    struct deployment *deployment =
        deployment_start(DEPLOY_NUTCRACKER, &(struct deployment_options){.node_count = 1});
    struct client *client = client_open(deployment->url, nullptr);
    assert_result(add(client, "n", "1", 0), 1);
    static const struct {
        int key_count, max_check_count;
    } cases[] = {{1, 1}, {write_count, 128}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        server_execute(deployment->nodes[0], "CONFIG RESETSTAT");
        int64_t start_ms = get_time_ms();
        for (int j = 0; j < write_count; j++)
            assert_true(succeeded(write_key(client, j % cases[i].key_count)));
        int64_t period_count = (get_time_ms() - start_ms) / 1000 + 2;
        /* The reply to a check that spans two periods counts for neither. */
        assert_in_range(server_count_scripts(deployment->nodes[0]), write_count,
                        write_count + period_count * (cases[i].max_check_count + 1));
    }
    client_close(client);
    deployment_stop(deployment);
}

/* Returns the index of the first key that write_key() stores on `server`. */
static int find_key_index(struct client *client, struct test_server *server) {
    for (int index = 0;; index++) {
        assert_true(succeeded(write_key(client, index)));
        if (server_get_integer(server, "EXISTS key%d", index) == 1)
            return index;
    }
}

static void a_write_depends_only_on_its_own_server(void **) {
    struct deployment *deployment = deployment_start(DEPLOY_NUTCRACKER, nullptr);
    struct client *client = client_open(deployment->url, nullptr);
    int safe_index = find_key_index(client, deployment->nodes[0]);
    int unsafe_index = find_key_index(client, deployment->nodes[1]);
    enable_eviction(deployment->nodes[1]);
    nanos checks_expire_at = read_clock() + SECOND;
    assert_becomes_true(read_clock() >= checks_expire_at);
    assert_refused(write_key(client, unsafe_index).error, "(maxmemory-policy allkeys-lru)");
    for (int index = 0; index < 500; index++) { /* more keys than a period samples */
        bool is_accepted = succeeded(write_key(client, index));
        assert_int_equal(is_accepted,
                         server_get_integer(deployment->nodes[0], "EXISTS key%d", index));
    }
    server_pause(deployment->nodes[1]);
    checks_expire_at = read_clock() + SECOND;
    assert_becomes_true(read_clock() >= checks_expire_at);
    assert_true(succeeded(write_key(client, safe_index)));
    server_resume(deployment->nodes[1]);
    client_close(client);
    deployment_stop(deployment);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_period_counts_from_the_end_of_a_long_load),
        cmocka_unit_test(the_period_counts_from_the_end_of_a_load_of_expired_keys),
        cmocka_unit_test(an_old_server_that_loaded_data_grants_at_once),
        cmocka_unit_test(a_young_server_that_loaded_no_data_grants_at_once),
        cmocka_unit_test(a_run_id_may_have_any_length),
        cmocka_unit_test(an_endpoint_delays_grants_for_one_period_after_a_load),
        cmocka_unit_test(each_server_of_a_large_pool_delays_grants_once),
        cmocka_unit_test(a_changed_eviction_policy_refuses_grants),
        cmocka_unit_test(a_new_replica_refuses_grants),
        cmocka_unit_test(a_writable_replica_refuses_grants_and_writes),
        cmocka_unit_test(a_server_that_was_down_on_connecting_is_checked),
        cmocka_unit_test(a_server_is_checked_once_a_second),
        cmocka_unit_test(writes_check_a_bounded_number_of_keys_each_second),
        cmocka_unit_test(a_write_depends_only_on_its_own_server),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
