/* Permits, rate limits and latches across languages. */
#include <stdlib.h>

#include "java.h"

#define EXPIRABLE "main getPermitExpirableSemaphore lock:"
#define LIMITER "main getRateLimiter lock:throttled:"
#define LATCH "main getCountDownLatch lock:"

static void test_semaphore_counts_agree(void **) {
    const char *name = make_unique_name();
    int64_t available;
    assert_ok(locked_semaphore_init(name, 10, nullptr, nullptr));
    assert_string_equal(java_call("main getSemaphore lock:%s . tryAcquire 3", name), "true");
    assert_ok(locked_semaphore_acquire(name, 2, nullptr));
    assert_string_equal(java_call("main getSemaphore lock:%s . availablePermits", name), "5");
    assert_string_equal(java_call("main getSemaphore lock:%s . release 5", name), "null");
    assert_ok(locked_semaphore_available(name, nullptr, &available));
    assert_int_equal(available, 10);
}

static void test_permit_is_released_by_id_across_languages(void **) {
    const char *name = make_unique_name();
    struct locked_permit permit;
    assert_ok(locked_semaphore_init(name, 1, nullptr, nullptr));
    assert_ok(locked_permit_acquire(name, -1, nullptr, &permit));
    assert_string_equal(java_call(EXPIRABLE "%s . tryRelease %s", name, permit.id), "true");
    assert_status(locked_permit_release(name, &permit, nullptr), LOCKED_NOT_OWNER);

    snprintf(permit.id, sizeof permit.id, "%s", java_call(EXPIRABLE "%s . tryAcquire", name));
    assert_ok(locked_permit_renew(name, &permit, TEST_TIMEOUT_MS, nullptr));
    assert_ok(locked_permit_release(name, &permit, nullptr));
    assert_string_equal(java_call(EXPIRABLE "%s . availablePermits", name), "1");
}

static void test_expired_permit_is_reclaimed_across_languages(void **) {
    const char *name = make_unique_name();
    struct locked_options options = make_waiting_options();
    struct locked_permit permit;
    assert_ok(locked_semaphore_init(name, 1, nullptr, nullptr));
    assert_ok(locked_permit_acquire(name, 200, nullptr, &permit));
    assert_int_equal(strlen(java_call(EXPIRABLE "%s . tryAcquire 30000 200 MILLISECONDS", name)),
                     32);
    assert_ok(locked_permit_acquire(name, -1, &options, &permit));
    assert_string_equal(java_call(EXPIRABLE "%s . availablePermits", name), "0");
}

LIMITED(keys = "%s", permits = 3, wait = 0, fail = -1)
static int get_java_permit_count_in_body(const char *name) {
    return atoi(java_call(EXPIRABLE "limited:%s . availablePermits", name));
}

static void test_limited_shares_permits_with_java(void **) {
    const char *name = make_unique_name();
    assert_string_equal(java_call(EXPIRABLE "limited:%s . trySetPermits 3", name), "true");
    for (int expected_available = 2; expected_available >= 0; expected_available--) {
        assert_int_equal(get_java_permit_count_in_body(name), expected_available);
        assert_int_equal(strlen(java_call(EXPIRABLE "limited:%s . tryAcquire", name)), 32);
    }
    assert_int_equal(get_java_permit_count_in_body(name), -1);
    assert_status(locked_last_status(), LOCKED_BUSY);
}

static void test_java_sees_the_cost_of_limited(void **) {
    const char *name = make_unique_name();
    struct locked_options options = make_waiting_options();
    options.permits = 5;
    options.cost = 3;
    assert_string_equal(java_call(EXPIRABLE "limited:%s . trySetPermits 5", name), "true");
    assert_ok(locked_limit_enter(name, &options));
    assert_string_equal(java_call(EXPIRABLE "limited:%s . availablePermits", name), "2");
    assert_string_equal(java_call(EXPIRABLE "limited:%s . acquiredPermits", name), "3");
    assert_ok(locked_limit_leave(name, &options));
    assert_string_equal(java_call(EXPIRABLE "limited:%s . availablePermits", name), "5");
}

static void test_java_sees_and_reclaims_the_cost_of_throttled(void **) {
    const char *name = make_unique_name();
    struct locked_options options = make_waiting_options();
    options.rate = 5;
    options.cost = 3;
    options.per = 600000;
    assert_ok(locked_throttle(name, &options));
    assert_string_equal(java_call(LIMITER "600000:%s . availablePermits", name), "2");
    options.per = 300;
    assert_string_equal(java_call(LIMITER "300:%s . trySetRate OVERALL 5 PT0.3S", name), "true");
    assert_ok(locked_throttle(name, &options));
    assert_string_equal(java_call(LIMITER "300:%s . tryAcquire 5 PT30S", name), "true");
}

THROTTLED(keys = "%s", rate = 4, per = 600000)
static bool call_api(const char *name) {
    return name != nullptr;
}

static void consume_last_three_permits(const char *name) {
    assert_string_equal(java_call(LIMITER "600000:%s . tryAcquire 2", name), "true");
    assert_true(call_api(name));
    assert_string_equal(java_call(LIMITER "600000:%s . tryAcquire", name), "false");
    assert_false(call_api(name));
    assert_in_range(locked_retry_after(), 600000 - TEST_TIMEOUT_MS, 600100);
}

static void test_java_shares_rate_limit_created_in_c(void **) {
    const char *name = make_unique_name();
    assert_true(call_api(name));
    assert_string_equal(java_call(LIMITER "600000:%s . trySetRate OVERALL 4 PT600S", name),
                        "false");
    consume_last_three_permits(name);
}

static void test_c_shares_rate_limit_created_in_java(void **) {
    const char *name = make_unique_name();
    assert_string_equal(java_call(LIMITER "600000:%s . trySetRate OVERALL 4 PT600S", name), "true");
    assert_string_equal(java_call(LIMITER "600000:%s . tryAcquire", name), "true");
    consume_last_three_permits(name);
}

/* Each language consumes the whole rate, so it can proceed only after reclaiming all of the other's
 * permits, which must not happen before they expire. */
static void test_rate_permits_expire_across_languages(void **) {
    const char *name = make_unique_name();
    struct locked_options options = make_waiting_options();
    options.rate = 3;
    options.per = 300;
    assert_string_equal(java_call(LIMITER "300:%s . trySetRate OVERALL 3 PT0.3S", name), "true");
    int64_t start_ms = get_time_ms();
    for (int round = 0; round < 2; round++) {
        assert_string_equal(java_call(LIMITER "300:%s . tryAcquire 3 PT30S", name), "true");
        for (int call = 0; call < 3; call++)
            assert_ok(locked_throttle(name, &options));
    }
    assert_true(get_time_ms() - start_ms >=
                3 * options.per - 5); /* both count whole milliseconds */
}

static void test_c_count_down_opens_java_latch(void **) {
    struct handoff handoffs[HANDOFF_COUNT];
    for (int i = 0; i < HANDOFF_COUNT; i++) {
        const char *name = make_unique_name();
        assert_string_equal(java_call(LATCH "%s . trySetCount 2", name), "true");
        assert_ok(locked_latch_count_down(name, nullptr));
        assert_string_equal(java_call(LATCH "%s . getCount", name), "1");
        java_begin(LATCH "%s . await 30 SECONDS", name);
        long long scripts = wait_for_blocked_waiter(name);
        int64_t opened_us = get_time_us();
        int64_t passed_us;
        assert_ok(i % 2 ? locked_latch_delete(name, nullptr)
                        : locked_latch_count_down(name, nullptr));
        assert_string_equal(java_finish(&passed_us), "true");
        handoffs[i] = (struct handoff){passed_us - opened_us, scripts};
    }
    assert_woken_by_message(handoffs);
}

struct latch_wait {
    const char *name;
    int64_t passed_us;
};

static int await_in_c(void *argument, int) {
    struct latch_wait *wait = argument;
    struct locked_options options = make_waiting_options();
    enum locked_status status = locked_latch_await(wait->name, &options);
    wait->passed_us = get_time_us();
    return (int)status;
}

static void test_java_count_down_opens_c_latch(void **) {
    struct handoff handoffs[HANDOFF_COUNT];
    for (int i = 0; i < HANDOFF_COUNT; i++) {
        struct latch_wait wait = {.name = make_unique_name()};
        assert_ok(locked_latch_init(wait.name, 2, nullptr, nullptr));
        struct task *waiter = task_start(await_in_c, &wait, 0);
        assert_string_equal(java_call(LATCH "%s . countDown", wait.name), "null");
        long long scripts = wait_for_blocked_waiter(wait.name);
        int64_t opened_us = get_time_us();
        assert_string_equal(java_call(LATCH "%s . countDown", wait.name), "null");
        assert_int_equal(task_join(waiter), LOCKED_OK);
        handoffs[i] = (struct handoff){wait.passed_us - opened_us, scripts};
    }
    assert_woken_by_message(handoffs);
}

int run_synchronizer_tests(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_semaphore_counts_agree),
        cmocka_unit_test(test_permit_is_released_by_id_across_languages),
        cmocka_unit_test(test_expired_permit_is_reclaimed_across_languages),
        cmocka_unit_test(test_limited_shares_permits_with_java),
        cmocka_unit_test(test_java_sees_the_cost_of_limited),
        cmocka_unit_test(test_java_sees_and_reclaims_the_cost_of_throttled),
        cmocka_unit_test(test_java_shares_rate_limit_created_in_c),
        cmocka_unit_test(test_c_shares_rate_limit_created_in_java),
        cmocka_unit_test(test_rate_permits_expire_across_languages),
        cmocka_unit_test(test_c_count_down_opens_java_latch),
        cmocka_unit_test(test_java_count_down_opens_c_latch),
    };
    return cmocka_run_group_tests_name("synchronizers", tests, nullptr, nullptr);
}
