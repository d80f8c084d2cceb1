/* The holds of a process that calls exit(), also from a signal handler. */
#include "zookeeper_store/fixture.h"

#include <malloc.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zookeeper/zookeeper.h>

/* The session outlasts every wait, so its expiry cannot be what frees a key. */
#define LONG_SESSION "timeout=20000&watchdog=300000"

struct exit_state {
    atomic_int closer_pid;
    atomic_bool is_holding, may_exit;
    bool stops_after_fork;
    bool fails_to_fork;
};

static struct exit_state *state;
static thread_local bool should_interrupt_request;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*,readability-identifier-naming): for --wrap
pid_t __real__Fork(void);
pid_t __wrap__Fork(void);

pid_t __wrap__Fork(void) {
    pid_t pid = state->fails_to_fork ? -1 : __real__Fork();
    if (pid > 0)
        state->closer_pid = pid;
    if (pid > 0 && state->stops_after_fork)
        (void)raise(SIGSTOP);
    return pid;
}

typeof(zoo_amulti) __real_zoo_amulti, __wrap_zoo_amulti;

int __wrap_zoo_amulti(zhandle_t *handle, int count, const zoo_op_t *operations,
                      zoo_op_result_t *results, void_completion_t completion, const void *data) {
    if (should_interrupt_request)
        (void)raise(SIGTERM);
    return __real_zoo_amulti(handle, count, operations, results, completion, data);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl*,readability-identifier-naming)

enum holder : uint8_t {
    HOLDER_EXITING_THREAD,
    HOLDER_OTHER_THREAD,
    HOLDER_OWNER_HANDLE
};

static void *hold_key(void *) {
    REQUIRE(locked_lock("k", OPTIONS(nullptr)) == LOCKED_OK);
    state->is_holding = true;
    sleep_ms(10L * TEST_TIMEOUT_MS);
    return nullptr;
}

static int exit_with_holder(void *shared, int holder) {
    static struct locked_owner *owner;
    state = shared;
    if (holder == HOLDER_OTHER_THREAD) {
        pthread_t thread;
        REQUIRE(pthread_create(&thread, nullptr, hold_key, nullptr) == 0);
    } else {
        owner = holder == HOLDER_OWNER_HANDLE ? locked_owner_new() : nullptr;
        REQUIRE(locked_lock("k", OPTIONS(nullptr, .owner = owner)) == LOCKED_OK);
        state->is_holding = true;
    }
    WAIT_UNTIL(state->is_holding && state->may_exit);
    return 0;
}

static void prepare_child(int port, const char *settings) {
    char *url = format_url(port, "", settings);
    set_locked_url(url, nullptr);
    free(url);
    state = shared_allocate(sizeof *state);
}

static pid_t start_holder(enum holder holder, int port, const char *settings) {
    prepare_child(port, settings);
    pid_t child = child_start(exit_with_holder, state, holder);
    assert_becomes_true(state->is_holding);
    return child;
}

TEST(exit_starts_no_process_if_no_hold_remains) {
    pid_t child = start_holder(HOLDER_EXITING_THREAD, ensemble->servers[0].port, LONG_SESSION);
    state->may_exit = true;
    assert_int_equal(process_wait(child), 0);
    assert_int_equal(state->closer_pid, 0);
    shared_free(state);
}

TEST(exit_ends_the_holds_of_other_threads_and_of_owner_handles) {
    for (enum holder holder = HOLDER_OTHER_THREAD; holder <= HOLDER_OWNER_HANDLE; holder++) {
        pid_t child = start_holder(holder, ensemble->servers[0].port, LONG_SESSION);
        state->may_exit = true;
        assert_int_equal(process_wait(child), 0);
        assert_becomes_true(count_children("k") == 0);
        shared_free(state);
    }
}

static bool has_descriptor(pid_t pid, int fd) {
    char *path = format_string("/proc/%d/fd/%d", pid, fd);
    bool exists = access(path, F_OK) == 0;
    free(path);
    return exists;
}

TEST(exit_keeps_the_session_until_the_process_has_ended_and_then_uses_any_server) {
    struct fault_proxy *other =
        proxy_start_for_protocol(ensemble->servers[0].port, PROXY_ZOOKEEPER_CLIENT);
    char *settings = format_string(LONG_SESSION "&addr=127.0.0.1:%d", proxy_get_port(other));
    pid_t child = start_holder(HOLDER_OTHER_THREAD, proxy_get_port(proxy), settings);
    free(settings);
    state->stops_after_fork = true;
    state->may_exit = true;
    siginfo_t info = {};
    assert_int_equal(waitid(P_PID, (id_t)child, &info, WSTOPPED | WEXITED | WNOWAIT), 0);
    assert_int_equal(info.si_code, CLD_STOPPED);
    assert_status(locked_lock("k", OPTIONS(client_b, .wait = 300)), LOCKED_BUSY);
    assert_true(has_descriptor(child, STDERR_FILENO));
    assert_becomes_true(!has_descriptor(state->closer_pid, STDERR_FILENO));
    proxy_refuse(proxy_get_counts(other).open > 0 ? other : proxy);
    process_kill(child);
    assert_ok(locked_lock("k", OPTIONS(client_b)));
    proxy_stop(other);
    shared_free(state);
}

#ifdef __SANITIZE_THREAD__
/* By default it reports exit() in a handler. */
const char *__tsan_default_options(void);
[[gnu::visibility("default")]] const char *__tsan_default_options(void) {
    return "report_signal_unsafe=0";
}
#endif

constexpr int SIGNAL_EXIT_STATUS = 7;

static void exit_on_signal(int) {
    exit(SIGNAL_EXIT_STATUS); // NOLINT(bugprone-signal-handler): programs do this
}

/* Takes "own" on this thread and "k" on another. */
static void take_locks_with_signal_handler(void *shared) {
    state = shared;
    (void)signal(SIGTERM, exit_on_signal);
    pthread_t thread;
    REQUIRE(pthread_create(&thread, nullptr, hold_key, nullptr) == 0);
    WAIT_UNTIL(state->is_holding);
    REQUIRE(locked_lock("own", OPTIONS(nullptr)) == LOCKED_OK);
}

static int exit_inside_request(void *shared, int) {
    take_locks_with_signal_handler(shared);
    should_interrupt_request = true;
    /* Another thread sends the write if one is in flight. */
    while (locked_lock("busy", OPTIONS(nullptr)) == LOCKED_OK)
        locked_unlock("busy", OPTIONS(nullptr));
    return 0;
}

TEST(exit_inside_a_request_ends_every_hold) {
    prepare_child(ensemble->servers[0].port, LONG_SESSION);
    assert_int_equal(process_wait(child_start(exit_inside_request, state, 0)), SIGNAL_EXIT_STATUS);
    assert_becomes_true(count_children("own") + count_children("k") + count_children("busy") == 0);
    shared_free(state);
}

/* As in a container, where the closer ends with the process. */
TEST(exit_inside_a_request_releases_its_own_holds_without_the_closer) {
    prepare_child(ensemble->servers[0].port, LONG_SESSION);
    state->fails_to_fork = true;
    assert_int_equal(process_wait(child_start(exit_inside_request, state, 0)), SIGNAL_EXIT_STATUS);
    assert_becomes_true(count_children("own") + count_children("busy") == 0);
    assert_int_equal(count_children("k"), 1);
    shared_free(state);
}

/* A sanitizer has an allocator of its own. */
#if !defined __SANITIZE_ADDRESS__ && !defined __SANITIZE_THREAD__
static ssize_t raise_signal(void *, const char *, size_t size) {
    (void)raise(SIGTERM);
    return (ssize_t)size;
}

static int exit_inside_shared_arena(void *shared, int) {
    REQUIRE(mallopt(M_ARENA_MAX, 1) == 1);
    take_locks_with_signal_handler(shared);
    FILE *stream = fopencookie(nullptr, "w", (cookie_io_functions_t){.write = raise_signal});
    REQUIRE(stream != nullptr && setvbuf(stream, nullptr, _IONBF, 0) == 0);
    stderr = stream;
    malloc_stats(); /* writes to stderr under the arena's mutex */
    return 0;
}

TEST(exit_inside_an_arena_that_all_threads_share_ends_every_hold) {
    prepare_child(ensemble->servers[0].port, LONG_SESSION);
    pid_t child = child_start(exit_inside_shared_arena, state, 0);
    assert_int_equal(process_wait(child), SIGNAL_EXIT_STATUS);
    assert_becomes_true(count_children("own") + count_children("k") == 0);
    shared_free(state);
}
#endif
