/* lockedctl run. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "ctl_test.h"

/* Runs a command that starts an orphaned process in a new session, and writes its pid to the file
 * "job". */
#define RUN_WITH_DETACHED_JOB(options, trap)                                                   \
    "exec lockedctl run job " options " -- sh -c '" trap " (setsid sleep 60 & echo $! >job); " \
    "sleep 60'"

static bool is_locked(void) {
    return server_get_integer(server, "EXISTS lock:job") == 1;
}

static void test_program_runs_under_lock_with_its_arguments(void **) {
    assert_shell("lockedctl run job sh -c 'lockedctl show job; echo \"<$0>\"; exit 7' '--help $x'",
                 7, "exclusive");
    assert_contains(get_output(), "<--help $x>");
    assert_false(is_locked());
    assert_shell("lockedctl run -- -job -- lockedctl list", 0, "  -job\n");
    assert_shell("lockedctl run job ./missing", 127, "cannot run");
    assert_false(is_locked());
}

static void test_concurrent_runs_are_serialized(void **) {
    assert_shell("echo 0 >count; for i in 1 2 3 4 5; do"
                 "  lockedctl run job sh -c 'n=$(cat count); sleep 0.05; echo $((n + 1)) >count' &"
                 "done; wait; cat count",
                 0, "5\n");
}

static void test_busy_lock_prints_and_runs_nothing(void **) {
    assert_int_equal(run_shell("lockedctl run job lockedctl run -n job touch ran"), 1);
    assert_string_equal(get_output(), "");
    assert_int_equal(run_shell("lockedctl run job lockedctl run job --wait=50 -E 42 -- touch ran"),
                     42);
    assert_int_not_equal(access("ran", F_OK), 0);
}

static void test_readers_share_the_lock(void **) {
    assert_shell("lockedctl run --mode read job lockedctl run -n --mode read job echo ran", 0,
                 "ran");
    assert_shell("lockedctl run --mode read job lockedctl run -n --mode write job true", 1, "");
}

static void test_at_least_allows_one_run_per_period(void **) {
    assert_shell("lockedctl run -n --at-least 60000 job echo ran", 0, "ran");
    assert_shell("lockedctl run -n --at-least 60000 job echo ran", 1, "");
    assert_shell("lockedctl list", 0, "kept after ");
}

static void test_fencing_tokens_increase(void **) {
    assert_shell("token() { lockedctl run --fenced job printenv LOCKED_TOKEN; };"
                 "a=$(token) && b=$(token) && [ \"$b\" -gt \"$a\" ]",
                 0, "");
}

static void test_loss_kills_descendants_that_ignore_sigterm(void **) {
    set_locked_url(server->url, "watchdog=3000");
    pid_t run = start_shell(RUN_WITH_DETACHED_JOB("", "trap \"\" TERM;"));
    pid_t job = wait_for_pid_file("job");
    server_execute(server, "DEL lock:job");
    assert_int_equal(process_wait(run), 75);
    assert_false(is_running(job));
    assert_contains(get_output(), "lockedctl: ");
}

static void test_at_most_terminates_program(void **) {
    assert_shell("lockedctl run --at-most 300 job sleep 60", 75,
                 "--at-most ends the hold after 300 ms");
}

static void test_sigterm_terminates_descendants_and_releases(void **) {
    pid_t run = start_shell(RUN_WITH_DETACHED_JOB("", ""));
    pid_t job = wait_for_pid_file("job");
    kill(run, SIGTERM);
    assert_int_equal(process_wait(run), 128 + SIGTERM);
    assert_false(is_running(job));
    assert_false(is_locked());
}

static void test_program_terminates_when_lockedctl_is_killed(void **) {
    pid_t run = start_shell(RUN_WITH_DETACHED_JOB("", ""));
    pid_t job = wait_for_pid_file("job");
    process_kill(run);
    assert_becomes_true(!is_running(job));
    /* Until it releases, the supervisor would restore its key after a later test's restart. */
    assert_becomes_true(!is_locked());
}

static void test_program_does_not_run_during_outage(void **) {
    set_locked_url(server->url, "timeout=200");
    server_kill(server);
    assert_shell("lockedctl run -n job touch ran", 69, "lockedctl: ");
    assert_int_not_equal(access("ran", F_OK), 0);
    server_restart(server);
}

static void test_wait_without_timeout_reports_outage(void **) {
    server_kill(server);
    pid_t run = start_shell("exec lockedctl run job true");
    assert_becomes_true(strstr(get_output(), "waiting for Redis: cannot connect") != nullptr);
    server_restart(server);
    assert_int_equal(process_wait(run), 0);
}

/* Redis cannot confirm that the lock lasted, so the exit code reports a loss. */
static void test_release_is_retried_after_short_outage(void **) {
    struct fault_proxy *proxy = proxy_start(server->port);
    set_locked_url(proxy_get_url(proxy), nullptr);
    pid_t run = start_shell("exec lockedctl run job sh -c 'echo $$ >job; exec sleep 60'");
    pid_t job = wait_for_pid_file("job");
    proxy_refuse(proxy);
    kill(job, SIGTERM);
    assert_becomes_true(strstr(get_output(), "cannot connect") != nullptr);
    proxy_clear_faults(proxy);
    assert_int_equal(process_wait(run), 75);
    assert_contains(get_output(), "confirm");
    assert_false(is_locked());
    proxy_stop(proxy);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CTL_TEST(test_program_runs_under_lock_with_its_arguments),
        CTL_TEST(test_concurrent_runs_are_serialized),
        CTL_TEST(test_busy_lock_prints_and_runs_nothing),
        CTL_TEST(test_readers_share_the_lock),
        CTL_TEST(test_at_least_allows_one_run_per_period),
        CTL_TEST(test_fencing_tokens_increase),
        CTL_TEST(test_loss_kills_descendants_that_ignore_sigterm),
        CTL_TEST(test_at_most_terminates_program),
        CTL_TEST(test_sigterm_terminates_descendants_and_releases),
        CTL_TEST(test_program_terminates_when_lockedctl_is_killed),
        CTL_TEST(test_program_does_not_run_during_outage),
        CTL_TEST(test_wait_without_timeout_reports_outage),
        CTL_TEST(test_release_is_retried_after_short_outage),
    };
    return cmocka_run_group_tests(tests, set_up_suite, tear_down_suite);
}
