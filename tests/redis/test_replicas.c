/* Waiting for replicas, and finding the primary without a Sentinel. */
#include "harness.h"
#include "redis/protocol/server_info.h"
#include "support/deployment_parts.h"

static struct redis_request grant(struct client *client) {
    return add(client, "n", "1", REQUEST_REPLICATED);
}

/* Returns how many of two requests by `clients[index]` were executed but not acknowledged. */
static int count_unacknowledged_requests(void *clients, int index) {
    int unacknowledged_count = 0;
    for (int i = 0; i < 2; i++) {
        struct redis_request request = add(((struct client **)clients)[index], "n", "1",
                                           REQUEST_REPLICATED | REQUEST_IDEMPOTENT);
        if (request.error.status == LOCKED_UNAVAILABLE && request.error.transient &&
            request.uncertain && strstr(request.error.text, "replicas") != nullptr)
            unacknowledged_count++;
        else
            print_error("client %d: %s\n", index,
                        succeeded(request) ? "succeeded" : request.error.text);
    }
    return unacknowledged_count;
}

static void a_batch_has_one_wait(void **) {
    struct deployment *deployment = deployment_start(DEPLOY_REPLICATED, nullptr);
    struct client *client = client_open(deployment->nodes[0]->url, nullptr);
    static struct test_request calls[100];
    struct redis_request *requests[COUNT_OF(calls)];
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        init_script_request(&calls[i], &locked_add_lua, "n", "1", REQUEST_REPLICATED);
        requests[i] = &calls[i].request;
    }
    assert_result(add(client, "connected", "1", 0), 1); /* the handshake probes WAIT */
    long long before = server_count_commands(deployment->nodes[0], "wait");
    assert_true(locked_redis_call(client->redis, requests, COUNT_OF(calls), NEVER));
    assert_int_equal(server_get_integer(deployment->nodes[1], "GET n"), 100);
    assert_result(add(client, "n", "1", 0), 101);
    assert_int_equal(server_count_commands(deployment->nodes[0], "wait") - before, 1);
    client_close(client);
    deployment_stop(deployment);
}

static void a_primary_that_is_cut_off_grants_nothing(void **) {
    struct deployment *deployment =
        deployment_start(DEPLOY_REPLICATED, &(struct deployment_options){.proxied = true});
    struct test_server *primary = deployment->nodes[0];
    /* Discovery has a quarter of `timeout` for each server, and a WAIT lasts for a sixth. */
    struct client *clients[] = {client_open(deployment->url, "timeout=4000"),
                                client_open(primary->url, "timeout=4000&replicas=1&watchdog=100"),
                                client_open(deployment->url, "timeout=4000")};
    for (size_t i = 0; i < 2; i++) /* the last one first connects after the cut */
        assert_becomes_true(succeeded(grant(clients[i])));
    proxy_refuse(deployment->replication_links[1]);
    assert_becomes_true(server_get_info_integer(primary, "connected_slaves") == 0);
    server_execute(primary, "CLIENT KILL TYPE normal");
    assert_int_equal(tasks_run(COUNT_OF(clients), count_unacknowledged_requests, clients),
                     2 * COUNT_OF(clients));
    assert_result(add(clients[0], "no", "-1", REQUEST_REPLICATED), -1);
    struct client *heedless = client_open(deployment->url, "replicas=0");
    assert_true(succeeded(grant(heedless)));
    client_close(heedless);

    proxy_clear_faults(deployment->replication_links[1]);
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        assert_becomes_true(succeeded(grant(clients[i])));
        client_close(clients[i]);
    }
    deployment_stop(deployment);
}

static void assert_new_replica_is_noticed(const char *settings) {
    struct test_server *primary = server_start(
        &(struct test_server_options){.config = "user app on >pw ~* +@all -@dangerous"});
    struct test_server *replica = server_start(nullptr);
    struct client *client = client_open(primary->url, settings);
    assert_result(grant(client), 1);
    server_execute(replica, "REPLICAOF 127.0.0.1 %d", primary->port);
    struct error error;
    struct redis_node *node = locked_redis_find_node(client->redis, to_bytes("n"), NEVER, &error);
    assert_becomes_true(succeeded(grant(client)) && locked_node_needs_replicas(node));
    long long wait_count = server_count_commands(primary, "wait");
    assert_becomes_true(succeeded(grant(client)));
    assert_true(server_count_commands(primary, "wait") > wait_count);
    client_close(client);
    server_stop(replica);
    server_stop(primary);
}

static void a_new_replica_is_noticed(void **) {
    assert_new_replica_is_noticed(nullptr);
    assert_new_replica_is_noticed("user=app&password=pw&allow_eviction=true");
}

static void more_replicas_than_the_client_tracks_are_refused(void **) {
    struct test_server *primary = server_start(nullptr), *replicas[MAX_FOLLOWERS + 1];
    for (size_t i = 0; i < COUNT_OF(replicas); i++) {
        replicas[i] = server_start(nullptr);
        server_execute(replicas[i], "REPLICAOF 127.0.0.1 %d", primary->port);
    }
    await_replicas(primary, COUNT_OF(replicas));
    struct client *client = client_open(primary->url, nullptr);
    assert_refused(grant(client).error, "has 33 replicas");
    client_close(client);
    client = client_open(primary->url, "replicas=33");
    assert_true(succeeded(grant(client)));
    client_close(client);
    for (size_t i = 0; i < COUNT_OF(replicas); i++)
        server_stop(replicas[i]);
    server_stop(primary);
}

static void a_promoted_replica_wins_over_the_old_primary(void **) {
    struct deployment *deployment = deployment_start(DEPLOY_REPLICATED, nullptr);
    struct test_server *former = deployment->nodes[0], *promoted = deployment->nodes[1];
    struct client *client = client_open(deployment->url, "timeout=1500");
    struct test_listener subscriber;
    init_listener(&subscriber, "news", "hello");
    start_listener(client, &subscriber);
    assert_becomes_true(succeeded(grant(client)));
    server_execute(promoted, "REPLICAOF NO ONE");
    server_execute(promoted, "SET n 1000");
    struct redis_request request;
    assert_becomes_true(succeeded(request = grant(client)));
    assert_int_equal(request.integer, 1001);
    assert_becomes_true(server_get_integer(promoted, "PUBLISH news hello") == 1);
    client_close(client);

    server_restart(former); /* empty, and a primary again */
    client = client_open(deployment->url, nullptr);
    assert_result(grant(client), 1002);
    client_close(client);
    deployment_stop(deployment);
}

static void two_equal_primaries_are_an_outage(void **) {
    struct test_server *one = server_start(nullptr), *other = server_start(nullptr);
    char settings[64];
    (void)snprintf(settings, sizeof settings, "topology=replicated&addr=127.0.0.1:%d", other->port);
    struct client *client = client_open(one->url, settings);
    assert_outage(grant(client).error, "say that they are the primary");
    server_execute(one, "REPLICAOF 127.0.0.1 %d", other->port);
    assert_becomes_true(succeeded(grant(client)));
    client_close(client);
    server_stop(one);
    server_stop(other);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_batch_has_one_wait),
        cmocka_unit_test(a_primary_that_is_cut_off_grants_nothing),
        cmocka_unit_test(a_new_replica_is_noticed),
        cmocka_unit_test(more_replicas_than_the_client_tracks_are_refused),
        cmocka_unit_test(a_promoted_replica_wins_over_the_old_primary),
        cmocka_unit_test(two_equal_primaries_are_an_outage),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
