#include "sync/engine/blocking_driver.h"

#include <errno.h>

#include "core/futex_hash.h"
#include "core/thread.h"
#include "sync/context/interrupt.h"
#include "sync/engine/background_release.h"
#include "sync/engine/deadlock_check.h"
#include "sync/engine/grant_release.h"
#include "sync/table/grant.h"
#include "sync/testing/clock_barrier.h"

struct cancellation_context {
    struct acquisition *acquisition;
    void (*on_cancellation)(struct call *call);
    struct deadlock_check deadlock_check;
};

static void send_requests(struct session *session, struct step step) {
    session->store->operations->call(session->store, step.requests, step.deadline);
}

/* Returns the first step that is not STEP_SEND. */
static struct step run_until_wait(struct acquisition *acquisition, nanos now) {
    struct session *session = acquisition->call->session;
    bool is_in_barrier = enter_clock_barrier(session);
    struct step step =
        locked_acquisition_step(acquisition, is_in_barrier ? get_session_time(session) : now);
    while (step.action == STEP_SEND) {
        send_requests(session, step);
        step = locked_acquisition_step(acquisition, get_session_time(session));
    }
    leave_clock_barrier(is_in_barrier);
    return step;
}

static void handle_cancellation(void *argument) {
    struct cancellation_context *context = argument;
    struct call *call = context->acquisition->call;
    disable_cancellation();
    call->cancel_state = PTHREAD_CANCEL_DISABLE;
    locked_fail(&call->error, LOCKED_INTERRUPTED, "the thread was cancelled");
    locked_end_deadlock_check(&context->deadlock_check);
    run_until_wait(context->acquisition, get_session_time(call->session));
    context->on_cancellation(call);
}

/* The only cancellation point of the runtime. */
static void wait_cancellably(struct cancellation_context *context, nanos deadline) {
    struct call *call = context->acquisition->call;
    pthread_cleanup_push(handle_cancellation, context);
    restore_cancellation(call->cancel_state);
    locked_thread_waker_wait(&call->thread_waker, call->session->clock, deadline);
    disable_cancellation();
    pthread_cleanup_pop(0);
}

/* `step` is the first STEP_WAIT. */
static void run_until_done(struct cancellation_context *context, struct step step) {
    struct acquisition *acquisition = context->acquisition;
    locked_grow_futex_hash(locked_count_blocked_calls());
    do {
        nanos check_time = locked_check_deadlock(&context->deadlock_check, acquisition);
        if (check_time != 0)
            wait_cancellably(context, min_i64(step.deadline, check_time));
        step = run_until_wait(acquisition, get_session_time(acquisition->call->session));
    } while (step.action == STEP_WAIT);
    locked_end_deadlock_check(&context->deadlock_check);
}

bool locked_run_acquisition(struct acquisition *acquisition, struct call *call,
                            void (*on_cancellation)(struct call *call)) {
    nanos now = get_session_time(call->session);
    if (!locked_acquisition_init(acquisition, call, &call->thread_waker.waker, now))
        return false;
    struct step step = run_until_wait(acquisition, now);
    if (step.action == STEP_WAIT)
        run_until_done(&(struct cancellation_context){acquisition, on_cancellation, {}}, step);
    return call->error.status == LOCKED_OK;
}

static void run_release_steps(struct release *release, struct thread_waker *waker) {
    struct session *session = release->session;
    for (struct step step = locked_release_step(release, release->start_time);
         step.action != STEP_DONE; step = locked_release_step(release, get_session_time(session))) {
        if (step.action == STEP_SEND)
            send_requests(session, step);
        else
            locked_thread_waker_wait(waker, session->clock, step.deadline);
    }
}

static void run_blocking_release(struct release *release) {
    if (release->unconfirmed == nullptr) { /* only a confirmation waits */
        run_release_steps(release, nullptr);
        return;
    }
    struct thread_waker waker;
    locked_thread_waker_init(&waker);
    release->waker = &waker.waker;
    run_release_steps(release, &waker);
    release->waker = nullptr;
    locked_thread_waker_destroy(&waker);
}

/* A release that cannot continue in the background blocks, and gives the caller the same status. */
static void run_async_release(struct release *release) {
    bool needs_store = release->commands != nullptr || release->unconfirmed != nullptr;
    if (needs_store && locked_begin_background_release(release))
        return;
    struct error *reported = release->error;
    struct error unreported = *reported;
    release->error = &unreported;
    run_blocking_release(release);
    release->error = reported;
}

void locked_run_release(struct release *release) {
    if (release->has_async_ref && !release->has_sync_ref)
        run_async_release(release);
    else
        run_blocking_release(release);
}

void locked_confirm_hold(const struct grant_ref *ref, struct error *error) {
    int saved_errno = errno;
    int cancel_state = disable_cancellation();
    struct shard *shard = ref->grant->lock->shard;
    bool is_in_barrier = enter_clock_barrier(shard->session);
    struct release release;
    locked_release_init(&release, shard->session, error, NEVER, get_session_time(shard->session));
    lock_shard(shard);
    locked_confirm_ref(&release, ref);
    locked_unlock_shard(shard);
    run_blocking_release(&release);
    leave_clock_barrier(is_in_barrier);
    restore_cancellation(cancel_state);
    errno = saved_errno;
}

/* The newest reference of a call before that of `ref`, or NULL. */
static struct grant_ref *get_older_call_ref(const struct grant_ref *ref) {
    struct grant_ref *older = get_older_ref(ref);
    while (older != nullptr && older->call_number == ref->call_number)
        older = get_older_ref(older);
    return older;
}

/* With a NULL `frame`, releases the calls of every frame. Returns the number of references. */
static size_t release_calls(struct locked_owner *owner, uint64_t mark, const struct frame *frame,
                            size_t max_count, struct error *error) {
    int saved_errno = errno;
    int cancel_state = disable_cancellation();
    nanos deadline = NEVER;
    size_t count = 0;
    struct grant_ref *ref = get_newest_ref(owner);
    while (ref != nullptr && count < max_count && ref->call_number > mark) {
        struct grant_ref *older = get_older_call_ref(ref);
        if (frame == nullptr || ref->frame == frame) {
            struct session *session = get_grant_session(ref->grant);
            bool is_in_barrier = enter_clock_barrier(session);
            struct release release;
            locked_release_init(&release, session, error, deadline, get_session_time(session));
            release.ends_all_holds = frame == nullptr && mark == 0;
            count += locked_release_add_call(&release, ref);
            locked_run_release(&release);
            leave_clock_barrier(is_in_barrier);
            if (release.has_outage)
                deadline = 0;
        }
        ref = older;
    }
    restore_cancellation(cancel_state);
    errno = saved_errno;
    return count;
}

void locked_release_since(struct locked_owner *owner, uint64_t mark, struct error *error) {
    release_calls(owner, mark, nullptr, SIZE_MAX, error);
}

void locked_release_frame(struct locked_owner *owner, const struct frame *frame, size_t ref_count,
                          struct error *error) {
    if (frame == nullptr || release_calls(owner, 0, frame, ref_count, error) < ref_count)
        locked_fail(error, LOCKED_LOST, OWNER_MISMATCH_MESSAGE);
}
