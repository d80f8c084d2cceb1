/* Stackful coroutines on one thread. Each one is resumed only from the thread's own stack. */
#ifndef LOCKED_SIMULATION_COROUTINE_H
#define LOCKED_SIMULATION_COROUTINE_H

struct coroutine;

/* `run` starts at the first resume_coroutine(), and must not return. Coroutines are never freed. */
struct coroutine *create_coroutine(void (*run)(void));

/* Returns when `coroutine` calls suspend_coroutine(). */
void resume_coroutine(struct coroutine *coroutine);
void suspend_coroutine(void);

#endif
