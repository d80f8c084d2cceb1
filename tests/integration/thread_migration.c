/* Coroutines that begin an annotated call on one thread and return from it on another. */
#include "integration/fixture/actors.h"

#include <locked/data.h>
#include <sched.h>
#include <ucontext.h>

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#else
#define __tsan_create_fiber(flags) nullptr                 /* NOLINT */
#define __tsan_get_current_fiber() nullptr                 /* NOLINT */
#define __tsan_switch_to_fiber(fiber, flags) (void)(fiber) /* NOLINT */
#define __tsan_destroy_fiber(fiber) (void)(fiber)          /* NOLINT */
#endif

#ifdef __SANITIZE_ADDRESS__
/* That check moves a coroutine's local variables to memory that is freed with its first thread. */
const char *__asan_default_options(void);
[[gnu::visibility("default")]] const char *__asan_default_options(void) {
    return "detect_stack_use_after_return=0";
}
#endif

static constexpr size_t STACK_SIZE = 256 * 1024;

static struct {
    ucontext_t context, caller;
    void *fiber, *caller_fiber;
    int (*function)(void);
    int result;
    enum locked_status status;
    char stack[STACK_SIZE];
} coroutine;

static void yield(void) {
    __tsan_switch_to_fiber(coroutine.caller_fiber, 0);
    swapcontext(&coroutine.context, &coroutine.caller);
}

static void run_coroutine(void) {
    coroutine.result = coroutine.function();
    coroutine.status = locked_last_status();
    yield();
}

static int resume_coroutine(void *, int) {
    coroutine.caller_fiber = __tsan_get_current_fiber();
    __tsan_switch_to_fiber(coroutine.fiber, 0);
    swapcontext(&coroutine.caller, &coroutine.context);
    return 0;
}

static void start_coroutine(int (*function)(void)) {
    if (coroutine.fiber != nullptr)
        __tsan_destroy_fiber(coroutine.fiber);
    coroutine.fiber = __tsan_create_fiber(0);
    coroutine.function = function;
    getcontext(&coroutine.context);
    coroutine.context.uc_stack = (stack_t){.ss_sp = coroutine.stack, .ss_size = STACK_SIZE};
    makecontext(&coroutine.context, run_coroutine, 0);
    resume_coroutine(nullptr, 0);
}

static void resume_on_new_thread(void) {
    tasks_run(1, resume_coroutine, nullptr);
}

static bool is_locked(const char *key) {
    return server_get_integer(server, "EXISTS lock:%s", key);
}

LOCKED(keys = "a", wait = 0, fail = -1)
static int yield_in_body(void) {
    yield();
    return 1;
}

LOCKED(keys = "a", wait = 0, fail = -1)
static int check_locked_in_body(void) {
    return locked_still_held() && is_locked("a");
}

TEST(the_hold_ends_when_the_body_returns) {
    start_coroutine(yield_in_body);
    assert_true(is_locked("a"));
    resume_on_new_thread();
    assert_status(coroutine.status, LOCKED_LOST);
    assert_false(is_locked("a"));
    assert_ok(locked_try_lock("a", AS(local_peer)));
    assert_ok(locked_unlock("a", AS(local_peer)));
    assert_int_equal(check_locked_in_body(), 1);
    assert_ok(locked_last_status());
    assert_int_equal(count_losses(), 0);
}

TEST(the_first_thread_can_shut_down) {
    start_coroutine(yield_in_body);
    resume_on_new_thread();
    assert_ok(locked_shutdown(LOCKED_FOREVER));
}

TEST(the_first_thread_can_reconfigure) {
    start_coroutine(yield_in_body);
    resume_on_new_thread();
    assert_ok(locked_configure(server->url));
}

LIMITED(keys = "limit", permits = 1, wait = 0, fail = -1)
LOCKED(keys = {"a", "b", "c"}, wait = 0, fail = -1)
static int yield_in_nested_calls(void) {
    LOCKED_BLOCK(-1, nullptr, "a");
    return yield_in_body();
}

TEST(every_key_of_nested_calls_is_released) {
    for (int i = 0; i < 2; i++) {
        start_coroutine(yield_in_nested_calls);
        resume_on_new_thread();
        assert_int_equal(coroutine.result, 1);
        assert_false(is_locked("a") || is_locked("b") || is_locked("c"));
    }
}

static int yield_as_reader(void) {
    LOCKED_BLOCK(-1, WITH(.mode = LOCKED_READ), "a");
    yield();
    return 1;
}

TEST(a_plain_lock_of_the_first_thread_stays_held) {
    assert_ok(locked_lock("a", WITH(.mode = LOCKED_READ)));
    start_coroutine(yield_as_reader);
    resume_on_new_thread();
    assert_true(locked_still_held() && is_locked("a"));
    assert_ok(locked_unlock("a", nullptr));
    assert_false(is_locked("a"));
}

static int lock_after_block(void) {
    {
        LOCKED_BLOCK(-1, nullptr, "a");
        yield();
    }
    yield();
    return locked_still_held() ? 0 : check_locked_in_body();
}

TEST(a_block_that_ended_on_another_thread_is_not_reentered) {
    start_coroutine(lock_after_block);
    resume_on_new_thread();
    assert_ok(locked_try_lock("a", AS(local_peer)));
    resume_coroutine(nullptr, 0);
    assert_int_equal(coroutine.result, -1);
    assert_busy(coroutine.status);
}

static int start_and_exit(void *, int) {
    start_coroutine(yield_in_body);
    return 0;
}

static int resume_during_own_call(void *, int) {
    LOCKED_BLOCK(-1, nullptr, "a");
    resume_coroutine(nullptr, 0);
    return locked_still_held() && is_locked("a");
}

/* Both calls are the first of their threads, which may have the same thread-local addresses. */
TEST(a_call_whose_first_thread_has_exited_releases_no_other_hold) {
    tasks_run(1, start_and_exit, nullptr);
    assert_int_equal(tasks_run(1, resume_during_own_call, nullptr), 1);
    assert_status(coroutine.status, LOCKED_LOST);
}

static enum locked_status nested_status;

LOCKED(keys = "a", wait = 0, fail = -1)
static int record_nested_status(void) {
    int result = yield_in_body();
    nested_status = locked_last_status();
    return result;
}

static int start_nested_call_and_exit(void *, int) {
    start_coroutine(record_nested_status);
    return 0;
}

/* The second thread's reference reuses the memory of the one that the nested call shared. */
TEST(a_nested_call_is_not_confirmed_by_a_hold_of_the_second_thread) {
    tasks_run(1, start_nested_call_and_exit, nullptr);
    assert_false(is_locked("a"));
    assert_int_equal(tasks_run(1, resume_during_own_call, nullptr), 1);
    assert_status(nested_status, LOCKED_LOST);
}

static int start_and_race_with_return(void *task, int iteration) {
    start_coroutine(yield_in_nested_calls);
    *(struct task **)task = task_start(resume_coroutine, nullptr, 0);
    for (int i = 0; i < iteration; i++)
        REQUIRE(!locked_still_held() && !locked_held_by_me("a", nullptr));
    return 0;
}

TEST(the_first_thread_may_call_and_exit_during_the_return) {
    for (int iteration = 0; iteration < 100; iteration++) {
        struct task *second_thread;
        task_join(task_start(start_and_race_with_return, &second_thread, iteration));
        task_join(second_thread);
        assert_int_equal(coroutine.result, 1);
        assert_false(is_locked("a") || is_locked("b") || is_locked("c"));
    }
}

EVICTS(keys = "entry")
static int yield_before_eviction(void) {
    yield();
    return 1;
}

LOCKED(keys = "a", wait = 0, fail = -1)
static int evict_in_body(void) {
    return yield_before_eviction();
}

/* The next holder must not read the entry that the first thread has yet to evict. */
TEST_WITH(a_hold_with_an_unfinished_eviction_expires_with_its_lease, "watchdog=2400") {
    start_coroutine(evict_in_body);
    resume_on_new_thread();
    assert_status(coroutine.status, LOCKED_LOST);
    assert_true(is_locked("a"));
    assert_becomes_true(!is_locked("a"));
}

/* Only the test below sets it. It pauses the returning thread between two shards. */
static atomic_bool should_pause, is_paused;
static thread_local bool has_detached_ref;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names for --wrap. */
void __real_locked_detach_ref(void *release, void *ref);
void __wrap_locked_detach_ref(void *release, void *ref);
void __real_locked_unlock_shard(void *shard);
void __wrap_locked_unlock_shard(void *shard);

void __wrap_locked_detach_ref(void *release, void *ref) {
    __real_locked_detach_ref(release, ref);
    has_detached_ref = true;
}

void __wrap_locked_unlock_shard(void *shard) {
    __real_locked_unlock_shard(shard);
    while (has_detached_ref && should_pause) {
        is_paused = true;
        sched_yield();
    }
}
/* NOLINTEND(bugprone-reserved-identifier) */

LOCKED(keys = {"a", "b", "c", "d", "e", "f"}, wait = 0, fail = -1)
static int evict_in_key_list(void) {
    return yield_before_eviction();
}

static int pause_return_and_call(void *, int) {
    start_coroutine(evict_in_key_list);
    should_pause = true;
    struct task *second_thread = task_start(resume_coroutine, nullptr, 0);
    while (!is_paused)
        sched_yield();
    REQUIRE_OK(locked_sleep(0));
    should_pause = false;
    task_join(second_thread);
    return (int)server_get_integer(server, "EXISTS lock:a lock:b lock:c lock:d lock:e lock:f");
}

TEST(a_call_of_the_first_thread_during_the_return_releases_no_key_before_its_eviction) {
    assert_int_equal(tasks_run(1, pause_return_and_call, nullptr), 6);
}
