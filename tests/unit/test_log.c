#include <signal.h>

#include <locked/log.h>

#include "telemetry/log.h"
#include "unit.h"

static char last_line[1024];
static atomic_int lines;

static void record_line(const char *message, void *context) {
    REQUIRE(context == last_line && !locked_loop_is_current());
    snprintf(last_line, sizeof last_line, "%s", message);
    locked_report_status(LOCKED_INVALID); /* as a call of the library from here would */
    lines++;
}

static void a_line_is_escaped_and_preserves_the_last_error(void **) {
    locked_report_status(LOCKED_BUSY);
    locked_log(LOG_LOSS, "lost %s", "a\nb\033");
    assert_int_equal(errno, EBUSY);
    assert_int_equal(locked_last_status(), LOCKED_BUSY);
    assert_string_equal(last_line, "lost a\\x0ab\\x1b");
}

static bool is_logged(enum log_topic topic) {
    int before = lines;
    locked_log(topic, "again");
    return lines > before;
}

static void rate_limits_are_per_topic_and_count_dropped_lines(void **) {
    lines = 0;
    nanos start = read_clock();
    for (int i = 0; i < 1000; i++)
        locked_log(LOG_REFUSAL, "refused");
    assert_in_range(lines, 10, 10 + (read_clock() - start) / SECOND);
    assert_true(is_logged(LOG_OUTAGE));
    assert_becomes_true(is_logged(LOG_REFUSAL));
    assert_contains(last_line, " more like this were not logged)");
}

static void log_outage(void *) {
    locked_log(LOG_OUTAGE, "from the loop");
}

static void lines_of_the_loop_thread_are_written_by_a_worker(void **) {
    lines = 0;
    locked_loop_call(log_outage, nullptr);
    assert_becomes_true(lines == 1);
    assert_string_equal(last_line, "from the loop");
}

static int log_to_a_pipe_that_closes(void) {
    int pipe_fds[2];
    char text[64] = "";
    REQUIRE(pipe(pipe_fds) == 0 && dup2(pipe_fds[1], STDERR_FILENO) >= 0);
    signal(SIGPIPE, SIG_DFL);
    locked_set_log(nullptr, nullptr);
    locked_log(LOG_REFUSAL, "one");
    REQUIRE(read(pipe_fds[0], text, sizeof text - 1) > 0);
    close(pipe_fds[0]);
    locked_log(LOG_REFUSAL, "two");
    return strcmp(text, "locked: one\n") != 0;
}

static void the_default_is_stderr_without_sigpipe(void **) {
    assert_int_equal(run_in_forked_child(log_to_a_pipe_that_closes), 0);
}

int main(void) {
    locked_set_log(record_line, last_line);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_line_is_escaped_and_preserves_the_last_error),
        cmocka_unit_test(rate_limits_are_per_topic_and_count_dropped_lines),
        cmocka_unit_test(the_default_is_stderr_without_sigpipe),
        LOOP_TEST(lines_of_the_loop_thread_are_written_by_a_worker),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
