/* A latch that the server lost is absent, like one that reached zero. */
#include "integration/fixture/actors.h"

constexpr size_t WAITER_COUNT = 3;

static struct attempt *waiters[WAITER_COUNT];

/* Only the first of them sends attempts. */
static void start_waiters(void) {
    assert_ok(locked_latch_init("name", 1, AS(peer_a), nullptr));
    for (size_t i = 0; i < WAITER_COUNT; i++) {
        waiters[i] = start_attempt(locked_latch_await, "name", WITH(.wait = LONG_WAIT_MS));
        wait_until_subscribed(waiters[i]);
    }
}

static void assert_waiters_end(enum locked_status expected_status) {
    for (size_t i = 0; i < WAITER_COUNT; i++)
        assert_status(join_attempt(waiters[i]), expected_status);
}

/* Restarts the server from its latest snapshot, and deletes that for the tests that follow. */
static void restart_from_snapshot(void) {
    server_restart(server);
    char *path = format_string("%s/dump.rdb", server->directory);
    REQUIRE(remove(path) == 0);
    free(path);
}

TEST(a_restart_without_data_is_a_loss) {
    start_waiters();
    server_restart(server);
    assert_waiters_end(LOCKED_LOST);
}

/* It needs no subscription, so it also runs behind a proxy, which reports no run id. */
TEST(a_flush_is_a_loss) {
    assert_ok(locked_latch_init("name", 1, nullptr, nullptr));
    struct attempt *waiter = start_attempt(locked_latch_await, "name", WITH(.wait = LONG_WAIT_MS));
    assert_becomes_true(deployment_count_keys(deployment, "*:awaited:*") == 1);
    for (int i = 0; i < deployment->node_count; i++)
        server_execute(deployment->nodes[i], "FLUSHALL");
    assert_status(join_attempt(waiter), LOCKED_LOST);
}

TEST(a_snapshot_from_before_the_latch_was_set_again_is_a_loss) {
    start_waiters();
    assert_ok(locked_latch_count_down("name", AS(peer_a)));
    assert_waiters_end(LOCKED_OK);
    server_execute(server, "SAVE");
    start_waiters();
    restart_from_snapshot();
    assert_waiters_end(LOCKED_LOST);
}

/* Redisson and version 0.1 leave no key at zero. */
TEST(a_count_down_that_the_waiters_missed_counts_after_a_restart) {
    start_waiters();
    proxy_refuse(proxy);
    server_execute(server, "DEL lock:name");
    server_execute(server, "SAVE");
    restart_from_snapshot();
    proxy_clear_faults(proxy);
    assert_waiters_end(LOCKED_OK);
}

TEST(a_latch_that_is_set_again_after_a_loss_opens_at_zero) {
    start_waiters();
    proxy_refuse(proxy);
    server_restart(server);
    server_execute(server, "SET lock:name 1");
    proxy_clear_faults(proxy);
    assert_becomes_true(server_get_integer(server, "KEYS *:awaited:*") == 1);
    server_execute(server, "DEL lock:name");
    assert_waiters_end(LOCKED_OK);
}

TEST(a_wait_that_timed_out_does_not_affect_a_later_one) {
    assert_ok(locked_latch_init("name", 1, nullptr, nullptr));
    assert_busy(locked_latch_await("name", WITH(.wait = 20)));
    assert_ok(locked_latch_count_down("name", nullptr));
    server_restart(server);
    assert_ok(locked_latch_await("name", WITH(.wait = LONG_WAIT_MS)));
}

static void deny_marker_write(void) {
    assert_ok(locked_latch_init("name", 1, AS(peer_a), nullptr));
    server_execute(server, "ACL SETUSER default -psetex");
}

TEST(without_a_marker_the_same_server_run_confirms_zero) {
    deny_marker_write();
    start_waiters();
    server_execute(server, "ACL SETUSER default +@all");
    assert_ok(locked_latch_count_down("name", AS(peer_a)));
    assert_waiters_end(LOCKED_OK);
}

TEST(without_a_marker_another_server_run_is_a_loss) {
    deny_marker_write();
    start_waiters();
    server_restart(server);
    assert_waiters_end(LOCKED_LOST);
}
