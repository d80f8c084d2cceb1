/* Makes fork() wait for the threads inside a library whose internal locks would stay locked in the
 * child. Thread-safe; requires no other mutex. Sections must not nest. */
#ifndef LOCKED_CORE_FORK_GUARD_H
#define LOCKED_CORE_FORK_GUARD_H

#include <pthread.h>
#include <stdatomic.h>

#include "core/clock.h"

struct fork_guard {
    nanos max_wait;        /* for one section to end, counted from its start; 0 for no limit */
    pthread_mutex_t mutex; /* locked across fork() */
    atomic_bool is_forking;
    atomic_uint thread_count;
    _Atomic nanos last_entry_at;
};

void locked_fork_guard_enter(struct fork_guard *guard);
void locked_fork_guard_leave(struct fork_guard *guard);

/* Waits until no thread is inside, until `max_wait` has passed, or until `deadline`. */
void locked_fork_guard_wait(struct fork_guard *guard, nanos deadline);

/* The pthread_atfork() handlers. */
void locked_fork_guard_prepare(struct fork_guard *guard);
void locked_fork_guard_resume(struct fork_guard *guard, bool is_child);

/* Defines the static guard `name`, and registers it in a constructor of the given `priority`.
 * fork() waits for guards in descending order of priority. One use in a file. */
#define DEFINE_FORK_GUARD(name, priority, max_wait_time)                   \
    static struct fork_guard name = {.max_wait = (max_wait_time),          \
                                     .mutex = PTHREAD_MUTEX_INITIALIZER};  \
    static void prepare_fork(void) {                                       \
        locked_fork_guard_prepare(&(name));                                \
    }                                                                      \
    static void resume_parent(void) {                                      \
        locked_fork_guard_resume(&(name), false);                          \
    }                                                                      \
    static void resume_child(void) {                                       \
        locked_fork_guard_resume(&(name), true);                           \
    }                                                                      \
    [[gnu::constructor(priority)]] static void register_fork_guard(void) { \
        pthread_atfork(prepare_fork, resume_parent, resume_child);         \
    }

#endif
