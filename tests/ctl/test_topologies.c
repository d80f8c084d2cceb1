/* lockedctl's commands on a cluster, a quorum, a proxy, Sentinel and TLS. */
#include <stdlib.h>

#include <locked/locked.h>

#include "ctl_test.h"
#include "support/deployment.h"
#include "support/roles.h"

static const char *const keys[] = {"a", "b", "c", "d", "e", "f", "g", "h", "{tagged}"};

/* Configures both lockedctl and this process. */
static void configure_url(const char *url) {
    set_locked_url(url, LONG_TIMEOUT);
    assert_int_equal(locked_configure(getenv("LOCKED_URL")), LOCKED_OK);
}

static void lock_keys(const char *url) {
    configure_url(url);
    assert_int_equal(locked_lock_all(keys, COUNT_OF(keys), nullptr), LOCKED_OK);
}

static void unlock_keys_after_a_loss(void) {
    assert_int_equal(locked_unlock_all(keys, COUNT_OF(keys), nullptr), LOCKED_LOST);
    assert_int_equal(locked_shutdown(TEST_TIMEOUT_MS), LOCKED_OK);
}

static void test_every_cluster_node_is_scanned(void **) {
    struct deployment *cluster = deployment_start(DEPLOY_CLUSTER, nullptr);
    lock_keys(cluster->nodes[0]->url);
    for (int i = 0; i < cluster->node_count; i++)
        assert_true(server_get_integer(cluster->nodes[i], "DBSIZE") > 0);
    assert_int_equal(run_shell("lockedctl list --json"), 0);
    assert_int_equal(json_array_size(get_json_output()), COUNT_OF(keys));

    pid_t waiter = start_shell("exec lockedctl run b true");
    assert_becomes_true(run_shell("lockedctl show b | grep 'waiters  1'") == 0);
    assert_shell("lockedctl unlock b --yes", 0, "unlocked");
    assert_int_equal(process_wait(waiter), 0);
    assert_shell("lockedctl doctor | grep -c '^ok *acl'", 0, "3\n");
    unlock_keys_after_a_loss();

    server_kill(cluster->nodes[2]);
    set_locked_url(cluster->url, "timeout=500");
    assert_shell("lockedctl list", 69, "lockedctl: ");
    deployment_stop(cluster);
}

static void test_keys_with_stray_braces_are_shown_and_unlocked_on_a_cluster(void **) {
    static const char *const stray_keys[] = {"a{b", "}a", "{}", "a{}b{c}"};
    struct deployment *cluster = deployment_start(DEPLOY_CLUSTER, nullptr);
    configure_url(cluster->nodes[0]->url);
    struct locked_options reading = LOCKED_DEFAULTS, limited = LOCKED_DEFAULTS;
    reading.mode = LOCKED_READ;
    limited.permits = 2;
    for (size_t i = 0; i < COUNT_OF(stray_keys); i++) {
        REQUIRE(setenv("KEY", stray_keys[i], 1) == 0);
        assert_int_equal(locked_lock(stray_keys[i], &reading), LOCKED_OK);
        assert_int_equal(locked_limit_enter(stray_keys[i], &limited), LOCKED_OK);
        assert_int_equal(run_shell("lockedctl list --json"), 0);
        assert_int_equal(json_array_size(get_json_output()), 2);
        assert_int_equal(run_shell("lockedctl show \"limited:$KEY\" --json"), 0);
        assert_members(get_json_output(), "{\"used\": 1, \"limit\": 2}");
        assert_shell("lockedctl unlock \"$KEY\" --yes", 0, "unlocked");
        assert_int_equal(locked_unlock(stray_keys[i], &reading), LOCKED_LOST);
        assert_int_equal(locked_limit_leave(stray_keys[i], &limited), LOCKED_OK);
    }
    assert_int_equal(locked_shutdown(TEST_TIMEOUT_MS), LOCKED_OK);
    deployment_stop(cluster);
}

static void test_quorum_shows_majority_state(void **) {
    struct deployment *quorum = deployment_start(DEPLOY_QUORUM, nullptr);
    set_locked_url(quorum->url, LONG_TIMEOUT);
    server_execute(quorum->nodes[0], "HSET lock:job " JAVA_CLIENT ":1 1");
    create_java_lock(quorum->nodes[1], "lock:job");
    create_java_lock(quorum->nodes[2], "lock:job");
    create_java_lock(quorum->nodes[1], "lock:minority");
    assert_int_equal(run_shell("lockedctl list --json"), 0);
    json_t *list = get_json_output();
    assert_int_equal(json_array_size(list), 2);
    assert_members(json_array_get(list, 0), "{\"key\": \"job\", \"servers\": 2}");
    assert_members(get_first_holder(json_array_get(list, 0)), "{\"thread\": 42}");
    assert_shell("lockedctl show minority", 0, "servers  1");
    server_kill(quorum->nodes[0]);
    assert_shell("lockedctl show job", 0, "servers  2");
    server_kill(quorum->nodes[1]);
    assert_shell("lockedctl list", 69, "lockedctl: ");
    deployment_stop(quorum);
}

static void test_proxy_supports_only_single_keys(void **) {
    struct deployment *proxy = deployment_start(DEPLOY_NUTCRACKER, nullptr);
    lock_keys(proxy->url);
    assert_shell("lockedctl list", 2, "a proxy cannot list keys");
    assert_shell("lockedctl show b", 0, " pid ");
    assert_shell("lockedctl unlock b --yes", 0, "unlocked");
    assert_shell("lockedctl doctor", 0, "took and released");
    unlock_keys_after_a_loss();
    deployment_stop(proxy);
}

static void test_limit_with_a_stray_brace_is_shown_through_a_proxy(void **) {
    static const char *const stray_keys[] = {"a{b", "}a", "{}", "a{}b{c}", "b}", "{c", "d}e", "f{"};
    struct deployment *proxy = deployment_start(DEPLOY_NUTCRACKER, nullptr);
    configure_url(proxy->url);
    struct locked_options limited = LOCKED_DEFAULTS;
    limited.permits = 2;
    for (size_t i = 0; i < COUNT_OF(stray_keys); i++) {
        REQUIRE(setenv("KEY", stray_keys[i], 1) == 0);
        assert_int_equal(locked_limit_enter(stray_keys[i], &limited), LOCKED_OK);
        assert_int_equal(run_shell("lockedctl show \"limited:$KEY\" --json"), 0);
        assert_members(get_json_output(), "{\"used\": 1, \"limit\": 2}");
        assert_int_equal(locked_limit_leave(stray_keys[i], &limited), LOCKED_OK);
    }
    assert_int_equal(locked_shutdown(TEST_TIMEOUT_MS), LOCKED_OK);
    deployment_stop(proxy);
}

static pid_t start_watch(void) {
    pid_t watch = start_shell("exec lockedctl watch b >events 2>&1");
    assert_becomes_true(run_shell("grep held events") == 0);
    return watch;
}

static void assert_every_command_works(pid_t watch) {
    assert_int_equal(run_shell("lockedctl list --json"), 0);
    assert_int_equal(json_array_size(get_json_output()), COUNT_OF(keys));
    assert_shell("lockedctl run -n b true", 1, "");
    pid_t waiter = start_shell("exec lockedctl run b true");
    assert_becomes_true(run_shell("lockedctl show b | grep 'waiters  1'") == 0);
    assert_shell("lockedctl unlock b --yes", 0, "unlocked");
    assert_int_equal(process_wait(waiter), 0);
    assert_becomes_true(run_shell("grep freed events") == 0);
    process_kill(watch);
    assert_shell("lockedctl doctor", 0, "took and released");
    unlock_keys_after_a_loss();
}

static void test_commands_work_after_sentinel_failover(void **) {
    struct deployment *pair = deployment_start(
        DEPLOY_SENTINEL, &(struct deployment_options){.password = "secret", .failover_ms = 1500});
    lock_keys(pair->url);
    pid_t watch = start_watch();
    server_kill(pair->sentinels[0]);
    server_kill(pair->nodes[0]);
    assert_becomes_true(sentinel_get_primary(pair, 1) == 1 && sentinel_get_primary(pair, 2) == 1);
    assert_becomes_true(run_shell("lockedctl run -n other true") == 0);
    /* Until the holder has found its keys on the new primary, it would restore an unlocked one. */
    assert_becomes_true(server_get_info_integer(pair->nodes[1], "tracking_total_keys") >=
                        (long long)COUNT_OF(keys));
    assert_every_command_works(watch);
    assert_null(strstr(get_output(), "secret"));
    deployment_stop(pair);
}

static void test_commands_work_over_tls(void **) {
    struct deployment *tls = deployment_start(DEPLOY_TLS, nullptr);
    lock_keys(tls->url);
    assert_every_command_works(start_watch());
    assert_contains(get_output(), "logged in over TLS");
    deployment_stop(tls);
}

static void assert_doctor_hint(const char *scheme, int port, const char *settings,
                               const char *expected_hint) {
    char *url = format_string("%s://127.0.0.1:%d", scheme, port);
    set_locked_url(url, settings);
    free(url);
    assert_shell("lockedctl doctor", 69, expected_hint);
}

static void test_mismatched_url_gets_a_hint(void **) {
    assert_doctor_hint("redis", server->port, "topology=cluster&" LONG_TIMEOUT,
                       "remove topology=cluster");
    assert_doctor_hint("redis", server->port, "topology=sentinel&master_name=m&" LONG_TIMEOUT,
                       "is no Sentinel");

    struct test_server *sentinel =
        server_start(&(struct test_server_options){.sentinel = true, .password = "secret"});
    assert_doctor_hint("redis", sentinel->port,
                       "topology=sentinel&master_name=m&password=secret&" LONG_TIMEOUT,
                       "set sentinel_password");
    server_stop(sentinel);

    struct deployment *tls = deployment_start(DEPLOY_TLS, nullptr);
    char *ca_setting = format_string("tls_ca=%s", tls->certificates.ca);
    assert_doctor_hint("redis", tls->nodes[0]->port, nullptr, "needs rediss://");
    assert_doctor_hint("rediss", tls->nodes[0]->port, LONG_TIMEOUT, "settings tls_ca");
    assert_doctor_hint("rediss", tls->nodes[0]->port, ca_setting, "settings tls_cert");
    /* The timeout must expire after the connection opens, and loading the system's CAs is slow. */
    char *settings = format_string("%s&timeout=1000", ca_setting);
    assert_doctor_hint("rediss", server->port, settings, "needs redis://");
    free(settings);
    free(ca_setting);
    deployment_stop(tls);

    struct deployment *proxy = deployment_start(DEPLOY_NUTCRACKER, nullptr);
    assert_doctor_hint("redis", proxy->nutcracker_port.number, nullptr, "needs topology=proxy");
    deployment_stop(proxy);

    struct deployment *pair = deployment_start(DEPLOY_REPLICATED, nullptr);
    assert_doctor_hint("redis", pair->nodes[1]->port, nullptr, "name its primary");
    deployment_stop(pair);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CTL_TEST(test_every_cluster_node_is_scanned),
        CTL_TEST(test_keys_with_stray_braces_are_shown_and_unlocked_on_a_cluster),
        CTL_TEST(test_quorum_shows_majority_state),
        CTL_TEST(test_proxy_supports_only_single_keys),
        CTL_TEST(test_limit_with_a_stray_brace_is_shown_through_a_proxy),
        CTL_TEST(test_commands_work_after_sentinel_failover),
        CTL_TEST(test_commands_work_over_tls),
        CTL_TEST(test_mismatched_url_gets_a_hint),
    };
    return cmocka_run_group_tests(tests, set_up_suite, tear_down_suite);
}
