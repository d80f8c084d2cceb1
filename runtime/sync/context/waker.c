#include "sync/context/waker.h"

#include "core/bytes.h"

static void post_semaphore(struct waker *base) {
    struct thread_waker *waker = CONTAINER_OF(base, struct thread_waker, waker);
    if (!atomic_load(&waker->is_posted) && !atomic_exchange(&waker->is_posted, true))
        sem_post(&waker->semaphore);
}

void locked_thread_waker_init(struct thread_waker *waker) {
    waker->waker.wake = post_semaphore;
    atomic_init(&waker->is_posted, false);
    sem_init(&waker->semaphore, 0, 0);
}

void locked_thread_waker_destroy(struct thread_waker *waker) {
    sem_destroy(&waker->semaphore);
}

void locked_thread_waker_wait(struct thread_waker *waker, struct clock *clock, nanos deadline) {
    if (clock != nullptr && deadline != NEVER)
        deadline = deadline - get_clock_time(clock) + read_clock();
    struct timespec until = to_monotonic_deadline(deadline);
    if (sem_clockwait(&waker->semaphore, CLOCK_MONOTONIC, &until) == 0)
        atomic_store(&waker->is_posted, false);
}
