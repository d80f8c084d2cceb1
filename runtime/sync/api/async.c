/* The public calls that do not block, and the ways in which a caller learns of their completion. */
#include <locked/owner.h>

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "core/event_loop.h"
#include "core/fd_registry.h"
#include "core/module.h"
#include "core/thread.h"
#include "core/thread_pool.h"
#include "sync/api/call.h"
#include "sync/context/options.h"
#include "sync/engine/async_driver.h"

struct locked_pending {
    struct async_call *async; /* NULL for a release of nothing */
    const struct call *call;  /* of an acquisition, which `async` owns; otherwise NULL */
    unsigned fork_generation;
    locked_done_fn *done;
    void *context;
    struct job callback_job;
    atomic_bool is_complete; /* set after `result`, for locked_finish() to spin on */

    pthread_mutex_t mutex;
    pthread_cond_t completed;
    const struct error *result; /* NULL until the operation is complete */
    int reference_count; /* the caller's, and the library's until the callback has returned */
    int fd;
};

static void free_pending(struct locked_pending *pending) {
    locked_fd_close(pending->fd);
    locked_async_free(pending->async);
    pthread_cond_destroy(&pending->completed);
    pthread_mutex_destroy(&pending->mutex);
    free(pending);
}

static void release_pending(struct locked_pending *pending) {
    pthread_mutex_lock(&pending->mutex);
    bool is_last = --pending->reference_count == 0;
    pthread_mutex_unlock(&pending->mutex);
    if (is_last)
        free_pending(pending);
}

static void run_callback(struct job *job) {
    struct locked_pending *pending = CONTAINER_OF(job, struct locked_pending, callback_job);
    pending->done(pending, pending->context);
    release_pending(pending);
}

static void complete(const struct error *result, void *context) {
    struct locked_pending *pending = context;
    pthread_mutex_lock(&pending->mutex);
    pending->result = result;
    if (pending->fd >= 0)
        eventfd_write(pending->fd, 1);
    pthread_mutex_unlock(&pending->mutex);
    /* After the unlock, so that the woken thread does not block on the mutex. */
    pending->is_complete = true;
    pthread_cond_broadcast(&pending->completed);
    if (pending->done != nullptr)
        locked_thread_pool_submit(POOL_CALLBACK, &pending->callback_job);
    else
        release_pending(pending);
}

/* Returns it with its mutex locked, so that it cannot complete before publish_pending(). */
static struct locked_pending *create_pending(locked_done_fn *done, void *context,
                                             struct error *error) {
    locked_pin_module((uintptr_t)done);
    struct locked_pending *pending = malloc(sizeof *pending);
    if (pending == nullptr) {
        locked_fail_no_memory(error);
        return nullptr;
    }
    *pending = (struct locked_pending){.fork_generation = get_fork_generation(),
                                       .done = done,
                                       .context = context,
                                       .callback_job.run = run_callback,
                                       .reference_count = 2,
                                       .fd = -1};
    pthread_mutex_init(&pending->mutex, nullptr);
    pthread_cond_init(&pending->completed, nullptr);
    pthread_mutex_lock(&pending->mutex);
    return pending;
}

/* Frees `pending` unless its operation has started. */
static void publish_pending(struct locked_pending *pending, bool has_started,
                            struct locked_pending **output) {
    if (has_started)
        *output = pending;
    pthread_mutex_unlock(&pending->mutex);
    if (!has_started)
        free_pending(pending);
}

enum locked_status locked_lock_async(const char *const *keys, size_t count,
                                     const struct locked_options *options, locked_done_fn *done,
                                     void *context, struct locked_pending **pending) {
    struct call *call = locked_call_begin(locked_get_lock_kind(options), options);
    if (call == nullptr)
        return locked_last_status();
    struct locked_pending *created;
    if (!locked_check_not_null("options->owner", call->options.owner, &call->error) ||
        !locked_check_not_null("pending", pending, &call->error) ||
        !locked_keys_add_strings(&call->keys, keys, count, &call->error) ||
        (created = create_pending(done, context, &call->error)) == nullptr)
        return locked_call_end(call);
    int cancel_state = call->cancel_state;
    created->call = call;
    created->async = locked_async_acquire(call, complete, created);
    bool has_started = created->async != nullptr;
    publish_pending(created, has_started, pending);
    if (!has_started)
        return locked_call_end(call);
    restore_cancellation(cancel_state);
    return locked_report_status(LOCKED_OK);
}

enum locked_status locked_release_async(struct locked_owner *owner, locked_done_fn *done,
                                        void *context, struct locked_pending **pending) {
    static const struct error success = {.status = LOCKED_OK};
    struct error error = success;
    struct locked_pending *created;
    if (!locked_check_not_null("owner", owner, &error) ||
        !locked_check_not_null("pending", pending, &error) ||
        (created = create_pending(done, context, &error)) == nullptr)
        return locked_report_error(&error);
    bool is_empty = refresh_owner(owner)->refs == nullptr;
    if (!is_empty)
        created->async = locked_async_release(owner, complete, created, &error);
    publish_pending(created, error.status == LOCKED_OK, pending);
    if (is_empty)
        complete(&success, created);
    return locked_report_error(&error);
}

/* A forked child has the memory of its parent's operations, but none of the threads. */
static bool is_usable(const struct locked_pending *pending) {
    return pending != nullptr && pending->fork_generation == get_fork_generation();
}

int locked_pending_fd(struct locked_pending *pending) {
    if (!is_usable(pending)) {
        errno = EINVAL;
        return -1;
    }
    pthread_mutex_lock(&pending->mutex);
    if (pending->fd < 0)
        pending->fd =
            locked_fd_register(eventfd(pending->result != nullptr, EFD_CLOEXEC | EFD_NONBLOCK));
    int fd = pending->fd;
    pthread_mutex_unlock(&pending->mutex);
    return fd;
}

void locked_cancel(struct locked_pending *pending) {
    if (is_usable(pending) && pending->async != nullptr)
        locked_async_cancel(pending->async);
}

enum locked_status locked_finish(struct locked_pending *pending) {
    struct error error;
    if (!is_usable(pending)) {
        locked_fail(&error, LOCKED_INVALID, "pending is NULL, or belongs to the parent process");
        return locked_report_error(&error);
    }
    int cancel_state = disable_cancellation();
    locked_loop_spin_until(&pending->is_complete);
    pthread_mutex_lock(&pending->mutex);
    while (pending->result == nullptr)
        pthread_cond_wait(&pending->completed, &pending->mutex);
    pthread_mutex_unlock(&pending->mutex);
    enum locked_status status = pending->call != nullptr ? locked_call_report(pending->call)
                                                         : locked_report_error(pending->result);
    int reported_errno = errno;
    release_pending(pending);
    restore_cancellation(cancel_state);
    errno = reported_errno;
    return status;
}
