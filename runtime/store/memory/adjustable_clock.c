#include "store/memory/adjustable_clock.h"

#include <pthread.h>
#include <stdatomic.h>

#include "core/bytes.h"

static void run_timer(struct loop_task *task);

static _Atomic nanos offset;

/* The tasks have a heap of their own, in this clock's time, so that a change of `offset` moves all
 * of them. `timer` is the one task of the event loop, which runs in real time. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct timer_heap tasks;
static nanos batch_time; /* the latest batch runs the tasks that were due by then */
static struct loop_task timer = {.run = run_timer};

static nanos get_time(struct clock *) {
    return read_clock() + atomic_load(&offset);
}

/* Needs `mutex`. */
static void schedule_timer(void) {
    if (tasks.first != nullptr && tasks.first->due != NEVER)
        locked_loop_schedule(&timer, max_i64(tasks.first->due - atomic_load(&offset), 0));
}

static void schedule(struct clock *, struct loop_task *task, nanos due) {
    pthread_mutex_lock(&mutex);
    /* No task joins a batch that has begun, so none can starve the event loop. */
    due = max_i64(due, batch_time + 1);
    if (!locked_heap_contains(&tasks, &task->node) || due < task->node.due) {
        locked_heap_insert(&tasks, &task->node, due);
        if (tasks.first == &task->node)
            schedule_timer();
    }
    pthread_mutex_unlock(&mutex);
}

static void cancel(struct clock *, struct loop_task *task) {
    pthread_mutex_lock(&mutex);
    locked_heap_remove(&tasks, &task->node);
    pthread_mutex_unlock(&mutex);
}

static void call(struct clock *, void (*function)(void *argument), void *argument) {
    locked_loop_call(function, argument);
}

struct clock *locked_memory_get_clock(void) {
    static struct clock instance = {get_time, schedule, cancel, call};
    return &instance;
}

void locked_memory_clock_advance(nanos duration) {
    pthread_mutex_lock(&mutex);
    atomic_fetch_add(&offset, duration);
    schedule_timer();
    pthread_mutex_unlock(&mutex);
}

bool locked_memory_clock_run_due_tasks(void) {
    bool has_run = false;
    pthread_mutex_lock(&mutex);
    batch_time = max_i64(get_time(nullptr), batch_time + 1);
    while (tasks.first != nullptr && tasks.first->due <= batch_time) {
        struct loop_task *task = CONTAINER_OF(tasks.first, struct loop_task, node);
        void (*run)(struct loop_task *) = task->run;
        locked_heap_remove(&tasks, &task->node);
        pthread_mutex_unlock(&mutex);
        run(task);
        has_run = true;
        pthread_mutex_lock(&mutex);
    }
    schedule_timer();
    pthread_mutex_unlock(&mutex);
    return has_run;
}

static void run_timer(struct loop_task *) {
    locked_memory_clock_run_due_tasks();
}
