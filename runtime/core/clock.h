/* The one clock of the runtime. It counts through a suspend, as a lease in Redis does. */
#ifndef LOCKED_CORE_CLOCK_H
#define LOCKED_CORE_CLOCK_H

#include <stdint.h>
#include <time.h>

/* A moment on the clock, or a duration. */
typedef int64_t nanos;

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)
#define NEVER INT64_MAX

static inline nanos read_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

static inline nanos min_i64(nanos a, nanos b) {
    return a < b ? a : b;
}

static inline nanos max_i64(nanos a, nanos b) {
    return a > b ? a : b;
}

/* `ms` after `start`; NEVER if `ms` is negative or too far off. `start` is negative for a time
 * before this machine's boot, such as a server's start. */
static inline nanos add_ms(nanos start, int64_t ms) {
    return ms < 0 || ms > (NEVER - max_i64(start, 0)) / MILLISECOND ? NEVER
                                                                    : start + ms * MILLISECOND;
}

static inline struct timespec to_timespec(nanos time) {
    return (struct timespec){time / SECOND, time % SECOND};
}

/* `deadline` for calls that take CLOCK_MONOTONIC only. It is cut to an hour, so callers loop. */
static inline struct timespec to_monotonic_deadline(nanos deadline) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    nanos left = min_i64(max_i64(deadline - read_clock(), 0), 3600 * SECOND);
    return to_timespec(now.tv_sec * SECOND + now.tv_nsec + left);
}

#endif
