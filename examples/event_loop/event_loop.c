/* Three print jobs share one printer, on one libuv thread that never blocks. A lock that spans
 * callbacks belongs to an owner handle, not to the thread. */
#include <locked/locked.h>

#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

constexpr int JOB_COUNT = 3;
constexpr int PRINT_DURATION_MS = 20;

struct job {
    int number;
    struct locked_owner *owner;
    struct locked_pending *pending;
    void (*on_success)(struct job *job); /* runs when `pending` has succeeded */
    uv_poll_t poll;
    uv_timer_t timer;
};

static void exit_unless(bool ok, const char *message) {
    if (!ok) {
        fprintf(stderr, "%s\n", message);
        exit(EXIT_FAILURE);
    }
}

static void check_status(enum locked_status status) {
    exit_unless(status == LOCKED_OK, locked_last_error());
}

static void on_poll_closed(uv_handle_t *handle) {
    struct job *job = handle->data;
    check_status(locked_finish(job->pending));
    job->on_success(job);
}

/* locked_finish() closes the descriptor, so libuv must close its poll handle first. */
static void on_readable(uv_poll_t *poll, int status, [[maybe_unused]] int events) {
    exit_unless(status == 0, "uv_poll reported an error");
    uv_close((uv_handle_t *)poll, on_poll_closed);
}

static void poll_pending(struct job *job, void (*on_success)(struct job *job)) {
    job->on_success = on_success;
    job->poll.data = job;
    exit_unless(uv_poll_init(uv_default_loop(), &job->poll, locked_pending_fd(job->pending)) == 0 &&
                    uv_poll_start(&job->poll, UV_READABLE, on_readable) == 0,
                "cannot poll the descriptor of the pending operation");
}

static void on_released(struct job *job) {
    check_status(locked_owner_free(job->owner));
}

static void on_printed(uv_timer_t *timer) {
    struct job *job = timer->data;
    printf("job %d ends\n", job->number);
    uv_close((uv_handle_t *)timer, nullptr);
    check_status(locked_release_async(job->owner, nullptr, nullptr, &job->pending));
    poll_pending(job, on_released);
}

static void on_locked(struct job *job) {
    printf("job %d begins\n", job->number);
    job->timer.data = job;
    uv_timer_init(uv_default_loop(), &job->timer);
    uv_timer_start(&job->timer, on_printed, PRINT_DURATION_MS, 0);
}

static void start_job(struct job *job) {
    const char *key = "printer";
    struct locked_options options = LOCKED_DEFAULTS;
    options.wait = 10000;
    options.owner = job->owner = locked_owner_new();
    exit_unless(job->owner != nullptr, "out of memory");
    check_status(locked_lock_async(&key, 1, &options, nullptr, nullptr, &job->pending));
    poll_pending(job, on_locked);
}

int main() {
    static struct job jobs[JOB_COUNT];
    setvbuf(stdout, nullptr, _IOLBF, 0);
    for (int i = 0; i < JOB_COUNT; i++) {
        jobs[i].number = i + 1;
        start_job(&jobs[i]);
    }
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    return uv_loop_close(uv_default_loop()) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
