/* The functions that platform.h redirects to. Its macros rename these definitions too. */
#include "simulation/platform.h"

#include "core/thread_pool.h"
#include "simulation/scheduler.h"
#include "simulation/trace.h"
#include "telemetry/log.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdarg.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved */

static nanos to_nanos(const struct timespec *time) {
    return time->tv_sec * SECOND + time->tv_nsec;
}

int clock_gettime(clockid_t, struct timespec *time) {
    *time = to_timespec(get_virtual_time());
    return 0;
}

int pthread_mutex_lock(pthread_mutex_t *) {
    note_mutex_lock();
    return 0;
}

int pthread_mutex_unlock(pthread_mutex_t *) {
    note_mutex_unlock();
    return 0;
}

int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *) {
    block_on_condition(condition, NEVER);
    return 0;
}

int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *, clockid_t,
                           const struct timespec *deadline) {
    return block_on_condition(condition, to_nanos(deadline)) ? 0 : ETIMEDOUT;
}

int pthread_cond_broadcast(pthread_cond_t *condition) {
    wake_threads(condition);
    return 0;
}

int pthread_cond_signal(pthread_cond_t *condition) {
    return pthread_cond_broadcast(condition);
}

/* The engine has one key. */
static void (*key_destructor)(void *value);

int pthread_key_create(pthread_key_t *, void (*destructor)(void *value)) {
    key_destructor = destructor;
    return 0;
}

int pthread_setspecific(pthread_key_t, const void *value) {
    set_exit_handler(key_destructor, (void *)value);
    return 0;
}

int sem_clockwait(sem_t *semaphore, clockid_t, const struct timespec *deadline) {
    while (sem_trywait(semaphore) != 0)
        if (!block_thread(semaphore, to_nanos(deadline))) {
            errno = ETIMEDOUT;
            return -1;
        }
    return 0;
}

int post_real_semaphore(sem_t *semaphore) __asm__("sem_post");

int sem_post(sem_t *semaphore) {
    wake_threads(semaphore);
    return post_real_semaphore(semaphore);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

void locked_log(enum log_topic, const char *format, ...) {
    if (trace_output == nullptr)
        return;
    char message[2 * ERROR_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    TRACE("client %d logs: %s", get_current_process()->index, message);
}

bool locked_loop_retain(struct error *) {
    return true;
}

void locked_loop_release(void) {
}

static void run_job(void *argument) {
    struct job *job = argument;
    job->run(job);
}

void locked_thread_pool_submit(enum thread_pool_id, struct job *job) {
    detach_thread(start_thread(get_current_process(), run_job, job));
}

bool locked_thread_pool_reserve_worker(struct error *) {
    return true;
}

void locked_thread_pool_release_worker(void) {
}

void locked_thread_pool_join_idle_workers(void) {
}
