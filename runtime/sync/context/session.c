#include "sync/context/session.h"

#include <assert.h>
#include <pthread.h>

#include "sync/context/interrupt.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t became_unused = PTHREAD_COND_INITIALIZER;

void locked_usage_release(struct session_usage *usage) {
    uint64_t previous_state = atomic_fetch_sub(&usage->state, 1);
    assert((previous_state & ~SESSION_OPEN) > 0);
    if (previous_state != 1)
        return;
    pthread_mutex_lock(&mutex);
    pthread_cond_broadcast(&became_unused);
    pthread_mutex_unlock(&mutex);
}

void locked_session_release(struct session *session) {
    locked_usage_release(session->usage);
}

void locked_usage_wait(struct session_usage *usage, nanos deadline) {
    struct timespec until = to_monotonic_deadline(deadline);
    pthread_mutex_lock(&mutex);
    if (atomic_load(&usage->state) != 0)
        pthread_cond_clockwait(&became_unused, &mutex, CLOCK_MONOTONIC, &until);
    pthread_mutex_unlock(&mutex);
}

void locked_usage_reset_waiters(void) {
    pthread_mutex_init(&mutex, nullptr);
    pthread_cond_init(&became_unused, nullptr);
}

struct store *locked_session_get_store(const struct session *session) {
    return session->store;
}

struct clock *locked_session_get_clock(const struct session *session) {
    return session->clock;
}

const struct settings *locked_session_get_settings(const struct session *session) {
    return session->settings;
}

struct redis *locked_session_get_redis(const struct session *session) {
    return session->store->redis;
}

struct session_extension *_Atomic *locked_session_get_extension_slot(struct session *session) {
    return &session->extension;
}

uint64_t locked_session_get_interrupt_count(const struct session *session) {
    /* The clock makes the result differ even for a wait that began after the shutdown did. */
    return locked_get_interrupt_count() +
           (atomic_load(&session->usage->is_closing) ? (uint64_t)read_clock() : 0);
}
