#include "core/thread_pool.h"

#include <assert.h>
#include <stdatomic.h>
#include <string.h>
#include <utlist.h>

#include "core/abandoned_mutex.h"
#include "core/event_loop.h"
#include "core/fork.h"
#include "core/last_thread.h"
#include "core/signal_mask.h"
#include "core/thread.h"
#include "core/thread_registry.h"

constexpr nanos IDLE_TIMEOUT = SECOND;
constexpr nanos RETRY_DELAY = 100 * MILLISECOND;
constexpr unsigned MAX_GROWTH_STEPS = 3;

enum wake_reason {
    WAKE_NONE, /* the worker exits by itself, and is detached */
    WAKE_FOR_JOBS,
    WAKE_TO_EXIT /* the thread that woke it joins it */
};

/* On the stack of a worker while it waits for jobs. */
struct idle_worker {
    pthread_t thread;
    pthread_cond_t condition;
    enum wake_reason reason;
    struct idle_worker *prev, *next;
};

struct pool {
    struct job *first, *last;
    size_t queued_count;
    size_t thread_count;
    size_t starting_count; /* threads that were started or woken and have yet to read the queue */
    struct idle_worker *idle_workers;
    unsigned growth_steps; /* each multiplies the thread limit by 4, until the queue is empty */
    bool has_progressed;   /* a job has started since the last retry */
    bool is_retiring;      /* workers exit instead of becoming idle, until the next submission */
};

static const size_t thread_limits[POOL_COUNT] = {
    [POOL_LOOKUP] = 8,   [POOL_CONNECT] = 64, [POOL_PROVIDER] = 64, [POOL_CALLBACK] = 4,
    [POOL_MESSAGE] = 16, [POOL_SWEEP] = 16,   [POOL_EXIT] = 3};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct pool pools[POOL_COUNT];
static atomic_size_t reservation_count;   /* changes under the mutex */
static thread_local sem_t *job_semaphore; /* posted when the worker's running job has returned */

static void reset_in_child(void) {
    for (size_t i = 0; i < POOL_COUNT; i++)
        pools[i] = (struct pool){};
    reservation_count = 0;
}

HOLD_ACROSS_FORK(mutex, reset_in_child)

static bool has_reserved_worker(const struct pool *pool) {
    return pool == &pools[POOL_CALLBACK] || pool == &pools[POOL_EXIT];
}

static bool has_only_reserved_threads(const struct pool *pool) {
    return reservation_count > 0 && has_reserved_worker(pool) &&
           (pool->thread_count == 1 || pool == &pools[POOL_EXIT]);
}

static int start_worker(struct pool *pool);

static void run_queued_jobs(struct pool *pool) {
    assert(pool->starting_count > 0);
    pool->starting_count--;
    unsigned fork_generation = get_fork_generation();
    while (pool->first != nullptr) {
        struct job *job = pool->first;
        pool->first = job->next;
        pool->queued_count--;
        pool->has_progressed = true;
        /* For the next job, in case this one never returns. */
        if (pool == &pools[POOL_EXIT] && pool->thread_count < thread_limits[POOL_EXIT])
            start_worker(pool);
        pthread_mutex_unlock(&mutex);
        job->run(job);
        /* The job called fork(), and this is the child, whose pools do not count this thread. */
        if (fork_generation != get_fork_generation())
            pthread_exit(nullptr);
        pthread_mutex_lock(&mutex);
        if (job_semaphore != nullptr)
            sem_post(job_semaphore);
        job_semaphore = nullptr;
    }
    assert(pool->queued_count == 0);
    pool->growth_steps = 0;
}

static enum wake_reason wait_for_jobs(struct pool *pool) {
    if (pool->is_retiring && !has_only_reserved_threads(pool))
        return WAKE_NONE;
    struct idle_worker self = {.thread = pthread_self(), .condition = PTHREAD_COND_INITIALIZER};
    DL_PREPEND(pool->idle_workers, &self);
    struct timespec deadline = to_monotonic_deadline(read_clock() + IDLE_TIMEOUT);
    while (self.reason == WAKE_NONE &&
           pthread_cond_clockwait(&self.condition, &mutex, CLOCK_MONOTONIC, &deadline) == 0)
        continue;
    while (self.reason == WAKE_NONE && has_only_reserved_threads(pool))
        pthread_cond_wait(&self.condition, &mutex);
    if (self.reason == WAKE_NONE)
        DL_DELETE(pool->idle_workers, &self);
    pthread_cond_destroy(&self.condition);
    /* NOLINTNEXTLINE(clang-analyzer-core.StackAddressEscape): wake_worker() unlinked it */
    return self.reason;
}

static void *run_worker(void *argument) {
    struct pool *pool = argument;
    pthread_setname_np(pthread_self(), "locked-worker");
    locked_register_runtime_thread();
    pthread_mutex_lock(&mutex);
    enum wake_reason reason = WAKE_FOR_JOBS;
    while (reason == WAKE_FOR_JOBS) {
        run_queued_jobs(pool);
        reason = wait_for_jobs(pool);
    }
    if (reason == WAKE_NONE) {
        assert(pool->thread_count > 0);
        pool->thread_count--;
        pthread_detach(pthread_self());
    }
    pthread_mutex_unlock(&mutex);
    locked_unregister_runtime_thread();
    return nullptr;
}

/* Returns 0 or an errno value. */
static int start_worker(struct pool *pool) {
    int error_number = locked_thread_start(&(pthread_t){}, run_worker, pool);
    if (error_number == 0) {
        pool->thread_count++;
        pool->starting_count++;
    }
    return error_number;
}

/* Wakes the worker that became idle last, so that the others can time out. */
static pthread_t wake_worker(struct pool *pool, enum wake_reason reason) {
    struct idle_worker *worker = pool->idle_workers;
    DL_DELETE(pool->idle_workers, worker);
    worker->reason = reason;
    if (reason == WAKE_FOR_JOBS)
        pool->starting_count++;
    else
        pool->thread_count--;
    pthread_cond_signal(&worker->condition);
    return worker->thread;
}

/* Provides a thread for each queued job, up to the limit. False if the loop must retry later. */
static bool assign_workers(enum thread_pool_id pool_id) {
    struct pool *pool = &pools[pool_id];
    while (pool->starting_count < pool->queued_count) {
        if (pool->idle_workers != nullptr)
            wake_worker(pool, WAKE_FOR_JOBS);
        else if (pool->thread_count >= thread_limits[pool_id] << 2 * pool->growth_steps)
            return pool_id != POOL_SWEEP;
        else if (start_worker(pool) != 0)
            return false;
    }
    return true;
}

static void retry_assignment(struct loop_task *task) {
    bool is_assigned = true;
    pthread_mutex_lock(&mutex);
    /* Sweeps that are blocked on one unresponsive server must not starve those of other servers. */
    struct pool *sweeps = &pools[POOL_SWEEP];
    if (sweeps->queued_count > 0 && !sweeps->has_progressed &&
        sweeps->growth_steps < MAX_GROWTH_STEPS)
        sweeps->growth_steps++;
    sweeps->has_progressed = false;
    for (enum thread_pool_id pool_id = 0; pool_id < POOL_COUNT; pool_id++)
        is_assigned = assign_workers(pool_id) && is_assigned;
    pthread_mutex_unlock(&mutex);
    if (!is_assigned)
        locked_loop_schedule(task, read_clock() + RETRY_DELAY);
}

static void enqueue_job(struct pool *pool, struct job *job) {
    job->next = nullptr;
    *(pool->first == nullptr ? &pool->first : &pool->last->next) = job;
    pool->last = job;
    pool->queued_count++;
    pool->is_retiring = false;
}

void locked_thread_pool_submit(enum thread_pool_id pool_id, struct job *job) {
    static struct loop_task retry_task = {.run = retry_assignment};
    block_signals_and_lock(&mutex);
    enqueue_job(&pools[pool_id], job);
    bool is_assigned = assign_workers(pool_id);
    unlock_and_restore_signals(&mutex);
    if (!is_assigned)
        locked_loop_schedule(&retry_task, read_clock() + RETRY_DELAY);
}

void locked_thread_pool_submit_at_exit(struct job *job, nanos deadline) {
    struct pool *pool = &pools[POOL_EXIT];
    locked_block_signals();
    /* Its owner may be starting a thread, and be blocked in the allocator. */
    if (try_lock_until(&mutex, deadline)) {
        enqueue_job(pool, job);
        if (pool->idle_workers != nullptr)
            wake_worker(pool, WAKE_FOR_JOBS);
        pthread_mutex_unlock(&mutex);
    }
    locked_restore_signals();
}

void locked_thread_pool_post_after_job(sem_t *semaphore) {
    job_semaphore = semaphore;
}

bool locked_thread_pool_reserve_worker(struct error *error) {
    int error_number = 0;
    block_signals_and_lock(&mutex);
    for (struct pool *pool = pools; pool < pools + POOL_COUNT && error_number == 0; pool++)
        if (has_reserved_worker(pool) && pool->thread_count == 0)
            error_number = start_worker(pool);
    reservation_count += error_number == 0;
    unlock_and_restore_signals(&mutex);
    return error_number == 0 ||
           locked_fail(error, LOCKED_UNAVAILABLE, "cannot start a worker thread: %s",
                       strerror(error_number));
}

void locked_thread_pool_release_worker(void) {
    block_signals_and_lock(&mutex);
    assert(reservation_count > 0);
    reservation_count--;
    for (struct pool *pool = pools; pool < pools + POOL_COUNT && reservation_count == 0; pool++)
        for (struct idle_worker *worker = pool->idle_workers; worker != nullptr;
             worker = worker->next)
            pthread_cond_signal(&worker->condition);
    unlock_and_restore_signals(&mutex);
}

bool locked_thread_pool_has_reservation(void) {
    return reservation_count > 0;
}

static bool is_pool_busy(const struct pool *pool) {
    size_t idle_count = 0;
    const struct idle_worker *worker;
    DL_COUNT(pool->idle_workers, worker, idle_count);
    return pool->queued_count > 0 || pool->thread_count > idle_count;
}

bool locked_thread_pool_is_running_callbacks(void) {
    block_signals_and_lock(&mutex);
    bool is_busy = is_pool_busy(&pools[POOL_CALLBACK]) || is_pool_busy(&pools[POOL_MESSAGE]);
    unlock_and_restore_signals(&mutex);
    return is_busy;
}

static void run_exit_job(struct job *) {
    locked_exit_as_main_thread();
}

static void submit_exit_job(void) {
    static struct job exit_job = {.run = run_exit_job};
    locked_thread_pool_submit(POOL_CALLBACK, &exit_job);
}

[[gnu::constructor(102)]] static void watch_last_thread(void) {
    locked_watch_last_thread(locked_thread_pool_is_running_callbacks, submit_exit_job);
}

void locked_thread_pool_join_idle_workers(void) {
    int cancel_state = disable_cancellation();
    block_signals_and_lock(&mutex);
    for (struct pool *pool = pools; pool < pools + POOL_COUNT; pool++) {
        pool->is_retiring = true;
        while (pool->idle_workers != nullptr && !has_only_reserved_threads(pool)) {
            pthread_t thread = wake_worker(pool, WAKE_TO_EXIT);
            unlock_and_restore_signals(&mutex);
            pthread_join(thread, nullptr);
            block_signals_and_lock(&mutex);
        }
    }
    unlock_and_restore_signals(&mutex);
    restore_cancellation(cancel_state);
}
