/* Releases and rollbacks that the timer thread sends, so that other callers need not wait for a
 * lease to end. None is dropped while it can have an effect; the send rate is limited.
 *
 * A stray request is one that timed out, and that the network may still deliver. A sweep repeats
 * the rollback of its owner id for as long as TCP retransmits, and so removes a late grant. */
#ifndef LOCKED_SYNC_ENGINE_RETRY_QUEUE_H
#define LOCKED_SYNC_ENGINE_RETRY_QUEUE_H

#include <pthread.h>

#include "sync/context/command.h"

struct retry_queue {
    struct session *session;
    struct loop_task task;

    pthread_mutex_t mutex;
    pthread_cond_t became_empty; /* `unanswered_count` has fallen to 0 */
    struct timer_heap retries;   /* unanswered commands, by next attempt */
    struct timer_heap sweeps;    /* answered commands that are repeated, by next attempt */
    struct timer_heap sent;      /* commands in flight */
    size_t command_count;        /* retries and sweeps, including those in flight */
    size_t unanswered_count;     /* includes those in flight */
    size_t permit_return_count;  /* of those, the commands with `returns_permits` */
    bool is_stopped;

    /* Timer thread only. */
    size_t in_flight_count;
    int64_t send_credits;
    nanos refilled_at;
};

void locked_retry_queue_init(struct retry_queue *queue, struct session *session);
void locked_retry_queue_destroy(struct retry_queue *queue);

/* These two take ownership of `command`. Any thread, also with a shard's mutex. */

/* Sends `command` until it is answered or `retry.expires_at` has passed. If `retry.sweep_start` is
 * set, a sweep follows. */
void locked_add_retry(struct command *command);

/* Repeats `command` from `not_before` on. A shutdown does not wait for that. */
void locked_add_sweep(struct command *command, nanos not_before);

/* Makes every retry due, and waits until all are answered or until `deadline` on the real clock.
 * Not on the timer thread. */
void locked_retry_queue_flush(struct retry_queue *queue, nanos deadline);

typedef void retry_visitor(const struct store_request *request, void *argument);

/* For exit(). Calls `visit` under the mutex, unless that is abandoned, for each request that is
 * unanswered or in flight. It must not read the request's result. */
void locked_retry_queue_visit(struct retry_queue *queue, retry_visitor *visit, void *argument);

/* Whether a command with `returns_permits` is unanswered. Any thread. */
bool locked_retry_queue_has_permits(struct retry_queue *queue);

/* Whether it has neither a retry nor a sweep. Any thread. */
bool locked_retry_queue_is_empty(struct retry_queue *queue);

/* Drops every command, also those in flight when they complete. Timer thread only. */
void locked_retry_queue_stop(struct retry_queue *queue);

#endif
