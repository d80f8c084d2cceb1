/* Wakes a thread that is blocked in locked_redis_call(). */
#ifndef LOCKED_REDIS_DISPATCH_CALLER_H
#define LOCKED_REDIS_DISPATCH_CALLER_H

#include <semaphore.h>

#include "redis/dispatch/dispatcher.h"

struct caller {
    size_t unfinished; /* requests */
    uint32_t bit;      /* the futex bit that it sleeps on */
    bool asleep;
    atomic_bool released; /* it was asleep when it got its last result, and counts as `expected` */
    struct caller *prev, *next; /* in `overflow`; `prev` is nullptr if it is not */
    sem_t *overflow_semaphore;  /* posted when it leaves `overflow` */
};

/* Counts `caller` as waiting. Needs the mutex, as does the next. Returns false if too many do, and
 * it must call locked_caller_wait_in_overflow() once it has started its requests. */
bool locked_caller_admit(struct caller_group *group, struct caller *caller);

/* Unlocks the mutex until `caller` is admitted, or has all its results, or `deadline` passes. */
void locked_caller_wait_in_overflow(struct dispatcher *dispatcher, struct caller *caller,
                                    nanos deadline);

/* The `on_finished` of a blocking request. */
void locked_caller_notify(struct redis_request *request);

/* Gives the caller of `request`, if any, the futex bit of the batch in `queue`. */
void locked_caller_set_batch(const struct redis_request *request, const struct send_queue *queue);

#endif
