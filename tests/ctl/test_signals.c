/* lockedctl run treats signals as flock(1) does. */
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ctl_test.h"

/* Appends a line to `log` for each SIGUSR1 or SIGHUP, and exits on SIGUSR2. SIGHUP may have been
 * inherited as ignored, which a shell could not trap, so this test program runs itself as the
 * command. */
static int record_signals(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGUSR1);
    sigaddset(&signals, SIGUSR2);
    sigprocmask(SIG_BLOCK, &signals, nullptr);
    FILE *log = fopen("log", "w");
    REQUIRE(log != nullptr);
    char *pid = format_string("%d\n", getpid());
    file_write("job", pid);
    free(pid);
    for (int number; (number = sigwaitinfo(&signals, nullptr)) != SIGUSR2; fflush(log))
        fprintf(log, "%s\n", sigabbrev_np(number));
    return fclose(log);
}

static char *test_program;

/* Starts `script` as the leader of a new process group, as a shell with job control does. */
static pid_t start_job(const char *script) {
    pid_t pid = process_fork();
    if (pid == 0) {
        setpgid(0, 0);
        signal(SIGINT, SIG_DFL);
        signal(SIGTSTP, SIG_DFL);
        execlp("sh", "sh", "-c", script, test_program, nullptr);
        _exit(127);
    }
    return pid;
}

static bool has_logged(const char *expected) {
    char *text = file_read("log");
    bool matches = strcmp(text, expected) == 0;
    free(text);
    return matches;
}

/* SIGUSR2 is relayed after every earlier signal, so a duplicate would be in the log by then. */
static void assert_final_log(pid_t run, const char *expected) {
    kill(run, SIGUSR2);
    assert_int_equal(process_wait(run), 0);
    char *text = file_read("log");
    assert_string_equal(text, expected);
    free(text);
}

static void test_signal_is_delivered_once(void **) {
    pid_t run = start_job("exec lockedctl run job \"$0\" record");
    wait_for_pid_file("job");
    /* Stopped, lockedctl cannot relay before the program has consumed its own copy. */
    process_pause(run);
    kill(-run, SIGUSR1);
    assert_becomes_true(has_logged("USR1\n"));
    process_resume(run);
    kill(run, SIGHUP);
    assert_becomes_true(!has_logged("USR1\n"));
    assert_final_log(run, "USR1\nHUP\n");
}

static void test_ignored_signal_is_not_relayed(void **) {
    pid_t run = start_job("trap '' HUP; exec lockedctl run job \"$0\" record");
    wait_for_pid_file("job");
    kill(run, SIGHUP);
    assert_final_log(run, "");
}

/* A shell leaves a loop only if the command died of SIGINT; exit code 130 is not enough. */
static void test_sigint_terminates_lockedctl_after_the_release(void **) {
    pid_t run = start_job("exec lockedctl run job sh -c 'echo $$ >job; exec sleep 60'");
    wait_for_pid_file("job");
    kill(-run, SIGINT);
    int status = 0;
    assert_int_equal(waitpid(run, &status, 0), run);
    assert_true(WIFSIGNALED(status));
    assert_int_equal(WTERMSIG(status), SIGINT);
    assert_int_equal(server_get_integer(server, "EXISTS lock:job"), 0);
}

static void assert_lock_is_renewed_while_stopped(bool stops_group, int stop_signal) {
    set_locked_url(server->url, "watchdog=1500");
    pid_t run = start_job("exec lockedctl run job \"$0\" record");
    wait_for_pid_file("job");
    kill(stops_group ? -run : run, stop_signal);
    assert_int_equal(waitpid(run, &(int){}, WUNTRACED), run);
    int64_t lease_end = get_time_ms() + 1500;
    assert_becomes_true(get_time_ms() > lease_end);
    assert_int_equal(server_get_integer(server, "EXISTS lock:job"), 1);
    kill(-run, SIGCONT);
    kill(run, SIGUSR2);
    assert_int_equal(process_wait(run), 0);
}

static void test_suspended_job_keeps_its_lock(void **) {
    assert_lock_is_renewed_while_stopped(true, SIGTSTP);
}

static void test_program_keeps_its_lock_while_lockedctl_is_stopped(void **) {
    assert_lock_is_renewed_while_stopped(false, SIGSTOP);
}

static void test_sigkill_releases_the_lock(void **) {
    set_locked_url(server->url, "watchdog=600000");
    pid_t run = start_job("exec lockedctl run job \"$0\" record");
    pid_t job = wait_for_pid_file("job");
    process_kill(run);
    assert_becomes_true(server_get_integer(server, "EXISTS lock:job") == 0);
    assert_false(is_running(job));
}

static void test_signal_during_the_wait_leaves_the_queue(void **) {
    create_java_lock(server, "lock:job");
    pid_t run = start_job("exec lockedctl run --mode fair job touch ran");
    assert_becomes_true(server_get_integer(server, "LLEN redisson_lock_queue:{lock:job}") == 1);
    kill(run, SIGTERM);
    assert_int_equal(process_wait(run), 128 + SIGTERM);
    assert_int_equal(server_get_integer(server, "LLEN redisson_lock_queue:{lock:job}"), 0);
    assert_int_not_equal(access("ran", F_OK), 0);
}

int main(int argc, char **argv) {
    if (argc > 1)
        return record_signals();
    test_program = realpath(argv[0], nullptr);
    const struct CMUnitTest tests[] = {
        CTL_TEST(test_signal_is_delivered_once),
        CTL_TEST(test_ignored_signal_is_not_relayed),
        CTL_TEST(test_sigint_terminates_lockedctl_after_the_release),
        CTL_TEST(test_suspended_job_keeps_its_lock),
        CTL_TEST(test_program_keeps_its_lock_while_lockedctl_is_stopped),
        CTL_TEST(test_sigkill_releases_the_lock),
        CTL_TEST(test_signal_during_the_wait_leaves_the_queue),
    };
    return cmocka_run_group_tests(tests, set_up_suite, tear_down_suite);
}
