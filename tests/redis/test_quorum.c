/* Votes over three independent servers. */
#include "harness.h"
#include "redis/client_private.h"

struct quorum_fixture {
    struct deployment *deployment;
    struct test_server **nodes;
    struct client *client;
};

static int set_up(void **state) {
    static struct quorum_fixture fixture;
    fixture.deployment = deployment_start(DEPLOY_QUORUM, nullptr);
    fixture.nodes = fixture.deployment->nodes;
    fixture.client = client_open(fixture.deployment->url, nullptr);
    *state = &fixture;
    REQUIRE(succeeded(add(fixture.client, "connected", "1", 0)));
    for (int i = 0; i < 3; i++)
        WAIT_UNTIL(server_get_integer(fixture.nodes[i], "GET connected") == 1);
    return 0;
}

static int tear_down(void **state) {
    struct quorum_fixture *fixture = *state;
    client_close(fixture->client);
    deployment_stop(fixture->deployment);
    return 0;
}

static struct redis_request request_vote(const struct quorum_fixture *fixture, const char *key,
                                         int first, int second) {
    server_execute(fixture->nodes[0], "SET %s %d", key, first);
    server_execute(fixture->nodes[1], "SET %s %d", key, second);
    return add(fixture->client, key, "0", REQUEST_REPLICATED);
}

static void the_majority_decides_without_a_stalled_server(void **state) {
    struct quorum_fixture *fixture = *state;
    server_pause(fixture->nodes[2]);
    int64_t start = get_time_ms();
    struct redis_request yes = request_vote(fixture, "yes", 9, 4);
    assert_result(yes, 4);
    assert_false(yes.uncertain);
    assert_result(request_vote(fixture, "no", -9, -4), -4);
    struct redis_request split = request_vote(fixture, "split", 1, -7);
    assert_result(split, -7);
    assert_true(split.uncertain);
    assert_true(get_time_ms() - start < fixture->client->settings.timeout_ms);
}

static void a_stalled_target_server_is_not_awaited_until_the_deadline(void **state) {
    struct quorum_fixture *fixture = *state;
    struct test_request call;
    init_script_request(&call, &locked_add_lua, "copy", "1", REQUEST_REPLICATED);
    call.request.target_servers = 1 << 2;
    server_pause(fixture->nodes[2]);
    nanos deadline = add_ms(read_clock(), TEST_TIMEOUT_MS);
    locked_redis_call(fixture->client->redis, &(struct redis_request *){&call.request}, 1,
                      deadline);
    assert_true(read_clock() < deadline);
    assert_outage(call.request.error, "no majority");
    assert_true(call.request.uncertain);
    assert_int_equal(call.request.accepting_servers, 0);
}

static bool is_marked_unhealthy(struct client *client, const struct test_server *server) {
    locked_context_lock(&client->redis->context);
    const struct redis_node *node = client->redis->dispatcher.topology.pool.nodes;
    while (node->server.address.port != server->port)
        node = node->next;
    bool is_unhealthy = node->queues[IO_CALLERS].is_unhealthy;
    locked_context_unlock(&client->redis->context);
    return is_unhealthy;
}

static void a_late_grant_is_followed_by_its_release(void **state) {
    struct quorum_fixture *fixture = *state;
    struct client *client = client_open(fixture->deployment->url, "timeout=1000");
    assert_becomes_true(succeeded(add(client, "ready", "1", 0)) &&
                        server_get_integer(fixture->nodes[2], "GET ready") > 0);
    server_pause(fixture->nodes[2]);
    assert_result(add(client, "held", "1", REQUEST_REPLICATED), 1);
    assert_becomes_true(is_marked_unhealthy(client, fixture->nodes[2])); /* the grant timed out */
    assert_result(add(client, "held", "-1", 0), 0);
    assert_result(add(client, "later", "1", REQUEST_REPLICATED), 1);
    server_resume(fixture->nodes[2]);
    assert_becomes_true(strcmp(server_get_text(fixture->nodes[2], "GET held"), "0") == 0);
    assert_becomes_true(succeeded(add(client, "back", "1", REQUEST_REPLICATED)) &&
                        server_get_integer(fixture->nodes[2], "GET back") > 0);
    assert_int_equal(server_get_integer(fixture->nodes[2], "EXISTS later"), 0);
    client_close(client);
}

static void a_stalled_server_gets_a_bounded_backlog(void **state) {
    struct quorum_fixture *fixture = *state;
    static struct test_request calls[1000];
    struct redis_request *requests[COUNT_OF(calls)];
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        init_script_request(&calls[i], &locked_add_lua, "n", "1", REQUEST_REPLICATED);
        requests[i] = &calls[i].request;
    }
    server_pause(fixture->nodes[2]);
    for (int round = 0; round < 20; round++)
        assert_true(locked_redis_call(fixture->client->redis, requests, COUNT_OF(calls), NEVER));
    server_resume(fixture->nodes[2]);
    assert_becomes_true(succeeded(add(fixture->client, "back", "1", REQUEST_REPLICATED)) &&
                        server_get_integer(fixture->nodes[2], "GET back") > 0);
    assert_in_range(server_get_integer(fixture->nodes[2], "GET n"), 1, 10000);
}

static void two_servers_down_are_an_outage_until_they_are_back(void **state) {
    struct quorum_fixture *fixture = *state;
    server_kill(fixture->nodes[0]);
    assert_result(add(fixture->client, "n", "1", 0), 1);
    server_kill(fixture->nodes[1]);
    struct redis_request request = add(fixture->client, "n", "1", 0);
    assert_outage(request.error, "no majority");
    assert_true(request.uncertain);
    server_restart(fixture->nodes[0]);
    assert_becomes_true(succeeded(add(fixture->client, "n", "1", 0)));
}

static void a_restarted_server_has_no_vote_for_one_lease(void **state) {
    struct quorum_fixture *fixture = *state;
    struct test_request call;
    init_script_request(&call, &locked_add_lua, "n", "1", 0);
    call.request.min_uptime_ms = 60000;
    assert_false(run_request(fixture->client, &call));
    assert_outage(call.request.error, "no vote");

    call.request.min_uptime_ms = 700;
    server_kill(fixture->nodes[0]);
    int64_t restarted = get_time_ms();
    server_restart(fixture->nodes[1]);
    assert_becomes_true(run_request(fixture->client, &call));
    assert_true(get_time_ms() - restarted >= 700);
}

static void one_server_listed_twice_is_an_error(void **state) {
    struct quorum_fixture *fixture = *state;
    char settings[128];
    struct fault_proxy *alias = proxy_start(fixture->nodes[0]->port);
    (void)snprintf(settings, sizeof settings, "topology=quorum&addr=127.0.0.1:%d&addr=127.0.0.1:%d",
                   fixture->nodes[1]->port, proxy_get_port(alias));
    server_kill(fixture->nodes[1]);
    struct client *client = client_open(fixture->nodes[0]->url, settings);
    assert_invalid(add(client, "n", "1", 0).error, "twice");
    client_close(client);
    proxy_stop(alias);
}

static void a_wrong_password_is_permanent(void **state) {
    struct quorum_fixture *fixture = *state;
    for (int i = 0; i < 3; i++)
        server_execute(fixture->nodes[i], "CONFIG SET requirepass changed");
    struct client *client = client_open(fixture->deployment->url, nullptr);
    assert_refused(add(client, "n", "1", 0).error, "authentication failed");
    client_close(client);
}

static void listeners_receive_from_every_server(void **state) {
    struct quorum_fixture *fixture = *state;
    struct test_listener subscriber;
    init_listener(&subscriber, "news", "hello");
    start_listener(fixture->client, &subscriber);
    for (int i = 0; i < 3; i++)
        assert_becomes_true(server_get_integer(fixture->nodes[i], "PUBLISH news hello") == 1);
    assert_becomes_true(subscriber.event_counts[LISTEN_MESSAGE] == 3);
    server_kill(fixture->nodes[0]);
    server_kill(fixture->nodes[1]);
    assert_becomes_true(!subscriber.active);
    server_restart(fixture->nodes[1]);
    assert_becomes_true(subscriber.active);
    close_listener(fixture->client, &subscriber);
}

#define TRIO_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TRIO_TEST(the_majority_decides_without_a_stalled_server),
        TRIO_TEST(a_stalled_target_server_is_not_awaited_until_the_deadline),
        TRIO_TEST(a_late_grant_is_followed_by_its_release),
        TRIO_TEST(a_stalled_server_gets_a_bounded_backlog),
        TRIO_TEST(two_servers_down_are_an_outage_until_they_are_back),
        TRIO_TEST(a_restarted_server_has_no_vote_for_one_lease),
        TRIO_TEST(one_server_listed_twice_is_an_error),
        TRIO_TEST(a_wrong_password_is_permanent),
        TRIO_TEST(listeners_receive_from_every_server),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
