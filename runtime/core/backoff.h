/* Exponential backoff. Pure functions: the caller stores the previous delay and supplies the
 * entropy, so a simulation with a fixed seed reproduces every delay. */
#ifndef LOCKED_CORE_BACKOFF_H
#define LOCKED_CORE_BACKOFF_H

#include <assert.h>

#include "core/clock.h"

struct backoff_policy {
    nanos initial_delay; /* > 0 */
    nanos max_delay;     /* >= initial_delay */
};

/* Twice `previous_delay`, clamped to the policy's range. Pass 0 for the first retry. */
static inline nanos get_backoff_delay(struct backoff_policy policy, nanos previous_delay) {
    assert(0 < policy.initial_delay && policy.initial_delay <= policy.max_delay);
    if (previous_delay > policy.max_delay / 2)
        return policy.max_delay;
    return max_i64(2 * previous_delay, policy.initial_delay);
}

/* A delay from `delay` / 2 to `delay`, so that callers that failed together do not retry together.
 * `entropy` is any value that differs between them, such as the current time. */
static inline nanos apply_jitter(nanos delay, uint64_t entropy) {
    assert(delay >= 0);
    /* Fibonacci hashing spreads inputs that differ in few bits, such as adjacent clock ticks. */
    uint64_t hash = entropy * UINT64_C(0x9e3779b97f4a7c15);
    hash ^= hash >> 32;
    return delay - (nanos)(hash % (uint64_t)(delay / 2 + 1));
}

#endif
