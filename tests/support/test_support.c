/* Checks that the faults which other suites inject really occur. */
#include "support/test.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static struct test_server *server;
static struct fault_proxy *proxy;
static redisContext *client;

static void reconnect(void) {
    redisFree(client);
    client = redisConnect("127.0.0.1", proxy_get_port(proxy));
    assert_int_equal(client->err, 0);
}

static void expect_silence(void) {
    redisSetTimeout(client, (struct timeval){.tv_usec = 100000});
}

/* -1 without a reply, -2 for an error. */
static long long increment(const char *key) {
    redisReply *reply = redisCommand(client, "INCR %s", key);
    long long result = reply ? reply->integer : -1;
    if (reply && reply->type == REDIS_REPLY_ERROR)
        result = -2;
    freeReplyObject(reply);
    return result;
}

static int setup_fixture(void **) {
    server = server_start(nullptr);
    proxy = proxy_start(server->port);
    reconnect();
    return 0;
}

static int teardown_fixture(void **) {
    proxy_stop(proxy);
    server_stop(server);
    return 0;
}

static void a_server_keeps_its_port_through_a_restart(void **) {
    server_execute(server, "RPUSH list a b");
    assert_string_equal(server_get_text(server, "LRANGE list 0 -1"), "a b");
    assert_int_equal(server_count_commands(server, "rpush"), 1);
    server_kill(server);
    struct reserved_port same;
    assert_false(port_reserve_number(server->port, &same));
    assert_int_equal(port_connect(server->port), -1);
    server_restart(server);
    assert_int_equal(server_get_integer(server, "DBSIZE"), 0);
    assert_int_equal(server_get_info_integer(server, "tcp_port"), server->port);
}

static void rules_affect_only_the_matching_request(void **) {
    proxy_inject_reply(proxy, "apples", "-LOADING wait\r\n");
    proxy_drop_reply(proxy, "apples");
    proxy_drop_request(proxy, "apples");
    proxy_discard_reply(proxy, "apples");
    assert_int_equal(increment("pears"), 1);
    assert_int_equal(increment("apples"), -2);
    assert_int_equal(increment("apples"), -1);
    reconnect();
    assert_int_equal(increment("apples"), -1);
    assert_int_equal(server_get_integer(server, "GET apples"), 1);
    reconnect();
    expect_silence();
    assert_int_equal(increment("apples"), -1);
    assert_becomes_true(server_get_integer(server, "GET apples") == 2);
    assert_int_equal(proxy_get_counts(proxy).requests, 5);
}

static void delays_add_up(void **) {
    proxy_delay(proxy, 10000, 20000);
    proxy_delay_request(proxy, "INCR", 40);
    proxy_delay_reply(proxy, "INCR", 80);
    int64_t start = get_time_ms();
    assert_int_equal(increment("n"), 1);
    assert_int_equal(increment("n"), 2);
    assert_true(get_time_ms() - start >= 180);
}

static void stalled_bytes_arrive_late_and_discarded_ones_never(void **) {
    proxy_discard_traffic(proxy);
    expect_silence();
    assert_int_equal(increment("swallowed"), -1);
    reconnect();
    assert_becomes_true(proxy_get_counts(proxy).accepted == 2 && proxy_get_counts(proxy).open == 1);
    proxy_clear_faults(proxy);
    proxy_stall(proxy);
    expect_silence();
    assert_int_equal(increment("stalled"), -1);
    reconnect();
    assert_int_equal(server_get_integer(server, "DBSIZE"), 0);
    proxy_clear_faults(proxy);
    assert_becomes_true(strcmp(server_get_text(server, "KEYS *"), "stalled") == 0);
}

static void a_refusing_proxy_heals(void **) {
    proxy_refuse(proxy);
    assert_int_equal(port_connect(proxy_get_port(proxy)), -1);
    proxy_clear_faults(proxy);
    reconnect();
    assert_int_equal(increment("n"), 1);
}

struct child_state {
    char directory[100];
    atomic_bool started;
};

static int start_server_and_block(void *shared, int index) {
    struct child_state *child_state = shared;
    snprintf(child_state->directory, sizeof child_state->directory, "%s",
             server_start(nullptr)->directory);
    child_state->started = index == 7;
    return pause();
}

static void a_killed_test_leaves_no_files(void **) {
    struct child_state *child_state = shared_allocate(sizeof *child_state);
    pid_t child = child_start(start_server_and_block, child_state, 7);
    assert_becomes_true(child_state->started);
    assert_int_equal(access(child_state->directory, F_OK), 0);
    process_pause(child);
    process_kill(child);
    assert_becomes_true(access(child_state->directory, F_OK) != 0);
    shared_free(child_state);
}

int main(int argc, char **argv) {
    child_dispatch(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_server_keeps_its_port_through_a_restart, setup_fixture,
                                        teardown_fixture),
        cmocka_unit_test_setup_teardown(rules_affect_only_the_matching_request, setup_fixture,
                                        teardown_fixture),
        cmocka_unit_test_setup_teardown(delays_add_up, setup_fixture, teardown_fixture),
        cmocka_unit_test_setup_teardown(stalled_bytes_arrive_late_and_discarded_ones_never,
                                        setup_fixture, teardown_fixture),
        cmocka_unit_test_setup_teardown(a_refusing_proxy_heals, setup_fixture, teardown_fixture),
        cmocka_unit_test(a_killed_test_leaves_no_files),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
