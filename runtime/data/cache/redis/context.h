/* What the parts of one Redis cache backend share: the client, one mutex, and timers and requests
 * on the event loop. */
#ifndef LOCKED_DATA_CACHE_REDIS_CONTEXT_H
#define LOCKED_DATA_CACHE_REDIS_CONTEXT_H

#include <pthread.h>
#include <stdatomic.h>

#include "core/event_loop.h"
#include "redis/client.h"

struct cache_context {
    struct redis *redis;
    const struct settings *settings;
    unsigned fork_generation;
    atomic_bool is_closed;

    pthread_mutex_t mutex;  /* guards the rest, and the parts that use this context */
    size_t reference_count; /* the backend, and each background request */
    struct cache_timer *timers;
};

/* Returns nullptr if allocation fails. */
struct cache_context *locked_cache_context_create(struct redis *redis,
                                                  const struct settings *settings);

/* After this returns, no timer or `done` callback runs. Call it without the mutex. */
void locked_cache_context_close(struct cache_context *context);

/* Releases the creator's reference to a closed context. Call it without the mutex. */
void locked_cache_context_release(struct cache_context *context);

/* The deadline of a request that is sent now. */
static inline nanos get_request_deadline(const struct cache_context *context) {
    return add_ms(read_clock(), context->settings->timeout_ms);
}

/* When to repeat a background request that was sent at `sent_at` and has just failed. */
nanos locked_cache_get_retry_time(const struct cache_context *context, nanos sent_at);

/* Embedded in its owner, which must live until the context is closed. */
struct cache_timer {
    struct loop_task task;
    struct cache_context *context;
    void (*run)(struct cache_timer *timer); /* on the loop thread, with the mutex locked */
    struct cache_timer *next;
};

/* Call it before other threads can use `context`. */
void locked_cache_timer_init(struct cache_timer *timer, struct cache_context *context,
                             void (*run)(struct cache_timer *timer));

/* Runs the timer at `due` (0: soon), or earlier if it is scheduled earlier. Needs the mutex. */
void locked_cache_timer_schedule(struct cache_timer *timer, nanos due);

constexpr size_t MAX_BACKGROUND_ARGS = 8;

/* An idempotent script call on one key. */
struct background_request {
    const struct redis_script *script;
    struct locked_bytes name;
    struct locked_bytes args[MAX_BACKGROUND_ARGS];
    size_t arg_count;
    unsigned flags;
    void *owner;      /* for `done` */
    uint64_t version; /* for `done` */
    nanos sent_at;    /* set when it is submitted */
    /* Runs on the loop thread, with the mutex locked. */
    void (*done)(const struct background_request *request, const struct error *error);
};

/* The bytes that a copy of `request` takes. */
size_t locked_background_request_get_size(const struct background_request *request);

/* Returns a deep copy in one malloc() block, or nullptr. */
struct background_request *locked_background_request_copy(const struct background_request *request);

/* Sends a copy of `request`. False if allocation fails. Loop thread only, with the mutex locked. */
bool locked_cache_submit(struct cache_context *context, const struct background_request *request);

/* Sends `request` on the callers' data connection, and waits for its result. Does not call `done`.
 * Not from the loop thread, or with the mutex locked. */
struct error locked_cache_send_blocking(struct cache_context *context,
                                        const struct background_request *request);

#endif
