#include "sync/api/exit.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/abandoned_mutex.h"
#include "core/bytes.h"
#include "core/signal_mask.h"
#include "core/stack.h"
#include "core/thread.h"
#include "core/thread_pool.h"
#include "redis/preconnect.h"
#include "redis/replacement.h"
#include "sync/api/client_list.h"
#include "sync/api/last_lease.h"
#include "sync/api/openssl_exit.h"
#include "sync/context/call_context.h"
#include "sync/context/cleanup_stack.h"
#include "sync/context/thread_state.h"
#include "sync/engine/background_release.h"
#include "sync/engine/blocking_driver.h"
#include "sync/engine/retry_queue.h"
#include "sync/table/lock_table.h"

/* For the exiting thread's evictions and releases, and for the retries of earlier ones. */
#define RELEASE_TIMEOUT (2 * SECOND)

/* For the TLS connections that must be opened before OpenSSL's exit handler. */
#define CONNECT_TIMEOUT SECOND

/* A worker does each step, because exit() may come from a signal handler that interrupted the
 * runtime under one of its mutexes. The exiting thread only waits, with a timeout. */
struct exit_step {
    struct job job;
    void (*prepare)(void); /* may be NULL; runs first, on the exiting thread */
    struct thread *thread;
    _Atomic nanos deadline;
    sem_t done;
    bool is_running;
};

static atomic_int session_pid; /* of the process that last opened a session */
static atomic_bool destructors_began;
static atomic_bool is_interrupted; /* exit() may have interrupted a call, which never resumes */
static atomic_bool may_be_in_signal_handler; /* the thread that called exit() */

/* Of the thread whose cleanup handlers have run. Another thread's exit() may run the last step. */
static const struct locked_owner *_Atomic evicted_owner;

static void check_session_mutexes(struct session *session, void *) {
    struct redis *redis = locked_session_get_redis(session);
    if (redis != nullptr && locked_redis_replace_if_abandoned(redis))
        is_interrupted = true;
    for (size_t i = 0; i < SHARD_COUNT && !is_interrupted; i++)
        if (is_mutex_abandoned(&session->shards[i].mutex))
            is_interrupted = true;
}

/* The loop comes first, because a thread may schedule a task under a session's mutex. */
static void detect_interruption(void) {
    if (locked_loop_is_blocked())
        is_interrupted = true;
    locked_visit_sessions(check_session_mutexes, nullptr);
}

static void flush_extension(struct session *session, void *step) {
    struct session_extension *extension = session->extension;
    if (extension != nullptr)
        extension->flush(extension, ((struct exit_step *)step)->deadline, &(struct error){});
}

static void flush_session(struct session *session, void *step) {
    nanos deadline = ((struct exit_step *)step)->deadline;
    flush_extension(session, step);
    locked_wait_for_background_releases(session->usage, deadline);
    locked_retry_queue_flush(session->retry_queue, deadline);
}

/* An interrupted call may have left the thread's list of references inconsistent. The next step
 * then finds its grants in the lock table. */
static void release_own_grants(struct job *job) {
    struct exit_step *step = CONTAINER_OF(job, struct exit_step, job);
    detect_interruption();
    locked_thread_adopt(step->thread);
    locked_cleanup_run_at_exit();
    evicted_owner = &step->thread->owner;
    bool can_release = !is_interrupted;
    if (can_release)
        locked_release_since(get_owner(nullptr), 0, &(struct error){});
    locked_thread_adopt(nullptr);
    locked_visit_sessions(can_release ? flush_session : flush_extension, step);
    locked_thread_pool_post_after_job(&step->done);
}

static void shorten_session(struct session *session, const struct exit_step *step) {
    struct shortening shortening = {.deadline = step->deadline, .is_interrupted = is_interrupted};
    if (shortening.is_interrupted && evicted_owner == &step->thread->owner)
        shortening.released_owner = &step->thread->owner;
    locked_shorten_leases(session, &shortening);
}

static void shorten_redis_session(struct session *session, void *step) {
    if (locked_session_get_redis(session) != nullptr)
        shorten_session(session, step);
}

static void shorten_other_session(struct session *session, void *step) {
    if (locked_session_get_redis(session) == nullptr)
        shorten_session(session, step);
}

static void flush_retries(struct session *session, void *step) {
    locked_retry_queue_flush(session->retry_queue, ((struct exit_step *)step)->deadline);
}

static void prepare_store_exit(struct session *session) {
    if (session->store->operations->prepare_exit != nullptr)
        session->store->operations->prepare_exit(session->store);
}

/* Not on a worker, because each may be blocked in the allocator. */
static void prepare_stores(void) {
    locked_try_visit_sessions(prepare_store_exit, read_clock() + SHORTEN_TIMEOUT);
}

static void shorten_other_grants(struct job *job) {
    struct exit_step *step = CONTAINER_OF(job, struct exit_step, job);
    locked_mark_exiting();
    detect_interruption();
    /* Only a Redis client can be replaced, so any other store may block this thread. */
    locked_visit_sessions(shorten_redis_session, step);
    locked_visit_sessions(shorten_other_session, step);
    locked_visit_sessions(flush_retries, step);
    locked_thread_pool_post_after_job(&step->done);
}

static void flush_sessions(struct job *job) {
    struct exit_step *step = CONTAINER_OF(job, struct exit_step, job);
    locked_visit_sessions(flush_session, step);
    locked_thread_pool_post_after_job(&step->done);
}

/* Returns before the step's timeout: its reference would make a handler's shutdown LOCKED_BUSY. */
static void connect_tls_session(struct session *session, void *step) {
    if (session->settings->tls)
        locked_redis_preconnect(locked_session_get_redis(session), session->extension != nullptr,
                                ((struct exit_step *)step)->deadline - CONNECT_TIMEOUT / 10);
}

/* A client that needs a replacement gets it first, so that its connections are the ones opened.
 * The program's exit handlers follow, and would lose tasks if a slow mutex counted as abandoned. */
static void connect_tls_sessions(struct job *job) {
    struct exit_step *step = CONTAINER_OF(job, struct exit_step, job);
    if (may_be_in_signal_handler)
        detect_interruption();
    locked_visit_sessions(connect_tls_session, step);
    locked_thread_pool_post_after_job(&step->done);
}

static bool has_open_session(void) {
    return session_pid == getpid() && locked_thread_pool_has_reservation();
}

static void run_step(struct exit_step *step, nanos timeout) {
    if (step->is_running)
        return; /* it timed out in an earlier handler */
    int cancel_state = disable_cancellation();
    locked_block_signals(); /* a handler that called exit() again would abandon this step */
    if (step->prepare != nullptr)
        step->prepare();
    step->is_running = true;
    step->thread = locked_get_thread();
    step->deadline = read_clock() + timeout;
    sem_init(&step->done, 0, 0);
    locked_thread_pool_submit_at_exit(&step->job, step->deadline);
    struct timespec until = to_monotonic_deadline(step->deadline);
    while (step->is_running && read_clock() < step->deadline)
        step->is_running = sem_clockwait(&step->done, CLOCK_MONOTONIC, &until) != 0;
    locked_restore_signals();
    restore_cancellation(cancel_state);
}

static void run_final_step(struct exit_step *step, nanos timeout) {
    if (!has_open_session())
        return;
    /* What a body wrote to a stream must be out before the next holder enters. In glibc this is
     * exit()'s own flush: it closes nothing, and does not wait for a stream that a thread reads. */
    int cancel_state = disable_cancellation();
    fcloseall();
    /* Each call disables cancellation, except while it waits for a key. */
    if (cancel_state == PTHREAD_CANCEL_DISABLE)
        is_interrupted = true;
    restore_cancellation(cancel_state);
    run_step(step, timeout);
}

static void run_release_step(int, void *) {
    static struct exit_step step = {.job.run = release_own_grants};
    run_final_step(&step, RELEASE_TIMEOUT);
    if (step.is_running)
        is_interrupted = true; /* it may be blocked in the allocator */
}

static void run_shorten_step(int, void *) {
    static struct exit_step step = {.job.run = shorten_other_grants, .prepare = prepare_stores};
    run_final_step(&step, SHORTEN_TIMEOUT);
}

/* Releases and shortens nothing, because bodies may run for any time after OPENSSL_cleanup(). */
static void run_flush_step(void) {
    static struct exit_step step = {.job.run = flush_sessions};
    if (has_open_session())
        run_step(&step, RELEASE_TIMEOUT);
}

static void run_connect_step(void) {
    static struct exit_step step = {.job.run = connect_tls_sessions};
    may_be_in_signal_handler = locked_stack_may_have_signal_frame();
    if (has_open_session())
        run_step(&step, CONNECT_TIMEOUT);
}

/* Handlers run in reverse order, so one that an eviction registers runs between these. Unlike
 * atexit(), on_exit() does not tie a handler to this module's destructors. */
static void register_steps(void) {
    on_exit(run_shorten_step, nullptr);
    on_exit(run_release_step, nullptr);
}

/* A handler that a destructor registers runs after the last destructor of any module. */
[[gnu::destructor]] static void register_steps_last(void) {
    destructors_began = true;
    register_steps();
}

void locked_exit_register(const struct settings *settings) {
    session_pid = getpid();
    if (destructors_began)
        register_steps();
    if (settings->tls)
        locked_openssl_exit_register(run_connect_step, run_flush_step);
}
