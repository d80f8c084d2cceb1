/* exit() from a signal handler that interrupts a call of the library, or malloc(). */
#include "integration/fixture/actors.h"

#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXIT_STATUS = 7,
    LAST_LEASE_MS = 1500,
    MAX_REMAINING_MS = 2000,
    SLOW_THREAD_DELAY_MS = 250, /* long enough for its mutex to count as abandoned */
    BATCH_SIZE = 12,
    RIVAL_COUNT = 3,
    CALLBACK_WORKER_COUNT = 4
};

#ifdef __SANITIZE_THREAD__
/* By default it sleeps for a second after the exit handlers, and reports exit() in a handler. */
const char *__tsan_default_options(void);
[[gnu::visibility("default")]] const char *__tsan_default_options(void) {
    return "atexit_sleep_ms=0:report_signal_unsafe=0";
}

/* A frozen shard is read without its mutex, whose owner is blocked and so publishes nothing. */
const char *__tsan_default_suppressions(void);
[[gnu::visibility("default")]] const char *__tsan_default_suppressions(void) {
    return "race:locked_shorten_leases";
}
#endif

struct scenario {
    bool has_rivals;           /* other threads contend for the key of the interrupted calls */
    atomic_bool has_completed; /* a child has passed every interruption point */
};

/* The thread gets SIGTERM at this many interruption points from now; never if it is 0. */
static thread_local int points_until_signal;

static void pass_interruption_point(void) {
    if (points_until_signal > 0 && --points_until_signal == 0)
        (void)raise(SIGTERM);
}

int __real_pthread_mutex_unlock(pthread_mutex_t *mutex);
int __wrap_pthread_mutex_unlock(pthread_mutex_t *mutex);

int __wrap_pthread_mutex_unlock(pthread_mutex_t *mutex) {
    pass_interruption_point();
    int error_number = __real_pthread_mutex_unlock(mutex);
    pass_interruption_point();
    return error_number;
}

static void exit_on_signal(int) {
    exit(EXIT_STATUS); // NOLINT(bugprone-signal-handler): programs do this
}

static long long get_ttl_ms(const char *name, int index) {
    return server_get_integer(server, "PTTL lock:%s:%d", name, index);
}

/* For a child that started after `start_ms`. On a loaded machine the lease may have ended since. */
static void assert_last_lease(const char *name, int index, int64_t start_ms) {
    long long ttl_ms = get_ttl_ms(name, index);
    assert_true(ttl_ms <= MAX_REMAINING_MS);
    assert_true(ttl_ms > 0 || get_time_ms() - start_ms >= LAST_LEASE_MS - 1);
}

static int hold_until_process_ends(void *is_holding, int index) {
    LOCKED_BLOCK(1, WITH(), "thread:%d", index);
    *(atomic_bool *)is_holding = true;
    for (;;)
        pause();
}

static void start_other_holder(int index) {
    static atomic_bool is_holding;
    task_start(hold_until_process_ends, &is_holding, index);
    WAIT_UNTIL(is_holding);
}

static int lock_busy_key(int index, enum locked_release_mode release) {
    LOCKED_BLOCK(1, WITH(.release = release), "busy:%d", index);
    return 0;
}

static int lock_repeatedly(void *, int index) {
    while (lock_busy_key(index, LOCKED_RELEASE_SYNC) == 0)
        continue;
    return 1;
}

CACHED(keys = "price:%d", ttl = 600000, args = (index))
static int get_price(int index, int stored_price) {
    (void)index;
    return stored_price;
}

EVICTS(keys = "price:%d", args = (index))
static int interrupt_calls(int index) {
    points_until_signal = index + 1;
    lock_busy_key(index, LOCKED_RELEASE_SYNC);
    LOCKED_BLOCK(1, WITH(), "own:%d", index);
    return lock_busy_key(index, LOCKED_RELEASE_ASYNC);
}

/* It gets the signal at interruption point `index`. The last points are in exit() itself. */
static int run_interrupted_child(void *shared, int index) {
    struct scenario *scenario = shared;
    (void)signal(SIGTERM, exit_on_signal);
    start_other_holder(index);
    LOCKED_BLOCK(1, WITH(), "own:%d", index);
    LOCKED_BLOCK(1, WITH(.at_least = 60000), "kept:%d", index);
    REQUIRE(get_price(index, 1) == 1);
    for (int i = 0; scenario->has_rivals && i < RIVAL_COUNT; i++)
        task_start(lock_repeatedly, nullptr, index);
    interrupt_calls(index);
    scenario->has_completed = true;
    exit(EXIT_STATUS);
}

static void check_keys(const struct scenario *scenario, int index) {
    assert_int_equal(get_ttl_ms("own", index), -2);
    assert_true(get_ttl_ms("busy", index) <= (scenario->has_rivals ? MAX_REMAINING_MS : -2));
    assert_true(get_ttl_ms("thread", index) <= MAX_REMAINING_MS);
    assert_in_range(get_ttl_ms("kept", index), 30000, 60001);
    assert_int_equal(get_price(index, 2), 2);
}

static void run_batch(struct scenario *scenario, int first_index, int index_step) {
    pid_t children[BATCH_SIZE];
    for (int i = 0; i < BATCH_SIZE; i++)
        children[i] = child_start(run_interrupted_child, scenario, first_index + i * index_step);
    for (int i = 0; i < BATCH_SIZE; i++)
        assert_int_equal(process_wait(children[i]), EXIT_STATUS);
    for (int i = 0; i < BATCH_SIZE; i++)
        check_keys(scenario, first_index + i * index_step);
}

TEST(exit_at_each_mutex_of_a_call_ends_the_holds_and_evicts) {
    struct scenario *scenario = shared_allocate(sizeof *scenario);
    for (int first_index = 0; !scenario->has_completed; first_index += BATCH_SIZE)
        run_batch(scenario, first_index, 1);
    shared_free(scenario);
}

TEST(exit_during_a_contended_call_leaves_no_long_lease) {
    struct scenario *scenario = shared_allocate(sizeof *scenario);
    scenario->has_rivals = true;
    run_batch(scenario, 0, 3);
    shared_free(scenario);
}

struct slow_thread {
    atomic_bool is_delayed, is_in_body;
};

static struct slow_thread *slow_thread; /* of this child */

static void delay_on_signal(int) {
    slow_thread->is_delayed = true;
    poll(nullptr, 0, SLOW_THREAD_DELAY_MS);
}

static int lock_with_delay(void *, int index) {
    points_until_signal = index + 1;
    lock_busy_key(index, LOCKED_RELEASE_SYNC);
    LOCKED_BLOCK(1, WITH(), "busy:%d", index);
    slow_thread->is_in_body = true;
    for (;;)
        pause();
}

static int exit_during_slow_call(void *threads, int index) {
    slow_thread = (struct slow_thread *)threads + index % BATCH_SIZE;
    (void)signal(SIGTERM, delay_on_signal);
    start_other_holder(index);
    LOCKED_BLOCK(1, WITH(), "own:%d", index);
    task_start(lock_with_delay, nullptr, index);
    WAIT_UNTIL(slow_thread->is_delayed || slow_thread->is_in_body);
    exit(EXIT_STATUS);
}

TEST(exit_keeps_the_keys_of_a_thread_that_is_slow_under_a_mutex) {
    bool has_completed = false;
    for (int first_index = 0; !has_completed; first_index += BATCH_SIZE) {
        struct slow_thread *threads = shared_allocate(BATCH_SIZE * sizeof *threads);
        int64_t start_ms = get_time_ms();
        pid_t children[BATCH_SIZE];
        for (int i = 0; i < BATCH_SIZE; i++)
            children[i] = child_start(exit_during_slow_call, threads, first_index + i);
        for (int i = 0; i < BATCH_SIZE; i++) {
            assert_int_equal(process_wait(children[i]), EXIT_STATUS);
            assert_int_equal(get_ttl_ms("own", first_index + i), -2);
            assert_last_lease("thread", first_index + i, start_ms);
            if (threads[i].is_in_body)
                assert_last_lease("busy", first_index + i, start_ms);
            has_completed |= !threads[i].is_delayed;
        }
        shared_free(threads);
    }
}

static int share_key_until_process_ends(void *is_holding, int) {
    LOCKED_BLOCK(1, WITH(.mode = LOCKED_READ), "shared:0");
    *(atomic_bool *)is_holding = true;
    for (;;)
        pause();
}

static int exit_under_mutex_of_shared_key(void *, int) {
    static atomic_bool is_holding;
    (void)signal(SIGTERM, exit_on_signal);
    LOCKED_BLOCK(1, WITH(.mode = LOCKED_READ), "shared:0");
    task_start(share_key_until_process_ends, &is_holding, 0);
    WAIT_UNTIL(is_holding);
    points_until_signal = 1;
    return (int)locked_lock("shared:0", WITH(.mode = LOCKED_READ));
}

TEST(exit_keeps_a_key_whose_body_runs_on_another_thread) {
    int64_t start_ms = get_time_ms();
    pid_t child = child_start(exit_under_mutex_of_shared_key, nullptr, 0);
    assert_int_equal(process_wait(child), EXIT_STATUS);
    assert_last_lease("shared", 0, start_ms);
}

static bool should_unblock_in_child;

static void unblock_signals_in_child(void) {
    sigset_t signals;
    sigemptyset(&signals);
    if (should_unblock_in_child)
        pthread_sigmask(SIG_SETMASK, &signals, nullptr);
}

/* Before the first call of the library, whose handler therefore runs later in the child. */
[[gnu::constructor]] static void register_fork_handler(void) {
    pthread_atfork(nullptr, nullptr, unblock_signals_in_child);
}

static int count_blocked_signals_in_child(void *, int) {
    LOCKED_BLOCK(1, WITH(), "own:0");
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    should_unblock_in_child = true;
    pid_t child = fork();
    if (child == 0) {
        pthread_sigmask(SIG_BLOCK, nullptr, &signals);
        _exit(sigismember(&signals, SIGTERM) + sigismember(&signals, SIGINT));
    }
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && WIFEXITED(status));
    return WEXITSTATUS(status);
}

TEST(a_fork_handler_of_the_program_can_unblock_signals) {
    assert_int_equal(process_wait(child_start(count_blocked_signals_in_child, nullptr, 0)), 0);
}

/* A sanitizer has an allocator of its own. */
#if !defined __SANITIZE_ADDRESS__ && !defined __SANITIZE_THREAD__
static void block_callback_worker(const char *, size_t, void *blocked_count) {
    ++*(atomic_int *)blocked_count;
    for (;;)
        pause();
}

static ssize_t raise_signal_once(void *has_raised, const char *, size_t size) {
    if (!atomic_exchange((atomic_bool *)has_raised, true))
        (void)raise(SIGTERM);
    return (ssize_t)size;
}

static int exit_inside_allocator(void *, int) {
    static atomic_int blocked_count;
    static atomic_bool has_raised;
    (void)signal(SIGTERM, exit_on_signal);
    locked_on_lost(block_callback_worker, &blocked_count);
    start_other_holder(0);
    LOCKED_BLOCK(1, WITH(), "own:0");
    for (int i = 0; i < CALLBACK_WORKER_COUNT; i++)
        REQUIRE_OK(locked_lock((char[]){(char)('a' + i), '\0'}, WITH(.lease = 500)));
    WAIT_UNTIL(blocked_count == CALLBACK_WORKER_COUNT);
    FILE *stream =
        fopencookie(&has_raised, "w", (cookie_io_functions_t){.write = raise_signal_once});
    REQUIRE(stream != nullptr && setvbuf(stream, nullptr, _IONBF, 0) == 0);
    stderr = stream;
    malloc_stats(); /* writes to stderr under the mutex of this thread's arena */
    return 0;
}

TEST(exit_inside_the_allocator_needs_no_callback_worker) {
    assert_int_equal(process_wait(child_start(exit_inside_allocator, nullptr, 0)), EXIT_STATUS);
    assert_int_equal(get_ttl_ms("own", 0), -2);
    assert_true(get_ttl_ms("thread", 0) <= MAX_REMAINING_MS);
}
#endif
