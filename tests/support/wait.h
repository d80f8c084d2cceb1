/* Time, and waiting for conditions. The clock is the same in every process. */
#ifndef LOCKED_SUPPORT_WAIT_H
#define LOCKED_SUPPORT_WAIT_H

#include "support/require.h"

#include <stdint.h>

/* How long something that should happen may take on a loaded machine. */
#define TEST_TIMEOUT_MS 30000

int64_t get_time_us(void);
int64_t get_time_ms(void);

/* For tests of elapsed time itself, such as the expiry of a lease. Signals do not shorten them. */
void sleep_us(int64_t duration);
void sleep_ms(int64_t duration);

/* Sleeps for longer, the longer a wait has lasted. */
void pause_between_polls(int64_t waited_ms);

#define POLL_UNTIL(condition, limit_ms, on_timeout)                         \
    for (int64_t poll_start = get_time_ms(), poll_waited = 0; !(condition); \
         poll_waited = get_time_ms() - poll_start) {                        \
        if (poll_waited > (limit_ms)) {                                     \
            on_timeout;                                                     \
            break;                                                          \
        }                                                                   \
        pause_between_polls(poll_waited);                                   \
    }

/* Ends the process if the condition never holds. Suites have assert_becomes_true(). */
#define WAIT_UNTIL(condition)                                                                \
    do {                                                                                     \
        POLL_UNTIL(                                                                          \
            condition, TEST_TIMEOUT_MS,                                                      \
            exit_with_error("%s:%d: never became true: %s", __FILE__, __LINE__, #condition)) \
    } while (0)

#endif
