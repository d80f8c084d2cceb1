/* For each pair of compatible primitives: a holder in one language excludes a waiter in the other,
 * and its release wakes that waiter. */
#include <stdlib.h>

#include "java.h"

/* How C acquires and releases a primitive. */
struct c_side {
    enum locked_status (*acquire)(const char *name, const struct locked_options *options);
    enum locked_status (*release)(const char *name, const struct locked_options *options);
    enum locked_mode mode;
    bool fenced;
};

/* How Java does so, as call chains for Remote.java. The object is `name_prefix`, the name, then
 * `name_suffix`. */
struct java_side {
    const char *name_prefix;
    const char *name_suffix;
    const char *try_once;
    const char *wait;
    const char *release;
    bool has_permits; /* must be initialized with one permit */
    bool releases_by_id;
};

struct pairing {
    const char *title;
    struct c_side c;
    const struct java_side *java;
};

static enum locked_status acquire_key_list(const char *name, const struct locked_options *options) {
    return locked_lock_all((const char *[]){"first", name, "last"}, 3, options);
}

static enum locked_status release_key_list(const char *name, const struct locked_options *options) {
    return locked_unlock_all((const char *[]){"first", name, "last"}, 3, options);
}

static enum locked_status acquire_semaphore(const char *name,
                                            const struct locked_options *options) {
    REQUIRE(locked_semaphore_init(name, 1, options, nullptr) == LOCKED_OK);
    return locked_semaphore_acquire(name, 1, options);
}

static enum locked_status release_semaphore(const char *name,
                                            const struct locked_options *options) {
    return locked_semaphore_release(name, 1, options);
}

static thread_local struct locked_permit permit;

static enum locked_status acquire_permit(const char *name, const struct locked_options *options) {
    REQUIRE(locked_semaphore_init(name, 1, options, nullptr) == LOCKED_OK);
    return locked_permit_acquire(name, TEST_TIMEOUT_MS, options, &permit);
}

static enum locked_status release_permit(const char *name, const struct locked_options *options) {
    return locked_permit_release(name, &permit, options);
}

#define LOCK_CALLS "tryLock", "tryLock 30 SECONDS", .release = "unlock"
#define PERMIT_CALLS "tryAcquire", "tryAcquire 30 30 SECONDS", "release", true, true

static const struct java_side lock = {"getLock lock:", "", LOCK_CALLS};
static const struct java_side multi = {"getMultiLock lock:one,lock:", ",lock:two", LOCK_CALLS};
static const struct java_side fair = {"getFairLock lock:", "", LOCK_CALLS};
static const struct java_side reader = {"getReadWriteLock lock:", " . readLock", LOCK_CALLS};
static const struct java_side writer = {"getReadWriteLock lock:", " . writeLock", LOCK_CALLS};
/* Without arguments, tryLockAndGetToken waits for ever. */
static const struct java_side fenced = {"getFencedLock lock:", "", "tryLockAndGetToken 0 SECONDS",
                                        "tryLockAndGetToken 30 SECONDS", .release = "unlock"};
static const struct java_side semaphore = {"getSemaphore lock:",    "",        "tryAcquire",
                                           "tryAcquire 30 SECONDS", "release", .has_permits = true};
static const struct java_side expirable = {"getPermitExpirableSemaphore lock:", "", PERMIT_CALLS};
static const struct java_side limited = {"getPermitExpirableSemaphore lock:limited:", "",
                                         PERMIT_CALLS};

#define C_LOCK(in_mode) {locked_lock, locked_unlock, .mode = (in_mode)}

static const struct pairing pairings[] = {
    {"lock and RLock", C_LOCK(LOCKED_EXCLUSIVE), &lock},
    {"lock and multi lock", C_LOCK(LOCKED_EXCLUSIVE), &multi},
    {"key list and RLock", {acquire_key_list, .release = release_key_list}, &lock},
    {"fair and fair", C_LOCK(LOCKED_FAIR), &fair},
    {"write and write", C_LOCK(LOCKED_WRITE), &writer},
    {"write and read", C_LOCK(LOCKED_WRITE), &reader},
    {"read and write", C_LOCK(LOCKED_READ), &writer},
    {"fenced and fenced", {locked_lock, locked_unlock, .fenced = true}, &fenced},
    {"semaphore and semaphore", {acquire_semaphore, .release = release_semaphore}, &semaphore},
    {"expirable and expirable", {acquire_permit, .release = release_permit}, &expirable},
    {"LIMITED and expirable", {locked_limit_enter, .release = locked_limit_leave}, &limited},
};

struct test_case {
    const struct pairing *pairing;
    const char *name;
    int64_t c_entered_us;
};

static struct locked_options make_options(const struct test_case *test_case, int64_t wait) {
    struct locked_options options = LOCKED_DEFAULTS;
    options.wait = wait;
    options.mode = test_case->pairing->c.mode;
    options.fenced = test_case->pairing->c.fenced;
    options.permits = test_case->pairing->c.acquire == locked_limit_enter;
    return options;
}

static enum locked_status acquire_in_c(const struct test_case *test_case, int64_t wait) {
    struct locked_options options = make_options(test_case, wait);
    return test_case->pairing->c.acquire(test_case->name, &options);
}

static enum locked_status release_in_c(const struct test_case *test_case) {
    struct locked_options options = make_options(test_case, 0);
    return test_case->pairing->c.release(test_case->name, &options);
}

static void java_call_object(const struct test_case *test_case, const char *call,
                             const char *argument) {
    const struct java_side *side = test_case->pairing->java;
    java_begin("main %s%s%s . %s %s", side->name_prefix, test_case->name, side->name_suffix, call,
               argument);
}

static void java_prepare(const struct test_case *test_case) {
    if (test_case->pairing->java->has_permits) {
        java_call_object(test_case, "trySetPermits", "1");
        java_finish(nullptr);
    }
}

static bool is_grant(const char *result) {
    assert_null(strstr(result, "threw"));
    return strcmp(result, "false") != 0 && strcmp(result, "null") != 0;
}

static void release_in_java(const struct test_case *test_case, const char *grant) {
    const struct java_side *side = test_case->pairing->java;
    java_call_object(test_case, side->release, side->releases_by_id ? grant : "");
    assert_string_equal(java_finish(nullptr), "null");
}

static struct handoff hand_off_from_c_to_java(const struct test_case *test_case) {
    assert_ok(acquire_in_c(test_case, 0));
    java_prepare(test_case);
    java_call_object(test_case, test_case->pairing->java->try_once, "");
    assert_false(is_grant(java_finish(nullptr)));

    java_call_object(test_case, test_case->pairing->java->wait, "");
    long long scripts = wait_for_blocked_waiter(test_case->name);
    int64_t released_us = get_time_us();
    assert_ok(release_in_c(test_case));
    int64_t entered_us;
    const char *grant = java_finish(&entered_us);
    assert_true(is_grant(grant));
    release_in_java(test_case, grant);
    return (struct handoff){entered_us - released_us, scripts};
}

static int wait_in_c(void *argument, int) {
    struct test_case *test_case = argument;
    enum locked_status status = acquire_in_c(test_case, TEST_TIMEOUT_MS);
    test_case->c_entered_us = get_time_us();
    return (int)(status == LOCKED_OK ? release_in_c(test_case) : status);
}

static struct handoff hand_off_from_java_to_c(struct test_case *test_case) {
    java_prepare(test_case);
    java_call_object(test_case, test_case->pairing->java->try_once, "");
    const char *grant = java_finish(nullptr);
    assert_true(is_grant(grant));
    assert_status(acquire_in_c(test_case, 0), LOCKED_BUSY);

    struct task *waiter = task_start(wait_in_c, test_case, 0);
    long long scripts = wait_for_blocked_waiter(test_case->name);
    int64_t released_us = get_time_us();
    release_in_java(test_case, grant);
    assert_int_equal(task_join(waiter), LOCKED_OK);
    return (struct handoff){test_case->c_entered_us - released_us, scripts};
}

static void test_c_excludes_and_wakes_java(void **pairing) {
    struct handoff handoffs[HANDOFF_COUNT];
    for (int i = 0; i < HANDOFF_COUNT; i++)
        handoffs[i] =
            hand_off_from_c_to_java(&(struct test_case){*pairing, .name = make_unique_name()});
    assert_woken_by_message(handoffs);
}

static void test_java_excludes_and_wakes_c(void **pairing) {
    struct handoff handoffs[HANDOFF_COUNT];
    for (int i = 0; i < HANDOFF_COUNT; i++)
        handoffs[i] =
            hand_off_from_java_to_c(&(struct test_case){*pairing, .name = make_unique_name()});
    assert_woken_by_message(handoffs);
}

int run_exclusion_tests(void) {
    struct CMUnitTest tests[2 * COUNT_OF(pairings)];
    char titles[COUNT_OF(tests)][64];
    for (size_t i = 0; i < COUNT_OF(tests); i++) {
        const struct pairing *pairing = &pairings[i / 2];
        snprintf(titles[i], sizeof titles[i], "%s: %s", pairing->title,
                 i % 2 ? "Java holds" : "C holds");
        tests[i] = (struct CMUnitTest){
            titles[i], i % 2 ? test_java_excludes_and_wakes_c : test_c_excludes_and_wakes_java,
            .initial_state = (void *)pairing};
    }
    return cmocka_run_group_tests_name("exclusion", tests, nullptr, nullptr);
}
