/* release=async, with faults between the release and its reply. */
#include "fixture/fixture.h"

#define ASYNC .release = LOCKED_RELEASE_ASYNC
#define LONG_TIMEOUT "timeout=20000&watchdog=120000"

static void (*body_action)(void);

LOCKED(keys = "key", wait = 0, release = async)
static void run_locked(void) {
    body_action();
}

LIMITED(keys = "key", permits = 1, wait = 0, release = async)
static void run_limited(void) {
    body_action();
}

static void (*const annotated_functions[])(void) = {run_locked, run_limited};

static void do_nothing(void) {
}

static void stall_proxy(void) {
    proxy_stall(proxy);
}

static void run_with_action(void (*function)(void), void (*action)(void)) {
    body_action = action;
    function();
    assert_ok(locked_last_status());
}

static bool is_key_locked(void) {
    return deployment_count_keys(deployment, "lock:key") == 1;
}

static int run_annotated_function(void *, int index) {
    body_action = do_nothing;
    annotated_functions[index]();
    return (int)locked_last_status();
}

TEST_WITH(the_next_attempt_is_sent_before_the_release_has_a_reply, LONG_TIMEOUT) {
    for (int i = 0; i < 2; i++) {
        run_with_action(annotated_functions[i], stall_proxy);
        assert_becomes_true(proxy_get_counts(proxy).held_bytes > 0);
        proxy_clear_faults(proxy);
    }
    run_with_action(run_locked, stall_proxy);
    assert_becomes_true(proxy_get_counts(proxy).held_bytes > 0);
    assert_true(is_key_locked());
    long release_size = proxy_get_counts(proxy).held_bytes;
    struct task *next = task_start(run_annotated_function, nullptr, 0);
    assert_becomes_true(proxy_get_counts(proxy).held_bytes > release_size);
    proxy_clear_faults(proxy);
    assert_int_equal(task_join(next), LOCKED_OK);
    assert_false(was_logged("cannot release"));
}

/* The script that replaces the refused HDEL runs after the next attempt. */
static void refuse_next_hdel(void) {
    proxy_inject_reply(proxy, "HDEL", "-ERR unknown command\r\n");
    proxy_delay(proxy, 20000, 20000);
}

TEST(an_attempt_that_overtakes_its_own_release_is_repeated) {
    run_with_action(run_locked, refuse_next_hdel);
    run_with_action(run_locked, do_nothing);
    assert_int_equal(proxy_get_counts(proxy).pending_rules, 0);
}

TEST(a_loss_in_the_reply_is_reported_but_not_in_the_status) {
    assert_ok(locked_lock("key", WITH(ASYNC)));
    proxy_stall(proxy); /* so that no verification finds the loss first */
    server_execute(server, "FLUSHALL", nullptr);
    assert_ok(locked_unlock("key", nullptr));
    assert_int_equal(count_losses(), 0);
    proxy_clear_faults(proxy);
    assert_becomes_true(count_losses_of("key") == 1);
    assert_becomes_true(was_logged("it was removed from the store"));
}

TEST(a_known_loss_is_in_the_status) {
    assert_ok(locked_lock("key", WITH(ASYNC, .lease = 300)));
    assert_becomes_true(!locked_still_held());
    assert_status(locked_unlock("key", nullptr), LOCKED_LOST);
}

TEST_WITH(the_release_survives_an_outage, "watchdog=120000") {
    assert_ok(locked_lock("key", WITH()));
    proxy_refuse(proxy);
    assert_ok(locked_unlock("key", WITH(ASYNC)));
    assert_becomes_true(was_logged("cannot release"));
    assert_true(is_key_locked());
    proxy_clear_faults(proxy);
    assert_becomes_true(!is_key_locked());
}

static void delay_requests(void) {
    proxy_delay(proxy, 100000, 0);
}

TEST(a_shutdown_or_a_reconfiguration_waits_for_the_release) {
    run_with_action(run_locked, delay_requests);
    assert_ok(locked_configure(proxy_get_url(proxy)));
    assert_false(is_key_locked());
    proxy_clear_faults(proxy);
    run_with_action(run_locked, delay_requests);
    assert_ok(locked_shutdown(LONG_WAIT_MS));
    assert_false(is_key_locked());
}

static void pause_server(void) {
    server_pause(server);
}

TEST_WITH(a_shutdown_does_not_outlast_its_wait_for_an_unanswered_release, "timeout=20000") {
    run_with_action(run_locked, pause_server);
    assert_busy(locked_shutdown(0));
    server_resume(server);
    assert_ok(locked_shutdown(LONG_WAIT_MS));
    assert_false(is_key_locked());
}

static int lock_and_exit(void *, int) {
    REQUIRE_OK(locked_lock("key", WITH(ASYNC)));
    REQUIRE_OK(locked_unlock("key", nullptr));
    return 0;
}

TEST(exit_resends_a_dropped_release) {
    set_locked_url(proxy_get_url(proxy), nullptr);
    proxy_drop_request(proxy, "HDEL");
    assert_int_equal(process_wait(child_start(lock_and_exit, nullptr, 0)), 0);
    assert_int_equal(proxy_get_counts(proxy).pending_rules, 0);
    assert_false(is_key_locked());
}

enum {
    MAX_BACKGROUND_RELEASES = 1024
};

static atomic_int released_count;

static int release_many_keys(void *, int) {
    char key[16];
    for (int i = 0; i < 2 * (MAX_BACKGROUND_RELEASES + 1); i++) {
        (void)snprintf(key, sizeof key, "%d", i % (MAX_BACKGROUND_RELEASES + 1));
        if (i == MAX_BACKGROUND_RELEASES + 1)
            proxy_stall(proxy);
        if (i <= MAX_BACKGROUND_RELEASES)
            REQUIRE_OK(locked_lock(key, WITH(ASYNC)));
        else
            released_count += locked_unlock(key, nullptr) == LOCKED_OK;
    }
    return 0;
}

TEST_WITH(callers_wait_once_too_many_releases_are_unanswered, LONG_TIMEOUT) {
    struct task *task = task_start(release_many_keys, nullptr, 0);
    assert_becomes_true(released_count >= MAX_BACKGROUND_RELEASES);
    sleep_ms(50);
    assert_int_equal(released_count, MAX_BACKGROUND_RELEASES);
    proxy_clear_faults(proxy);
    assert_int_equal(task_join(task), 0);
    assert_int_equal(released_count, MAX_BACKGROUND_RELEASES + 1);
    assert_becomes_true(deployment_count_keys(deployment, "*") == 0);
}
