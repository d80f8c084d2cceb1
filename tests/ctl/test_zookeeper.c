/* lockedctl on ZooKeeper. Each test has a chroot of its own. */
#include <signal.h>
#include <stdlib.h>
#include <zookeeper/zookeeper.h>

#include "ctl_test.h"
#include "support/zookeeper.h"

#define CURATOR_PREFIX "_c_" JAVA_CLIENT "-"

static struct zookeeper_ensemble *ensemble;
static zhandle_t *session; /* stands in for Curator */
static char chroot_path[32];

static void discard_log_message(const char *) {
}

static int start_servers(void **state) {
    ensemble = ensemble_start(nullptr);
    session = zookeeper_init2(ensemble->hosts, nullptr, TEST_TIMEOUT_MS, nullptr, nullptr, 0,
                              discard_log_message);
    return set_up_suite(state);
}

static int stop_servers(void **state) {
    zookeeper_close(session);
    ensemble_stop(ensemble);
    return tear_down_suite(state);
}

static void set_url(const char *credentials, const char *settings) {
    char *url = format_string("zookeeper://%s%s%s", credentials, ensemble->hosts, chroot_path);
    set_locked_url(url, settings);
    free(url);
}

static int select_chroot(void **state) {
    static int test_count;
    int result = set_up_test(state);
    snprintf(chroot_path, sizeof chroot_path, "/test%d", ++test_count);
    set_url("", nullptr);
    return result;
}

static void create_node(char *path, int mode) {
    int code = zoo_create(session, path, "10.1.2.3", 8, &ZOO_OPEN_ACL_UNSAFE, mode, nullptr, 0);
    assert_true(code == ZOK || code == ZNODEEXISTS);
    free(path);
}

static void create_child(const char *key, const char *name, int mode) {
    create_node(strdup(chroot_path), ZOO_PERSISTENT);
    create_node(format_string("%s/lock:%s", chroot_path, key), ZOO_PERSISTENT);
    create_node(format_string("%s/lock:%s/%s", chroot_path, key, name), mode);
}

/* Runs `lockedctl run` with `arguments`, until it is signalled. */
static pid_t start_holder(const char *arguments) {
    char *script = format_string(
        "exec lockedctl run %s -- sh -c 'echo $$ >pid; exec sleep 300' >holder_output 2>&1",
        arguments);
    remove("pid");
    pid_t holder = start_shell(script);
    wait_for_pid_file("pid");
    free(script);
    return holder;
}

static void stop_holder(pid_t holder) {
    kill(holder, SIGTERM);
    process_wait(holder);
}

static void test_list_and_show_describe_a_c_holder(void **) {
    assert_shell("lockedctl list --json", 0, "[]");
    assert_shell("lockedctl show 'a/b%'", 1, "free");
    pid_t holder = start_holder("--mode write 'a/b%'");
    assert_shell("lockedctl run -n -E 7 'a/b%' -- true", 7, "");
    assert_shell("lockedctl list 'a/*'", 0, "write       session        0");
    assert_shell("lockedctl list --json 'b*'", 0, "[]");
    assert_becomes_true(run_shell("lockedctl list --older-than 1 | grep -F 'a/b%'") == 0);
    assert_int_equal(run_shell("lockedctl show --json 'a/b%'"), 0);
    json_t *state = get_json_output();
    assert_members(state, "{\"key\": \"a/b%\", \"mode\": \"write\", \"ttl_ms\": null}");
    assert_members(get_first_holder(state), "{\"client\": \"c\"}");
    assert_true(
        is_running((pid_t)json_integer_value(json_object_get(get_first_holder(state), "pid"))));
    assert_shell("lockedctl list --json --older-than 3600000", 0, "[]");
    stop_holder(holder);
    assert_shell("lockedctl list --json", 0, "[]");
}

static void test_curator_holders_and_waiters_are_listed(void **) {
    create_child("job", CURATOR_PREFIX "lock-", ZOO_EPHEMERAL_SEQUENTIAL);
    create_child("job", CURATOR_PREFIX "lock-", ZOO_EPHEMERAL_SEQUENTIAL);
    static const char *const names[] = {CURATOR_PREFIX "__READ__", CURATOR_PREFIX "__READ__",
                                        CURATOR_PREFIX "__WRIT__", CURATOR_PREFIX "__READ__"};
    for (size_t i = 0; i < sizeof names / sizeof names[0]; i++)
        create_child("config", names[i], ZOO_EPHEMERAL_SEQUENTIAL);
    assert_shell("lockedctl list", 0,
                 "read        session        2  Java 10.1.2.3 +1  config\n"
                 "exclusive   session        1  Java 10.1.2.3     job\n");
    assert_int_equal(run_shell("lockedctl show job --json"), 0);
    assert_members(get_first_holder(get_json_output()),
                   "{\"client\": \"java\", \"host\": \"10.1.2.3\"}");
    assert_shell("lockedctl list --older-than 1", 0, "Java 10.1.2.3");
    assert_shell("lockedctl unlock --yes job && lockedctl show job", 0, "waiters  0");
}

static void test_limits_are_listed_and_other_nodes_are_not(void **) {
    for (int i = 0; i < 3; i++)
        create_child("limited:lot", "0123456789abcdef-2-permit-2-of-5-", ZOO_EPHEMERAL_SEQUENTIAL);
    create_child("data", "child", ZOO_PERSISTENT);
    assert_int_equal(run_shell("lockedctl list --json"), 0);
    assert_int_equal(json_array_size(get_json_output()), 1);
    assert_members(json_array_get(get_json_output(), 0),
                   "{\"kind\": \"permits\", \"used\": 4, \"limit\": 5, \"waiters\": 1}");
    assert_shell("lockedctl unlock --yes data", 2, "is not a lock");
}

static void test_unlock_stops_the_holder_and_watch_reports_it(void **) {
    pid_t holder = start_holder("job");
    pid_t watch = start_shell("exec lockedctl watch --json --interval 20 >events");
    assert_becomes_true(run_shell("grep '\"event\": \"held\"' events") == 0);
    assert_shell("echo n | lockedctl unlock job", 1, "left     session");
    assert_shell("echo y | lockedctl unlock job", 0, "unlocked \"job\"");
    assert_int_equal(process_wait(holder), 75);
    assert_becomes_true(run_shell("grep '\"event\": \"freed\"' events") == 0);
    stop_holder(watch);
}

static void test_url_from_a_pipe_is_not_passed_to_the_command(void **) {
    assert_shell("echo \"$LOCKED_URL\" | env -u LOCKED_URL lockedctl run --url-file /dev/stdin "
                 "--fenced job -- sh -c 'test $LOCKED_TOKEN -gt 0 && ls -l /proc/$$/fd && env' "
                 ">seen && ! grep -E 'zookeeper://|URL_FD|memfd' seen",
                 0, "");
}

static void test_unsupported_commands_are_refused_by_name(void **) {
    assert_shell("lockedctl records", 2, "records is not available with ZooKeeper");
    assert_shell("lockedctl record key", 2, "record is not available with ZooKeeper");
    assert_shell("lockedctl clear key", 2, "clear is not available with ZooKeeper");
    assert_shell("lockedctl run --at-least 5 key -- true", 2, "at_least");
}

static void test_doctor_checks_credentials_and_session_timeout(void **) {
    set_url("app:secret@", "watchdog=900000");
    assert_shell("lockedctl doctor", 0, "the negotiated timeout is 600000 ms");
    assert_contains(get_output(), "warn  ensemble     a standalone server");
    assert_contains(get_output(), "ok    lock");
    assert_shell("lockedctl doctor", 0, "admits this user");
    set_url("app:mistyped@", nullptr);
    assert_shell("lockedctl doctor --json", 1,
                 "\"check\": \"login\", \"server\": null, \"verdict\": \"fail\"");
    assert_null(strstr(get_output(), "mistyped"));
    assert_shell("lockedctl list", 69, "denied access");
}

static void test_doctor_warns_of_an_open_chroot(void **) {
    create_node(strdup(chroot_path), ZOO_PERSISTENT);
    set_url("app:secret@", nullptr);
    assert_shell("lockedctl doctor", 0, "a wrong password goes unnoticed");
}

static void test_doctor_finds_unrelated_and_silent_servers(void **) {
    struct zookeeper_ensemble *other = ensemble_start(nullptr);
    char *settings = format_string("addr=%s", other->hosts);
    set_url("", settings);
    assert_shell("lockedctl doctor", 1, "does not share its data");
    ensemble_pause(other, 0);
    set_locked_url(other->url, "timeout=200");
    assert_shell("lockedctl doctor", 69, "did not answer within 200 ms");
    assert_shell("lockedctl list", 69, "did not answer within 200 ms");
    ensemble_resume(other, 0);
    ensemble_stop(other);
    free(settings);
}

#define ZOOKEEPER_TEST(test) cmocka_unit_test_setup(test, select_chroot)

int main(void) {
    const struct CMUnitTest tests[] = {
        ZOOKEEPER_TEST(test_list_and_show_describe_a_c_holder),
        ZOOKEEPER_TEST(test_curator_holders_and_waiters_are_listed),
        ZOOKEEPER_TEST(test_limits_are_listed_and_other_nodes_are_not),
        ZOOKEEPER_TEST(test_unlock_stops_the_holder_and_watch_reports_it),
        ZOOKEEPER_TEST(test_url_from_a_pipe_is_not_passed_to_the_command),
        ZOOKEEPER_TEST(test_unsupported_commands_are_refused_by_name),
        ZOOKEEPER_TEST(test_doctor_checks_credentials_and_session_timeout),
        ZOOKEEPER_TEST(test_doctor_warns_of_an_open_chroot),
        ZOOKEEPER_TEST(test_doctor_finds_unrelated_and_silent_servers),
    };
    return cmocka_run_group_tests(tests, start_servers, stop_servers);
}
