/* Detects state that a forked child inherited, without the system call that getpid() costs. */
#ifndef LOCKED_CORE_FORK_H
#define LOCKED_CORE_FORK_H

#include "core/export.h"

/* Private to get_fork_generation(). Written only in a new child, which has one thread. */
LOCKED_FOR_DATA extern unsigned locked_fork_depth;

/* An object that recorded another value was created by an ancestor process. A child has its new
 * value before the pthread_atfork() handlers of any layer above core run. */
static inline unsigned get_fork_generation(void) {
    return locked_fork_depth;
}

#endif
