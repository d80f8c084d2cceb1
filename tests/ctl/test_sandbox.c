/* lockedctl sandbox. */
#include <signal.h>

#include "ctl_test.h"

/* Starts a sandbox in ./tmp. Its command writes the server's pid to the file "server", and the pid
 * of a background process to "job". */
#define LONG_RUNNING_SANDBOX                                                \
    "mkdir tmp; TMPDIR=$PWD/tmp exec setsid lockedctl sandbox -- sh -c '"   \
    "redis-cli -s tmp/*/redis.sock info | sed -n s/process_id://p >server;" \
    "trap \"exit 9\" USR1; sleep 60 & echo $! >job; wait'"

static void assert_sandbox_is_removed(void) {
    pid_t sandbox_server = wait_for_pid_file("server");
    assert_becomes_true(!is_running(sandbox_server));
    assert_becomes_true(run_shell("rmdir tmp") == 0);
}

static void test_program_gets_private_server(void **) {
    assert_shell("mkdir 'a #%'; echo in | TMPDIR=\"$PWD/a #%\" lockedctl sandbox -- "
                 "lockedctl run job sh -c 'cat; lockedctl list; stat -c %a \"$TMPDIR\"/*; exit 7'",
                 7, "in\n");
    assert_contains(get_output(), "exclusive");
    assert_contains(get_output(), "\n700\n");
    assert_int_equal(server_count_scripts(server), 0);
    assert_shell("rmdir 'a #%'", 0, "");
}

static void test_signal_is_relayed_to_program(void **) {
    pid_t sandbox = start_shell(LONG_RUNNING_SANDBOX);
    pid_t job = wait_for_pid_file("job");
    kill(sandbox, SIGUSR1);
    assert_int_equal(process_wait(sandbox), 9);
    assert_sandbox_is_removed();
    kill(job, SIGKILL);
}

static void assert_cleanup_after_signal(int number, bool signals_group) {
    pid_t sandbox = start_shell(LONG_RUNNING_SANDBOX);
    pid_t job = wait_for_pid_file("job");
    kill(signals_group ? -sandbox : sandbox, number);
    assert_int_equal(process_wait(sandbox), 128 + number);
    assert_becomes_true(!is_running(job));
    assert_sandbox_is_removed();
}

static void test_cleanup_after_sigterm(void **) {
    assert_cleanup_after_signal(SIGTERM, false);
}

static void test_cleanup_after_sigkill(void **) {
    assert_cleanup_after_signal(SIGKILL, false);
}

static void test_cleanup_after_sigkill_of_process_group(void **) {
    assert_cleanup_after_signal(SIGKILL, true);
}

static void test_start_error_names_the_program(void **) {
    assert_shell("lockedctl sandbox ./missing", 127, "cannot run ./missing");
    assert_shell("lockedctl sandbox ./output", 126, "Permission denied");
    assert_shell("ctl=$(command -v lockedctl); PATH=$PWD \"$ctl\" sandbox true", 69,
                 "cannot run redis-server");
}

static void test_valkey_is_used_if_redis_is_missing(void **) {
    assert_shell(
        "printf '#!/bin/sh\\nexec %s \"$@\"\\n' \"$(command -v redis-server)\" >valkey-server;"
        "chmod +x valkey-server; ctl=$(command -v lockedctl);"
        "PATH=$PWD \"$ctl\" sandbox \"$ctl\" doctor",
        0, "took and released");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CTL_TEST(test_program_gets_private_server),
        CTL_TEST(test_signal_is_relayed_to_program),
        CTL_TEST(test_cleanup_after_sigterm),
        CTL_TEST(test_cleanup_after_sigkill),
        CTL_TEST(test_cleanup_after_sigkill_of_process_group),
        CTL_TEST(test_start_error_names_the_program),
        CTL_TEST(test_valkey_is_used_if_redis_is_missing),
    };
    return cmocka_run_group_tests(tests, set_up_suite, tear_down_suite);
}
