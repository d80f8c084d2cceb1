/* Duplicates of a running call, and bodies that do not return. */
#include <unistd.h>

#include "suite.h"

static void concurrent_duplicates_run_the_body_once(void **) {
    assert_int_equal(tasks_run(16, call_charge, nullptr), 16);
    assert_int_equal(ledger->run_count, 1);
}

static void a_duplicate_waits_for_the_result(void **) {
    struct task *first = start_blocked_charge();
    struct task *duplicate = task_start(call_charge, nullptr, 0);
    assert_outcome(try_charge("a", 5), REFUSED, LOCKED_BUSY);
    assert_outcome(charge_or_resume("a", 5), REFUSED, LOCKED_BUSY);
    assert_outcome(charge("a", 6), REFUSED, LOCKED_CONFLICT);
    assert_status(locked_clear_idempotent("charge:a", nullptr), LOCKED_BUSY);
    assert_false(task_is_done(duplicate));
    ledger->may_return = true;
    assert_int_equal(task_join(first), 1);
    assert_int_equal(task_join(duplicate), 1);
}

static int get_charge_status(void *, int) {
    charge("a", 5);
    return (int)locked_last_status();
}

static void an_interrupt_ends_the_wait(void **) {
    struct task *first = start_blocked_charge();
    struct task *duplicate = task_start(get_charge_status, nullptr, 0);
    assert_becomes_true((locked_interrupt(), task_is_done(duplicate)));
    assert_int_equal(task_join(duplicate), LOCKED_INTERRUPTED);
    ledger->may_return = true;
    assert_int_equal(task_join(first), 1);
}

static void repeat_call_after_ttl(void) {
    sleep_ms(20);
    assert_outcome(charge_with_ttl("a", 1), REFUSED, LOCKED_DEADLOCK);
    assert_outcome(charge("b", 5), 2, LOCKED_OK);
}

static void a_body_that_outlives_the_ttl_cannot_reenter_its_key(void **) {
    body_callback = repeat_call_after_ttl;
    assert_outcome(charge_with_ttl("a", 1), 1, LOCKED_OK);
}

static void exit_thread(void) {
    pthread_exit(nullptr);
}

static void leave_incomplete_record(void) {
    body_callback = exit_thread;
    assert_int_equal(task_join(task_start(call_charge, nullptr, 0)), -1);
}

static void an_exited_thread_leaves_the_record_incomplete_until_cleared(void **) {
    leave_incomplete_record();
    assert_outcome(charge("a", 5), REFUSED, LOCKED_INCOMPLETE);
    assert_int_equal(errno, EOWNERDEAD);
    assert_ok(locked_clear_idempotent("charge:a", nullptr));
    assert_outcome(charge("a", 5), 2, LOCKED_OK);
}

static void on_incomplete_run_needs_the_same_arguments(void **) {
    leave_incomplete_record();
    assert_outcome(charge_or_resume("a", 6), REFUSED, LOCKED_CONFLICT);
    assert_outcome(charge_or_resume("a", 5), 2, LOCKED_OK);
    assert_outcome(charge_or_resume("a", 5), 2, LOCKED_OK);
}

static int call_charge_then_lock(void *, int) {
    charge_then_lock("a", 5);
    return (int)locked_last_status();
}

static void a_refused_second_run_keeps_the_record_incomplete(void **) {
    leave_incomplete_record();
    assert_ok(locked_lock("account", nullptr));
    assert_int_equal(task_join(task_start(call_charge_then_lock, nullptr, 0)), LOCKED_BUSY);
    assert_ok(locked_unlock("account", nullptr));
    assert_outcome(charge("a", 5), REFUSED, LOCKED_INCOMPLETE);
}

static void cancel_thread(void) {
    pthread_cancel(pthread_self());
    pthread_testcancel();
}

static void a_cancelled_thread_leaves_the_record_incomplete(void **) {
    body_callback = cancel_thread;
    assert_int_equal(task_join(task_start(call_charge, nullptr, 0)), -1);
    assert_outcome(charge("a", 5), REFUSED, LOCKED_INCOMPLETE);
}

static jmp_buf jump_target;

static void jump_out_of_body(void) {
    longjmp(jump_target, 1);
}

static void a_longjmp_leaves_the_record_incomplete(void **) {
    body_callback = jump_out_of_body;
    if (setjmp(jump_target) == 0)
        charge("a", 5);
    assert_outcome(charge("a", 5), REFUSED, LOCKED_INCOMPLETE);
}

static bool jump_out_of_callback(void *, void *) {
    longjmp(jump_target, 1);
}

static enum locked_status call_plain_function(void) {
    struct locked_options options = LOCKED_DEFAULTS;
    options.ttl = TTL_MS;
    return locked_idempotent("k", T(""), "void", &options, nullptr, 0, jump_out_of_callback,
                             nullptr);
}

/* The thread's next call detects a jump by its overwritten frame. Repeating the same call is not
 * enough under AddressSanitizer, which moves guards off the stack. */
[[gnu::noinline, gnu::no_sanitize_address]] static void overwrite_unused_stack(void) {
    char bytes[16384];
    explicit_bzero(bytes, sizeof bytes);
}

static void a_longjmp_out_of_a_plain_call_leaves_the_record_incomplete(void **) {
    if (setjmp(jump_target) == 0)
        call_plain_function();
    overwrite_unused_stack();
    assert_outcome(charge("a", 5), 1, LOCKED_OK);
    assert_status(call_plain_function(), LOCKED_INCOMPLETE);
    assert_int_equal(errno, EOWNERDEAD);
}

static pid_t forked_child;
static int forked_child_status;

static void fork_and_wait(void) {
    forked_child = process_fork();
    if (forked_child == 0)
        return;
    forked_child_status = process_wait(forked_child);
    assert_outcome(try_charge("a", 5), REFUSED, LOCKED_DEADLOCK); /* so it is still running */
}

static void a_forked_child_leaves_the_record_to_its_parent(void **) {
    skip_unless_forkable();
    body_callback = fork_and_wait;
    long result = charge("a", 5);
    if (forked_child == 0)
        _exit((int)locked_last_status());
    assert_outcome(result, 1, LOCKED_OK);
    assert_int_equal(forked_child_status, LOCKED_LOST);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        IDEMPOTENCY_TEST(concurrent_duplicates_run_the_body_once),
        IDEMPOTENCY_TEST(a_duplicate_waits_for_the_result),
        IDEMPOTENCY_TEST(an_interrupt_ends_the_wait),
        IDEMPOTENCY_TEST(a_body_that_outlives_the_ttl_cannot_reenter_its_key),
        IDEMPOTENCY_TEST(an_exited_thread_leaves_the_record_incomplete_until_cleared),
        IDEMPOTENCY_TEST(on_incomplete_run_needs_the_same_arguments),
        IDEMPOTENCY_TEST(a_refused_second_run_keeps_the_record_incomplete),
        IDEMPOTENCY_TEST(a_cancelled_thread_leaves_the_record_incomplete),
        IDEMPOTENCY_TEST(a_longjmp_leaves_the_record_incomplete),
        IDEMPOTENCY_TEST(a_longjmp_out_of_a_plain_call_leaves_the_record_incomplete),
        IDEMPOTENCY_TEST(a_forked_child_leaves_the_record_to_its_parent),
    };
    start_suite(argc, argv);
    return stop_suite(cmocka_run_group_tests(tests, nullptr, nullptr));
}
