#include "telemetry/log.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <locked/log.h>

#include "core/bytes.h"
#include "core/emergency_pool.h"
#include "core/escape.h"
#include "core/event_loop.h"
#include "core/module.h"
#include "core/thread.h"
#include "core/thread_pool.h"

#define LINE_SIZE 768

/* A token bucket for each topic: its capacity, and the time in which it gains one token. */
constexpr int MAX_BURST_LINES = 10;
constexpr nanos LINE_INTERVAL = SECOND;

struct rate_limiter {
    nanos refilled_at; /* when the bucket is full again */
    uint64_t dropped_count;
};

struct deferred_line {
    struct job job;
    char text[LINE_SIZE];
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static locked_log_fn *user_log;
static void *user_context;
static struct rate_limiter rate_limiters[LOG_TOPIC_COUNT];

static _Atomic unsigned enabled_topics = ~0U; /* bit n is set if topic n is logged */

static void reset_in_child(void) {
    memset(rate_limiters, 0, sizeof rate_limiters);
}

HOLD_ACROSS_FORK(mutex, reset_in_child)

void locked_set_log(locked_log_fn *log, void *context) {
    locked_pin_module((uintptr_t)log);
    pthread_mutex_lock(&mutex);
    user_log = log;
    user_context = context;
    pthread_mutex_unlock(&mutex);
}

void locked_log_select_topic(enum log_topic topic) {
    enabled_topics = 1U << topic;
}

/* Whether a line may be written. If so, `*dropped_count` is the number of lines that were discarded
 * since the previous one. */
static bool try_acquire_token(struct rate_limiter *limiter, uint64_t *dropped_count) {
    nanos now = read_clock();
    pthread_mutex_lock(&mutex);
    nanos refilled_at = max_i64(limiter->refilled_at, now) + LINE_INTERVAL;
    bool is_allowed = refilled_at <= now + MAX_BURST_LINES * LINE_INTERVAL;
    *dropped_count = limiter->dropped_count++;
    if (is_allowed)
        *limiter = (struct rate_limiter){refilled_at, 0};
    pthread_mutex_unlock(&mutex);
    return is_allowed;
}

/* Uses a single write(), which avoids stdio's lock. A closed pipe must not raise SIGPIPE in the
 * user's program. */
static void write_to_stderr(const char *line) {
    char text[LINE_SIZE + sizeof "locked: \n"];
    snprintf(text, sizeof text, "locked: %s\n", line);
    sigset_t broken_pipe;
    sigset_t previous_mask;
    sigset_t pending;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &previous_mask);
    sigpending(&pending);
    if (write(STDERR_FILENO, text, strlen(text)) < 0 && errno == EPIPE &&
        !sigismember(&pending, SIGPIPE))
        sigtimedwait(&broken_pipe, nullptr, &(struct timespec){});
    pthread_sigmask(SIG_SETMASK, &previous_mask, nullptr);
}

static void deliver_line(const char *line) {
    pthread_mutex_lock(&mutex);
    locked_log_fn *log = user_log;
    void *context = user_context;
    pthread_mutex_unlock(&mutex);
    int cancel_state = disable_cancellation();
    if (log != nullptr)
        log(line, context);
    else
        write_to_stderr(line);
    restore_cancellation(cancel_state);
}

static void deliver_deferred(struct job *job) {
    struct deferred_line *line = CONTAINER_OF(job, struct deferred_line, job);
    deliver_line(line->text);
    locked_emergency_free(line);
}

static void defer_line(const char *text) {
    struct deferred_line *line = locked_emergency_allocate(sizeof *line);
    if (line == nullptr)
        return;
    line->job.run = deliver_deferred;
    snprintf(line->text, sizeof line->text, "%s", text);
    locked_thread_pool_submit(POOL_CALLBACK, &line->job);
}

static void write_line(const char *message, uint64_t dropped_count) {
    char suffix[64] = "";
    if (dropped_count > 0)
        snprintf(suffix, sizeof suffix, " (%" PRIu64 " more like this were not logged)",
                 dropped_count);
    char line[LINE_SIZE];
    locked_escape_text(to_bytes(message), "", line, sizeof line - sizeof suffix);
    memcpy(line + strlen(line), suffix, sizeof suffix);
    if (locked_loop_is_current())
        defer_line(line);
    else
        deliver_line(line);
}

void locked_log(enum log_topic topic, const char *format, ...) {
    int saved_errno = errno;
    uint64_t dropped_count;
    if ((enabled_topics & 1U << topic) != 0 &&
        try_acquire_token(&rate_limiters[topic], &dropped_count)) {
        char message[LINE_SIZE];
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(message, sizeof message, format, arguments);
        va_end(arguments);
        struct last_error saved_error;
        locked_last_error_save(&saved_error);
        write_line(message, dropped_count);
        locked_last_error_restore(&saved_error);
    }
    errno = saved_errno;
}
