#include "suite.h"

#include <locked/testing.h>
#include <stdlib.h>

int reset_suite(void **state) {
    *ledger = (struct ledger){};
    body_callback = nullptr;
    return deployment != nullptr ? flush_servers(state) : (int)locked_test_reset();
}

void start_suite(int argc, char **argv) {
    child_dispatch(argc, argv);
    ledger = shared_allocate(sizeof *ledger);
    if (argc > 1 && strcmp(argv[1], "memory") == 0)
        REQUIRE(setenv("LOCKED_URL", "memory://", true) == 0);
    else
        fixture_start(argc, argv, nullptr);
}

int stop_suite(int failures) {
    shared_free(ledger);
    if (deployment != nullptr)
        return fixture_stop(failures);
    REQUIRE(locked_shutdown(TEST_TIMEOUT_MS) == LOCKED_OK);
    return failures;
}

void block_in_body(void) {
    WAIT_UNTIL(ledger->may_return);
}

int call_charge(void *, int) {
    return (int)charge("a", 5);
}

struct task *start_blocked_charge(void) {
    body_callback = block_in_body;
    struct task *task = task_start(call_charge, nullptr, 0);
    WAIT_UNTIL(ledger->run_count == 1);
    return task;
}
