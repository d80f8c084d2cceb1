/* Configuring, interrupting and closing clients. */
#include "integration/fixture/actors.h"

#include <signal.h>
#include <stdio.h>

static const char channel[] = "redisson_lock__channel:{lock:key}";

static int lock_once(void *shared, int index) {
    (void)index;
    enum locked_status status = locked_lock("key", WITH());
    snprintf(shared, 1000, "%s", locked_last_error());
    return (int)status;
}

TEST(the_first_use_reads_the_environment_and_has_no_default) {
    char *error_text = shared_allocate(1000);
    assert_int_equal(process_wait(child_start(lock_once, error_text, 0)), LOCKED_OK);
    assert_true(server_count_scripts(server) > 0);

    set_locked_url(server->url, "wachdog=1000");
    assert_int_equal(process_wait(child_start(lock_once, error_text, 0)), LOCKED_INVALID);
    assert_contains(error_text, "wachdog");

    unsetenv("LOCKED_URL");
    assert_int_not_equal(process_wait(child_start(lock_once, error_text, 0)), LOCKED_OK);
    assert_contains(error_text, "LOCKED_URL");
    shared_free(error_text);
}

TEST(a_bad_url_leaves_the_client_as_it_was) {
    struct locked_client *client = nullptr;
    assert_status(locked_configure("not a url"), LOCKED_INVALID);
    assert_status(locked_configure(nullptr), LOCKED_INVALID);
    assert_status(locked_client_open("not a url", &client), LOCKED_INVALID);
    assert_int_equal(proxy_get_counts(proxy).accepted, 0);
    assert_ok(locked_lock("key", nullptr));
    assert_true(proxy_get_counts(proxy).accepted > 0);
}

TEST(a_client_in_use_cannot_be_reconfigured) {
    assert_ok(locked_lock("key", nullptr));
    assert_busy(locked_configure(server->unix_url));
    assert_ok(locked_unlock("key", nullptr));
    assert_ok(locked_configure(server->unix_url));
    proxy_refuse(proxy);
    assert_ok(locked_lock("key", nullptr));
    assert_busy(locked_try_lock("key", AS(peer_a)));
}

static void interrupt_on_signal(int number) {
    (void)number;
    locked_interrupt(); /* NOLINT(bugprone-signal-handler): it is async-signal-safe */
}

TEST(an_interrupt_from_a_signal_handler_ends_every_wait_and_nothing_else) {
    assert_ok(locked_lock("key", nullptr));
    assert_ok(locked_latch_init("latch", 1, nullptr, nullptr));
    assert_ok(locked_limit_enter("key", WITH(.permits = 1)));
    assert_ok(locked_throttle("key", WITH(.rate = 1, .per = 60000)));
#define NO_TIMEOUT .wait = LOCKED_FOREVER
    struct attempt *waiters[] = {
        start_attempt(locked_lock, "key", WITH(NO_TIMEOUT)),
        start_attempt(locked_lock, "key", AS(peer_a, NO_TIMEOUT)),
        start_attempt(locked_limit_enter, "key", WITH(NO_TIMEOUT, .permits = 1)),
        start_attempt(locked_throttle, "key", WITH(NO_TIMEOUT, .rate = 1, .per = 60000)),
        start_attempt(locked_latch_await, "latch", WITH(NO_TIMEOUT)),
        start_attempt(acquire_one_permit, "semaphore", WITH(NO_TIMEOUT))};
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = interrupt_on_signal}, nullptr);
    for (size_t i = 0; i < COUNT_OF(waiters); i++) {
        assert_becomes_true(waiters[i]->ended_ms || raise(SIGUSR1) != 0);
        assert_status(join_attempt(waiters[i]), LOCKED_INTERRUPTED);
    }
    assert_true(locked_still_held());
    assert_busy(locked_lock("key", AS(peer_a, .wait = 50)));
}

TEST(a_shutdown_ends_waits_and_refuses_new_calls) {
    assert_ok(locked_lock("key", AS(peer_a)));
    struct attempt *waiter = start_attempt(locked_lock, "key", WITH(.wait = LOCKED_FOREVER));
    assert_becomes_true(count_subscribers(channel) == 1);
    assert_ok(locked_shutdown(TEST_TIMEOUT_MS));
    assert_status(join_attempt(waiter), LOCKED_INTERRUPTED);
    assert_status(locked_lock("another", nullptr), LOCKED_UNAVAILABLE);
    assert_becomes_true(proxy_get_counts(proxy).open == 0);
    assert_ok(locked_shutdown(0));
    assert_ok(locked_lock("another", AS(peer_a)));
    assert_ok(locked_configure(server->url));
    assert_busy(locked_try_lock("another", nullptr));
}

TEST_WITH(a_shutdown_lets_running_calls_finish, SHORT_WATCHDOG) {
    assert_ok(locked_lock("key", nullptr));
    assert_busy(join_attempt(start_attempt(shut_down, "", WITH(.wait = WATCHDOG_MS * 3 / 2))));
    assert_true(locked_still_held());
    assert_status(locked_lock("new", AS(local_peer)), LOCKED_UNAVAILABLE);

    struct attempt *closing = start_attempt(shut_down, "", WITH(.wait = LOCKED_FOREVER));
    assert_ok(locked_lock("nested", nullptr));
    assert_ok(locked_throttle("nested", WITH(.rate = 1, .per = 100)));
    assert_ok(locked_unlock("nested", nullptr));
    assert_true(is_blocked(closing));
    assert_ok(locked_unlock("key", nullptr));
    assert_ok(join_attempt(closing));
    assert_int_equal(server_get_integer(server, "EXISTS lock:key lock:nested"), 0);
}

TEST(closing_leaves_no_thread_or_descriptor) {
    int thread_count = count_threads();
    int descriptor_count = count_descriptors();
    struct test_client peer_c = {.owner = locked_owner_new()};
    assert_ok(locked_client_open(server->url, &peer_c.client));
    assert_ok(locked_lock("key", WITH(.client = peer_c.client)));
    assert_ok(locked_latch_init("latch", 1, AS(peer_c), nullptr));
    assert_busy(locked_latch_await("latch", AS(peer_c, .wait = 50)));
    assert_busy(locked_client_close(peer_c.client, 0));
    assert_ok(locked_unlock("key", WITH(.client = peer_c.client)));
    assert_ok(locked_client_close(peer_c.client, TEST_TIMEOUT_MS));
    assert_ok(locked_owner_free(peer_c.owner));
    assert_becomes_true(count_threads() <= thread_count);
    assert_becomes_true(count_descriptors() <= descriptor_count);
}

TEST(a_shutdown_that_would_wait_for_its_own_thread_is_a_deadlock) {
    assert_ok(locked_lock("key", nullptr));
    assert_status(locked_shutdown(LOCKED_FOREVER), LOCKED_DEADLOCK);
    assert_ok(locked_unlock("key", nullptr));
}
