/* What all layers of one client share: the settings, the mutex, the count of background jobs, and
 * the task on the event loop. The mutex guards all state of the client. Each function in the
 * headers of its inner layers requires the mutex unless documented otherwise. No thread blocks on
 * I/O while holding it. */
#ifndef LOCKED_REDIS_CONTEXT_CONTEXT_H
#define LOCKED_REDIS_CONTEXT_CONTEXT_H

#include <pthread.h>

#include "core/event_loop.h"
#include "core/thread_pool.h"
#include "redis/context/topology_ops.h"
#include "telemetry/store_health.h"

/* The futex on which blocked callers sleep. Wakeups are deferred until the mutex is unlocked, so
 * that a woken thread does not block on it at once. */
struct caller_futex {
    atomic_uint sequence; /* the futex word, incremented before each wakeup */
    atomic_uint sleeper_count;
    uint32_t pending_bits; /* wake all sleepers that wait for one of these bits */
    bool wakes_any_one;    /* also wake one arbitrary sleeper */
};

/* The client's periodic work on the event loop. */
struct client_tick {
    struct loop_task task;
    struct loop_watch watch; /* runs the same work when a connection of the loop is readable */
    nanos due;
};

struct client_context {
    const struct settings *settings;
    const struct topology_ops *_Atomic ops; /* changes once if a plain URL names a cluster node */
    nanos timeout;
    atomic_bool closing;
    struct store_health health;

    pthread_mutex_t mutex;
    pthread_cond_t job_ended;
    size_t job_count;
    struct caller_futex futex;
    struct client_tick tick;

    /* What the last full sampling of a proxy's servers found; see transport/proxy_handshake.c. */
    atomic_int proxy_sample_count;
    _Atomic nanos proxy_samples_valid_until;
};

/* These two require no mutex. */
void locked_context_init(struct client_context *context, const struct settings *settings,
                         const struct topology_ops *ops);
void locked_context_destroy(struct client_context *context);

void locked_context_lock(struct client_context *context);

/* Unlocks the mutex and performs the deferred wakeups. Returns the value that the futex word had at
 * the unlock. */
unsigned locked_context_unlock(struct client_context *context);

/* Without the mutex: sleeps until a wakeup for `bit`, unless the futex word differs from
 * `sequence`. Returns true if `deadline` passed. */
bool locked_context_wait_on_futex(struct client_context *context, unsigned sequence, uint32_t bit,
                                  nanos deadline);

/* Waits until a job ends. Returns false once `deadline` has passed. */
bool locked_context_wait(struct client_context *context, nanos deadline);

/* Makes the tick run no later than `due`. */
void locked_context_schedule_tick(struct client_context *context, nanos due);

/* Runs `run` on a worker thread. Closing the client waits for it. Its last step must be
 * locked_job_end(), which also unlocks the mutex. */
void locked_job_start(struct client_context *context, struct job *job,
                      void (*run)(struct job *job));
void locked_job_end(struct client_context *context);

/* Without the mutex. Returns early if the client closes. */
void locked_job_sleep_until(const struct client_context *context, nanos until);

bool locked_fail_closed(struct error *error);

/* A deadline that closing the client cancels. */
static inline struct deadline make_deadline(const struct client_context *context,
                                            nanos expires_at) {
    return (struct deadline){expires_at, &context->closing};
}

static inline bool can_fail_over(const struct client_context *context) {
    enum failover_policy policy = context->ops->failover;
    return policy == FAILOVER_TO_ANY_SEED ? context->settings->address_count > 1
                                          : policy != FAILOVER_NONE;
}

#endif
