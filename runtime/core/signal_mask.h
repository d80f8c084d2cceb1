/* A signal handler that calls exit() never returns to the code that it interrupted. These defer the
 * calling thread's asynchronous signals across code whose state the work of exit() depends on. They
 * nest, and the outermost pair costs two system calls, so they are not for the hot path. */
#ifndef LOCKED_CORE_SIGNAL_MASK_H
#define LOCKED_CORE_SIGNAL_MASK_H

#include <pthread.h>

#include "core/export.h"

LOCKED_FOR_DATA void locked_block_signals(void);
LOCKED_FOR_DATA void locked_restore_signals(void);

static inline void block_signals_and_lock(pthread_mutex_t *mutex) {
    locked_block_signals();
    pthread_mutex_lock(mutex);
}

static inline void unlock_and_restore_signals(pthread_mutex_t *mutex) {
    pthread_mutex_unlock(mutex);
    locked_restore_signals();
}

#endif
