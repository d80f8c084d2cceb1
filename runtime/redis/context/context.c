#include "redis/context/context.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

void locked_context_init(struct client_context *context, const struct settings *settings,
                         const struct topology_ops *ops) {
    *context = (struct client_context){.settings = settings,
                                       .ops = ops,
                                       .timeout = settings->timeout_ms * MILLISECOND,
                                       .tick.due = NEVER};
    pthread_mutex_init(&context->mutex, nullptr);
    pthread_cond_init(&context->job_ended, nullptr);
    locked_register_store_health(&context->health, settings->addresses->host,
                                 settings->addresses->port);
}

void locked_context_destroy(struct client_context *context) {
    locked_unregister_store_health(&context->health);
    pthread_cond_destroy(&context->job_ended);
    pthread_mutex_destroy(&context->mutex);
}

static long call_futex(atomic_uint *word, int operation, unsigned value,
                       const struct timespec *deadline, uint32_t bits) {
    return syscall(SYS_futex, word, operation | FUTEX_PRIVATE_FLAG, value, deadline, nullptr, bits);
}

void locked_context_lock(struct client_context *context) {
    pthread_mutex_lock(&context->mutex);
}

unsigned locked_context_unlock(struct client_context *context) {
    struct caller_futex *state = &context->futex;
    uint32_t bits = state->pending_bits;
    bool wakes_any_one = state->wakes_any_one;
    state->pending_bits = 0;
    state->wakes_any_one = false;
    unsigned sequence = bits != 0 || wakes_any_one ? ++state->sequence : state->sequence;
    pthread_mutex_unlock(&context->mutex);
    if (state->sleeper_count == 0)
        return sequence; /* a thread that is about to sleep sees the new futex word */
    if (bits != 0)
        call_futex(&state->sequence, FUTEX_WAKE_BITSET, INT_MAX, nullptr, bits);
    if (wakes_any_one)
        call_futex(&state->sequence, FUTEX_WAKE_BITSET, 1, nullptr, FUTEX_BITSET_MATCH_ANY);
    return sequence;
}

bool locked_context_wait_on_futex(struct client_context *context, unsigned sequence, uint32_t bit,
                                  nanos deadline) {
    struct caller_futex *state = &context->futex;
    struct timespec until = to_monotonic_deadline(deadline);
    state->sleeper_count++;
    bool timed_out = call_futex(&state->sequence, FUTEX_WAIT_BITSET, sequence, &until, bit) != 0 &&
                     errno == ETIMEDOUT;
    state->sleeper_count--;
    return timed_out;
}

bool locked_context_wait(struct client_context *context, nanos deadline) {
    struct timespec until = to_monotonic_deadline(deadline);
    pthread_cond_clockwait(&context->job_ended, &context->mutex, CLOCK_MONOTONIC, &until);
    return read_clock() < deadline;
}

void locked_context_schedule_tick(struct client_context *context, nanos due) {
    if (due < context->tick.due) {
        context->tick.due = due;
        locked_loop_schedule(&context->tick.task, due);
    }
}

void locked_job_start(struct client_context *context, struct job *job,
                      void (*run)(struct job *job)) {
    context->job_count++;
    job->run = run;
    locked_thread_pool_submit(POOL_CONNECT, job);
}

void locked_job_end(struct client_context *context) {
    /* The wakeups access `context`, which may be freed once `job_count` is 0. */
    locked_context_unlock(context);
    pthread_mutex_lock(&context->mutex);
    context->job_count--;
    pthread_cond_broadcast(&context->job_ended);
    pthread_mutex_unlock(&context->mutex);
}

void locked_job_sleep_until(const struct client_context *context, nanos until) {
    for (nanos slice; (slice = get_next_wait_slice(make_deadline(context, until))) > 0;) {
        struct timespec pause = to_timespec(slice);
        nanosleep(&pause, nullptr);
    }
}

bool locked_fail_closed(struct error *error) {
    return locked_fail(error, LOCKED_UNAVAILABLE, "the client is closed");
}
