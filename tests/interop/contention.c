/* The C and Java benchmark drivers contend for one key at the same time. The holder count must
 * never exceed the limit, and neither language may starve. */
#include <stdatomic.h>

#include "java.h"
#include "peers/job.h"

#define THREAD_COUNT 4
#define DURATION_MS 1000

struct scenario {
    const char *title;
    const char *operation;
    const char *java_prefix;
    long holders;
};

static const struct scenario scenarios[] = {
    {"contention: lock", "lock", "lock:", 1},
    {"contention: key list", "multi", "lock:", 1},
    {"contention: fair", "fair", "lock:", 1},
    {"contention: write", "write", "lock:", 1},
    {"contention: fenced", "fenced", "lock:", 1},
    {"contention: semaphore", "semaphore", "lock:", 2},
    {"contention: expirable", "permit", "lock:", 2},
    {"contention: LIMITED", "limited", "lock:limited:", 2},
};

static struct peer c_driver;
static struct peer java_driver;

static void test_both_acquire_without_overlap(void **state) {
    const struct scenario *scenario = *state;
    struct job job = {scenario->operation,
                      THREAD_COUNT,
                      DURATION_MS,
                      .spread = 1,
                      .keys = 4,
                      .holders = scenario->holders,
                      .body_us = 1000,
                      .name = make_unique_name(),
                      .server = java_config};
    struct job java_job = job;
    char java_name[64];
    snprintf(java_name, sizeof java_name, "%s%s", scenario->java_prefix, job.name);
    java_job.name = java_name;

    struct job_result job_totals = {};
    job_send(&java_driver, &java_job);
    job_send(&c_driver, &job);
    uint64_t c_calls = job_collect(&c_driver, &job_totals);
    uint64_t java_calls = job_collect(&java_driver, &job_totals);
    print_message("C made %llu acquisitions, Java %llu\n", (unsigned long long)c_calls,
                  (unsigned long long)java_calls);
    assert_int_equal(job_totals.overlaps, 0);
    /* Each thread's last call runs even if it had to wait until the other side stopped. */
    assert_true(c_calls > THREAD_COUNT && java_calls > THREAD_COUNT);
}

struct lock_loop {
    const char *name;
    atomic_int grant_count;
    atomic_bool should_stop;
};

static int lock_in_loop(void *argument, int) {
    struct lock_loop *loop = argument;
    struct locked_options options = make_waiting_options();
    REQUIRE(locked_client_open(deployment->url, &options.client) == LOCKED_OK);
    while (!loop->should_stop) {
        REQUIRE(locked_lock(loop->name, &options) == LOCKED_OK);
        loop->grant_count++;
        sleep_ms(2);
        REQUIRE(locked_unlock(loop->name, &options) == LOCKED_OK);
    }
    return locked_client_close(options.client, TEST_TIMEOUT_MS) == LOCKED_OK;
}

/* The C clients pass the lock by reservation, so it is free only during an open turn. */
static void test_spin_lock_acquires_among_queued_clients(void **) {
    struct lock_loop loop = {.name = make_unique_name()};
    struct task *tasks[THREAD_COUNT];
    for (int i = 0; i < THREAD_COUNT; i++)
        tasks[i] = task_start(lock_in_loop, &loop, i);
    assert_becomes_true(loop.grant_count > 50);
    bool is_acquired =
        strcmp(java_call("main getSpinLock lock:%s . tryLock 15000 MILLISECONDS", loop.name),
               "true") == 0;
    if (is_acquired)
        java_call("main getSpinLock lock:%s . unlock", loop.name);
    loop.should_stop = true;
    for (int i = 0; i < THREAD_COUNT; i++)
        assert_true(task_join(tasks[i]));
    assert_true(is_acquired);
}

static int start_drivers(void **) {
    c_driver = peer_start((const char *[]){BENCH_LOCKED, "api", nullptr});
    java_driver = redisson_start("RedissonBench", nullptr);
    /* A first job connects the Java driver before the tests start. */
    job_send(&java_driver, &(struct job){"lock", THREAD_COUNT, DURATION_MS, .holders = 1,
                                         .name = make_unique_name(), .server = java_config});
    job_collect(&java_driver, &(struct job_result){});
    return 0;
}

static int stop_drivers(void **) {
    peer_stop(&c_driver);
    peer_stop(&java_driver);
    return 0;
}

int run_contention_tests(void) {
    struct CMUnitTest tests[COUNT_OF(scenarios) + 1] = {
        [COUNT_OF(scenarios)] = cmocka_unit_test(test_spin_lock_acquires_among_queued_clients)};
    for (size_t i = 0; i < COUNT_OF(scenarios); i++)
        tests[i] = (struct CMUnitTest){scenarios[i].title, test_both_acquire_without_overlap,
                                       .initial_state = (void *)&scenarios[i]};
    return cmocka_run_group_tests_name("contention", tests, start_drivers, stop_drivers);
}
