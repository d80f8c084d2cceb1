/* Coroutines and longjmp(): a call re-enters only the holds of the calls around it. */
#include "integration/fixture/actors.h"

#include <locked/data.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    STACK_SIZE = 256 * 1024,
    COROUTINE_COUNT = 3
};

struct coroutine {
    ucontext_t context;
    int (*function)(const char *key);
    const char *key;
    int result;
    enum locked_status status;
    bool is_finished;
};

static ucontext_t scheduler;
static struct coroutine coroutines[COROUTINE_COUNT];
static struct coroutine *running;
static char static_stacks[COROUTINE_COUNT][STACK_SIZE];
static char (*stacks)[STACK_SIZE] = static_stacks;

/* With a shared stack, every coroutine runs on stacks[0], and is copied off it while suspended. */
static bool has_shared_stack;
static char saved_stacks[COROUTINE_COUNT][STACK_SIZE];

/* Unlike memcpy(), it ignores the sanitizers' state of the frames that it copies. */
[[gnu::no_sanitize("address", "thread")]] static void copy_stack(volatile char *target,
                                                                 const char *source) {
    for (size_t i = 0; has_shared_stack && i < STACK_SIZE; i++)
        target[i] = source[i];
}

static bool is_locked(const char *key) {
    return server_get_integer(server, "EXISTS lock:%s", key);
}

static void run_coroutine(void) {
    struct coroutine *self = running;
    self->result = self->function(self->key);
    self->status = locked_last_status();
    self->is_finished = true;
}

static void yield(void) {
    swapcontext(&running->context, &scheduler);
}

static void switch_to(int index) {
    running = &coroutines[index];
    swapcontext(&scheduler, &running->context);
    copy_stack(saved_stacks[index], stacks[0]);
}

static void resume(int index) {
    copy_stack(stacks[0], saved_stacks[index]);
    switch_to(index);
}

static void start_coroutine(int index, int (*function)(const char *key), const char *key) {
    struct coroutine *coroutine = &coroutines[index];
    *coroutine = (struct coroutine){.function = function, .key = key};
    getcontext(&coroutine->context);
    coroutine->context.uc_stack =
        (stack_t){.ss_sp = stacks[has_shared_stack ? 0 : index], .ss_size = STACK_SIZE};
    coroutine->context.uc_link = &scheduler;
    makecontext(&coroutine->context, run_coroutine, 0);
    switch_to(index);
}

static void assert_finished(int index, enum locked_status expected_status, int expected_result) {
    assert_true(coroutines[index].is_finished);
    assert_status(coroutines[index].status, expected_status);
    assert_int_equal(coroutines[index].result, expected_result);
}

LOCKED(keys = "%s", wait = 0, fail = -1)
static int check_held(const char *key [[maybe_unused]]) {
    return locked_still_held();
}

LOCKED(keys = "%s", wait = 0, fail = -1)
static int yield_in_function(const char *key) {
    int inner_result = check_held(key);
    yield();
    return inner_result == 1 && check_held(key) == 1 && locked_still_held();
}

static int yield_in_block(const char *key) {
    LOCKED_BLOCK(-1, nullptr, "%s", key);
    LOCKED_BLOCK(-1, nullptr, "%s", key);
    yield();
    return check_held(key);
}

static int lock_and_unlock(const char *key) {
    return locked_lock(key, nullptr) == LOCKED_OK ? locked_unlock(key, nullptr) == LOCKED_OK : -1;
}

/* The lock outlives this frame, whose size puts it far from the calls that re-enter. */
[[gnu::noinline]] static bool lock_in_large_frame(const char *key) {
    volatile char padding[STACK_SIZE / 4];
    padding[0] = 0;
    return locked_lock(key, nullptr) == LOCKED_OK && padding[0] == 0;
}

static int yield_in_plain_lock(const char *key) {
    if (!lock_in_large_frame(key))
        return -1;
    yield();
    bool is_nested = check_held(key) == 1 && lock_and_unlock(key) == 1 && locked_still_held() &&
                     locked_held_by_me(key, nullptr);
    return locked_unlock(key, nullptr) == LOCKED_OK && is_nested;
}

static void check_exclusion(void) {
    int (*const functions[])(const char *) = {yield_in_function, yield_in_block,
                                              yield_in_plain_lock, check_held, lock_and_unlock};
    /* A plain lock has no frame, so only its stack identifies its coroutine. */
    size_t holding_function_count = has_shared_stack ? 2 : 3;
    for (int holder = 0; holder < 2; holder++) {
        for (size_t first = 0; first < holding_function_count; first++) {
            start_coroutine(holder, functions[first], "key");
            for (size_t second = 0; second < COUNT_OF(functions); second++) {
                start_coroutine(1 - holder, functions[second], "key");
                assert_finished(1 - holder, LOCKED_DEADLOCK, -1);
            }
            assert_int_equal(check_held("key"), -1);
            assert_status(locked_last_status(), LOCKED_DEADLOCK);
            assert_true(is_locked("key"));
            resume(holder);
            assert_finished(holder, LOCKED_OK, 1);
            assert_false(is_locked("key"));
        }
    }
}

TEST(a_second_coroutine_is_refused_and_the_first_still_nests) {
    check_exclusion();
}

TEST(coroutines_on_parts_of_the_threads_stack_exclude_each_other) {
    char local_stacks[COROUTINE_COUNT][STACK_SIZE];
    stacks = local_stacks;
    check_exclusion();
    stacks = static_stacks;
}

TEST(a_coroutine_does_not_reenter_a_plain_lock_of_the_threads_stack) {
    assert_ok(locked_lock("key", nullptr));
    start_coroutine(0, lock_and_unlock, "key");
    assert_finished(0, LOCKED_DEADLOCK, -1);
    start_coroutine(0, check_held, "key");
    assert_finished(0, LOCKED_DEADLOCK, -1);
    assert_int_equal(lock_and_unlock("key"), 1);
    assert_ok(locked_unlock("key", nullptr));
}

static int query_still_held(const char *) {
    return locked_still_held();
}

static int unlock_key(const char *key) {
    return locked_unlock(key, nullptr) == LOCKED_OK;
}

TEST(a_coroutine_can_check_and_unlock_a_plain_lock_of_the_threads_stack) {
    assert_ok(locked_lock("key", nullptr));
    start_coroutine(0, query_still_held, "key");
    assert_finished(0, LOCKED_OK, 1);
    start_coroutine(0, unlock_key, "key");
    assert_finished(0, LOCKED_OK, 1);
    assert_false(is_locked("key"));
}

#ifdef __x86_64__
/* minicoro's entry function has such a return address, and never returns. */
[[gnu::noinline]] static int lock_with_unmapped_return_address(const char *key) {
    volatile uintptr_t *return_slot = (uintptr_t *)__builtin_frame_address(0) + 1;
    uintptr_t return_address = *return_slot;
    *return_slot = 0xdeaddeaddeaddead;
    int result = yield_in_plain_lock(key);
    *return_slot = return_address;
    return result;
}

TEST(a_coroutines_stack_may_end_in_an_unmapped_return_address) {
    start_coroutine(0, lock_with_unmapped_return_address, "key");
    start_coroutine(1, lock_with_unmapped_return_address, "key");
    assert_finished(1, LOCKED_DEADLOCK, -1);
    resume(0);
    assert_finished(0, LOCKED_OK, 1);
}

TEST(a_part_of_the_threads_stack_may_end_in_an_unmapped_return_address) {
    char local_stacks[1][STACK_SIZE];
    stacks = local_stacks;
    start_coroutine(0, lock_with_unmapped_return_address, "key");
    stacks = static_stacks;
    switch_to(0);
    assert_finished(0, LOCKED_OK, 1);
}
#endif

/* AddressSanitizer's shadow memory does not follow a stack that is copied. */
static void share_stack(void) {
#ifdef __SANITIZE_ADDRESS__
    skip();
#endif
    has_shared_stack = true;
}

TEST(coroutines_that_share_one_stack_exclude_each_other) {
    share_stack();
    check_exclusion();
    has_shared_stack = false;
    assert_false(was_logged("abandoned"));
}

CACHED(keys = "%s", ttl = 60000, fail = -1)
static int get_first_byte(const char *key) {
    yield();
    return key[0];
}

static int cached_value;

CACHED(keys = "%s", ttl = 60000, fail = -1)
static int get_value(const char *key [[maybe_unused]]) {
    return cached_value;
}

EVICTS(keys = "%s")
static int yield_before_eviction(const char *key [[maybe_unused]]) {
    yield();
    return 1;
}

TEST(coroutines_that_share_one_stack_cache_their_own_results) {
    share_stack();
    start_coroutine(0, get_first_byte, "a");
    start_coroutine(1, get_first_byte, "b");
    resume(0);
    resume(1);
    start_coroutine(0, get_first_byte, "a");
    start_coroutine(1, get_first_byte, "b");
    has_shared_stack = false;
    assert_finished(0, LOCKED_OK, 'a');
    assert_finished(1, LOCKED_OK, 'b');
}

TEST(coroutines_that_share_one_stack_evict_their_own_keys) {
    share_stack();
    start_coroutine(0, yield_before_eviction, "a");
    start_coroutine(1, yield_before_eviction, "b");
    resume(0);
    cached_value = 1;
    assert_int_equal(get_value("b"), 1);
    cached_value = 2;
    resume(1);
    has_shared_stack = false;
    assert_int_equal(get_value("b"), 2);
    assert_finished(0, LOCKED_OK, 1);
    assert_finished(1, LOCKED_OK, 1);
}

LOCKED(keys = "%s", fail = -1)
static int start_coroutine_in_body(const char *key) {
    char local_stacks[1][STACK_SIZE];
    stacks = local_stacks;
    start_coroutine(0, check_held, key);
    stacks = static_stacks;
    return check_held(key);
}

TEST(a_coroutine_is_not_nested_in_the_body_that_resumes_it) {
    assert_int_equal(start_coroutine_in_body("key"), 1);
    assert_ok(locked_last_status());
    assert_finished(0, LOCKED_DEADLOCK, -1);
}

TEST(coroutines_end_their_calls_in_any_order) {
    const char *const keys[] = {"a", "b", "c"};
    const int permutations[][COROUTINE_COUNT] = {{0, 1, 2}, {2, 1, 0}, {1, 0, 2}, {1, 2, 0}};
    for (size_t i = 0; i < COUNT_OF(permutations); i++) {
        for (int index = 0; index < COROUTINE_COUNT; index++)
            start_coroutine(index, yield_in_function, keys[index]);
        for (int step = 0; step < COROUTINE_COUNT; step++) {
            int index = permutations[i][step];
            assert_true(is_locked(keys[index]));
            resume(index);
            assert_finished(index, LOCKED_OK, 1);
            assert_false(is_locked(keys[index]));
        }
    }
    assert_false(was_logged("abandoned"));
}

LOCKED(keys = "%s", mode = read, fail = -1)
static int yield_as_reader(const char *key [[maybe_unused]]) {
    yield();
    return locked_still_held();
}

TEST(coroutines_share_a_read_lock_until_the_last_ends) {
    start_coroutine(0, yield_as_reader, "key");
    start_coroutine(1, yield_as_reader, "key");
    resume(0);
    assert_finished(0, LOCKED_OK, 1);
    assert_true(is_locked("key"));
    resume(1);
    assert_finished(1, LOCKED_OK, 1);
    assert_false(is_locked("key"));
}

static int yield_as_plain_reader(const char *key) {
    if (locked_lock(key, WITH(.mode = LOCKED_READ)) != LOCKED_OK)
        return -1;
    yield();
    bool is_held = locked_held_by_me(key, nullptr);
    return unlock_key(key) && is_held;
}

TEST(each_coroutine_unlocks_its_own_plain_read_lock) {
    start_coroutine(0, yield_as_plain_reader, "key");
    start_coroutine(1, yield_as_plain_reader, "key");
    assert_false(locked_still_held() || locked_held_by_me("key", nullptr));
    resume(0);
    assert_finished(0, LOCKED_OK, 1);
    assert_true(is_locked("key"));
    resume(1);
    assert_finished(1, LOCKED_OK, 1);
    assert_false(is_locked("key"));
}

TEST(each_coroutine_that_shares_a_read_lock_confirms_it) {
    start_coroutine(0, yield_as_reader, "key");
    start_coroutine(1, yield_as_reader, "key");
    server_execute(server, "DEL lock:key");
    resume(1);
    resume(0);
    assert_status(coroutines[1].status, LOCKED_LOST);
    assert_status(coroutines[0].status, LOCKED_LOST);
}

LOCKED(keys = "%s", fenced = true, fail = -1)
static int keep_token_across_yield(const char *key [[maybe_unused]]) {
    uint64_t token = locked_token();
    yield();
    return token != 0 && locked_token() == token && locked_still_held();
}

TEST(queries_answer_for_the_calling_coroutine_only) {
    start_coroutine(0, keep_token_across_yield, "a");
    start_coroutine(1, keep_token_across_yield, "b");
    assert_false(locked_still_held());
    assert_false(locked_held_by_me("a", nullptr));
    assert_int_equal(locked_token(), 0);
    assert_ok(locked_force_unlock("b", nullptr, nullptr));
    resume(0);
    assert_finished(0, LOCKED_OK, 1);
    resume(1);
    assert_finished(1, LOCKED_LOST, 0);
}

static jmp_buf escape;

LOCKED(keys = "%s", fail = -1)
static int jump_if(const char *key [[maybe_unused]], bool jumps) {
    if (jumps)
        longjmp(escape, 1);
    return 1;
}

/* The padding is not initialized, so what earlier calls left in it stays. */
static int call_below_padding(size_t padding_size, const char *key, bool jumps) {
    void *volatile padding = __builtin_alloca(padding_size);
    return jump_if(key, jumps) + (padding == nullptr);
}

static int abandon_and_call_again(const char *key) {
    if (!setjmp(escape))
        jump_if(key, true);
    return jump_if(key, false);
}

static int abandon_and_query_in_child(void *, int) {
    uint64_t mark = locked_mark();
    if (!setjmp(escape))
        jump_if("key", true);
    pid_t child = fork();
    if (child == 0) {
        alarm(10);
        _exit(locked_still_held());
    }
    int wait_status = -1;
    REQUIRE(waitpid(child, &wait_status, 0) == child);
    REQUIRE_OK(locked_unwind(mark));
    return wait_status;
}

/* It precedes the other tests that jump on a second thread, whose entry point is looked up once. */
TEST(an_abandoned_call_is_recognized_without_the_event_loop) {
#ifdef __SANITIZE_THREAD__
    skip(); /* it allows no new thread in the child of a multithreaded process */
#endif
    assert_int_equal(tasks_run(1, abandon_and_query_in_child, nullptr), 0);
}

TEST(the_next_call_releases_and_logs_an_abandoned_hold) {
    assert_int_equal(abandon_and_call_again("key"), 1);
    assert_ok(locked_last_status());
    assert_false(is_locked("key"));
    assert_true(was_logged("abandoned"));
}

TEST(a_hold_that_is_abandoned_in_a_coroutine_stays_until_it_is_unwound) {
    uint64_t mark = locked_mark();
    start_coroutine(0, abandon_and_call_again, "key");
    assert_finished(0, LOCKED_DEADLOCK, -1);
    assert_true(is_locked("key"));
    assert_ok(locked_unwind(mark));
    assert_false(is_locked("key"));
}

static int abandon_far_down_the_stack(void *, int) {
    if (!setjmp(escape))
        call_below_padding(STACK_SIZE, "key", true);
    REQUIRE(!locked_still_held());
    REQUIRE(lock_and_unlock("another") == 1);
    return is_locked("key");
}

TEST(a_call_on_another_key_releases_a_hold_in_the_unused_stack) {
    assert_int_equal(abandon_far_down_the_stack(nullptr, 0), 0);
    assert_int_equal(tasks_run(1, abandon_far_down_the_stack, nullptr), 0);
}

TEST(a_hold_that_may_be_a_suspended_coroutines_is_neither_entered_nor_released) {
    if (!setjmp(escape))
        call_below_padding(STACK_SIZE, "key", true);
    assert_int_equal(call_below_padding(2 * STACK_SIZE, "key", false), -1);
    assert_status(locked_last_status(), LOCKED_DEADLOCK);
    assert_true(is_locked("key"));
    assert_int_equal(jump_if("key", false), 1);
    assert_false(is_locked("key"));
}

LOCKED(keys = "%s", fail = -1)
static int catch_jump_in_body(const char *key) {
    if (!setjmp(escape))
        jump_if("inner", true);
    return check_held(key) == 1 && is_locked(key) && !is_locked("inner");
}

TEST(the_call_that_catches_a_jump_keeps_its_hold) {
    assert_int_equal(catch_jump_in_body("outer"), 1);
    assert_ok(locked_last_status());
    assert_false(is_locked("outer"));
}
