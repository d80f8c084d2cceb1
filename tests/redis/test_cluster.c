/* Slots, redirections and failover, through a plain URL. The tests run in order on one cluster. */
#include "harness.h"

/* Both are on the first node. */
#define MOVING "{b}"
#define STAYING "{f}"

static struct deployment *deployment;
static struct client *client;

static void slots_are_the_servers(void **) {
    static const char *const keys[] = {"",     "123456789", "{a}b",    "a{}b{c}",      "{{a}}",
                                       "a}{b", "a{b",       "x{y}{z}", "\xff\x80 high"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        assert_int_equal(locked_redis_get_slot(to_bytes(keys[i])),
                         server_get_integer(deployment->nodes[0], "CLUSTER KEYSLOT %s", keys[i]));
}

static void set_slot(int node, const char *verb, int other) {
    char id[64];
    (void)snprintf(id, sizeof id, "%s", server_get_text(deployment->nodes[other], "CLUSTER MYID"));
    server_execute(deployment->nodes[node], "CLUSTER SETSLOT %u %s %s",
                   locked_redis_get_slot(to_bytes(MOVING)), verb, id);
}

static void migrate(const char *key) {
    server_execute(deployment->nodes[0], "MIGRATE 127.0.0.1 %d %s 0 30000",
                   deployment->nodes[1]->port, key);
}

static void assert_all_reach(int64_t expected) {
    struct test_request early, late;
    init_script_request(&early, &locked_add_lua, MOVING "early", "1", REQUEST_REPLICATED);
    init_script_request(&late, &locked_add_lua, MOVING "late", "1", REQUEST_REPLICATED);
    struct redis_request *requests[] = {&early.request, &late.request};
    locked_redis_call(client->redis, requests, 2, NEVER);
    assert_result(early.request, expected);
    assert_result(late.request, expected);
}

static void assert_receives(struct test_listener *subscriber, int node, const char *command) {
    int event_counts = subscriber->event_counts[LISTEN_MESSAGE];
    assert_becomes_true(
        server_get_integer(deployment->nodes[node], "%s %s hello", command, MOVING) == 1);
    assert_becomes_true(subscriber->event_counts[LISTEN_MESSAGE] > event_counts);
}

static void requests_and_listeners_follow_a_moving_slot(void **) {
    bool sharded = server_get_info_integer(deployment->nodes[0], "redis_version") >= 7;
    struct test_listener subscriber, tracker;
    init_listener(&subscriber, MOVING, "hello");
    init_listener(&tracker, MOVING "absent", MOVING "absent");
    subscriber.listener.includes_sharded = tracker.listener.tracks_key = true;
    start_listener(client, &subscriber);
    start_listener(client, &tracker);
    assert_receives(&subscriber, 0, sharded ? "SPUBLISH" : "PUBLISH");

    assert_all_reach(1);
    set_slot(1, "IMPORTING", 0);
    set_slot(0, "MIGRATING", 1);
    migrate(MOVING "early");
    assert_all_reach(2);
    migrate(MOVING "late");
    assert_all_reach(3);
    for (int node = 1; node <= CLUSTER_SHARDS; node++)
        set_slot(node % CLUSTER_SHARDS, "NODE", 1);

    assert_becomes_true(tracker.event_counts[LISTEN_ACTIVE] >= 2 && tracker.active);
    server_execute(deployment->nodes[1], "SET %s 1", MOVING "absent");
    assert_becomes_true(tracker.event_counts[LISTEN_MESSAGE] == 1);
    assert_receives(&subscriber, 1, "PUBLISH");
    assert_receives(&subscriber, 1, sharded ? "SPUBLISH" : "PUBLISH");
    assert_all_reach(4);
    close_listener(client, &subscriber);
    close_listener(client, &tracker);
}

static void scripts_publish_plain_and_sharded(void **) {
    if (server_get_info_integer(deployment->nodes[0], "redis_version") < 7)
        skip();
    struct test_listener subscriber;
    init_listener(&subscriber, STAYING, "hello");
    subscriber.listener.includes_sharded = true;
    start_listener(client, &subscriber);
    struct test_request publication;
    init_script_request(&publication, &locked_publish_lua, STAYING, "hello", 0);
    assert_true(run_request(client, &publication));
    assert_becomes_true(subscriber.event_counts[LISTEN_MESSAGE] == 2);
    close_listener(client, &subscriber);
}

static void a_replica_counts_until_the_cluster_marks_it_failed(void **) {
    /* A WAIT lasts for a sixth of `timeout`, and must end before the cluster marks the replica. */
    struct client *writer = client_open(deployment->nodes[0]->url, "timeout=3000");
    assert_becomes_true(succeeded(add(writer, MOVING, "1", REQUEST_REPLICATED)));
    server_pause(deployment->nodes[CLUSTER_SHARDS + 1]);
    assert_outage(add(writer, MOVING, "1", REQUEST_REPLICATED).error, "replicas");
    assert_becomes_true(succeeded(add(writer, MOVING, "1", REQUEST_REPLICATED)));
    server_resume(deployment->nodes[CLUSTER_SHARDS + 1]);
    client_close(writer);
}

static void work_resumes_after_the_listed_node_has_failed_over(void **) {
    assert_result(add(client, STAYING, "1", REQUEST_REPLICATED), 1);
    server_kill(deployment->nodes[0]);
    struct redis_request request;
    assert_becomes_true(succeeded(request = add(client, STAYING, "1", REQUEST_REPLICATED)));
    assert_true(request.integer > 1);
    assert_int_equal(server_get_integer(deployment->nodes[CLUSTER_SHARDS], "GET %s", STAYING),
                     request.integer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slots_are_the_servers),
        cmocka_unit_test(requests_and_listeners_follow_a_moving_slot),
        cmocka_unit_test(scripts_publish_plain_and_sharded),
        cmocka_unit_test(a_replica_counts_until_the_cluster_marks_it_failed),
        cmocka_unit_test(work_resumes_after_the_listed_node_has_failed_over),
    };
    deployment = deployment_start(DEPLOY_CLUSTER_REPLICAS,
                                  &(struct deployment_options){.failover_ms = 2000});
    client = client_open(deployment->nodes[0]->url, nullptr);
    int failed = cmocka_run_group_tests(tests, nullptr, nullptr);
    client_close(client);
    deployment_stop(deployment);
    return failed;
}
