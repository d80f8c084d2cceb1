/* Single differences of servers from Redis, and the URL forms that they need. */
#include <locked/data.h>

#include "managed/mock.h"
#include "topology/fixture.h"

static void assert_lock_works(const char *key) {
    assert_ok(locked_lock(key, WITH()));
    assert_ok(locked_unlock(key, nullptr));
}

static void assert_lock_is_refused(enum locked_status expected, const char *expected_text) {
    assert_status(locked_lock("key", WITH()), expected);
    assert_contains(locked_last_error(), expected_text);
}

TEST(an_unreadable_policy_is_refused_until_info_is_granted) {
    server_execute(server, "ACL SETUSER app on >secret ~* &* +@all -@dangerous");
    reconnect_clients(server->url, "user=app&password=secret");
    assert_lock_is_refused(LOCKED_UNAVAILABLE, "grant the user +info");
    server_execute(server, "ACL SETUSER app +info");
    assert_lock_works("key");
}

TEST(a_local_map_is_refused_by_name) {
    static const struct service_profile profile = {.unknown_commands = " client "};
    reconfigure(start_mock_service(&profile, server->port)->url, nullptr);
    struct locked_local_map *map;
    assert_status(locked_local_map_open((struct locked_object){.name = "map"}, 1 << 20, &map),
                  LOCKED_INVALID);
    assert_contains(locked_last_error(), "has no client tracking");
}

TEST(an_unreadable_policy_behind_a_proxy_is_refused) {
    struct mock_service *envoy = start_mock_service(&envoy_profile, server->port);
    envoy->script_error = "-ERR The user executing the script can't run this command\r\n";
    envoy->script_error_count = 1;
    reconnect_clients(envoy->url, "topology=proxy&replicas=0");
    assert_lock_is_refused(LOCKED_UNAVAILABLE, "is unknown");
}

static const struct service_profile unlisted_replica_profile = {.hidden_fields = " slave0 "};

static bool is_grant_replicated(void) {
    long long wait_count = server_count_commands(server, "wait");
    long long connection_count = server_count_commands(server, "hello");
    assert_lock_works("key");
    assert_lock_works("key");
    /* A handshake also sends one WAIT, after HELLO. */
    return server_count_commands(server, "wait") > wait_count + 1 &&
           server_count_commands(server, "hello") == connection_count;
}

TEST(replicas_that_info_does_not_list_are_counted_and_awaited) {
    deploy(DEPLOY_REPLICATED, (struct deployment_options){}, nullptr);
    reconnect_clients(start_mock_service(&unlisted_replica_profile, server->port)->url,
                      "timeout=20000");
    assert_lock_works("first");
    long long wait_count = server_count_commands(server, "wait");
    assert_lock_works("second");
    assert_true(server_count_commands(server, "wait") > wait_count);
}

TEST(an_unlisted_replica_that_missed_the_handshake_is_counted_later) {
    deploy(DEPLOY_REPLICATED, (struct deployment_options){}, nullptr);
    reconnect_clients(start_mock_service(&unlisted_replica_profile, server->port)->url, nullptr);
    server_pause(deployment->nodes[1]);
    server_execute(server, "SET unacknowledged 1");
    /* Redis 8 and Valkey count the replica anyway: the handshake has no write to wait for. */
    if (locked_lock("first", WITH(.wait = 2000)) == LOCKED_OK)
        assert_ok(locked_unlock("first", nullptr));
    else
        assert_contains(locked_last_error(), "only 0 of 1 replicas");
    server_resume(deployment->nodes[1]);
    assert_becomes_true(is_grant_replicated());
}

TEST(a_denied_wait_refuses_until_it_is_granted) {
    deploy(DEPLOY_REPLICATED, (struct deployment_options){}, nullptr);
    server_execute(server, "ACL SETUSER app on >secret ~* &* +@all -wait");
    reconnect_clients(server->url, "user=app&password=secret");
    assert_lock_is_refused(LOCKED_UNAVAILABLE, "+wait");
    assert_false(has_lock(0, "key"));
    server_execute(server, "ACL SETUSER app +wait");
    assert_becomes_true(locked_try_lock("key", WITH()) == LOCKED_OK);
    assert_ok(locked_unlock("key", nullptr));
}

static void wait_for_expiring_lock(const char *key) {
    assert_ok(locked_lock(key, AS(peer_a, .lease = 300)));
    assert_lock_works(key);
    assert_status(locked_unlock(key, AS(peer_a)), LOCKED_LOST);
}

TEST(a_missing_subscribe_is_remembered) {
    static const struct service_profile profile = {.unknown_commands = " subscribe "};
    struct mock_service *mock = start_mock_service(&profile, server->port);
    reconfigure(mock->url, nullptr);
    wait_for_expiring_lock("first");
    wait_for_expiring_lock("second");
    int rejection_count = mock->rejection_count;
    assert_true(rejection_count > 0);
    wait_for_expiring_lock("third");
    assert_int_equal(mock->rejection_count, rejection_count);
}

TEST(a_wait_outlasts_the_outages_of_envoy) {
    static const char *const errors[] = {"-upstream failure\r\n", "-no upstream host\r\n"};
    struct mock_service *envoy = start_mock_service(&envoy_profile, server->port);
    reconnect_clients(envoy->url, "topology=proxy");
    assert_lock_works("key");
    for (size_t i = 0; i < COUNT_OF(errors); i++) {
        envoy->script_error = errors[i];
        envoy->script_error_count = 4;
        assert_lock_works("key");
        assert_int_equal(envoy->script_error_count, 0);
    }
}

TEST(the_script_check_of_tair_is_named) {
    struct mock_service *tair = start_mock_service(&tair_profile, server->port);
    reconnect_clients(tair->url, "replicas=0");
    assert_lock_works("key");
    tair->script_error = "-ERR bad lua script for redis cluster, all the keys that the script uses "
                         "should be passed using the KEYS array\r\n";
    tair->script_error_count = 1;
    assert_lock_is_refused(LOCKED_UNAVAILABLE, "script_check_enable");
}

TEST(a_sentinel_may_have_only_the_slaves_subcommand) {
    reconnect_clients(start_mock_service(&discovery_profile, server->port)->url,
                      "topology=sentinel&master_name=db1");
    assert_lock_works("key");
}

TEST(the_valkey_scheme_is_accepted) {
    char *url = format_string("valkey://127.0.0.1:%d", server->port);
    reconnect_clients(url, nullptr);
    free(url);
    assert_lock_works("key");
}

TEST(the_url_of_another_client_gets_its_equivalent_without_the_password) {
    static const char *const cases[][2] = {
        {"redis-sentinel://hunter2@a,b#main", "redis://HOST1:26379?topology=sentinel&master_name="},
        {"redis+cluster://:hunter2@a", "topology=cluster"},
        {"redis://:hunter2@a:1,b:2", "topology=cluster&addr="},
        {"a:6380,password=hunter2,ssl=True", "as rediss://USER:PASSWORD@HOST:PORT"},
        {"redis+unix:///run/hunter2.sock", "as unix:///PATH"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct locked_client *client;
        assert_status(locked_client_open(cases[i][0], &client), LOCKED_INVALID);
        assert_contains(locked_last_error(), cases[i][1]);
        assert_null(strstr(locked_last_error(), "hunter2"));
    }
}

TEST(a_cluster_has_databases_only_on_valkey_9) {
    bool has_databases = server_get_integer(server, "CONFIG GET cluster-databases") > 0;
    deploy(DEPLOY_CLUSTER,
           (struct deployment_options){.config = has_databases ? "cluster-databases 4" : ""},
           "db=2");
    if (!has_databases) {
        assert_lock_is_refused(LOCKED_INVALID, "except Valkey 9 with cluster-databases");
        return;
    }
    assert_ok(locked_lock("key", WITH()));
    assert_busy(locked_try_lock("key", AS(peer_a)));
    assert_int_equal(deployment_count_keys(deployment, "*"), 0); /* in database 0 */
    assert_ok(locked_unlock("key", nullptr));
}

static char *format_tls_url(const char *host, int port, const struct certificates *certificates) {
    return format_string("valkeys://%s:%d?tls_ca=%s&tls_cert=%s&tls_key=%s", host, port,
                         certificates->ca, certificates->client, certificates->client_key);
}

TEST(an_announced_address_may_have_the_certificate_of_the_urls_host) {
    struct certificates certificates = certificates_create("DNS:localhost");
    char *tls_config = certificates_config(&certificates);
    char *config = format_string("%stls-cluster yes\ncluster-announce-ip 127.0.0.1\n"
                                 "cluster-require-full-coverage no",
                                 tls_config);
    struct test_server *node =
        server_start(&(struct test_server_options){.config = config, .cluster = true, .tls = true});
    server_execute(node, "CLUSTER ADDSLOTS %lld",
                   server_get_integer(node, "CLUSTER KEYSLOT lock:key"));
    assert_becomes_true(strstr(server_get_text(node, "CLUSTER INFO"), "cluster_state:ok"));
    assert_contains(server_get_text(node, "CLUSTER SLOTS"), "127.0.0.1");

    char *url = format_tls_url("localhost", node->port, &certificates);
    reconfigure(url, "topology=cluster");
    assert_lock_works("key");
    free(url);
    url = format_tls_url("127.0.0.1", node->port, &certificates);
    reconfigure(url, "topology=cluster");
    assert_lock_is_refused(LOCKED_UNAVAILABLE, "IP address mismatch");

    server_stop(node);
    free(url);
    free(config);
    free(tls_config);
    certificates_free(&certificates);
}

TEST(a_server_that_started_before_the_clients_boot_grants_locks) {
    static const struct service_profile profile = {.hidden_fields = " uptime_in_seconds ",
                                                   .added_info = "uptime_in_seconds:900000000\r\n"};
    reconnect_clients(start_mock_service(&profile, server->port)->url, "restart_grace=1000");
    assert_lock_works("key");
}

/* The handshake's uptime probe has a key, whose slot at least two of the primaries do not own. */
TEST(each_primary_of_a_managed_cluster_grants_locks) {
    static const struct service_profile profile = {.hidden_fields = " executable ",
                                                   .is_cluster = true};
    deploy(DEPLOY_CLUSTER, (struct deployment_options){}, nullptr);
    for (int node = 0; node < CLUSTER_SHARDS; node++) {
        const char *key = (const char *[]){"{b}", "{c}", "{a}"}[node];
        reconnect_clients(start_mock_service(&profile, deployment->nodes[node]->port)->url,
                          "restart_grace=1");
        assert_ok(locked_lock(key, WITH()));
        assert_true(has_lock(node, key));
        assert_ok(locked_unlock(key, nullptr));
    }
}
