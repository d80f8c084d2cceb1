/* Virtual time, and simulated processes and threads. One simulated thread runs at a time, and time
 * advances only while none can run. Every choice comes from one seeded generator. */
#ifndef LOCKED_SIMULATION_SCHEDULER_H
#define LOCKED_SIMULATION_SCHEDULER_H

#include "core/injected_clock.h"

constexpr nanos START_TIME = 1000 * SECOND;

struct process {
    struct clock clock; /* its tasks run on the process's timer thread */
    struct timer_heap tasks;
    int index;
    bool is_paused, is_stopping;
    struct simulated_thread *timer_thread;
};

/* How threads are preempted at the engine's mutex operations. */
struct preemption_policy {
    int per_mille;
    nanos max_duration;
    void (*record)(const struct process *process, nanos duration);
};

/* Runs `run` on a thread that belongs to no process, until every thread has ended. */
void run_simulation(uint32_t seed, void (*run)(void *argument), void *argument);

void set_preemption_policy(struct preemption_policy policy);

nanos get_virtual_time(void);

/* Both bounds are inclusive. */
int64_t draw_between(int64_t min, int64_t max);
bool draw_percent(int percent);

/* Runs `task` at `due` outside any thread, so it must not block. Moves a scheduled task. */
void schedule_event(struct loop_task *task, nanos due);
void cancel_event(struct loop_task *task);

void start_process(struct process *process, int index);
void set_process_paused(struct process *process, bool is_paused);

/* Ends the timer thread, which must have no task left. */
void stop_process(struct process *process);

/* nullptr outside a process. */
struct process *get_current_process(void);
bool is_on_timer_thread(void);

/* `process` may be nullptr. The result is valid until join_thread() or detach_thread(). */
struct simulated_thread *start_thread(struct process *process, void (*run)(void *argument),
                                      void *argument);
void join_thread(struct simulated_thread *thread);
void detach_thread(struct simulated_thread *thread);

/* The calling thread runs `handler` when it ends. */
void set_exit_handler(void (*handler)(void *argument), void *argument);

/* Blocks until wake_threads(channel), or until `deadline`. Returns false in the second case. */
bool block_thread(const void *channel, nanos deadline);
void wake_threads(const void *channel);
void sleep_for(nanos duration);

/* A thread is preempted only while it holds no mutex, so a mutex is never contended. */
void note_mutex_lock(void);
void note_mutex_unlock(void);

/* block_thread() for a thread that holds exactly one mutex, which it unlocks meanwhile. */
bool block_on_condition(const void *condition, nanos deadline);

#endif
