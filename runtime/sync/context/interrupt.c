#include "sync/context/interrupt.h"

#include <locked/client.h>
#include <pthread.h>
#include <stdatomic.h>
#include <utlist.h>

#include "core/event_loop.h"
#include "core/futex_hash.h"

static atomic_uint interrupt_count;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct waker *blocked_calls;
static atomic_uint blocked_call_count;

uint64_t locked_get_interrupt_count(void) {
    return atomic_load(&interrupt_count);
}

void locked_interrupt(void) {
    atomic_fetch_add(&interrupt_count, 1);
    locked_loop_schedule_from_signal(locked_wake_blocked_calls);
}

void locked_register_blocked_call(struct waker *waker) {
    pthread_mutex_lock(&mutex);
    DL_APPEND(blocked_calls, waker);
    blocked_call_count++;
    pthread_mutex_unlock(&mutex);
}

void locked_unregister_blocked_call(struct waker *waker) {
    pthread_mutex_lock(&mutex);
    DL_DELETE(blocked_calls, waker);
    blocked_call_count--;
    pthread_mutex_unlock(&mutex);
}

unsigned locked_count_blocked_calls(void) {
    return blocked_call_count;
}

void locked_wake_blocked_calls(void) {
    pthread_mutex_lock(&mutex);
    for (struct waker *waker = blocked_calls; waker != nullptr; waker = waker->next)
        wake(waker);
    pthread_mutex_unlock(&mutex);
}

void locked_reset_blocked_calls(void) {
    pthread_mutex_init(&mutex, nullptr);
    blocked_calls = nullptr;
    blocked_call_count = 0;
    locked_reset_futex_hash();
}
