/* Ends the wait of an acquisition or a release, so that it takes its next step. */
#ifndef LOCKED_SYNC_CONTEXT_WAKER_H
#define LOCKED_SYNC_CONTEXT_WAKER_H

#include <semaphore.h>
#include <stdatomic.h>

#include "core/injected_clock.h"

/* Embedded in a driver. */
struct waker {
    /* Runs on any thread, with mutexes held. A wakeup during a step ends the next wait. */
    void (*wake)(struct waker *waker);
    struct waker *prev, *next; /* among the blocked calls; see interrupt.h */
};

static inline void wake(struct waker *waker) {
    waker->wake(waker);
}

/* The waker of a thread that sleeps. */
struct thread_waker {
    struct waker waker;
    sem_t semaphore;
    atomic_bool is_posted;
};

void locked_thread_waker_init(struct thread_waker *waker);
void locked_thread_waker_destroy(struct thread_waker *waker);

/* Sleeps until a wakeup or until `deadline` on `clock`; may return early. A cancellation point. */
void locked_thread_waker_wait(struct thread_waker *waker, struct clock *clock, nanos deadline);

#endif
