/* Worker threads for blocking work, which must not run on the event loop: name lookups, user
 * callbacks, and cache sweeps. They start on demand, with every signal blocked,
 * and exit after a second without jobs. Each pool has its own queue and thread limit, so a slow job
 * delays only the jobs of its pool.
 *
 * A forked child starts with no workers and no jobs. */
#ifndef LOCKED_CORE_THREAD_POOL_H
#define LOCKED_CORE_THREAD_POOL_H

#include <semaphore.h>

#include "core/clock.h"
#include "core/error.h"

enum thread_pool_id {
    POOL_LOOKUP,
    POOL_CONNECT,  /* connects and topology discovery */
    POOL_PROVIDER, /* calls of the credentials provider, which may never return */
    POOL_CALLBACK,
    POOL_MESSAGE, /* topic subscribers, which must not delay the loss callback */
    POOL_SWEEP,   /* scans for pending cache evictions, and large pending writes */
    POOL_EXIT,    /* the work of exit(), which no callback or sweep may delay */
    POOL_COUNT
};

struct job {
    void (*run)(struct job *job); /* may free or resubmit its job */
    struct job *next;
};

/* Any thread, also with a mutex held. If no thread can be started the job stays queued, and the
 * loop tries again. */
LOCKED_FOR_DATA void locked_thread_pool_submit(enum thread_pool_id pool_id, struct job *job);

/* Submits to POOL_EXIT without allocating or starting a thread, so a signal handler may call it.
 * Needs a reservation. Drops `job` if the pools stay locked until `deadline`. */
void locked_thread_pool_submit_at_exit(struct job *job, nanos deadline);

/* For a running job. Posts `semaphore` once its worker is available again. */
void locked_thread_pool_post_after_job(sem_t *semaphore);

/* While there are reservations one callback worker stays, so that the loss callback and the log
 * still run when no thread can be started. So does a worker of POOL_EXIT. */
bool locked_thread_pool_reserve_worker(struct error *error);
void locked_thread_pool_release_worker(void);

/* Whether there is a reservation. Takes no mutex. */
bool locked_thread_pool_has_reservation(void);

/* Whether a job that calls user code is running or queued. */
bool locked_thread_pool_is_running_callbacks(void);

/* Joins the idle workers, except a reserved one, so that a shutdown leaves no thread behind. Busy
 * workers exit as soon as their queue is empty. */
void locked_thread_pool_join_idle_workers(void);

#endif
