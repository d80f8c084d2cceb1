#include "core/spin.h"

#include <sched.h>

#define SPIN_PENALTY_LIMIT 1024

#define YIELD_TIME (800 * MICROSECOND)
#define YIELD_TIME_PER_THREAD (16 * MICROSECOND)
#define MIN_YIELD_BACKOFF (4 * MILLISECOND)
#define MAX_YIELD_BACKOFF (4 * SECOND)

/* The period grows if a yield is slow again soon after it ends. */
static void suspend_yielding(struct yield_backoff *backoff, nanos started_at, nanos now) {
    nanos resumed = backoff->resume_at;
    if (started_at < resumed)
        return;
    bool is_repeated = started_at - resumed < 4 * MIN_YIELD_BACKOFF;
    nanos period =
        is_repeated ? min_i64(8 * backoff->period, MAX_YIELD_BACKOFF) : MIN_YIELD_BACKOFF;
    backoff->period = period;
    backoff->resume_at = now + period;
}

nanos locked_yield_cpu(struct yield_backoff *backoff, nanos before, unsigned thread_count) {
    if (before < backoff->resume_at)
        return read_clock();
    sched_yield();
    nanos now = read_clock();
    if (now - before > YIELD_TIME + YIELD_TIME_PER_THREAD * thread_count)
        suspend_yielding(backoff, before, now);
    return now;
}

bool locked_spin_begin(struct spin_backoff *backoff) {
    if (backoff->skip_count <= 0)
        return true;
    backoff->skip_count--;
    return false;
}

void locked_spin_end(struct spin_backoff *backoff, bool has_succeeded) {
    int penalty = backoff->penalty;
    if (has_succeeded) {
        backoff->penalty = penalty / 2;
        return;
    }
    backoff->skip_count = penalty;
    if (penalty < SPIN_PENALTY_LIMIT)
        backoff->penalty = penalty * 2 + 1;
}
