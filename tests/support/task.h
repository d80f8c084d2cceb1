/* Threads that return a result. */
#ifndef LOCKED_SUPPORT_TASK_H
#define LOCKED_SUPPORT_TASK_H

#include <pthread.h>
#include <stdbool.h>

/* The same signature as a child's function, so that one function can run as either. */
typedef int task_function(void *argument, int index);

struct task *task_start(task_function *function, void *argument, int index);
bool task_is_done(const struct task *task);
pthread_t task_get_thread(const struct task *task);

/* Returns the result, or -1 if the thread exited or was cancelled, and frees the task. */
int task_join(struct task *task);

/* Runs `count` threads with the indexes from 0, and returns the sum of their results. */
int tasks_run(int count, task_function *function, void *argument);

#endif
