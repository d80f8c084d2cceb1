/* lockedctl doctor. */
#include <stdlib.h>

#include "ctl_test.h"
#include "support/deployment.h"

static const char *get_string_member(json_t *finding, const char *name) {
    const char *text = json_string_value(json_object_get(finding, name));
    return text != nullptr ? text : "";
}

/* Runs doctor, asserts `exit_code` and that `check` has `verdict`, and returns the finding's
 * remedy. */
static const char *assert_finding(int exit_code, const char *check, const char *verdict) {
    assert_shell("lockedctl doctor --json", exit_code, check);
    json_t *findings = get_json_output();
    for (size_t i = 0; i < json_array_size(findings); i++) {
        json_t *finding = json_array_get(findings, i);
        if (strcmp(get_string_member(finding, "check"), check) == 0 &&
            strcmp(get_string_member(finding, "verdict"), verdict) == 0)
            return get_string_member(finding, "remedy");
    }
    fail_msg("%s is not %s: %s", check, verdict, get_output());
    return "";
}

static void use_credentials(const struct test_server *target_server, const char *password) {
    char *url = format_string("redis://app:%s@127.0.0.1:%d", password, target_server->port);
    set_locked_url(url, LONG_TIMEOUT);
    free(url);
}

static void apply_remedy(struct test_server *target_server, const char *remedy) {
    char *grant =
        format_string("ACL SETUSER app reset resetchannels on >secret %s", strchr(remedy, '~'));
    server_execute(target_server, grant);
    free(grant);
}

static void test_doctor_passes_and_leaves_no_keys(void **) {
    assert_shell("lockedctl doctor", 0, "took and released a lock");
    assert_contains(get_output(), "remedy:");
    assert_contains(assert_finding(0, "persistence", "warn"), "appendonly yes");
    assert_contains(get_output(), "loses held locks and IDEMPOTENT records");
    assert_int_equal(server_get_integer(server, "DBSIZE"), 0);

    struct test_server *durable =
        server_start(&(struct test_server_options){.config = "appendonly yes\nappendfsync always"});
    set_locked_url(durable->unix_url, nullptr);
    assert_finding(0, "persistence", "ok");
    server_stop(durable);
}

static void test_eviction_check_fails_only_with_maxmemory(void **) {
    server_execute(server, "CONFIG SET maxmemory-policy volatile-lru");
    assert_finding(0, "eviction", "warn");
    server_execute(server, "CONFIG SET maxmemory 100mb");
    assert_contains(assert_finding(1, "eviction", "fail"), "noeviction");
    assert_shell("lockedctl list", 0, "MODE");
    set_locked_url(server->url, "allow_eviction=true");
    assert_finding(0, "eviction", "warn");
    server_execute(server, "CONFIG SET maxmemory-policy noeviction");
}

static void test_acl_remedy_grants_missing_permissions(void **) {
    static const char *const partial_permissions[] = {"~lock:* &* +@all", "~* resetchannels +@all",
                                                      "~* &* +@all -@scripting"};
    use_credentials(server, "secret");
    for (size_t i = 0; i < COUNT_OF(partial_permissions); i++) {
        char *grant = format_string("ACL SETUSER app reset on >secret %s", partial_permissions[i]);
        server_execute(server, grant);
        free(grant);
        assert_finding(1, "acl", "fail");
    }
    apply_remedy(server, assert_finding(1, "acl", "fail"));
    assert_finding(0, "acl", "ok");
    server_execute(server, "ACL SETUSER app resetchannels &redisson_*");
    apply_remedy(server, assert_finding(0, "tracking", "warn"));
    assert_finding(0, "tracking", "ok");
    assert_shell("for mode in exclusive fair read write; do"
                 "  lockedctl run --mode $mode job lockedctl list || exit;"
                 "done; lockedctl run --fenced job true",
                 0, "write");
}

static void test_acl_remedy_works_with_any_prefix(void **) {
    static const char *const prefixes[] = {"", "my app[1]:", "{app}:"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        server_execute(server, "ACL SETUSER app reset on >secret ~other +@all");
        char *settings = format_string("user=app&password=secret&prefix=%s", prefixes[i]);
        set_locked_url(server->url, settings);
        free(settings);
        assert_shell("lockedctl doctor | grep SETUSER | tr -d '\\n'", 0, "~");
        apply_remedy(server, get_output());
        assert_finding(0, "acl", "ok");
    }
}

static void test_acl_remedy_works_on_cluster(void **) {
    server_execute(server, "ACL SETUSER app reset on >secret ~lock:* +@all");
    use_credentials(server, "secret");
    const char *remedy = assert_finding(1, "acl", "fail");
    struct deployment *cluster = deployment_start(DEPLOY_CLUSTER, nullptr);
    for (int i = 0; i < cluster->node_count; i++)
        apply_remedy(cluster->nodes[i], remedy);
    use_credentials(cluster->nodes[0], "secret");
    assert_finding(0, "acl", "ok");
    assert_shell("lockedctl run job lockedctl list", 0, "exclusive");
    deployment_stop(cluster);
}

static void test_connection_failure_exits_with_69(void **) {
    use_credentials(server, "wrong-secret");
    assert_contains(assert_finding(69, "connection", "fail"), "password");
    assert_null(strstr(get_output(), "secret"));
    struct reserved_port closed = port_reserve();
    char *url = format_string("redis://127.0.0.1:%d", closed.number);
    set_locked_url(url, "timeout=300");
    free(url);
    assert_contains(assert_finding(69, "connection", "fail"), "host and port");
    assert_shell("lockedctl list", 69, "lockedctl: ");
    port_release(closed);
}

static void test_replica_count_is_compared_with_setting(void **) {
    struct deployment *pair = deployment_start(DEPLOY_REPLICATED, nullptr);
    set_locked_url(pair->url, LONG_TIMEOUT);
    assert_finding(0, "replicas", "ok");
    set_locked_url(pair->url, "replicas=0&" LONG_TIMEOUT);
    assert_finding(0, "replicas", "warn");
    set_locked_url(pair->url, "replicas=2&" LONG_TIMEOUT);
    assert_finding(1, "replicas", "fail");
    deployment_stop(pair);
}

static void assert_standby_warning(const char *expected_text) {
    assert_finding(0, "standby", "warn");
    assert_contains(get_output(), expected_text);
}

static void test_unusable_standby_is_a_warning(void **) {
    static const enum deployment_kind kinds[] = {DEPLOY_REPLICATED, DEPLOY_SENTINEL};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        struct deployment *pair = deployment_start(kinds[i], nullptr);
        struct test_server *replica = pair->nodes[1];
        set_locked_url(pair->url, LONG_TIMEOUT);
        assert_finding(0, "lock", "ok");
        assert_null(strstr(get_output(), "standby"));

        server_execute(pair->nodes[0], "ACL SETUSER app on >secret ~* &* +@all");
        set_locked_url(pair->url, "user=app&password=secret&" LONG_TIMEOUT);
        assert_standby_warning("authentication failed");
        server_execute(replica, "ACL SETUSER app on >secret ~lock:* &* +@all");
        assert_standby_warning("DEL {lock:lockedctl-doctor}:waiting_writer is denied");

        set_locked_url(pair->url, LONG_TIMEOUT);
        server_execute(replica, "CONFIG SET maxmemory 100mb");
        server_execute(replica, "CONFIG SET maxmemory-policy allkeys-lru");
        assert_standby_warning("allkeys-lru");

        if (kinds[i] == DEPLOY_SENTINEL) {
            server_kill(pair->sentinels[2]);
            assert_standby_warning("Connection refused");
            server_execute(pair->sentinels[1], "SENTINEL SET " SENTINEL_MASTER_NAME " quorum 4");
            assert_standby_warning("NOQUORUM");
        }
        deployment_stop(pair);
    }
}

/* A client such as `redis-cli --rdb` appears in INFO as an online replica with port 0. */
static void test_replication_client_is_not_counted_as_replica(void **) {
    redisContext *client = redisConnect("127.0.0.1", server->port);
    server_execute(server, "CONFIG SET repl-diskless-sync no");
    redisAppendCommand(client, "SYNC");
    assert_int_equal(redisBufferWrite(client, &(int){}), REDIS_OK);
    assert_becomes_true(strstr(server_get_info(server, "slave0"), "state=online") != nullptr);
    assert_shell("lockedctl doctor | grep '^ok *replicas'", 0, " 0 online");
    redisFree(client);
}

static void test_high_latency_is_a_warning(void **) {
    struct fault_proxy *proxy = proxy_start(server->port);
    proxy_delay(proxy, 3000, 3000);
    set_locked_url(proxy_get_url(proxy), nullptr);
    assert_finding(0, "round trip", "warn");
    proxy_stop(proxy);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CTL_TEST(test_doctor_passes_and_leaves_no_keys),
        CTL_TEST(test_eviction_check_fails_only_with_maxmemory),
        CTL_TEST(test_acl_remedy_grants_missing_permissions),
        CTL_TEST(test_acl_remedy_works_with_any_prefix),
        CTL_TEST(test_acl_remedy_works_on_cluster),
        CTL_TEST(test_connection_failure_exits_with_69),
        CTL_TEST(test_replica_count_is_compared_with_setting),
        CTL_TEST(test_unusable_standby_is_a_warning),
        CTL_TEST(test_replication_client_is_not_counted_as_replica),
        CTL_TEST(test_high_latency_is_a_warning),
    };
    return cmocka_run_group_tests(tests, set_up_suite, tear_down_suite);
}
