/* Lost replies, expired sessions, and processes that fork or exit. */
#include "zookeeper_store/fixture.h"

#include <signal.h>
#include <unistd.h>

#define CREATE_MARKER "__WRIT__"

static void connect_client(struct locked_client *client) {
    assert_ok(locked_lock("k", OPTIONS(client)));
    assert_ok(locked_unlock("k", OPTIONS(client)));
}

TEST(a_create_whose_reply_or_request_is_lost_leaves_one_node) {
    connect_client(client_a);
    for (int i = 0; i < 2; i++) {
        (i == 0 ? proxy_drop_reply : proxy_drop_request)(proxy, CREATE_MARKER);
        assert_ok(locked_lock("k", OPTIONS(client_a)));
        assert_int_equal(proxy_get_counts(proxy).pending_rules, 0);
        assert_int_equal(count_children("k"), 1);
        assert_ok(locked_unlock("k", OPTIONS(client_a)));
        assert_int_equal(count_children("k"), 0);
    }
}

TEST(a_create_that_times_out_leaves_no_orphan) {
    /* The session outlasts the test, so its end cannot be what removes the node. */
    struct locked_client *client =
        open_client(proxy_get_port(proxy), "", "timeout=500&watchdog=300000");
    /* `client` only reads during the setup, because a release could exceed its timeout. */
    assert_ok(locked_lock("creates-chroot", OPTIONS(client_b)));
    assert_becomes_true(locked_remaining("k", OPTIONS(client), &(int64_t){}) == LOCKED_OK);
    proxy_discard_reply(proxy, CREATE_MARKER);
    assert_status(locked_try_lock("k", OPTIONS(client)), LOCKED_UNAVAILABLE);
    assert_becomes_true(count_children("k") == 1);
    proxy_close_connections(proxy);
    assert_ok(locked_lock("k", OPTIONS(client_b)));
}

TEST(a_holder_knows_of_its_loss_before_the_session_expires_and_recovers) {
    struct locked_client *client =
        open_client(proxy_get_port(proxy), "", "timeout=20000&watchdog=2000");
    struct locked_owner *renewed = locked_owner_new(), *fixed = locked_owner_new();
    assert_ok(locked_lock("renewed", OPTIONS(client, .owner = renewed)));
    assert_ok(locked_lock("fixed", OPTIONS(client, .owner = fixed, .lease = 600000)));
    proxy_discard_traffic(proxy);
    assert_ok(locked_lock("fixed", OPTIONS(client_b)));
    assert_false(locked_owner_still_held(renewed) || locked_owner_still_held(fixed));
    proxy_clear_faults(proxy);
    assert_status(locked_owner_free(renewed), LOCKED_LOST);
    assert_status(locked_owner_free(fixed), LOCKED_LOST);
    connect_client(client);
}

TEST(a_fixed_lease_outlasts_the_session_timeout_and_then_ends) {
    enum {
        LEASE_MS = 9000
    };
    struct locked_client *client = open_client(proxy_get_port(proxy), "", "watchdog=8000");
    connect_client(client);
    int64_t start_ms = get_time_ms();
    assert_ok(locked_lock("k", OPTIONS(client, .lease = LEASE_MS)));
    assert_status(locked_sleep(TEST_TIMEOUT_MS), LOCKED_LOST);
    assert_true(get_time_ms() - start_ms >= LEASE_MS * 98 / 100);
    assert_ok(locked_lock("k", OPTIONS(client_b)));
    assert_true(get_time_ms() - start_ms >= LEASE_MS);
    assert_status(locked_unlock("k", OPTIONS(client)), LOCKED_LOST);
}

#ifndef __SANITIZE_THREAD__ /* which cannot start threads after fork() */
TEST(a_forked_child_has_a_session_of_its_own) {
    assert_ok(locked_lock("parent", OPTIONS(client_b)));
    pid_t child = process_fork();
    if (child == 0) {
        REQUIRE(!locked_held_by_me("parent", OPTIONS(client_b)));
        REQUIRE(locked_try_lock("parent", OPTIONS(client_b)) == LOCKED_BUSY);
        REQUIRE(locked_lock("child", OPTIONS(client_b)) == LOCKED_OK);
        REQUIRE(locked_unlock("child", OPTIONS(client_b)) == LOCKED_OK);
        REQUIRE(locked_client_close(client_b, TEST_TIMEOUT_MS) == LOCKED_OK);
        _exit(0);
    }
    assert_int_equal(process_wait(child), 0);
    assert_status(locked_try_lock("parent", OPTIONS(client_a)), LOCKED_BUSY);
    assert_ok(locked_unlock("parent", OPTIONS(client_b)));
}
#endif

static int exit_while_holding(void *, int exits_thread) {
    REQUIRE(locked_lock("k", OPTIONS(nullptr)) == LOCKED_OK);
    if (exits_thread)
        pthread_exit(nullptr);
    return 0;
}

TEST(a_process_ends_with_its_last_thread_and_releases_its_holds) {
#ifdef __SANITIZE_THREAD__ /* whose own thread keeps the process alive */
    constexpr int variant_count = 1;
#else
    constexpr int variant_count = 2;
#endif
    for (int exits_thread = 0; exits_thread < variant_count; exits_thread++) {
        assert_int_equal(process_wait(child_start(exit_while_holding, nullptr, exits_thread)), 0);
        assert_int_equal(count_children("k"), 0);
    }
}

static int die_while_holding(void *, int) {
    REQUIRE(locked_lock("k", OPTIONS(nullptr)) == LOCKED_OK);
    return raise(SIGKILL);
}

TEST(the_server_removes_the_key_of_a_killed_process) {
    struct zookeeper_ensemble *other =
        ensemble_start(&(struct zookeeper_options){.container_check_interval_ms = 500});
    set_locked_url(other->url, "watchdog=4000");
    assert_int_equal(process_wait(child_start(die_while_holding, nullptr, 0)), 128 + SIGKILL);
    assert_becomes_true(ensemble_count_nodes(other, "/") == 0);
    ensemble_stop(other);
}
