#include <semaphore.h>
#include <sys/wait.h>

#include "core/thread_pool.h"
#include "unit.h"

#define CALLBACK_THREADS 4

static sem_t release_semaphore;
static atomic_int started_count;
static atomic_int finished_count;

static void wait_for_release(struct job *job) {
    (void)job;
    started_count++;
    sem_wait(&release_semaphore);
    finished_count++;
}

static void resubmit_a_thousand_times(struct job *job) {
    if (++finished_count < 1000)
        locked_thread_pool_submit(POOL_SWEEP, job);
}

static void a_full_pool_delays_only_its_own_jobs(void **) {
    static struct job slow[10];
    static struct job quick = {.run = resubmit_a_thousand_times};
    for (size_t i = 0; i < COUNT_OF(slow); i++) {
        slow[i].run = wait_for_release;
        locked_thread_pool_submit(POOL_CALLBACK, &slow[i]);
    }
    assert_becomes_true(started_count >= CALLBACK_THREADS);
    locked_thread_pool_submit(POOL_SWEEP, &quick);
    assert_becomes_true(finished_count == 1000);
    assert_int_equal(started_count, CALLBACK_THREADS);
    for (size_t i = 0; i < COUNT_OF(slow); i++)
        sem_post(&release_semaphore);
    assert_becomes_true(finished_count == 1010);
}

static pthread_key_t exit_key;
static atomic_int exit_count;

static void count_exit(void *) {
    exit_count++;
}

static void mark_thread(struct job *job) {
    pthread_setspecific(exit_key, job);
    wait_for_release(job);
}

static void start_marked_worker(void) {
    static struct job job = {.run = mark_thread};
    started_count = exit_count = 0;
    locked_thread_pool_submit(POOL_LOOKUP, &job);
    assert_becomes_true(started_count == 1);
}

static void an_idle_worker_exits_after_its_timeout(void **) {
    start_marked_worker();
    sem_post(&release_semaphore);
    assert_becomes_true(exit_count == 1);
}

static void retiring_does_not_wait_for_a_busy_worker(void **) {
    start_marked_worker();
    locked_thread_pool_join_idle_workers();
    assert_int_equal(exit_count, 0);
    sem_post(&release_semaphore);
    assert_becomes_true(exit_count == 1);
}

static bool is_retired_synchronously(void) {
    start_marked_worker();
    sem_post(&release_semaphore);
    sleep_ms(50); /* nothing signals that the worker is idle */
    int before = exit_count;
    locked_thread_pool_join_idle_workers();
    bool retired = before == 0 && exit_count == 1;
    assert_becomes_true(exit_count == 1);
    return retired;
}

static void retiring_joins_an_idle_worker(void **) {
    assert_becomes_true(is_retired_synchronously());
}

static pthread_key_t timestamp_key;
static _Atomic nanos job_end_time, thread_exit_time;

static void record_thread_exit_time(void *) {
    thread_exit_time = read_clock();
}

static void record_job_end_time(struct job *job) {
    pthread_setspecific(timestamp_key, job);
    job_end_time = read_clock();
}

/* The worker has not begun its job yet when the pools are retired. */
static void a_starting_worker_retires_without_its_idle_timeout(void **) {
    static struct job job = {.run = record_job_end_time};
    REQUIRE(pthread_key_create(&timestamp_key, record_thread_exit_time) == 0);
    for (int i = 0; i < 5; i++) {
        thread_exit_time = 0;
        locked_thread_pool_submit(POOL_CONNECT, &job);
        locked_thread_pool_join_idle_workers();
        assert_becomes_true(thread_exit_time != 0);
        assert_true(thread_exit_time - job_end_time < SECOND);
    }
}

static _Atomic pid_t forked_child;

static void exit_successfully(struct job *) {
    _exit(EXIT_SUCCESS);
}

static void *submit_after_thread_exit(void *) {
    static struct job job = {.run = exit_successfully};
    WAIT_UNTIL(exit_count == 1);
    locked_thread_pool_submit(POOL_MESSAGE, &job);
    sleep_ms(TEST_TIMEOUT_MS / 6);
    _exit(EXIT_FAILURE);
}

static void fork_and_return(struct job *job) {
    pid_t child = fork();
    if (child != 0) {
        forked_child = child;
        return;
    }
    exit_count = 0;
    pthread_setspecific(exit_key, job);
    REQUIRE(pthread_create(&(pthread_t){}, nullptr, submit_after_thread_exit, nullptr) == 0);
}

static void a_pool_works_in_a_child_that_a_job_forked(void **) {
#ifdef __SANITIZE_THREAD__
    skip(); /* ThreadSanitizer does not support new threads after a multithreaded fork */
#endif
    static struct job job = {.run = fork_and_return};
    locked_thread_pool_submit(POOL_MESSAGE, &job);
    assert_becomes_true(forked_child != 0);
    int status;
    assert_int_equal(waitpid(forked_child, &status, 0), forked_child);
    assert_int_equal(status, 0);
}

int main(void) {
    sem_init(&release_semaphore, 0, 0);
    pthread_key_create(&exit_key, count_exit);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_pool_delays_only_its_own_jobs),
        cmocka_unit_test(an_idle_worker_exits_after_its_timeout),
        cmocka_unit_test(retiring_does_not_wait_for_a_busy_worker),
        cmocka_unit_test(retiring_joins_an_idle_worker),
        cmocka_unit_test(a_starting_worker_retires_without_its_idle_timeout),
        cmocka_unit_test(a_pool_works_in_a_child_that_a_job_forked),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
