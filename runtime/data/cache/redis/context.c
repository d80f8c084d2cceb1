#include "data/cache/redis/context.h"

#include <assert.h>
#include <stdlib.h>
#include <utlist.h>

#include "core/bytes.h"
#include "core/fork.h"

constexpr nanos RETRY_DELAY = 100 * MILLISECOND;

struct cache_context *locked_cache_context_create(struct redis *redis,
                                                  const struct settings *settings) {
    struct cache_context *context = malloc(sizeof *context);
    if (context != nullptr)
        *context = (struct cache_context){.redis = redis,
                                          .settings = settings,
                                          .fork_generation = get_fork_generation(),
                                          .mutex = PTHREAD_MUTEX_INITIALIZER,
                                          .reference_count = 1};
    return context;
}

static void cancel_timers(void *argument) {
    struct cache_context *context = argument;
    for (struct cache_timer *timer = context->timers; timer != nullptr; timer = timer->next)
        locked_loop_cancel(&timer->task);
}

void locked_cache_context_close(struct cache_context *context) {
    pthread_mutex_lock(&context->mutex);
    context->is_closed = true;
    pthread_mutex_unlock(&context->mutex);
    locked_loop_call(cancel_timers, context);
}

void locked_cache_context_release(struct cache_context *context) {
    pthread_mutex_lock(&context->mutex);
    bool is_last = --context->reference_count == 0;
    pthread_mutex_unlock(&context->mutex);
    if (!is_last)
        return;
    assert(context->is_closed);
    pthread_mutex_destroy(&context->mutex);
    free(context);
}

nanos locked_cache_get_retry_time(const struct cache_context *context, nanos sent_at) {
    nanos now = read_clock();
    /* A proxy replies in order, so a request to a frozen server blocks the lock renewals behind it.
     * They get the connection for at least half of the time. */
    bool is_proxy = context->settings->topology == TOPOLOGY_PROXY;
    return now + RETRY_DELAY + (is_proxy ? now - sent_at : 0);
}

static void run_timer(struct loop_task *task) {
    struct cache_timer *timer = CONTAINER_OF(task, struct cache_timer, task);
    pthread_mutex_lock(&timer->context->mutex);
    if (!timer->context->is_closed)
        timer->run(timer);
    pthread_mutex_unlock(&timer->context->mutex);
}

void locked_cache_timer_init(struct cache_timer *timer, struct cache_context *context,
                             void (*run)(struct cache_timer *timer)) {
    *timer = (struct cache_timer){.task.run = run_timer, .context = context, .run = run};
    LL_PREPEND(context->timers, timer);
}

void locked_cache_timer_schedule(struct cache_timer *timer, nanos due) {
    if (due != NEVER && !timer->context->is_closed)
        locked_loop_schedule(&timer->task, due);
}

/* Copies `*bytes` to `storage` and points it there. Returns the end of the copy. */
static char *relocate_bytes(struct locked_bytes *bytes, char *storage) {
    if (bytes->size > 0)
        bytes->data = memcpy(storage, bytes->data, bytes->size);
    return storage + bytes->size;
}

size_t locked_background_request_get_size(const struct background_request *request) {
    assert(request->arg_count <= MAX_BACKGROUND_ARGS);
    size_t size = sizeof *request + request->name.size;
    for (size_t i = 0; i < request->arg_count; i++)
        size += request->args[i].size;
    return size;
}

struct background_request *
locked_background_request_copy(const struct background_request *request) {
    struct background_request *copy = malloc(locked_background_request_get_size(request));
    if (copy == nullptr)
        return nullptr;
    *copy = *request;
    char *storage = relocate_bytes(&copy->name, (char *)(copy + 1));
    for (size_t i = 0; i < copy->arg_count; i++)
        storage = relocate_bytes(&copy->args[i], storage);
    return copy;
}

static struct redis_request make_redis_request(const struct background_request *request) {
    return (struct redis_request){.script = request->script,
                                  .keys = &request->name,
                                  .key_count = 1,
                                  .args = request->args,
                                  .arg_count = request->arg_count,
                                  .flags = request->flags | REQUEST_IDEMPOTENT};
}

struct error locked_cache_send_blocking(struct cache_context *context,
                                        const struct background_request *request) {
    struct redis_request redis_request = make_redis_request(request);
    redis_request.flags |= REQUEST_DATA;
    locked_redis_call(context->redis, &(struct redis_request *){&redis_request}, 1,
                      get_request_deadline(context));
    return redis_request.error;
}

struct submitted_request {
    struct redis_request redis_request;
    struct cache_context *context;
    struct background_request *request;
};

static void complete_request(struct redis_request *redis_request) {
    auto submitted = CONTAINER_OF(redis_request, struct submitted_request, redis_request);
    struct cache_context *context = submitted->context;
    pthread_mutex_lock(&context->mutex);
    if (!context->is_closed)
        submitted->request->done(submitted->request, &redis_request->error);
    pthread_mutex_unlock(&context->mutex);
    locked_cache_context_release(context);
    free(submitted->request);
    free(submitted);
}

bool locked_cache_submit(struct cache_context *context, const struct background_request *request) {
    assert(locked_loop_is_current() && !context->is_closed);
    struct background_request *copy = locked_background_request_copy(request);
    struct submitted_request *submitted = copy != nullptr ? malloc(sizeof *submitted) : nullptr;
    if (submitted == nullptr) {
        free(copy);
        return false;
    }
    copy->sent_at = read_clock();
    *submitted = (struct submitted_request){make_redis_request(copy), context, copy};
    submitted->redis_request.done = complete_request;
    context->reference_count++;
    locked_redis_submit(context->redis, &submitted->redis_request, get_request_deadline(context));
    return true;
}
