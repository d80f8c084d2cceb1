#include "support/task.h"

#include "support/require.h"

#include <stdatomic.h>
#include <stdlib.h>

struct task {
    pthread_t thread;
    task_function *function;
    void *argument;
    int index;
    int result;
    atomic_bool done;
};

static void *run(void *argument) {
    struct task *task = argument;
    task->result = task->function(task->argument, task->index);
    task->done = true;
    return nullptr;
}

struct task *task_start(task_function *function, void *argument, int index) {
    struct task *task = allocate_zeroed(sizeof *task);
    *task = (struct task){.function = function, .argument = argument, .index = index, .result = -1};
    REQUIRE(pthread_create(&task->thread, nullptr, run, task) == 0);
    return task;
}

bool task_is_done(const struct task *task) {
    return task->done;
}

pthread_t task_get_thread(const struct task *task) {
    return task->thread;
}

int task_join(struct task *task) {
    REQUIRE(pthread_join(task->thread, nullptr) == 0);
    int result = task->result;
    free(task);
    return result;
}

int tasks_run(int count, task_function *function, void *argument) {
    struct task **tasks = allocate_zeroed((size_t)count * sizeof(struct task *));
    for (int i = 0; i < count; i++)
        tasks[i] = task_start(function, argument, i);
    int sum = 0;
    for (int i = 0; i < count; i++)
        sum += task_join(tasks[i]);
    free(tasks);
    return sum;
}
