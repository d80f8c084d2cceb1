#include "sync/testing/clock_barrier.h"

#include <pthread.h>

/* It prefers writers, so that a stream of calls cannot starve a step of the clock. */
static pthread_rwlock_t barrier = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static thread_local unsigned nesting_depth;

void locked_clock_barrier_enter(void) {
    if (nesting_depth++ == 0)
        pthread_rwlock_rdlock(&barrier);
}

void locked_clock_barrier_leave(void) {
    if (--nesting_depth == 0)
        pthread_rwlock_unlock(&barrier);
}

bool locked_clock_barrier_close(struct error *error) {
    if (nesting_depth > 0)
        return locked_fail(error, LOCKED_DEADLOCK,
                           "this function cannot be called from a log or event callback");
    pthread_rwlock_wrlock(&barrier);
    return true;
}

void locked_clock_barrier_open(void) {
    pthread_rwlock_unlock(&barrier);
}
