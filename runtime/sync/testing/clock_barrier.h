/* Keeps locked_test_advance_clock() from running between a store request and the engine's handling
 * of its result. There it would end a lease that the lock table does not list as renewed. Threads
 * are inside the barrier while they drive an acquisition or a release, but not while they wait for
 * a key. */
#ifndef LOCKED_SYNC_TESTING_CLOCK_BARRIER_H
#define LOCKED_SYNC_TESTING_CLOCK_BARRIER_H

#include "sync/context/session.h"

/* Calls nest. */
void locked_clock_barrier_enter(void);
void locked_clock_barrier_leave(void);

/* Waits until no thread is inside, and keeps all out. Fails if the calling thread is inside. */
bool locked_clock_barrier_close(struct error *error);
void locked_clock_barrier_open(void);

/* Returns whether it entered, for leave_clock_barrier(): the session may be freed by then. */
static inline bool enter_clock_barrier(const struct session *session) {
    if (session->is_testable)
        locked_clock_barrier_enter();
    return session->is_testable;
}

static inline void leave_clock_barrier(bool has_entered) {
    if (has_entered)
        locked_clock_barrier_leave();
}

#endif
