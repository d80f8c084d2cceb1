#include "core/fork_guard.h"

#include "core/thread.h"

static void count_thread(struct fork_guard *guard) {
    if (guard->max_wait != 0)
        guard->last_entry_at = read_clock();
    guard->thread_count++;
}

void locked_fork_guard_enter(struct fork_guard *guard) {
    count_thread(guard);
    if (!guard->is_forking)
        return;
    guard->thread_count--;
    pthread_mutex_lock(&guard->mutex);
    count_thread(guard);
    pthread_mutex_unlock(&guard->mutex);
}

void locked_fork_guard_leave(struct fork_guard *guard) {
    guard->thread_count--;
}

void locked_fork_guard_wait(struct fork_guard *guard, nanos deadline) {
    int cancellation = disable_cancellation();
    struct timespec interval = to_timespec(100 * MICROSECOND);
    while (guard->thread_count > 0 && read_clock() < deadline &&
           (guard->max_wait == 0 || read_clock() < guard->last_entry_at + guard->max_wait))
        nanosleep(&interval, nullptr);
    restore_cancellation(cancellation);
}

void locked_fork_guard_prepare(struct fork_guard *guard) {
    pthread_mutex_lock(&guard->mutex);
    guard->is_forking = true;
    locked_fork_guard_wait(guard, NEVER);
}

void locked_fork_guard_resume(struct fork_guard *guard, bool is_child) {
    if (is_child)
        guard->thread_count = 0;
    guard->is_forking = false;
    pthread_mutex_unlock(&guard->mutex);
}
