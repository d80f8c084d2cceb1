/* The process's event loop, on one background thread with every signal blocked. Nothing
 * that runs on it may block or call user code, because lease renewals run on it.
 *
 * A forked child starts with no loop, no references, and nothing scheduled or watched. */
#ifndef LOCKED_CORE_EVENT_LOOP_H
#define LOCKED_CORE_EVENT_LOOP_H

#include <stdatomic.h>

#include "core/clock.h"
#include "core/error.h"
#include "core/timer_heap.h"

/* The thread runs while it has references; the last release joins it. Not from the loop thread. */
LOCKED_FOR_DATA bool locked_loop_retain(struct error *error);
LOCKED_FOR_DATA void locked_loop_release(void);

LOCKED_FOR_DATA bool locked_loop_is_current(void);

/* A one-shot timer, embedded in its owner. Zero it and set `run`. */
struct loop_task {
    void (*run)(struct loop_task *task);
    struct heap_node node;
};

/* Runs the task once at `due` (0: soon), or earlier if it is already scheduled so. Any thread, also
 * with a mutex held: it never allocates, and tasks run with no loop mutex held. `run` may free or
 * reschedule its task. */
LOCKED_FOR_DATA void locked_loop_schedule(struct loop_task *task, nanos due);

/* For exit(). Whether the loop runs no task within ABANDONMENT_TIMEOUT. If its own mutex is
 * abandoned, later calls of locked_loop_schedule() return instead of blocking. */
bool locked_loop_is_blocked(void);

/* Any thread. Only on the loop thread does it also mean that the task is not running. */
LOCKED_FOR_DATA void locked_loop_cancel(struct loop_task *task);

/* Runs `function` on the loop thread and waits for it. */
LOCKED_FOR_DATA void locked_loop_call(void (*function)(void *argument), void *argument);

/* For a thread that is about to block until the loop sets `*is_done`. Both threads spin until then,
 * for at most SPIN_TIME, because their wakeups cost more than a round trip to a nearby server. May
 * return at once. Not from the loop thread. */
void locked_loop_spin_until(const atomic_bool *is_done);

/* A descriptor to watch, embedded in its owner. Zero it and set `ready`. */
struct loop_watch {
    void (*ready)(struct loop_watch *watch, uint32_t events);
    int fd;
    uint32_t events; /* set by the loop; 0 while not watched */
};

/* Starts or changes a level-triggered watch of `fd` for epoll `events`. Loop thread only. */
LOCKED_FOR_DATA bool locked_loop_watch(struct loop_watch *watch, int fd, uint32_t events,
                                       struct error *error);

/* `ready` is not called again, even for events that epoll has already returned. Loop thread only;
 * call it before closing. */
LOCKED_FOR_DATA void locked_loop_unwatch(struct loop_watch *watch);

/* Schedules `function` on the loop from a signal handler. Async-signal-safe, keeps errno, and does
 * nothing while there is no loop. Only one function is stored, so every caller passes the same
 * function. */
void locked_loop_schedule_from_signal(void (*function)(void));

#endif
