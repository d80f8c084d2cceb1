/* A replaceable source of time and timers. A NULL clock is the real one: read_clock() and the event
 * loop. The thread that runs a clock's tasks, one at a time, is called its timer thread. */
#ifndef LOCKED_CORE_INJECTED_CLOCK_H
#define LOCKED_CORE_INJECTED_CLOCK_H

#include "core/event_loop.h"

/* Embedded in its implementation. Each operation has the contract of the locked_loop_ function of
 * the same name, and may use `task->node`. */
struct clock {
    /* Never decreases, and is at least one second, because 0 means "not set". */
    nanos (*get_time)(struct clock *clock);
    void (*schedule)(struct clock *clock, struct loop_task *task, nanos due);
    void (*cancel)(struct clock *clock, struct loop_task *task);
    void (*call)(struct clock *clock, void (*function)(void *argument), void *argument);
};

static inline nanos get_clock_time(struct clock *clock) {
    return clock == nullptr ? read_clock() : clock->get_time(clock);
}

/* Runs `task` once at `due` (0: soon), or earlier if it is already scheduled earlier. */
static inline void schedule_task(struct clock *clock, struct loop_task *task, nanos due) {
    if (clock == nullptr)
        locked_loop_schedule(task, due);
    else
        clock->schedule(clock, task, due);
}

static inline void cancel_task(struct clock *clock, struct loop_task *task) {
    if (clock == nullptr)
        locked_loop_cancel(task);
    else
        clock->cancel(clock, task);
}

/* Runs `function` on the timer thread, and returns when it has run. */
static inline void call_on_timer_thread(struct clock *clock, void (*function)(void *argument),
                                        void *argument) {
    if (clock == nullptr)
        locked_loop_call(function, argument);
    else
        clock->call(clock, function, argument);
}

#endif
