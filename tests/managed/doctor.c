/* What lockedctl reports and does on managed services. */
#include <stdlib.h>

#include "ctl/ctl_test.h"
#include "managed/mock.h"

static void assert_doctor(const struct service_profile *profile, const char *settings,
                          int exit_code, const char *expected_text) {
    set_locked_url(start_mock_service(profile, server->port)->url, settings);
    assert_shell("lockedctl doctor", exit_code, expected_text);
}

static void test_engine_and_version_are_named(void **) {
    bool is_valkey = server_get_info(server, "valkey_version")[0] != '\0';
    char *expected =
        format_string(": %s %s\n", is_valkey ? "Valkey" : "Redis",
                      server_get_info(server, is_valkey ? "valkey_version" : "redis_version"));
    assert_shell("lockedctl doctor", 0, expected);
    free(expected);
}

static void test_service_and_its_parameters_are_named(void **) {
    assert_doctor(&elasticache_profile, nullptr, 1, "on Amazon ElastiCache");
    assert_contains(get_output(), "noeviction in the parameter group");
    assert_doctor(&upstash_profile, nullptr, 0, "on Upstash");
    assert_doctor(&envoy_profile, "topology=proxy", 0, "on a server behind the proxy");
    assert_contains(get_output(), "enable_hashtagging");
}

static void test_printed_url_settings_make_the_checks_pass(void **) {
    const struct service_profile *profiles[] = {&serverless_profile, &redis_cloud_profile};
    for (size_t i = 0; i < COUNT_OF(profiles); i++) {
        assert_doctor(profiles[i], nullptr, 1, "add allow_eviction=true&replicas=0 to the URL");
        assert_doctor(profiles[i], "allow_eviction=true&replicas=0", 0, "took and released");
        assert_contains(get_output(), "the policy is unknown");
        assert_contains(get_output(), "has no client tracking");
    }
}

static void test_unlisted_replicas_are_unknown(void **) {
    assert_doctor(&tair_profile, nullptr, 1, "their number is unknown");
    assert_contains(get_output(), "need one slot");
}

static void test_sentinel_without_ckquorum_passes(void **) {
    assert_doctor(&discovery_profile, "topology=sentinel&master_name=db1", 0, "took and released");
    assert_null(strstr(get_output(), "standby"));
}

static void test_unanswered_acl_probe_is_unknown(void **) {
    static const struct service_profile profile = {.closing_commands = " time "};
    assert_doctor(&profile, nullptr, 0, "the permissions are unknown");
    assert_null(strstr(get_output(), "are granted"));
}

static void test_denied_client_queue_channel_is_reported(void **) {
    server_execute(server, "ACL SETUSER app reset resetchannels on >secret ~* +@all "
                           "&redisson_lock* &redisson_rwlock* &redisson_sc* &redisson_count*");
    set_locked_url(server->url, "user=app&password=secret");
    assert_shell("lockedctl doctor", 1, "PUBLISH redisson_client_queue");
}

static void test_key_with_stray_brace_is_listed_and_unlocked(void **) {
    set_locked_url(start_mock_service(&azure_profile, server->port)->url, "allow_eviction=true");
    create_java_lock(server, "lock:a{b");
    create_java_lock(server, "lock:}a");
    create_java_lock(server, "lock:a{}b");
    assert_shell("lockedctl list", 0, "a{}b");
    assert_shell("for key in 'a{b' '}a' 'a{}b'; do lockedctl unlock --yes \"$key\" || exit; done",
                 0, "unlocked");
    assert_int_equal(server_get_integer(server, "DBSIZE"), 0);
}

static void test_lease_of_java_reader_is_shown(void **) {
    server_execute(server, "HSET lock:job mode read " JAVA_OWNER " 2");
    server_execute(server, "SET {lock:job}:" JAVA_OWNER ":rwlock_timeout:2 1 PX 600000");
    assert_int_equal(run_shell("lockedctl show --json job"), 0);
    assert_in_range(
        json_integer_value(json_object_get(get_first_holder(get_json_output()), "ttl_ms")), 500000,
        600000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CTL_TEST(test_engine_and_version_are_named),
        CTL_TEST(test_service_and_its_parameters_are_named),
        CTL_TEST(test_printed_url_settings_make_the_checks_pass),
        CTL_TEST(test_unlisted_replicas_are_unknown),
        CTL_TEST(test_sentinel_without_ckquorum_passes),
        CTL_TEST(test_unanswered_acl_probe_is_unknown),
        CTL_TEST(test_denied_client_queue_channel_is_reported),
        CTL_TEST(test_key_with_stray_brace_is_listed_and_unlocked),
        CTL_TEST(test_lease_of_java_reader_is_shown),
    };
    return cmocka_run_group_tests(tests, set_up_suite, tear_down_suite);
}
