/* topology=replicated while a listed server does not answer. */
#include "harness.h"

static struct deployment *deployment;
static struct test_server *first, *second;

static int set_up(void **) {
    deployment = deployment_start(DEPLOY_REPLICATED, nullptr);
    first = deployment->nodes[0];
    second = deployment->nodes[1];
    return 0;
}

static int tear_down(void **) {
    deployment_stop(deployment);
    return 0;
}

static struct redis_request request_grant(struct client *client) {
    return add(client, "n", "1", REQUEST_REPLICATED | REQUEST_IDEMPOTENT);
}

/* Discovery gives each server a quarter of the watchdog: a paused one uses all of that time, and a
 * running one must answer within it. */
static struct redis_request request_with_new_client(void) {
    struct client *client = client_open(deployment->url, "watchdog=3000");
    struct redis_request request = request_grant(client);
    client_close(client);
    return request;
}

static void promote_second(void) {
    server_execute(second, "REPLICAOF NO ONE");
    server_execute(second, "SET n 1000");
    assert_becomes_true(server_get_info_integer(first, "connected_slaves") == 0);
}

static void assert_second_is_awaited(void) {
    server_pause(second);
    assert_outage(request_with_new_client().error, "may have replaced");
    server_resume(second);
    assert_result(request_with_new_client(), 1001);
}

static void a_stalled_successor_is_awaited(void **) {
    promote_second();
    assert_second_is_awaited();
}

static void a_restarted_former_primary_is_not_chosen(void **) {
    promote_second();
    server_restart(first);
    assert_second_is_awaited();
}

static void a_snapshot_does_not_make_a_former_primary_promoted(void **) {
    assert_becomes_true(server_get_info_integer(first, "rdb_bgsave_in_progress") == 0);
    server_execute(first, "SAVE");
    promote_second();
    server_restart(first);
    assert_second_is_awaited();
}

static void a_known_former_primary_stays_refused_when_its_successor_is_down(void **) {
    promote_second();
    assert_result(request_with_new_client(), 1001);
    server_kill(second);
    assert_outage(request_with_new_client().error, "is a former primary");
    server_restart(second);
    server_execute(second, "REPLICAOF 127.0.0.1 %d", first->port);
    assert_becomes_true(succeeded(request_with_new_client()));
}

static void a_restarted_server_waits_a_lease_for_one_that_is_down(void **) {
    server_kill(second);
    server_restart(first);
    int64_t opened_at = get_time_ms();
    struct client *client = client_open(deployment->url, "watchdog=500");
    assert_becomes_true(succeeded(request_grant(client)));
    assert_true(get_time_ms() - opened_at >= 500);
    client_close(client);
}

static void a_promoted_server_serves_while_its_predecessor_is_silent(void **) {
    promote_second();
    server_pause(first);
    assert_result(request_with_new_client(), 1001);
    /* Redis forgets the promotion together with its backlog. */
    server_execute(second, "CONFIG SET repl-backlog-ttl 1");
    assert_becomes_true(server_get_info_integer(second, "repl_backlog_active") == 0);
    assert_result(request_with_new_client(), 1002);
}

static void a_dead_replica_is_no_lasting_outage(void **) {
    struct client *client = client_open(deployment->url, "timeout=1500&watchdog=1000");
    assert_becomes_true(succeeded(request_grant(client)));
    server_kill(second);
    assert_becomes_true(server_get_info_integer(first, "connected_slaves") == 0);
    assert_true(succeeded(request_with_new_client()));
    assert_becomes_true(succeeded(request_grant(client)));
    client_close(client);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_stalled_successor_is_awaited),
        TEST(a_restarted_former_primary_is_not_chosen),
        TEST(a_snapshot_does_not_make_a_former_primary_promoted),
        TEST(a_known_former_primary_stays_refused_when_its_successor_is_down),
        TEST(a_restarted_server_waits_a_lease_for_one_that_is_down),
        TEST(a_promoted_server_serves_while_its_predecessor_is_silent),
        TEST(a_dead_replica_is_no_lasting_outage),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
