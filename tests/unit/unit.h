/* What the suites of the core modules share. */
#ifndef LOCKED_TESTS_UNIT_H
#define LOCKED_TESTS_UNIT_H

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/bytes.h"
#include "core/event_loop.h"
#include "support/test.h"

static inline int start_loop(void **) {
    struct error error;
    return locked_loop_retain(&error) ? 0 : -1;
}

static inline int stop_loop(void **) {
    locked_loop_release();
    return 0;
}

#define LOOP_TEST(test) cmocka_unit_test_setup_teardown(test, start_loop, stop_loop)

/* The exit status of a forked child that runs `function`. */
static inline int run_in_forked_child(int (*function)(void)) {
    pid_t child = process_fork();
    if (child == 0)
        _exit(function());
    return process_wait(child);
}

#endif
