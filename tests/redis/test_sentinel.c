/* Discovery and failover through Sentinel. The tests run in order on one deployment. */
#include "harness.h"

static struct deployment *deployment;
static struct client *client;

static struct redis_request grant(void) {
    return add(client, "n", "1", REQUEST_REPLICATED);
}

static void mistakes_in_the_url_are_named(void **) {
    const char *url = deployment->sentinels[0]->url;
    struct client *wrong = client_open(url, "topology=sentinel&master_name=other");
    assert_refused(add(wrong, "n", "1", 0).error, "master_name=other");
    client_close(wrong);
    wrong = client_open(url, nullptr);
    assert_invalid(add(wrong, "n", "1", 0).error, "topology=sentinel");
    client_close(wrong);
}

static void sentinels_have_their_own_credentials(void **) {
    struct test_server *sentinel = deployment->sentinels[0];
    server_execute(sentinel, "ACL SETUSER watcher on >pw +@all");
#define WATCHER "topology=sentinel&master_name=" SENTINEL_MASTER_NAME "&sentinel_user=watcher"
    struct client *own = client_open(sentinel->url, WATCHER "&sentinel_password=pw");
    assert_result(add(own, "own", "1", 0), 1);
    client_close(own);
    own = client_open(sentinel->url, WATCHER "&sentinel_password=other");
    assert_refused(add(own, "own", "1", 0).error, "authentication failed");
    client_close(own);
}

static void a_replica_counts_until_sentinel_reports_it_down(void **) {
    struct test_server *replica = deployment->nodes[1];
    assert_becomes_true(succeeded(grant()));
    server_pause(replica);
    assert_outage(grant().error, "replicas");
    assert_becomes_true(succeeded(grant()));
    server_resume(replica);
    long long waits = server_count_commands(deployment->nodes[0], "wait");
    assert_becomes_true(succeeded(grant()) &&
                        server_count_commands(deployment->nodes[0], "wait") > waits);
}

static void work_resumes_after_a_failover_that_leaves_no_replica(void **) {
    struct test_listener subscriber;
    init_listener(&subscriber, "news", "hello");
    start_listener(client, &subscriber);
    struct redis_request before, after;
    assert_becomes_true(succeeded(before = grant()));
    server_kill(deployment->sentinels[0]);
    server_pause(deployment->nodes[0]);
    assert_becomes_true(succeeded(after = grant()));
    assert_true(after.integer > before.integer);
    assert_int_equal(server_get_integer(deployment->nodes[1], "GET n"), after.integer);
    assert_becomes_true(server_get_integer(deployment->nodes[1], "PUBLISH news hello") == 1);
    close_listener(client, &subscriber);
}

static void the_known_primary_serves_while_no_sentinel_does(void **) {
    server_kill(deployment->sentinels[1]);
    server_kill(deployment->sentinels[2]);
    server_execute(deployment->nodes[1], "CLIENT KILL TYPE normal");
    assert_becomes_true(succeeded(grant()));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mistakes_in_the_url_are_named),
        cmocka_unit_test(sentinels_have_their_own_credentials),
        cmocka_unit_test(a_replica_counts_until_sentinel_reports_it_down),
        cmocka_unit_test(work_resumes_after_a_failover_that_leaves_no_replica),
        cmocka_unit_test(the_known_primary_serves_while_no_sentinel_does),
    };
    deployment =
        deployment_start(DEPLOY_SENTINEL, &(struct deployment_options){.failover_ms = 1500});
    client = client_open(deployment->url, "timeout=1500");
    int failed = cmocka_run_group_tests(tests, nullptr, nullptr);
    client_close(client);
    deployment_stop(deployment);
    return failed;
}
