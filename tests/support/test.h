/* cmocka and the support library. cmocka's assertions work only on the main thread of the suite's
 * own process; elsewhere use REQUIRE(), or hand the result back. */
#ifndef LOCKED_SUPPORT_TEST_H
#define LOCKED_SUPPORT_TEST_H

#include "support/support.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#define assert_becomes_true(condition)                                                         \
    do {                                                                                       \
        POLL_UNTIL(condition, TEST_TIMEOUT_MS, fail_msg("never became true: %s", #condition)); \
    } while (0)

#define assert_contains(text, part)                                \
    do {                                                           \
        const char *whole_text = (text);                           \
        if (!strstr(whole_text, part))                             \
            fail_msg("\"%s\" is not in \"%s\"", part, whole_text); \
    } while (0)

#endif
