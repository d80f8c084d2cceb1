/* The shared connection: merging, deadlines, and what becomes of a request after a failure. */
#include "proxy_fixture.h"

static void requests_of_one_shape_share_one_script_call(void **state) {
    struct proxy_fixture *fixture = *state;
    static struct test_request calls[100];
    struct redis_request *requests[COUNT_OF(calls)];
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        init_script_request(&calls[i], i % 10 ? &locked_add_lua : &locked_publish_lua, "n", "1", 0);
        requests[i] = &calls[i].request;
    }
    long long before = server_count_scripts(fixture->server);
    assert_true(locked_redis_call(fixture->client->redis, requests, COUNT_OF(calls), NEVER));
    assert_int_equal(server_count_scripts(fixture->server) - before,
                     3); /* 10 publications; 64 + 26 adds */
    assert_int_equal(calls[99].request.integer, 90);
}

static void a_lost_reply_is_uncertain_unless_the_request_is_idempotent(void **state) {
    struct proxy_fixture *fixture = *state;
    proxy_drop_reply(fixture->proxy, "once");
    struct redis_request once = add(fixture->client, "once", "1", 0);
    assert_outage(once.error, "lost the connection");
    assert_true(once.uncertain);
    assert_int_equal(server_get_integer(fixture->server, "GET once"), 1);

    proxy_drop_reply(fixture->proxy, "twice");
    struct redis_request twice = add(fixture->client, "twice", "1", REQUEST_IDEMPOTENT);
    assert_result(twice, 2);
    assert_true(twice.resent);

    /* twemproxy's error for a lost connection. */
    proxy_inject_reply(fixture->proxy, "relayed", "-ERR unknown\r\n");
    assert_true(add(fixture->client, "relayed", "1", 0).uncertain);
    proxy_inject_reply(fixture->proxy, "relayed", "-ERR unknown\r\n");
    struct redis_request relayed = add(fixture->client, "relayed", "1", REQUEST_IDEMPOTENT);
    assert_result(relayed, 1);
    assert_true(relayed.resent);

    /* The second copy is refused, but the first one ran. */
    proxy_drop_reply(fixture->proxy, "mixed");
    proxy_inject_reply(fixture->proxy, "mixed", "-LOADING wait\r\n");
    assert_true(add(fixture->client, "mixed", "1", REQUEST_IDEMPOTENT).uncertain);
    assert_false(add(fixture->client, "plain", "1", REQUEST_IDEMPOTENT).resent);
}

static void a_timed_out_connection_is_never_reused(void **state) {
    struct proxy_fixture *fixture = *state;
    struct test_request call;
    init_script_request(&call, &locked_add_lua, "slow", "5", 0);
    proxy_discard_reply(fixture->proxy, "slow");
    assert_false(run_request_within(fixture->client, &call, 200));
    assert_outage(call.request.error, "timed out");
    assert_true(call.request.uncertain);
    assert_result(add(fixture->client, "next", "1", 0), 1);
    assert_int_equal(proxy_get_counts(fixture->proxy).accepted, 2);
    assert_becomes_true(proxy_get_counts(fixture->proxy).open == 1);
}

static int add_with_long_timeout(void *argument, int index) {
    const struct proxy_fixture *fixture = argument;
    (void)index;
    return succeeded(add(fixture->client, "patient", "1", 0));
}

static void callers_keep_their_own_deadlines_and_wait_for_no_earlier_reply(void **state) {
    struct proxy_fixture *fixture = *state;
    server_pause(fixture->server);
    long requests = proxy_get_counts(fixture->proxy).requests;
    struct task *leader = task_start(add_with_long_timeout, fixture, 0);
    assert_becomes_true(proxy_get_counts(fixture->proxy).requests == requests + 1);
    struct task *follower = task_start(add_with_long_timeout, fixture, 0);
    assert_becomes_true(proxy_get_counts(fixture->proxy).requests == requests + 2);

    struct test_request hasty;
    init_script_request(&hasty, &locked_add_lua, "hasty", "1", 0);
    assert_false(run_request_within(fixture->client, &hasty, 100));
    assert_false(task_is_done(leader));
    server_resume(fixture->server);
    assert_int_equal(task_join(leader) + task_join(follower), 2);
}

static struct redis_request submit_renewal(struct client *client) {
    static struct test_request renewal;
    init_script_request(&renewal, &locked_add_lua, "renewal", "1", 0);
    submit_requests(client, &renewal, 1);
    assert_becomes_true(renewal.done);
    return renewal.request;
}

static void stalled_callers_do_not_delay_the_loop(void **state) {
    struct proxy_fixture *fixture = *state;
    /* The loop connects first: after 200 ms of connecting it would use the callers' connection. */
    client_close(fixture->client);
    fixture->client = client_open(proxy_get_url(fixture->proxy), nullptr);
    assert_result(submit_renewal(fixture->client), 1);
    proxy_discard_reply(fixture->proxy, "patient");
    struct task *caller = task_start(add_with_long_timeout, fixture, 0);
    assert_becomes_true(server_get_integer(fixture->server, "GET patient") == 1);
    assert_result(submit_renewal(fixture->client), 2);
    assert_false(task_is_done(caller));
    proxy_close_connections(fixture->proxy);
    assert_int_equal(task_join(caller), 0);
}

static void a_submitted_request_ends_at_its_deadline(void **state) {
    struct proxy_fixture *fixture = *state;
    struct client *client = client_open(proxy_get_url(fixture->proxy), "timeout=200");
    struct test_request call;
    init_script_request(&call, &locked_add_lua, "n", "1", 0);
    proxy_discard_traffic(fixture->proxy);
    submit_requests(client, &call, 1);
    assert_becomes_true(call.done);
    assert_outage(call.request.error, "timed out");
    assert_false(call.request.uncertain);
    client_close(client);
}

static void closing_ends_requests_and_listeners(void **state) {
    struct proxy_fixture *fixture = *state;
    struct test_listener subscriber;
    init_listener(&subscriber, "news", "");
    start_listener(fixture->client, &subscriber);
    struct test_request call;
    init_script_request(&call, &locked_add_lua, "left", "1", REQUEST_IDEMPOTENT);
    proxy_discard_reply(fixture->proxy, "left");
    submit_requests(fixture->client, &call, 1);
    assert_becomes_true(server_get_integer(fixture->server, "GET left") == 1);
    client_close(fixture->client);
    fixture->client = nullptr;
    assert_true(call.done);
    assert_refused(call.request.error, "closed");
    assert_true(call.request.uncertain);
    assert_int_equal(subscriber.event_counts[LISTEN_CLOSED], 1);
    assert_becomes_true(proxy_get_counts(fixture->proxy).open == 0);
}

static void a_server_that_cannot_write_is_an_outage(void **state) {
    struct proxy_fixture *fixture = *state;
    server_execute(fixture->server, "CONFIG SET min-replicas-to-write 1");
    if (server_get_info_integer(fixture->server, "redis_version") >=
        7) /* earlier ones let scripts write */
        assert_outage(add(fixture->client, "n", "1", 0).error, "NOREPLICAS");
    server_execute(fixture->server, "CONFIG SET min-replicas-to-write 0");
    server_execute(fixture->server, "CONFIG SET maxmemory 1");
    assert_outage(add(fixture->client, "n", "1", 0).error, "OOM");
    server_execute(fixture->server, "CONFIG SET maxmemory 0");
    struct reserved_port nobody = port_reserve();
    server_execute(fixture->server, "REPLICAOF 127.0.0.1 %d", nobody.number);
    struct redis_request request = add(fixture->client, "n", "1", 0);
    assert_outage(request.error, "READONLY");
    assert_false(request.uncertain);
    server_execute(fixture->server, "REPLICAOF NO ONE");
    assert_result(add(fixture->client, "n", "1", 0), 1);
    port_release(nobody);
}

static void an_unexpected_reply_is_an_error_and_the_next_request_works(void **state) {
    struct proxy_fixture *fixture = *state;
    static const char *const replies[] = {
        "?what\r\n",
        ":12x\r\n",
        "$-7\r\n",
        "*2000000000\r\n",
        "*1\r\n*1\r\n*1\r\n*1\r\n*1\r\n*1\r\n*1\r\n*1\r\n*1\r\n*1\r\n:1\r\n",
        ",1.5\r\n",
        "%1\r\n:1\r\n:1\r\n",
        "*1\r\n#t\r\n",
    };
    static const char *const misshapen[] = {"*0\r\n", "*2\r\n:1\r\n:2\r\n", "*1\r\n*1\r\n:1\r\n",
                                            "$-1\r\n", "+OK\r\n"};
    int count = 0;
    for (size_t i = 0; i < 2 * COUNT_OF(replies); i++) {
        proxy_inject_reply(fixture->proxy, "odd", replies[i / 2]);
        assert_outage(add(fixture->client, "odd", "1", i % 2 ? REQUEST_RAW_REPLY : 0).error,
                      "unreadable");
        assert_result(add(fixture->client, "n", "1", 0), ++count);
    }
    for (size_t i = 0; i < COUNT_OF(misshapen); i++) {
        proxy_inject_reply(fixture->proxy, "odd", misshapen[i]);
        struct redis_request request = add(fixture->client, "odd", "1", 0);
        assert_refused(request.error, "no integer");
        assert_true(request.uncertain);
        assert_result(add(fixture->client, "n", "1", 0), ++count);
    }
}

static void large_values_pass_and_a_huge_integer_reply_does_not(void **) {
    size_t size = (size_t)12 << 20;
    char *value = calloc(1, size + 1);
    assert_non_null(value);
    for (size_t i = 0; i < size; i++)
        value[i] = (char)('a' + i % 23);
    for (enum deployment_kind kind = DEPLOY_SINGLE; kind <= DEPLOY_TLS; kind++) {
        struct deployment *deployment = deployment_start(kind, nullptr);
        struct client *client = client_open(deployment->url, nullptr);
        struct test_request set, get;
        init_command_request(&set, REQUEST_RAW_REPLY, ARGUMENTS("SET", "large", value));
        init_command_request(&get, REQUEST_RAW_REPLY, ARGUMENTS("GET", "large"));
        struct redis_request *requests[] = {&set.request, &get.request};
        assert_true(locked_redis_call(client->redis, requests, 2, NEVER));
        assert_true(strcmp(get.request.reply->str, value) == 0);
        freeReplyObject(set.request.reply);
        freeReplyObject(get.request.reply);
        get.request.flags = 0;
        assert_false(run_request(client, &get));
        assert_outage(get.request.error, "too large");
        client_close(client);
        deployment_stop(deployment);
    }
    free(value);
}

static int transfer_value(void *argument, int is_write) {
    static char value[64 << 10];
    memset(value, 'x', sizeof value - 1);
    struct test_request call;
    if (is_write)
        init_command_request(&call, 0, ARGUMENTS("APPEND", "value", value));
    else
        init_command_request(&call, REQUEST_RAW_REPLY, ARGUMENTS("GET", "value"));
    bool is_transferred = run_request(argument, &call);
    freeReplyObject(call.request.reply);
    return is_transferred;
}

static void a_script_does_not_wait_behind_a_value(void **state) {
    struct proxy_fixture *fixture = *state;
    for (int is_write = 0; is_write < 2; is_write++) {
        proxy_discard_reply(fixture->proxy, "value");
        struct task *transfer = task_start(transfer_value, fixture->client, is_write);
        assert_becomes_true(proxy_get_counts(fixture->proxy).pending_rules == 0);
        assert_result(add(fixture->client, "n", "1", 0), 1 + is_write);
        assert_false(task_is_done(transfer));
        proxy_close_connections(fixture->proxy);
        assert_false(task_join(transfer));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        PROXY_FIXTURE_TEST(requests_of_one_shape_share_one_script_call),
        PROXY_FIXTURE_TEST(a_lost_reply_is_uncertain_unless_the_request_is_idempotent),
        PROXY_FIXTURE_TEST(a_timed_out_connection_is_never_reused),
        PROXY_FIXTURE_TEST(callers_keep_their_own_deadlines_and_wait_for_no_earlier_reply),
        PROXY_FIXTURE_TEST(a_script_does_not_wait_behind_a_value),
        PROXY_FIXTURE_TEST(stalled_callers_do_not_delay_the_loop),
        PROXY_FIXTURE_TEST(a_submitted_request_ends_at_its_deadline),
        PROXY_FIXTURE_TEST(closing_ends_requests_and_listeners),
        PROXY_FIXTURE_TEST(a_server_that_cannot_write_is_an_outage),
        PROXY_FIXTURE_TEST(an_unexpected_reply_is_an_error_and_the_next_request_works),
        cmocka_unit_test(large_values_pass_and_a_huge_integer_reply_does_not),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
