#include "simulation/scheduler.h"

#include "core/bytes.h"
#include "faults/prng.h"
#include "simulation/coroutine.h"
#include "simulation/trace.h"
#include "sync/context/thread_state.h"

enum {
    MAX_THREADS = 64,
    MAX_STEPS_PER_INSTANT = 100'000
};

constexpr nanos MAX_DURATION = 600 * SECOND;

enum thread_status {
    THREAD_UNUSED,
    THREAD_READY,
    THREAD_BLOCKED,
    THREAD_ENDED
};

struct simulated_thread {
    struct coroutine *coroutine; /* reused by later threads */
    enum thread_status status;
    struct process *process;
    void (*run)(void *argument);
    void *argument;
    void (*exit_handler)(void *argument);
    void *exit_argument;
    const void *channel;
    struct loop_task timeout;
    int mutex_count;
    bool has_timed_out, is_detached;
    struct thread engine_state;
};

static struct simulated_thread threads[MAX_THREADS];

static struct scheduler {
    nanos now;
    struct prng prng;
    struct timer_heap events;
    struct preemption_policy preemption;
    struct simulated_thread *current;
    uint64_t ready_mask; /* by index in `threads` */
    int thread_limit;    /* one more than the highest index used */
    int running_thread_count;
    int step_count; /* since time last advanced */
} scheduler;

nanos get_virtual_time(void) {
    return scheduler.now;
}

int64_t draw_between(int64_t min, int64_t max) {
    return min + (int64_t)(erand48(scheduler.prng.state) * (double)(max - min + 1));
}

bool draw_percent(int percent) {
    return percent > 0 && draw_random(&scheduler.prng, 100) < percent;
}

void schedule_event(struct loop_task *task, nanos due) {
    locked_heap_insert(&scheduler.events, &task->node, max_i64(due, scheduler.now));
}

void cancel_event(struct loop_task *task) {
    locked_heap_remove(&scheduler.events, &task->node);
}

static void count_step(void) {
    if (++scheduler.step_count > MAX_STEPS_PER_INSTANT)
        fail_simulation("livelock: %d steps at one instant", MAX_STEPS_PER_INSTANT);
}

/* Threads */

static void make_ready(struct simulated_thread *thread) {
    cancel_event(&thread->timeout);
    thread->status = THREAD_READY;
    if (thread->process == nullptr || !thread->process->is_paused)
        scheduler.ready_mask |= UINT64_C(1) << (thread - threads);
}

static void time_out_thread(struct loop_task *task) {
    struct simulated_thread *thread = CONTAINER_OF(task, struct simulated_thread, timeout);
    thread->has_timed_out = true;
    make_ready(thread);
}

bool block_thread(const void *channel, nanos deadline) {
    struct simulated_thread *thread = scheduler.current;
    if (thread->mutex_count != 0)
        fail_simulation("a thread blocked while it held a mutex");
    thread->status = THREAD_BLOCKED;
    thread->channel = channel;
    thread->has_timed_out = false;
    if (deadline != NEVER)
        schedule_event(&thread->timeout, deadline);
    suspend_coroutine();
    return !thread->has_timed_out;
}

void wake_threads(const void *channel) {
    for (int i = 0; i < scheduler.thread_limit; i++)
        if (threads[i].status == THREAD_BLOCKED && threads[i].channel == channel)
            make_ready(&threads[i]);
}

void sleep_for(nanos duration) {
    block_thread(nullptr, scheduler.now + duration);
}

[[noreturn]] static void run_threads_of_coroutine(void) {
    for (struct simulated_thread *thread = scheduler.current;; suspend_coroutine()) {
        thread->run(thread->argument);
        if (thread->exit_handler != nullptr)
            thread->exit_handler(thread->exit_argument);
        thread->status = thread->is_detached ? THREAD_UNUSED : THREAD_ENDED;
        scheduler.running_thread_count--;
        wake_threads(thread);
    }
}

struct simulated_thread *start_thread(struct process *process, void (*run)(void *argument),
                                      void *argument) {
    int index = 0;
    while (threads[index].status != THREAD_UNUSED)
        if (++index == MAX_THREADS)
            fail_simulation("more than %d threads", MAX_THREADS);
    struct simulated_thread *thread = &threads[index];
    struct coroutine *coroutine = thread->coroutine;
    *thread = (struct simulated_thread){
        .coroutine = coroutine != nullptr ? coroutine : create_coroutine(run_threads_of_coroutine),
        .process = process,
        .run = run,
        .argument = argument,
        .timeout.run = time_out_thread};
    if (index >= scheduler.thread_limit)
        scheduler.thread_limit = index + 1;
    scheduler.running_thread_count++;
    make_ready(thread);
    return thread;
}

void join_thread(struct simulated_thread *thread) {
    while (thread->status != THREAD_ENDED)
        block_thread(thread, NEVER);
    thread->status = THREAD_UNUSED;
}

void detach_thread(struct simulated_thread *thread) {
    thread->is_detached = true;
}

void set_exit_handler(void (*handler)(void *argument), void *argument) {
    scheduler.current->exit_handler = handler;
    scheduler.current->exit_argument = argument;
}

/* Preemption */

void set_preemption_policy(struct preemption_policy policy) {
    scheduler.preemption = policy;
}

static void preempt_at_random(void) {
    const struct preemption_policy *policy = &scheduler.preemption;
    struct process *process = scheduler.current->process;
    count_step();
    if (scheduler.current->mutex_count != 0 || policy->per_mille == 0 || process == nullptr ||
        draw_random(&scheduler.prng, 1000) >= policy->per_mille)
        return;
    nanos duration = draw_between(1, policy->max_duration / MICROSECOND) * MICROSECOND;
    policy->record(process, duration);
    sleep_for(duration);
}

void note_mutex_lock(void) {
    preempt_at_random();
    scheduler.current->mutex_count++;
}

void note_mutex_unlock(void) {
    scheduler.current->mutex_count--;
    preempt_at_random();
}

bool block_on_condition(const void *condition, nanos deadline) {
    scheduler.current->mutex_count--;
    bool was_woken = block_thread(condition, deadline);
    note_mutex_lock();
    return was_woken;
}

/* Processes */

static struct process *get_process(struct clock *clock) {
    return CONTAINER_OF(clock, struct process, clock);
}

static nanos get_process_time(struct clock *) {
    return scheduler.now;
}

static void schedule_process_task(struct clock *clock, struct loop_task *task, nanos due) {
    struct process *process = get_process(clock);
    if (locked_heap_contains(&process->tasks, &task->node) && task->node.due <= due)
        return;
    locked_heap_insert(&process->tasks, &task->node, due);
    struct simulated_thread *thread = process->timer_thread;
    if (process->tasks.first == &task->node && thread->status == THREAD_BLOCKED &&
        thread->channel == process)
        schedule_event(&thread->timeout, due);
}

static void cancel_process_task(struct clock *clock, struct loop_task *task) {
    locked_heap_remove(&get_process(clock)->tasks, &task->node);
}

struct remote_call {
    struct loop_task task;
    void (*function)(void *argument);
    void *argument;
};

static void run_remote_call(struct loop_task *task) {
    struct remote_call *call = CONTAINER_OF(task, struct remote_call, task);
    call->function(call->argument);
    wake_threads(call);
}

static void call_in_process(struct clock *clock, void (*function)(void *argument), void *argument) {
    if (is_on_timer_thread()) {
        function(argument);
        return;
    }
    struct remote_call call = {{.run = run_remote_call}, function, argument};
    schedule_process_task(clock, &call.task, 0);
    block_thread(&call, NEVER);
}

static void run_timer_thread(void *argument) {
    struct process *process = argument;
    while (!process->is_stopping) {
        struct heap_node *node = process->tasks.first;
        if (node == nullptr || node->due > scheduler.now) {
            block_thread(process, node != nullptr ? node->due : NEVER);
            continue;
        }
        struct loop_task *task = CONTAINER_OF(node, struct loop_task, node);
        locked_heap_remove(&process->tasks, node);
        count_step();
        task->run(task);
    }
}

void start_process(struct process *process, int index) {
    *process = (struct process){
        .clock = {get_process_time, schedule_process_task, cancel_process_task, call_in_process},
        .index = index};
    process->timer_thread = start_thread(process, run_timer_thread, process);
}

void set_process_paused(struct process *process, bool is_paused) {
    process->is_paused = is_paused;
    for (int i = 0; i < scheduler.thread_limit; i++)
        if (threads[i].status == THREAD_READY && threads[i].process == process) {
            scheduler.ready_mask &= ~(UINT64_C(1) << i);
            make_ready(&threads[i]);
        }
}

void stop_process(struct process *process) {
    if (process->tasks.first != nullptr)
        fail_simulation("cleanup: client %d is closed, but has a timer", process->index);
    process->is_stopping = true;
    wake_threads(process);
    join_thread(process->timer_thread);
}

struct process *get_current_process(void) {
    return scheduler.current != nullptr ? scheduler.current->process : nullptr;
}

bool is_on_timer_thread(void) {
    struct process *process = get_current_process();
    return process != nullptr && process->timer_thread == scheduler.current;
}

/* The main loop */

static void run_ready_thread(void) {
    uint64_t mask = scheduler.ready_mask;
    int ready_count = __builtin_popcountll(mask);
    for (int i = ready_count > 1 ? draw_random(&scheduler.prng, ready_count) : 0; i > 0; i--)
        mask &= mask - 1;
    int index = __builtin_ctzll(mask);
    scheduler.ready_mask &= ~(UINT64_C(1) << index);
    scheduler.current = &threads[index];
    add_to_trace_hash((uint64_t)(scheduler.now + index));
    locked_thread_adopt(&scheduler.current->engine_state);
    resume_coroutine(scheduler.current->coroutine);
    scheduler.current = nullptr;
}

static void run_next_event(void) {
    struct heap_node *node = scheduler.events.first;
    if (node == nullptr || node->due > START_TIME + MAX_DURATION)
        fail_simulation("deadlock: %d threads never end", scheduler.running_thread_count);
    if (node->due > scheduler.now)
        scheduler.step_count = 0;
    scheduler.now = node->due;
    locked_heap_remove(&scheduler.events, node);
    struct loop_task *task = CONTAINER_OF(node, struct loop_task, node);
    task->run(task);
}

void run_simulation(uint32_t seed, void (*run)(void *argument), void *argument) {
    /* The multiplication decorrelates consecutive seeds. */
    scheduler = (struct scheduler){.now = START_TIME, .prng = seed_prng(seed * 0x9e3779b1U, 0)};
    begin_trace(seed);
    detach_thread(start_thread(nullptr, run, argument));
    while (scheduler.running_thread_count > 0 || scheduler.events.first != nullptr) {
        count_step();
        (scheduler.ready_mask != 0 ? run_ready_thread : run_next_event)();
    }
    locked_thread_adopt(nullptr);
}
