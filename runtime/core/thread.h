/* Starting the runtime's threads, and keeping its state consistent across fork(). */
#ifndef LOCKED_CORE_THREAD_H
#define LOCKED_CORE_THREAD_H

#include <pthread.h>

#include "core/export.h"

/* Starts a joinable thread with every signal blocked. Returns 0 or an errno value. */
LOCKED_FOR_DATA int locked_thread_start(pthread_t *thread, void *(*run)(void *argument),
                                        void *argument);

/* Holds `mutex` during fork(), so that the child inherits consistent state, and then runs
 * `in_child` (which may be NULL) in the child. Only for a mutex under which no other is taken:
 * these handlers are the first to be registered, so they lock after those of every layer above. One
 * use in a file. */
#define HOLD_ACROSS_FORK(mutex, in_child)                                        \
    static void lock_for_fork(void) {                                            \
        pthread_mutex_lock(&(mutex));                                            \
    }                                                                            \
    static void unlock_after_fork(void) {                                        \
        pthread_mutex_unlock(&(mutex));                                          \
    }                                                                            \
    __attribute__((constructor(101))) static void register_fork_handlers(void) { \
        pthread_atfork(lock_for_fork, unlock_after_fork, unlock_after_fork);     \
        pthread_atfork(nullptr, nullptr, in_child);                              \
    }

/* Returns the state to give to restore_cancellation(). */
static inline int disable_cancellation(void) {
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    return state;
}

static inline void restore_cancellation(int state) {
    pthread_setcancelstate(state, &state);
}

#endif
