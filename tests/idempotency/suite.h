/* What the idempotency suites share. */
#ifndef LOCKED_TESTS_IDEMPOTENCY_SUITE_H
#define LOCKED_TESTS_IDEMPOTENCY_SUITE_H

#include "../data/fixture.h"
#include "subjects.h"

/* The Redis key of the id "a". */
#define RECORD_NAME "lock:idempotent:charge:a"

/* Each test begins with an empty store and ledger. */
#define IDEMPOTENCY_TEST(function) cmocka_unit_test_setup(function, reset_suite)
int reset_suite(void **state);

/* The first and the last call of main(). The program's argument is a deployment, or "memory", for
 * which `deployment` stays NULL. */
void start_suite(int argc, char **argv);
int stop_suite(int failures);

/* A body callback that returns once `ledger->may_return` is set. */
void block_in_body(void);

/* charge("a", 5), with the signature of a task. */
int call_charge(void *argument, int index);

/* Returns once the task is blocked in the body of call_charge(). */
struct task *start_blocked_charge(void);

#define assert_outcome(call, expected_result, expected_status) \
    do {                                                       \
        long actual_result = (long)(call);                     \
        assert_status(locked_last_status(), expected_status);  \
        assert_int_equal(actual_result, expected_result);      \
    } while (0)

#endif
