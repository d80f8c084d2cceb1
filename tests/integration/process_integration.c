/* Fork, exec and signals. */
#include "integration/fixture/actors.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

/* ThreadSanitizer cannot follow threads that are started after a fork of several threads. */
#if defined(LOCKED_UNDER_TSAN)
enum {
    CHILD_MAY_LOCK = false
};
#else
enum {
    CHILD_MAY_LOCK = true
};
#endif

static int64_t get_remaining_ms(const char *key) {
    int64_t remaining_ms = 0;
    REQUIRE_OK(locked_remaining(key, nullptr, &remaining_ms));
    return remaining_ms;
}

TEST_WITH(a_forked_child_inherits_no_lock_and_disturbs_none, SHORT_WATCHDOG) {
    assert_ok(locked_lock("key", nullptr));
    assert_ok(locked_lock("handle", AS(local_peer)));
    pid_t child = process_fork();
    if (child == 0) {
        REQUIRE(!locked_still_held() && !locked_held_by_me("key", nullptr));
        REQUIRE(!locked_owner_still_held(local_peer.owner));
        if (CHILD_MAY_LOCK) {
            REQUIRE(locked_unlock("key", nullptr) != LOCKED_OK);
            REQUIRE(locked_try_lock("key", nullptr) == LOCKED_BUSY);
            locked_owner_free(local_peer.owner);
            REQUIRE_OK(locked_lock("own", nullptr));
            WAIT_UNTIL(get_remaining_ms("own") < WATCHDOG_MS - 200);
            WAIT_UNTIL(get_remaining_ms("own") > WATCHDOG_MS - 200); /* it was renewed */
            REQUIRE_OK(locked_unlock("own", nullptr));
            REQUIRE_OK(locked_shutdown(TEST_TIMEOUT_MS));
        }
        _exit(0);
    }
    assert_int_equal(process_wait(child), 0);
    assert_ok(locked_unlock("key", nullptr));
    assert_ok(locked_unlock("handle", AS(local_peer)));
}

static atomic_bool should_stop;
static atomic_int cycle_count;

static enum locked_status lock_repeatedly(const char *key, const struct locked_options *options) {
    while (!should_stop && locked_lock(key, options) == LOCKED_OK &&
           locked_unlock(key, options) == LOCKED_OK)
        cycle_count++;
    return locked_last_status();
}

/* Sanitizers' allocators are themselves not safe to use after a fork among busy threads. */
#if !defined(LOCKED_UNDER_SANITIZER)
TEST(forking_among_busy_threads_is_safe) {
    should_stop = false;
    struct attempt *threads[] = {start_attempt(lock_repeatedly, "key", WITH()),
                                 start_attempt(lock_repeatedly, "key", WITH()),
                                 start_attempt(lock_repeatedly, "another", WITH())};
    for (int i = 0; i < 20; i++) {
        pid_t child = process_fork();
        if (child == 0) {
            REQUIRE_OK(locked_lock("key", WITH()));
            REQUIRE_OK(locked_unlock("key", nullptr));
            _exit(0);
        }
        assert_int_equal(process_wait(child), 0);
    }
    should_stop = true;
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_ok(join_attempt(threads[i]));
}
#endif

static int fork_and_wait(void *argument, int index) {
    (void)argument, (void)index;
    pid_t child = fork(); /* process_fork() would wait too, to flush the certificate's stream */
    if (child == 0)
        _exit(0);
    return waitpid(child, nullptr, 0) != child;
}

/* A child would find OpenSSL's locks held for good. A pipe for a certificate keeps a thread there.
 */
TEST(a_fork_waits_while_a_thread_is_inside_openssl) {
    int pipe_fds[2];
    assert_int_equal(pipe2(pipe_fds, O_CLOEXEC), 0);
    char *url = format_string("rediss://127.0.0.1:%d?tls_ca=/dev/fd/%d", server->port, pipe_fds[0]);
    reconfigure(url, nullptr);
    assert_int_equal(write(pipe_fds[1], "\n", 1), 1);
    struct attempt *connecting_call = start_attempt(locked_lock, "key", WITH());
    assert_becomes_true(poll(&(struct pollfd){pipe_fds[0], POLLIN, 0}, 1, 0) == 0);

    struct task *forker = task_start(fork_and_wait, nullptr, 0);
    sleep_ms(100);
    bool forked_early = task_is_done(forker);
    close(pipe_fds[1]);
    assert_int_equal(task_join(forker), 0);
    assert_status(join_attempt(connecting_call), LOCKED_INVALID);
    close(pipe_fds[0]);
    free(url);
    assert_false(forked_early);
}

static int count_inherited_descriptors(void *shared, int index) {
    (void)shared, (void)index;
    return count_descriptors();
}

TEST(no_descriptor_survives_an_exec) {
    int before = process_wait(child_start(count_inherited_descriptors, nullptr, 0));
    struct locked_pending *pending = nullptr;
    assert_ok(locked_lock("key", AS(peer_a)));
    assert_ok(
        locked_lock_async((const char *[]){"key"}, 1, AS(local_peer), nullptr, nullptr, &pending));
    assert_true(locked_pending_fd(pending) >= 0);
    assert_becomes_true(count_subscribers("redisson_lock__channel:{lock:key}") == 1);
    int after = process_wait(child_start(count_inherited_descriptors, nullptr, 0));
    locked_cancel(pending);
    assert_status(locked_finish(pending), LOCKED_INTERRUPTED);
    assert_int_equal(after, before);
}

TEST(writing_to_a_dead_server_raises_no_signal) {
    struct sigaction action;
    signal(SIGPIPE, SIG_DFL);
    reconfigure(server->unix_url, "timeout=200");
    assert_ok(locked_lock("key", nullptr));
    server_kill(server);
    assert_status(locked_unlock("key", nullptr), LOCKED_LOST);
    sigaction(SIGPIPE, nullptr, &action);
    assert_true(action.sa_handler == SIG_DFL);
    assert_ok(locked_shutdown(0)); /* given time, it would keep repeating the release */
}

static void do_nothing(int number) {
    (void)number;
}

TEST(signals_neither_end_a_wait_nor_fail_a_request) {
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = do_nothing}, nullptr);
    should_stop = false;
    assert_ok(locked_lock("key", AS(peer_a)));
    int64_t start = get_time_ms();
    struct attempt *waiter = start_attempt(locked_lock, "key", WITH(.wait = 300));
    struct attempt *busy = start_attempt(lock_repeatedly, "another", WITH());
    while (!waiter->ended_ms) {
        pthread_kill(task_get_thread(waiter->task), SIGUSR2);
        pthread_kill(task_get_thread(busy->task), SIGUSR2);
        sleep_us(300);
    }
    should_stop = true;
    assert_busy(join_attempt(waiter));
    assert_true(waiter->ended_ms - start >= 300);
    assert_ok(join_attempt(busy));
}

/* A library thread with the signal unblocked would take it, and the process would die. */
TEST(library_threads_leave_signals_to_the_program) {
    assert_ok(locked_lock("key", WITH(.lease = 300)));
    assert_becomes_true(count_losses() == 1);
    sigset_t term;
    sigemptyset(&term);
    sigaddset(&term, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &term, nullptr);
    kill(getpid(), SIGTERM);
    sleep_ms(20);
    assert_int_equal(sigwaitinfo(&term, nullptr), SIGTERM);
    pthread_sigmask(SIG_UNBLOCK, &term, nullptr);
}
