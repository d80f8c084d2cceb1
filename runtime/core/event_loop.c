#include "core/event_loop.h"

#include <assert.h>
#include <errno.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "core/abandoned_mutex.h"
#include "core/bytes.h"
#include "core/fd_registry.h"
#include "core/signal_mask.h"
#include "core/spin.h"
#include "core/thread.h"
#include "core/thread_registry.h"

#define MAX_EVENTS_PER_ITERATION 64
#define AWAKE 0

/* Guards starting and stopping, and the variables of this group. */
static pthread_mutex_t lifecycle_mutex = PTHREAD_MUTEX_INITIALIZER;
static size_t reference_count;
static pthread_t thread;
static int epoll_fd = -1;
static int timer_fd = -1;
static atomic_int wake_fd = -1;

/* Guards the variables of this group. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct timer_heap tasks;
static uint64_t first_own_sequence; /* a task with a lower one was scheduled by a parent process */
static nanos iteration_time;        /* the current iteration runs the tasks due by this time */
static nanos timer_deadline;        /* the expiry of `timer_fd` */
static nanos sleeping_until = AWAKE;
static bool is_stopping;

/* Accessed without a mutex, also by signal handlers. */
static void (*_Atomic signal_callback)(void);
static atomic_int wake_fd_user_count;
static atomic_bool may_be_abandoned; /* `mutex`; see locked_loop_is_blocked() */

/* Accessed without a mutex; see locked_loop_spin_until(). */
static _Atomic nanos spin_deadline; /* the loop does not sleep before this time */
static struct spin_backoff spin_backoff;
static struct yield_backoff yield_backoff;

/* Accessed only by the loop thread. */
static thread_local bool is_loop_thread;
static struct epoll_event ready_events[MAX_EVENTS_PER_ITERATION];
static int ready_count;

static void reset_in_child(void) {
    pthread_mutex_init(&lifecycle_mutex, nullptr);
    reference_count = 0;
    epoll_fd = timer_fd = -1;
    wake_fd = -1;
    tasks.first = nullptr;
    first_own_sequence = tasks.insert_count;
    sleeping_until = AWAKE;
    atomic_store(&signal_callback, nullptr);
    wake_fd_user_count = 0;
    ready_count = 0;
}

HOLD_ACROSS_FORK(mutex, reset_in_child)

/* Unlike write(), this is not a cancellation point. */
static void signal_eventfd(int fd) {
    syscall(SYS_write, fd, &(eventfd_t){1}, sizeof(eventfd_t));
}

/* Async-signal-safe. Sets `signal_callback` unless `callback` is nullptr. */
static void wake_loop(void (*callback)(void)) {
    wake_fd_user_count++;
    int fd = wake_fd;
    if (fd >= 0) {
        if (callback != nullptr)
            signal_callback = callback;
        signal_eventfd(fd);
    }
    wake_fd_user_count--;
}

static void set_timer(nanos due) {
    if (due >= timer_deadline)
        return; /* one early wakeup is cheaper than resetting the timer for every task */
    timer_deadline = due;
    timerfd_settime(timer_fd, TFD_TIMER_ABSTIME, &(struct itimerspec){.it_value = to_timespec(due)},
                    nullptr);
}

static void drop_inherited_links(struct loop_task *task) {
    if (task->node.sequence < first_own_sequence)
        task->node = (struct heap_node){};
}

/* Returns true if the caller must call wake_loop(). */
static bool request_wakeup_by(nanos due) {
    if (due >= sleeping_until)
        return false;
    bool is_immediate = due <= iteration_time + 1;
    sleeping_until = is_immediate ? AWAKE : due;
    if (!is_immediate)
        set_timer(due);
    return is_immediate;
}

/* False if the mutex is abandoned. */
static bool lock_for_scheduling(void) {
    if (!atomic_load_explicit(&may_be_abandoned, memory_order_relaxed)) {
        pthread_mutex_lock(&mutex);
        return true;
    }
    if (!try_lock_until(&mutex, read_clock() + MILLISECOND))
        return false;
    may_be_abandoned = false; /* its owner was only slow */
    return true;
}

void locked_loop_schedule(struct loop_task *task, nanos due) {
    if (!lock_for_scheduling())
        return;
    drop_inherited_links(task);
    /* A task never joins the current iteration, so no task can starve I/O or other tasks. */
    due = max_i64(due, iteration_time + 1);
    bool needs_wakeup = false;
    if (!locked_heap_contains(&tasks, &task->node) || due < task->node.due) {
        locked_heap_insert(&tasks, &task->node, due);
        needs_wakeup = request_wakeup_by(due);
    }
    pthread_mutex_unlock(&mutex);
    if (needs_wakeup)
        wake_loop(nullptr); /* after the unlock, or the loop would block on the mutex at once */
}

void locked_loop_cancel(struct loop_task *task) {
    pthread_mutex_lock(&mutex);
    drop_inherited_links(task);
    locked_heap_remove(&tasks, &task->node);
    pthread_mutex_unlock(&mutex);
}

/* Returns false if the loop is to stop. */
static bool run_due_tasks(void) {
    pthread_mutex_lock(&mutex);
    iteration_time = max_i64(read_clock(), iteration_time + 1);
    while (tasks.first != nullptr && tasks.first->due <= iteration_time) {
        struct loop_task *task = CONTAINER_OF(tasks.first, struct loop_task, node);
        void (*run)(struct loop_task *) = task->run;
        locked_heap_remove(&tasks, &task->node);
        pthread_mutex_unlock(&mutex);
        run(task);
        pthread_mutex_lock(&mutex);
    }
    bool keeps_running = !is_stopping;
    pthread_mutex_unlock(&mutex);
    return keeps_running;
}

static void poll_events(void) {
    pthread_mutex_lock(&mutex);
    nanos due = tasks.first != nullptr ? tasks.first->due : NEVER;
    bool is_idle = due > iteration_time + 1;
    bool is_spinning = iteration_time < spin_deadline && iteration_time >= yield_backoff.resume_at;
    bool may_sleep = is_idle && !is_spinning;
    if (may_sleep) {
        set_timer(due);
        sleeping_until = timer_deadline;
    }
    pthread_mutex_unlock(&mutex);

    if (is_idle && is_spinning)
        locked_yield_cpu(&yield_backoff, read_clock(), 1);
    ready_count = epoll_wait(epoll_fd, ready_events, MAX_EVENTS_PER_ITERATION, may_sleep ? -1 : 0);

    pthread_mutex_lock(&mutex);
    sleeping_until = AWAKE;
    pthread_mutex_unlock(&mutex);
}

static void *run_loop(void *) {
    is_loop_thread = true;
    locked_block_signals(); /* so that nested calls make no system call */
    pthread_setname_np(pthread_self(), "locked-loop");
    locked_register_runtime_thread();
    while (run_due_tasks()) {
        poll_events();
        for (int i = 0; i < ready_count; i++) {
            struct loop_watch *watch = ready_events[i].data.ptr;
            if (watch != nullptr)
                watch->ready(watch, ready_events[i].events);
        }
        ready_count = 0;
    }
    locked_unregister_runtime_thread();
    return nullptr;
}

static void on_wake(struct loop_watch *watch, uint32_t) {
    eventfd_t count;
    eventfd_read(watch->fd, &count);
    void (*function)(void) = atomic_exchange(&signal_callback, nullptr);
    if (function != nullptr)
        function();
}

static void on_timer(struct loop_watch *watch, uint32_t) {
    eventfd_t expirations;
    eventfd_read(watch->fd, &expirations);
    pthread_mutex_lock(&mutex);
    timer_deadline = NEVER;
    pthread_mutex_unlock(&mutex);
}

static void close_descriptors(void) {
    int fd = atomic_exchange(&wake_fd, -1);
    while (wake_fd_user_count > 0) /* wake_loop() may still be about to write to it */
        sched_yield();
    atomic_store(&signal_callback, nullptr);
    locked_fd_close(fd);
    locked_fd_close(timer_fd);
    locked_fd_close(epoll_fd);
    epoll_fd = timer_fd = -1;
}

static bool fail_to_start(struct error *error, int error_number) {
    close_descriptors();
    return locked_fail(error, error_number == ENOMEM ? LOCKED_NO_MEMORY : LOCKED_UNAVAILABLE,
                       "cannot start the background thread: %s", strerror(error_number));
}

static bool start_loop(struct error *error) {
    static struct loop_watch wake_watch;
    static struct loop_watch timer_watch;
    wake_watch = (struct loop_watch){.ready = on_wake};
    timer_watch = (struct loop_watch){.ready = on_timer};
    epoll_fd = locked_fd_register(epoll_create1(EPOLL_CLOEXEC));
    if (epoll_fd >= 0)
        timer_fd = locked_fd_register(timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC | TFD_NONBLOCK));
    if (timer_fd >= 0)
        wake_fd = locked_fd_register(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    if (wake_fd < 0 || !locked_loop_watch(&wake_watch, wake_fd, EPOLLIN, error) ||
        !locked_loop_watch(&timer_watch, timer_fd, EPOLLIN, error))
        return fail_to_start(error, errno);

    pthread_mutex_lock(&mutex);
    is_stopping = false;
    timer_deadline = NEVER;
    pthread_mutex_unlock(&mutex);
    int error_number = locked_thread_start(&thread, run_loop, nullptr);
    return error_number == 0 || fail_to_start(error, error_number);
}

static void stop_loop(void) {
    pthread_mutex_lock(&mutex);
    is_stopping = true;
    pthread_mutex_unlock(&mutex);
    signal_eventfd(wake_fd);
    int cancel_state = disable_cancellation();
    pthread_join(thread, nullptr);
    restore_cancellation(cancel_state);
    close_descriptors();
}

bool locked_loop_retain(struct error *error) {
    pthread_mutex_lock(&lifecycle_mutex);
    bool is_running = reference_count > 0 || start_loop(error);
    if (is_running)
        reference_count++;
    pthread_mutex_unlock(&lifecycle_mutex);
    return is_running;
}

void locked_loop_release(void) {
    pthread_mutex_lock(&lifecycle_mutex);
    assert(reference_count > 0 && !is_loop_thread);
    if (--reference_count == 0)
        stop_loop();
    pthread_mutex_unlock(&lifecycle_mutex);
}

bool locked_loop_is_current(void) {
    return is_loop_thread;
}

struct loop_call {
    struct loop_task task;
    void (*function)(void *argument);
    void *argument;
    sem_t done;
};

static void run_call(struct loop_task *task) {
    struct loop_call *call = CONTAINER_OF(task, struct loop_call, task);
    call->function(call->argument);
    sem_post(&call->done);
}

void locked_loop_call(void (*function)(void *argument), void *argument) {
    if (is_loop_thread) {
        function(argument);
        return;
    }
    struct loop_call call = {.task.run = run_call, .function = function, .argument = argument};
    int cancel_state = disable_cancellation();
    sem_init(&call.done, 0, 0);
    locked_loop_schedule(&call.task, 0);
    while (sem_wait(&call.done) != 0)
        continue;
    sem_destroy(&call.done);
    restore_cancellation(cancel_state);
}

static atomic_uint probe_count;

static void count_probe(struct loop_task *) {
    probe_count++;
}

bool locked_loop_is_blocked(void) {
    if (is_mutex_abandoned(&mutex)) {
        may_be_abandoned = true;
        return true;
    }
    /* Static, because the loop may run it after the timeout. */
    static struct loop_task probe = {.run = count_probe};
    unsigned previous_count = probe_count;
    nanos deadline = read_clock() + ABANDONMENT_TIMEOUT;
    locked_loop_schedule(&probe, 0);
    while (probe_count == previous_count && read_clock() < deadline)
        nanosleep(&(struct timespec){.tv_nsec = 100 * MICROSECOND}, nullptr);
    return probe_count == previous_count;
}

void locked_loop_spin_until(const atomic_bool *is_done) {
    if (*is_done)
        return;
    nanos now = read_clock();
    if (now < yield_backoff.resume_at || !locked_spin_begin(&spin_backoff))
        return;
    nanos deadline = now + SPIN_TIME;
    spin_deadline = deadline;
    while (!*is_done && now < deadline)
        now = locked_yield_cpu(&yield_backoff, now, 1);
    locked_spin_end(&spin_backoff, now < deadline);
}

bool locked_loop_watch(struct loop_watch *watch, int fd, uint32_t events, struct error *error) {
    if (events == 0 || fd != watch->fd)
        locked_loop_unwatch(watch);
    if (events == watch->events)
        return true;
    struct epoll_event event = {.events = events, .data.ptr = watch};
    if (epoll_ctl(epoll_fd, watch->events != 0 ? EPOLL_CTL_MOD : EPOLL_CTL_ADD, fd, &event) != 0)
        return locked_fail_outage(error, "cannot watch a descriptor: %s", strerror(errno));
    watch->fd = fd;
    watch->events = events;
    return true;
}

void locked_loop_unwatch(struct loop_watch *watch) {
    if (watch->events == 0)
        return;
    epoll_ctl(epoll_fd, EPOLL_CTL_DEL, watch->fd, nullptr);
    watch->events = 0;
    for (int i = 0; i < ready_count; i++) {
        if (ready_events[i].data.ptr == watch)
            ready_events[i].data.ptr = nullptr;
    }
}

void locked_loop_schedule_from_signal(void (*function)(void)) {
    int saved_errno = errno;
    wake_loop(function);
    errno = saved_errno;
}
