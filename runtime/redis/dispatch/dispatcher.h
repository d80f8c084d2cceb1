/* The state of the requests that are in progress. */
#ifndef LOCKED_REDIS_DISPATCH_DISPATCHER_H
#define LOCKED_REDIS_DISPATCH_DISPATCHER_H

#include "core/spin.h"
#include "redis/pipeline/request_state.h"
#include "redis/topology/topology.h"

/* The threads in locked_redis_call(); see blocking_call.c. */
struct caller_group {
    struct caller *leader;   /* the thread that reads for all, or nullptr */
    bool polling;            /* the leader has unlocked the mutex to wait for input */
    atomic_uint waiting;     /* threads that wait for a result */
    atomic_uint expected;    /* threads about to lock the mutex, or woken and not yet running */
    int wakeup_fd;           /* an eventfd that interrupts the leader's poll */
    unsigned admitted_count; /* `waiting` threads that may lead or follow */
    struct caller *overflow; /* the other `waiting` threads, in order of arrival */
    nanos oldest_unsent;
    struct yield_backoff yield_backoff;
    struct spin_policy {
        bool possible;
        nanos last_wait;
        struct spin_backoff backoff;
    } spin;
};

#define MAX_SERVER_SET_SIZE 32

/* See quorum_request.h. */
struct quorum {
    struct dispatcher *dispatcher;
    size_t size, majority;
    struct quorum_request *undecided, *free_list;
    size_t running, free_count;
    uint32_t awaited_servers; /* see REQUEST_TRACKED */
    nanos awaited_until;
    uint64_t run_ids[MAX_SERVER_SET_SIZE]; /* in each server's latest reply; 0 before the first */
    uint64_t restart_count;
};

struct dispatcher {
    struct client_context *context;
    struct topology_state topology;
    struct caller_group group;
    struct quorum quorum;
    struct redis_request *parked;    /* in REQUEST_STATE_AWAITING_DISCOVERY */
    struct redis_request *delivered; /* submitted and finished, but `done` is not called yet */
    struct timer_heap deadlines;     /* of requests that no thread is blocked on */
    size_t posted_count;             /* unfinished requests of locked_redis_post() */
    /* Until these times, or 0, the callers' connections may get replies that no caller reads. */
    nanos fallback_until; /* to requests of the loop; see pipeline/fallback.h */
    nanos login_until;    /* to AUTH */
};

static inline struct dispatcher *get_dispatcher(struct node_pool *pool) {
    return CONTAINER_OF(pool, struct dispatcher, topology.pool);
}

static inline struct io_context *get_io_context(struct dispatcher *dispatcher, enum io_kind kind) {
    return &dispatcher->topology.pool.io_contexts[kind];
}

/* Makes the tick expire `request` at its deadline. */
void locked_dispatcher_add_timer(struct dispatcher *dispatcher, struct redis_request *request);

/* Whether the callers' connections may get replies that no caller reads. */
bool locked_dispatcher_has_unattended_replies(struct dispatcher *dispatcher);

/* If so, schedules a tick to read them. */
void locked_dispatcher_schedule_poll(struct dispatcher *dispatcher);

/* Flushes both io_contexts, after a background job has changed what they can send. */
void locked_dispatcher_flush(struct dispatcher *dispatcher);

/* Adds `request` to `queue`, or to the callers' queue if the fallback is active. Returns the queue
 * used. */
struct send_queue *locked_dispatcher_enqueue(struct send_queue *queue,
                                             struct redis_request *request);

#endif
