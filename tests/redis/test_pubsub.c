/* Listeners, key tracking and dedicated connections, on one server. */
#include "proxy_fixture.h"

static void listeners_share_a_subscription_until_the_last_leaves(void **state) {
    struct proxy_fixture *fixture = *state;
    struct test_listener first, second;
    init_listener(&first, "news", "hello");
    init_listener(&second, "news", "hello");
    start_listener(fixture->client, &first);
    start_listener(fixture->client, &second);
    assert_int_equal(server_get_integer(fixture->server, "PUBLISH news hello"), 1);
    assert_becomes_true(first.event_counts[LISTEN_MESSAGE] == 1 &&
                        second.event_counts[LISTEN_MESSAGE] == 1);
    close_listener(fixture->client, &first);
    assert_int_equal(server_get_integer(fixture->server, "PUBLISH news hello"), 1);
    assert_becomes_true(second.event_counts[LISTEN_MESSAGE] == 2);
    close_listener(fixture->client, &second);
    assert_becomes_true(server_get_integer(fixture->server, "PUBLISH news hello") == 0);
}

static void active_always_means_subscribed(void **state) {
    struct proxy_fixture *fixture = *state;
    for (int i = 0; i < 100; i++) {
        struct test_listener fleeting, subscriber;
        init_listener(&fleeting, "news", "");
        init_listener(&subscriber, "news", "hello");
        locked_redis_listen(fixture->client->redis, &fleeting.listener);
        close_listener(fixture->client, &fleeting);
        start_listener(fixture->client, &subscriber);
        assert_int_equal(server_get_integer(fixture->server, "PUBLISH news hello"), 1);
        close_listener(fixture->client, &subscriber);
    }
}

static void a_subscription_outlives_its_connection(void **state) {
    struct proxy_fixture *fixture = *state;
    struct client *client = client_open(proxy_get_url(fixture->proxy), "timeout=500");
    struct test_listener subscriber;
    init_listener(&subscriber, "news", "hello");
    start_listener(client, &subscriber);
    void (*const faults[])(struct fault_proxy *) = {proxy_refuse, proxy_discard_traffic};
    for (int i = 0; i < 2; i++) {
        faults[i](fixture->proxy);
        assert_becomes_true(!subscriber.active);
        proxy_clear_faults(fixture->proxy);
        assert_becomes_true(subscriber.active);
        server_execute(fixture->server, "PUBLISH news hello");
        assert_becomes_true(subscriber.event_counts[LISTEN_MESSAGE] == i + 1);
    }
    client_close(client);
}

static void a_forbidden_channel_deactivates_only_its_own_listeners(void **state) {
    struct proxy_fixture *fixture = *state;
    server_execute(fixture->server, "ACL SETUSER default resetchannels &ok");
    struct test_listener allowed, forbidden;
    init_listener(&forbidden, "secret", "");
    init_listener(&allowed, "ok", "");
    locked_redis_listen(fixture->client->redis, &forbidden.listener);
    start_listener(fixture->client, &allowed);
    assert_becomes_true(forbidden.event_counts[LISTEN_INACTIVE] == 1);
    assert_int_equal(forbidden.event_counts[LISTEN_ACTIVE], 0);
    server_execute(fixture->server, "ACL SETUSER default allchannels");
    assert_becomes_true(forbidden.active);
    close_listener(fixture->client, &allowed);
    close_listener(fixture->client, &forbidden);
}

static void a_tracking_listener_receives_any_clients_write(void **state) {
    struct proxy_fixture *fixture = *state;
    struct test_listener subscriber, longer;
    init_listener(&subscriber, "map", "map");
    init_listener(&longer, "map2", "map2");
    subscriber.listener.tracks_key = longer.listener.tracks_key = true;
    start_listener(fixture->client, &subscriber);
    start_listener(fixture->client, &longer);
    server_execute(fixture->server, "HSET map2 a 1");
    server_execute(fixture->server, "HSET map a 1");
    assert_becomes_true(subscriber.event_counts[LISTEN_MESSAGE] == 1 &&
                        longer.event_counts[LISTEN_MESSAGE] == 1);
    server_execute(fixture->server, "FLUSHALL");
    assert_becomes_true(subscriber.event_counts[LISTEN_ACTIVE] == 2);
    proxy_close_connections(fixture->proxy);
    assert_becomes_true(subscriber.event_counts[LISTEN_INACTIVE] == 1 && subscriber.active);
    server_execute(fixture->server, "HSET map a 2");
    assert_becomes_true(subscriber.event_counts[LISTEN_MESSAGE] == 2);
    close_listener(fixture->client, &subscriber);
    close_listener(fixture->client, &longer);
    assert_becomes_true(proxy_get_counts(fixture->proxy).open == 0);
}

static struct redis_connection *open_connection(const struct proxy_fixture *fixture) {
    struct error error;
    struct redis_node *node =
        locked_redis_find_node(fixture->client->redis, to_bytes("q"), NEVER, &error);
    assert_non_null(node);
    struct redis_connection *connection = locked_connection_open(node, NEVER, &error);
    assert_non_null(connection);
    return connection;
}

static void a_dedicated_connection_blocks_no_other_request(void **state) {
    struct proxy_fixture *fixture = *state;
    struct error error;
    struct locked_bytes pop[] = {to_bytes("BLPOP"), to_bytes("q"), to_bytes("0")};
    struct redis_connection *connection = open_connection(fixture);
    locked_connection_send(connection, pop, 3);
    assert_false(locked_connection_wait(connection, add_ms(read_clock(), 20)));
    assert_result(add(fixture->client, "n", "1", 0), 1);
    server_execute(fixture->server, "RPUSH q item");
    redisReply *reply = locked_connection_receive(connection, NEVER, &error);
    assert_non_null(reply);
    assert_string_equal(reply->element[1]->str, "item");
    freeReplyObject(reply);

    pop[1] = to_bytes("n");
    assert_null(locked_connection_call(connection, pop, 3, NEVER, &error));
    assert_invalid(error, "WRONGTYPE");
    assert_true(locked_connection_has_answered(connection) &&
                locked_connection_is_usable(connection));

    pop[1] = to_bytes("q");
    assert_null(locked_connection_call(connection, pop, 3, add_ms(read_clock(), 20), &error));
    assert_outage(error, "timed out");
    assert_false(locked_connection_has_answered(connection) ||
                 locked_connection_is_usable(connection));
    locked_connection_release(connection);
    assert_becomes_true(proxy_get_counts(fixture->proxy).open == 1);
}

static void a_released_connection_serves_again_while_it_is_open(void **state) {
    struct proxy_fixture *fixture = *state;
    locked_connection_release(open_connection(fixture));
    locked_connection_release(open_connection(fixture));
    assert_int_equal(proxy_get_counts(fixture->proxy).accepted, 2);
    proxy_close_connections(fixture->proxy);
    locked_connection_release(open_connection(fixture));
    assert_int_equal(proxy_get_counts(fixture->proxy).accepted, 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        PROXY_FIXTURE_TEST(listeners_share_a_subscription_until_the_last_leaves),
        PROXY_FIXTURE_TEST(active_always_means_subscribed),
        PROXY_FIXTURE_TEST(a_subscription_outlives_its_connection),
        PROXY_FIXTURE_TEST(a_forbidden_channel_deactivates_only_its_own_listeners),
        PROXY_FIXTURE_TEST(a_tracking_listener_receives_any_clients_write),
        PROXY_FIXTURE_TEST(a_dedicated_connection_blocks_no_other_request),
        PROXY_FIXTURE_TEST(a_released_connection_serves_again_while_it_is_open),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
