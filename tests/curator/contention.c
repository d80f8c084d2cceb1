/* The C and Java benchmark drivers contend for one key, and count their holders on one shared
 * counter. The count must never exceed the limit, and neither language may starve. */
#include "curator/fixture.h"

#include <stdlib.h>

#include "peers/curator.h"
#include "peers/job.h"

#define THREAD_COUNT 4
#define SAMPLE_MS 700

struct scenario {
    const char *title;
    const char *c_operation, *java_operation;
};

static const struct scenario scenarios[] = {
    {"contention: exclusive and mutex", "lock", "lock"},
    {"contention: fair and mutex", "fair", "lock"},
    {"contention: fenced and mutex", "fenced", "lock"},
    {"contention: write and write", "write", "write"},
    {"contention: read and write", "read", "write"},
    {"contention: write and read", "write", "read"},
    {"contention: mismatched exclusive and write", "lock", "write"},
    {"contention: mismatched exclusive and read", "lock", "read"},
    {"contention: mismatched write and mutex", "write", "lock"},
    {"contention: mismatched read and mutex", "read", "lock"},
};

static struct peer c_driver, java_driver;
static char *connection_string;

static void send_job(struct peer *driver, const char *operation, const char *name) {
    job_send(driver, &(struct job){operation, THREAD_COUNT, SAMPLE_MS, .spread = 1,
                                   .holders = strcmp(operation, "read") == 0 ? THREAD_COUNT : 1,
                                   .body_us = 1000, .name = name, .server = connection_string});
}

/* Each thread's last call runs even if it had to wait until the other side stopped, so a side that
 * starves makes at most THREAD_COUNT calls in a sample. */
static bool run_sample(const struct scenario *scenario, const char *key) {
    char *java_name = format_string(PREFIX "%s", key);
    send_job(&java_driver, scenario->java_operation, java_name);
    send_job(&c_driver, scenario->c_operation, key);
    free(java_name);
    struct job_result totals = {};
    uint64_t c_call_count = job_collect(&c_driver, &totals);
    uint64_t java_call_count = job_collect(&java_driver, &totals);
    print_message("C made %llu acquisitions, Java %llu\n", (unsigned long long)c_call_count,
                  (unsigned long long)java_call_count);
    assert_int_equal(totals.overlaps, 0);
    return c_call_count > 2 * THREAD_COUNT && java_call_count > 2 * THREAD_COUNT;
}

static void test_both_acquire_without_overlap(void **scenario) {
    const char *key = make_unique_key();
    assert_becomes_true(run_sample(*scenario, key));
}

static int start_drivers(void **) {
    connection_string = format_string("%s" CHROOT, ensemble->hosts);
    c_driver = peer_start((const char *[]){BENCH_LOCKED, "api", nullptr});
    java_driver = curator_start("CuratorBench");
    /* A first job connects the Java driver before the tests start. */
    send_job(&java_driver, "lock", make_unique_key());
    job_collect(&java_driver, &(struct job_result){});
    return 0;
}

static int stop_drivers(void **) {
    peer_stop(&c_driver);
    peer_stop(&java_driver);
    free(connection_string);
    return 0;
}

int run_contention_tests(void) {
    struct CMUnitTest tests[COUNT_OF(scenarios)];
    for (size_t i = 0; i < COUNT_OF(scenarios); i++)
        tests[i] = (struct CMUnitTest){scenarios[i].title, test_both_acquire_without_overlap,
                                       .initial_state = (void *)&scenarios[i]};
    return cmocka_run_group_tests_name("contention", tests, start_drivers, stop_drivers);
}
