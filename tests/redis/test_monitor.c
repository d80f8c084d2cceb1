/* Heartbeats, reconnection, key tracking, and the loop's fallback on the callers' connection. */
#include <sys/resource.h>
#include <unistd.h>

#include "harness.h"
#include "redis/monitor.h"

static struct fixture {
    struct test_server *server;
    struct fault_proxy *proxy;
    struct client *client;
    struct redis_monitor monitor;
    atomic_int verify_all_count, verify_key_count;
} fixture;

static void count_verify_all(struct redis_monitor *) {
    fixture.verify_all_count++;
}

static void count_verify_key(struct redis_monitor *, struct locked_bytes key) {
    REQUIRE(locked_loop_is_current() && key.size > 0 && ((const char *)key.data)[0] == 'k');
    fixture.verify_key_count++;
}

static void enable_monitor(void *) {
    locked_redis_enable_monitor(fixture.client->redis, &fixture.monitor);
}

static void disable_monitor(void *) {
    locked_redis_disable_monitor(fixture.client->redis);
}

static int set_up(void **) {
    fixture = (struct fixture){.monitor = {count_verify_all, count_verify_key}};
    fixture.server = server_start(nullptr);
    fixture.proxy = proxy_start(fixture.server->port);
    fixture.client = client_open(proxy_get_url(fixture.proxy), nullptr);
    return succeeded(add(fixture.client, "connected", "1", REQUEST_NEW_GRANT)) ? 0 : -1;
}

static int tear_down(void **) {
    client_close(fixture.client);
    proxy_stop(fixture.proxy);
    server_stop(fixture.server);
    return 0;
}

static struct redis_request submit_write(const char *key) {
    static struct test_request call;
    init_script_request(&call, &locked_add_lua, key, "1", REQUEST_IDEMPOTENT | REQUEST_TRACKED);
    submit_requests(fixture.client, &call, 1);
    WAIT_UNTIL(call.done);
    return call.request;
}

static void start_tracking(const char *key) {
    locked_loop_call(enable_monitor, nullptr);
    assert_becomes_true(submit_write(key).tracked);
}

static void heartbeats_are_sent_only_while_enabled(void **) {
    long long ping_count = server_count_commands(fixture.server, "ping");
    locked_loop_call(enable_monitor, nullptr);
    assert_becomes_true(server_count_commands(fixture.server, "ping") >= ping_count + 2);
    locked_loop_call(disable_monitor, nullptr);
    submit_write("k");
    long request_count = proxy_get_counts(fixture.proxy).requests;
    sleep_ms(600);
    assert_int_equal(proxy_get_counts(fixture.proxy).requests, request_count);
    assert_int_equal(fixture.verify_all_count, 0);
}

static void a_restart_is_reported_without_a_request(void **) {
    uint64_t run_id = submit_write("k").server_run_id;
    locked_loop_call(enable_monitor, nullptr);
    server_restart(fixture.server);
    assert_becomes_true(fixture.verify_all_count > 0);
    assert_int_not_equal(submit_write("k").server_run_id, run_id);
}

/* The client's timeout is as long as this test may wait, so only the monitor can end the silence.
 */
static void a_silent_connection_is_replaced(void **) {
    static struct test_request call;
    init_command_request(&call, 0, ARGUMENTS("DEL", "k"));
    submit_requests(fixture.client, &call, 1);
    WAIT_UNTIL(call.done);
    proxy_discard_reply(fixture.proxy, "PING");
    locked_loop_call(enable_monitor, nullptr);
    assert_becomes_true(fixture.verify_all_count > 0);
    assert_result(submit_write("k"), 1);
}

/* Returns false if the key expired before the write, which then creates it without a TTL. */
static bool try_track_expiring_key(int *initial_key_count) {
    server_execute(fixture.server, "SET k 1 PX 300");
    *initial_key_count = fixture.verify_key_count;
    struct redis_request request = submit_write("k");
    assert_true(request.tracked);
    return request.integer == 2;
}

static void a_change_by_another_client_is_reported(void **) {
    start_tracking("k");
    server_execute(fixture.server, "DEL k");
    assert_becomes_true(fixture.verify_key_count >= 1);
    int key_count;
    assert_becomes_true(try_track_expiring_key(&key_count));
    assert_becomes_true(fixture.verify_key_count > key_count);
    assert_int_equal(fixture.verify_all_count, 0);
    server_execute(fixture.server, "FLUSHALL");
    assert_becomes_true(fixture.verify_all_count == 1);
}

static void many_keys_stay_tracked_across_their_own_writes(void **) {
    enum {
        KEY_COUNT = 5000
    };
    static struct test_request calls[KEY_COUNT];
    start_tracking("k");
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < KEY_COUNT; i++) {
            char key[16];
            (void)snprintf(key, sizeof key, "k%d", i);
            init_script_request(&calls[i], &locked_add_lua, key, "1", REQUEST_TRACKED);
        }
        submit_requests(fixture.client, calls, KEY_COUNT);
        for (int i = 0; i < KEY_COUNT; i++) {
            WAIT_UNTIL(calls[i].done);
            assert_true(calls[i].request.tracked);
        }
    }
    /* Redis 6 ignores NOLOOP for a script's writes. */
    int own_count = server_get_info_integer(fixture.server, "redis_version") < 7 ? KEY_COUNT : 0;
    server_execute(fixture.server, "EVAL %s 0",
                   "for i = 0, 4999 do redis.call('del', 'k' .. i) end");
    assert_becomes_true(fixture.verify_key_count >= own_count + KEY_COUNT);
    assert_int_equal(fixture.verify_key_count, own_count + KEY_COUNT);
}

static void interrupted_tracking_is_reported_and_resumed(void **) {
    start_tracking("k");
    server_execute(fixture.server, "CLIENT KILL TYPE pubsub");
    assert_becomes_true(fixture.verify_all_count > 0);
    start_tracking("k");
    int key_count = fixture.verify_key_count;
    server_execute(fixture.server, "DEL k");
    assert_becomes_true(fixture.verify_key_count > key_count);
}

static void denied_tracking_is_never_claimed(void **) {
    server_execute(fixture.server, "ACL SETUSER default resetchannels");
    locked_loop_call(enable_monitor, nullptr);
    assert_becomes_true(!submit_write("k").tracked &&
                        server_get_integer(fixture.server, "ACL LOG") > 0);
    struct redis_request request = submit_write("k");
    assert_true(succeeded(request));
    assert_false(request.tracked);
}

static void the_loop_works_when_the_server_accepts_no_more_clients(void **) {
    server_execute(fixture.server, "CONFIG SET maxclients 1");
    assert_result(submit_write("k"), 1);
    assert_result(submit_write("k"), 2);
    server_execute(fixture.server, "CONFIG SET maxclients 100");
    start_tracking("k");
}

static void the_loop_works_without_a_free_descriptor(void **) {
    struct rlimit limit;
    REQUIRE(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    /* Directly, because the fault proxy shares this process's limit. */
    client_close(fixture.client);
    fixture.client = client_open(fixture.server->url, nullptr);
    assert_result(add(fixture.client, "k", "1", 0), 1);
    int free_descriptor = dup(STDERR_FILENO);
    close(free_descriptor);
    REQUIRE(setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)free_descriptor, limit.rlim_max}) ==
            0);
    struct redis_request request = submit_write("k");
    REQUIRE(setrlimit(RLIMIT_NOFILE, &limit) == 0);
    assert_result(request, 2);
}

static void the_loop_works_while_connecting_hangs(void **) {
    proxy_discard_reply(fixture.proxy, "HELLO");
    assert_result(submit_write("k"), 1);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(heartbeats_are_sent_only_while_enabled),
        TEST(a_restart_is_reported_without_a_request),
        TEST(a_silent_connection_is_replaced),
        TEST(a_change_by_another_client_is_reported),
        TEST(many_keys_stay_tracked_across_their_own_writes),
        TEST(interrupted_tracking_is_reported_and_resumed),
        TEST(denied_tracking_is_never_claimed),
        TEST(the_loop_works_when_the_server_accepts_no_more_clients),
        TEST(the_loop_works_without_a_free_descriptor),
        TEST(the_loop_works_while_connecting_hangs),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
