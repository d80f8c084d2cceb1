/* A mutex is abandoned if its owner never resumes: a signal handler on that thread has called
 * exit(), or the owner waits for another abandoned mutex. Only a timeout can detect that, so a
 * caller must also be correct if the owner was merely slow. */
#ifndef LOCKED_CORE_ABANDONED_MUTEX_H
#define LOCKED_CORE_ABANDONED_MUTEX_H

#include <pthread.h>

#include "core/clock.h"

#define ABANDONMENT_TIMEOUT (50 * MILLISECOND)

/* False if `deadline` passed first. */
[[nodiscard]] static inline bool try_lock_until(pthread_mutex_t *mutex, nanos deadline) {
    /* Not pthread_mutex_clocklock(), which older ThreadSanitizer runtimes do not intercept. */
    while (pthread_mutex_trylock(mutex) != 0) {
        if (read_clock() >= deadline)
            return false;
        nanosleep(&(struct timespec){.tv_nsec = 100 * MICROSECOND}, nullptr);
    }
    return true;
}

static inline bool is_mutex_abandoned(pthread_mutex_t *mutex) {
    if (!try_lock_until(mutex, read_clock() + ABANDONMENT_TIMEOUT))
        return true;
    pthread_mutex_unlock(mutex);
    return false;
}

#endif
