#include "data/cache/redis/pending_writes.h"

#include <stdlib.h>
#include <utlist.h>

#include "core/bytes.h"
#include "telemetry/log.h"

constexpr size_t MAX_PENDING_WRITES = 16384;
/* A larger one would delay the renewals on the event loop's connection, so a worker sends it. */
constexpr size_t MAX_SMALL_WRITE_SIZE = (size_t)256 << 10;
/* For the large writes together. The small ones are not counted, so they cannot be displaced. */
constexpr uint64_t MAX_LARGE_BYTE_COUNT = (uint64_t)4 << 30;
constexpr nanos FLUSH_POLL_INTERVAL = 5 * MILLISECOND;

/* Each retry is delayed by this much for each pending write: 1,000 requests a second in all. */
constexpr nanos DELAY_PER_WRITE = MILLISECOND;

struct pending_write {
    struct pending_writes *writes;
    struct background_request *request;
    size_t large_size; /* 0 for a small write */
    nanos due;         /* NEVER while it is in flight */
    struct pending_write *prev, *next;
};

static void remove_write(struct pending_writes *writes, struct pending_write *write) {
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the list contains `write` */
    DL_DELETE(writes->list, write);
    writes->count--;
    writes->large_byte_count -= write->large_size;
    free(write->request);
    free(write);
}

static void schedule_retry(struct pending_write *write, nanos sent_at) {
    struct pending_writes *writes = write->writes;
    write->due = locked_cache_get_retry_time(writes->timer.context, sent_at) +
                 (nanos)writes->count * DELAY_PER_WRITE;
    locked_cache_timer_schedule(&writes->timer, write->due);
}

static bool needs_retry(const struct error *error) {
    return error->status != LOCKED_OK && error->status != LOCKED_INVALID;
}

static void complete_write(const struct background_request *request, const struct error *error) {
    struct pending_write *write = request->owner;
    if (needs_retry(error))
        schedule_retry(write, request->sent_at);
    else
        remove_write(write->writes, write);
}

static void send_large_write(struct job *job) {
    struct pending_writes *writes = CONTAINER_OF(job, struct pending_writes, job);
    struct cache_context *context = writes->timer.context;
    struct pending_write *write = writes->job_write;
    nanos sent_at = read_clock();
    struct error error = {.status = LOCKED_UNAVAILABLE};
    if (!context->is_closed)
        error = locked_cache_send_blocking(context, write->request);

    pthread_mutex_lock(&context->mutex);
    write->request->sent_at = sent_at;
    if (needs_retry(&error)) {
        /* A write that keeps failing leaves the data connection to callers for half of the time,
         * and does not starve the other large writes. */
        nanos now = read_clock();
        writes->next_job_at = now + (now - sent_at);
        DL_DELETE(writes->list, write);
        DL_APPEND(writes->list, write);
    }
    complete_write(write->request, &error);
    writes->job_write = nullptr;
    locked_cache_timer_schedule(&writes->timer, writes->next_job_at);
    pthread_cond_broadcast(&writes->job_ended);
    pthread_mutex_unlock(&context->mutex);
}

/* NEVER for a large write during the job, whose end schedules the timer. */
static nanos get_send_time(const struct pending_write *write) {
    if (write->large_size == 0)
        return write->due;
    return write->writes->job_write != nullptr ? NEVER
                                               : max_i64(write->due, write->writes->next_job_at);
}

/* False if allocation fails. */
static bool start_write(struct pending_writes *writes, struct pending_write *write) {
    if (write->large_size == 0)
        return locked_cache_submit(writes->timer.context, write->request);
    writes->job_write = write;
    locked_thread_pool_submit(POOL_SWEEP, &writes->job);
    return true;
}

static void send_due_writes(struct cache_timer *timer) {
    struct pending_writes *writes = CONTAINER_OF(timer, struct pending_writes, timer);
    nanos now = read_clock(), next_due = NEVER;
    for (struct pending_write *write = writes->list; write != nullptr; write = write->next) {
        nanos send_time = get_send_time(write);
        if (send_time > now)
            next_due = min_i64(next_due, send_time);
        else if (start_write(writes, write))
            write->due = NEVER;
        else
            schedule_retry(write, now);
    }
    locked_cache_timer_schedule(timer, next_due);
}

void locked_pending_writes_init(struct pending_writes *writes, struct cache_context *context) {
    *writes =
        (struct pending_writes){.job.run = send_large_write, .job_ended = PTHREAD_COND_INITIALIZER};
    locked_cache_timer_init(&writes->timer, context, send_due_writes);
}

void locked_pending_writes_destroy(struct pending_writes *writes) {
    pthread_cond_destroy(&writes->job_ended);
}

void locked_pending_writes_clear(struct pending_writes *writes) {
    pthread_mutex_t *mutex = &writes->timer.context->mutex;
    pthread_mutex_lock(mutex);
    while (writes->job_write != nullptr)
        pthread_cond_wait(&writes->job_ended, mutex);
    struct pending_write *write, *next;
    DL_FOREACH_SAFE(writes->list, write, next)
        remove_write(writes, write);
    pthread_mutex_unlock(mutex);
}

/* Returns why `write` cannot be pending, or nullptr once the list owns it. Needs the mutex. */
static const char *append_write(struct pending_writes *writes, struct pending_write *write) {
    if (writes->count >= MAX_PENDING_WRITES)
        return "too many writes are pending";
    if (writes->large_byte_count + write->large_size > MAX_LARGE_BYTE_COUNT)
        return "the pending results would exceed 4 GiB";
    DL_APPEND(writes->list, write);
    writes->count++;
    writes->large_byte_count += write->large_size;
    locked_cache_timer_schedule(&writes->timer, 0);
    return nullptr;
}

/* Returns why a copy of `request` cannot be pending, or nullptr. */
static const char *add_write(struct pending_writes *writes,
                             const struct background_request *request) {
    struct background_request *copy = locked_background_request_copy(request);
    struct pending_write *write = copy != nullptr ? malloc(sizeof *write) : nullptr;
    const char *failure_cause = "out of memory";
    if (write != nullptr) {
        size_t size = locked_background_request_get_size(request);
        *write = (struct pending_write){.writes = writes,
                                        .request = copy,
                                        .large_size = size > MAX_SMALL_WRITE_SIZE ? size : 0};
        copy->owner = write;
        copy->done = complete_write;
        pthread_mutex_lock(&writes->timer.context->mutex);
        failure_cause = append_write(writes, write);
        pthread_mutex_unlock(&writes->timer.context->mutex);
    }
    if (failure_cause != nullptr) {
        free(copy);
        free(write);
    }
    return failure_cause;
}

void locked_pending_writes_add(struct pending_writes *writes,
                               const struct background_request *request) {
    const char *failure_cause = add_write(writes, request);
    if (failure_cause != nullptr)
        locked_log(LOG_LOSS, "the record %s may stay incomplete: %s",
                   locked_quote_key(request->name).text, failure_cause);
}

bool locked_pending_writes_copy(const struct pending_writes *source,
                                struct pending_writes *destination) {
    bool is_complete = true;
    pthread_mutex_lock(&source->timer.context->mutex);
    for (const struct pending_write *write = source->list; write != nullptr; write = write->next)
        is_complete &= add_write(destination, write->request) == nullptr;
    pthread_mutex_unlock(&source->timer.context->mutex);
    return is_complete;
}

bool locked_pending_writes_flush(struct pending_writes *writes, nanos deadline) {
    struct timespec interval = to_timespec(FLUSH_POLL_INTERVAL);
    while (writes->count > 0 && read_clock() < deadline)
        nanosleep(&interval, nullptr);
    return writes->count == 0;
}
