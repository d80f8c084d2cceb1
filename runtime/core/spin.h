/* Limits for threads that spin or yield instead of sleeping. Any thread; zero a struct to
 * initialize it. A race on these structs affects only how long threads spin. */
#ifndef LOCKED_CORE_SPIN_H
#define LOCKED_CORE_SPIN_H

#include <stdatomic.h>

#include "core/clock.h"

#define SPIN_TIME (150 * MICROSECOND)

struct yield_backoff {
    _Atomic nanos resume_at; /* yielding is suspended until this time */
    _Atomic nanos period;
};

/* Yields the CPU unless `backoff` is in effect at `before`, and returns the time. A CPU-bound
 * thread would keep the CPU for a whole time slice, so a yield that is too slow for `thread_count`
 * cooperating threads suspends yielding. */
nanos locked_yield_cpu(struct yield_backoff *backoff, nanos before, unsigned thread_count);

/* Each unsuccessful spin doubles the number of waits that skip spinning. */
struct spin_backoff {
    atomic_int penalty, skip_count;
};

/* Returns false if this wait is to skip spinning. */
bool locked_spin_begin(struct spin_backoff *backoff);
void locked_spin_end(struct spin_backoff *backoff, bool has_succeeded);

#endif
