/* What must hold in every topology. */
#include "harness.h"

enum {
    THREADS = 24,
    ROUNDS = 100,
    SUBMITTED = 3000
};

static struct deployment *deployment;
static struct client *client;

static int increment_counter(void *argument, int index) {
    (void)argument;
    char key[32];
    (void)snprintf(key, sizeof key, "thread:%d", index);
    /* Each thread has a range of its own, so a reply that reached another thread would show. */
    char base[32];
    (void)snprintf(base, sizeof base, "%d", index * 1000);
    REQUIRE(succeeded(add(client, key, base, 0)));
    int wrong = 0;
    for (int i = 1; i <= ROUNDS; i++) {
        struct redis_request result = add(client, key, "1", i % 2 ? REQUEST_REPLICATED : 0);
        if (!succeeded(result))
            exit_with_error("%s", result.error.text);
        wrong += result.integer != index * 1000 + i;
    }
    return wrong;
}

static void each_reply_reaches_its_own_caller(void **) {
    assert_int_equal(tasks_run(THREADS, increment_counter, nullptr), 0);
}

static void submitted_requests_are_each_done_once(void **) {
    static struct test_request calls[SUBMITTED];
    for (int i = 0; i < SUBMITTED; i++) {
        char key[32];
        (void)snprintf(key, sizeof key, "submitted:%d", i);
        init_script_request(&calls[i], &locked_add_lua, key, i % 2 ? "7" : "-3",
                            REQUEST_REPLICATED);
    }
    submit_requests(client, calls, SUBMITTED);
    for (int i = 0; i < SUBMITTED; i++) {
        assert_becomes_true(calls[i].done);
        assert_result(calls[i].request, i % 2 ? 7 : -3);
    }
}

static void one_requests_error_does_not_fail_the_others(void **) {
    struct test_request calls[4];
    init_command_request(&calls[0], 0, ARGUMENTS("SADD", "{t}set", "x"));
    assert_true(run_request(client, &calls[0]));
    init_script_request(&calls[0], &locked_add_lua, "{t}a", "1", 0);
    init_script_request(&calls[1], &locked_add_lua, "{t}set", "1", 0);
    init_script_request(&calls[2], &locked_add_lua, "{t}b", "bad", 0);
    init_script_request(&calls[3], &locked_add_lua, "{t}c", "4", 0);
    struct redis_request *requests[] = {&calls[0].request, &calls[1].request, &calls[2].request,
                                        &calls[3].request};
    assert_false(locked_redis_call(client->redis, requests, 4, NEVER));
    assert_result(*requests[0], 1);
    assert_invalid(requests[1]->error, "WRONGTYPE");
    assert_invalid(requests[2]->error, "");
    assert_string_equal(requests[2]->error.text, "the amount is bad");
    assert_result(*requests[3], 4);
}

static void a_flushed_script_is_sent_again(void **) {
    assert_result(add(client, "forgotten", "1", 0), 1);
    for (int i = 0; i < deployment->node_count; i++)
        server_execute(deployment->nodes[i], "SCRIPT FLUSH");
    assert_result(add(client, "forgotten", "1", 0), 2);
}

static void a_connection_closed_while_idle_fails_nothing(void **) {
    if (deployment->kind == DEPLOY_NUTCRACKER)
        skip(); /* the connections that a server can close are the proxy's */
    assert_result(add(client, "idle", "1", 0), 1);
    for (int i = 0; i < deployment->node_count; i++) {
        if (deployment->kind == DEPLOY_QUORUM)
            assert_becomes_true(server_get_integer(deployment->nodes[i], "GET idle") == 1);
        server_execute(deployment->nodes[i], "CLIENT KILL TYPE normal");
    }
    assert_result(add(client, "idle", "1", 0), 2);
}

static void listeners_receive_or_are_reported_inactive(void **) {
    struct test_listener subscriber;
    init_listener(&subscriber, "news", "hello");
    if (deployment->kind == DEPLOY_NUTCRACKER) {
        locked_redis_listen(client->redis, &subscriber.listener);
        assert_becomes_true(subscriber.event_counts[LISTEN_INACTIVE] == 1);
    } else {
        start_listener(client, &subscriber);
        struct test_request publication;
        init_script_request(&publication, &locked_publish_lua, "news", "hello", 0);
        assert_true(run_request(client, &publication));
        assert_becomes_true(subscriber.event_counts[LISTEN_MESSAGE] >= 1);
    }
    close_listener(client, &subscriber);
}

static void raw_replies_are_returned_or_refused_by_name(void **) {
    struct test_request set, get;
    init_command_request(&set, REQUEST_RAW_REPLY, ARGUMENTS("SET", "whole", "some text"));
    init_command_request(&get, REQUEST_RAW_REPLY, ARGUMENTS("GET", "whole"));
    struct redis_request *requests[] = {&set.request, &get.request};
    bool done = locked_redis_call(client->redis, requests, 2, NEVER);
    if (deployment->kind == DEPLOY_QUORUM) {
        assert_invalid(get.request.error, "topology=quorum");
        return;
    }
    assert_true(done);
    assert_string_equal(get.request.reply->str, "some text");
    freeReplyObject(set.request.reply);
    freeReplyObject(get.request.reply);
}

static void the_primaries_are_listed(void **) {
    struct error error;
    bool cluster = false;
    struct client *fresh = client_open(deployment->url, nullptr);
    assert_true(locked_redis_is_cluster(fresh->redis, &cluster, NEVER, &error));
    assert_int_equal(cluster, deployment->kind == DEPLOY_CLUSTER_REPLICAS);
    struct redis_node **primaries = locked_redis_list_primaries(fresh->redis, NEVER, &error);
    assert_non_null(primaries);
    size_t count = 0;
    while (primaries[count] != nullptr)
        count++;
    assert_int_equal(count, cluster || deployment->kind == DEPLOY_QUORUM ? 3 : 1);
    free((void *)primaries);
    client_close(fresh);
}

static int run_on(enum deployment_kind kind) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_reply_reaches_its_own_caller),
        cmocka_unit_test(submitted_requests_are_each_done_once),
        cmocka_unit_test(one_requests_error_does_not_fail_the_others),
        cmocka_unit_test(a_flushed_script_is_sent_again),
        cmocka_unit_test(a_connection_closed_while_idle_fails_nothing),
        cmocka_unit_test(listeners_receive_or_are_reported_inactive),
        cmocka_unit_test(raw_replies_are_returned_or_refused_by_name),
        cmocka_unit_test(the_primaries_are_listed),
    };
    deployment = deployment_start(kind, &(struct deployment_options){.password = "sesame"});
    client = client_open(deployment->url, nullptr);
    int failed = cmocka_run_group_tests_name(deployment_get_name(kind), tests, nullptr, nullptr);
    client_close(client);
    deployment_stop(deployment);
    return failed;
}

int main(void) {
    int failed = 0;
    for (enum deployment_kind kind = 0; kind < DEPLOYMENT_KIND_COUNT; kind++)
        if (kind != DEPLOY_CLUSTER)
            failed += run_on(kind);
    return failed;
}
