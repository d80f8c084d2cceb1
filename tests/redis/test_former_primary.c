/* A former primary that still takes writes must grant nothing, whatever the client missed. */
#include "harness.h"
#include "redis/client_private.h"
#include "redis/pipeline/pipeline.h"
#include "support/deployment_parts.h"
#include "support/roles.h"

static struct redis_request request_grant(struct client *client) {
    return add(client, "n", "1", REQUEST_REPLICATED | REQUEST_IDEMPOTENT);
}

/* The second write comes by the stream, which may start a second after the snapshot. */
static void attach_replica(struct test_server *replica, struct test_server *primary,
                           int replica_count) {
    server_execute(replica, "REPLICAOF 127.0.0.1 %d", primary->port);
    for (int i = 0; i < 2; i++) {
        server_execute(primary, "SET attached %d", i);
        WAIT_UNTIL(server_get_integer(primary, "WAIT %d 100", replica_count) == replica_count);
    }
}

/* The client reads the primary's replicas again on its first request after this. */
static void wait_for_info_period(int64_t last_request_ms) {
    WAIT_UNTIL(get_time_ms() - last_request_ms > 1000);
}

static void assert_next_grant_is_on(struct client *client, struct test_server *promoted) {
    server_execute(promoted, "SET n 1000000");
    struct redis_request request;
    assert_becomes_true(succeeded(request = request_grant(client)));
    assert_true(request.integer > 1000000);
}

/* Sentinel refuses the command until it has a recent INFO of the replica, and during a failover. */
static bool try_promote_replica(struct deployment *deployment) {
    if (is_primary(deployment->nodes[1]))
        return true;
    freeReplyObject(
        server_call(deployment->sentinels[0], "SENTINEL FAILOVER " SENTINEL_MASTER_NAME));
    return false;
}

/* The number of online replicas stays 1, and Sentinel has yet to learn of either change. */
static void test_a_new_replica_does_not_acknowledge_for_the_promoted_one(void **) {
    struct deployment *deployment = deployment_start(DEPLOY_SENTINEL, nullptr);
    struct test_server *primary = deployment->nodes[0], *extra = server_start(nullptr);
    struct client *running = client_open(deployment->url, "timeout=1500");
    struct client *starting = client_open(deployment->url, "timeout=1500");
    assert_becomes_true(succeeded(request_grant(running)));
    int64_t last_request_ms = get_time_ms();
    attach_replica(extra, primary, 2);
    wait_for_info_period(last_request_ms);
    server_execute(deployment->nodes[1], "REPLICAOF NO ONE");
    WAIT_UNTIL(server_get_info_integer(primary, "connected_slaves") == 1);

    assert_false(succeeded(request_grant(starting)));
    assert_false(succeeded(request_grant(running)));
    server_execute(deployment->nodes[1], "REPLICAOF 127.0.0.1 %d", primary->port);
    assert_becomes_true(succeeded(request_grant(starting)) && succeeded(request_grant(running)));
    client_close(starting);
    client_close(running);
    server_stop(extra);
    deployment_stop(deployment);
}

/* It has a quorum of its own, exchanges no hello messages with the others, and reconfigures no
 * server. */
static struct test_server *start_isolated_sentinel(int primary_port, int replica_port) {
    char *config = format_string(
        "sentinel monitor " SENTINEL_MASTER_NAME " 127.0.0.1 %d 1\n"
        "sentinel rename-command " SENTINEL_MASTER_NAME " SUBSCRIBE ECHO\n"
        "sentinel rename-command " SENTINEL_MASTER_NAME " PUBLISH ECHO\n"
        "sentinel rename-command " SENTINEL_MASTER_NAME " SLAVEOF ECHO\n"
        "sentinel rename-command " SENTINEL_MASTER_NAME " REPLICAOF ECHO\n"
        "%s %d",
        primary_port,
        replica_port != 0 ? "sentinel known-replica " SENTINEL_MASTER_NAME " 127.0.0.1" : "#",
        replica_port);
    struct test_server *sentinel =
        server_start(&(struct test_server_options){.config = config, .sentinel = true});
    free(config);
    return sentinel;
}

/* Its first address is `isolated`, and its second the Sentinel that leads the failover. */
static struct client *open_sentinel_client(struct test_server *isolated,
                                           struct deployment *deployment) {
    char *settings = format_string("topology=sentinel&master_name=" SENTINEL_MASTER_NAME
                                   "&addr=127.0.0.1:%d&timeout=8000",
                                   deployment->sentinels[0]->port);
    struct client *client = client_open(isolated->url, settings);
    free(settings);
    return client;
}

/* The isolated Sentinel has never seen the promoted server as a replica. */
static void test_an_outdated_sentinel_causes_no_grant_on_the_former_primary(void **) {
    struct deployment *deployment = deployment_start(DEPLOY_SENTINEL, nullptr);
    assert_becomes_true(try_promote_replica(deployment));
    struct test_server *outdated =
        start_isolated_sentinel(deployment->nodes[0]->port, deployment->nodes[1]->port);
    struct client *client = open_sentinel_client(outdated, deployment);
    assert_next_grant_is_on(client, deployment->nodes[1]);

    server_kill(deployment->sentinels[0]);
    server_execute(deployment->nodes[1], "CLIENT KILL TYPE normal");
    struct redis_request request = request_grant(client);
    assert_true(!succeeded(request) || request.integer > 1000000);
    client_close(client);
    server_stop(outdated);
    deployment_stop(deployment);
}

/* The client learns the primary's address before the failover, but connects only after it. */
static void test_a_client_that_first_connects_after_a_failover_follows_it(void **) {
    struct deployment *deployment = deployment_start(DEPLOY_SENTINEL, nullptr);
    struct fault_proxy *link = proxy_start(deployment->nodes[0]->port);
    proxy_refuse(link);
    struct test_server *outdated = start_isolated_sentinel(proxy_get_port(link), 0);
    struct client *client = open_sentinel_client(outdated, deployment);
    assert_false(succeeded(request_grant(client)));
    assert_becomes_true(try_promote_replica(deployment));
    (void)request_grant(client); /* so that the isolated Sentinel's listing is recent */
    proxy_clear_faults(link);
    assert_next_grant_is_on(client, deployment->nodes[1]);
    client_close(client);
    server_stop(outdated);
    proxy_stop(link);
    deployment_stop(deployment);
}

static void test_an_idle_client_follows_a_sentinel_failover_to_a_returned_replica(void **) {
    struct deployment *deployment =
        deployment_start(DEPLOY_SENTINEL, &(struct deployment_options){.failover_ms = 1500});
    server_kill(deployment->nodes[1]);
    struct client *client = client_open(deployment->url, "timeout=4000");
    assert_becomes_true(succeeded(request_grant(client)));
    int64_t last_request_ms = get_time_ms();
    server_restart(deployment->nodes[1]);
    attach_replica(deployment->nodes[1], deployment->nodes[0], 1);
    wait_for_info_period(last_request_ms);
    assert_becomes_true(try_promote_replica(deployment));
    assert_next_grant_is_on(client, deployment->nodes[1]);
    client_close(client);
    deployment_stop(deployment);
}

/* Then it has been attached for over a second, so the client's INFO is due too. */
static bool is_replica_silent(struct test_server *primary) {
    const char *info = server_get_text(primary, "INFO replication");
    struct replica_info replica;
    return !locked_info_parse_next_replica(&info, &replica) ||
           replica.lag_seconds >= SILENT_LAG_SECONDS;
}

/* The primary still lists the promoted replica, as silent, because their connection stays open. */
static void test_an_idle_client_follows_a_sentinel_failover_to_a_partitioned_replica(void **) {
    struct deployment *deployment =
        deployment_start(DEPLOY_SENTINEL, &(struct deployment_options){.failover_ms = 1500});
    struct test_server *primary = deployment->nodes[0], *replica = deployment->nodes[1];
    struct fault_proxy *link = proxy_start(primary->port);
    server_execute(replica, "REPLICAOF 127.0.0.1 %d", proxy_get_port(link));
    server_execute(replica, "CONFIG REWRITE");
    server_kill(replica);
    struct client *client = client_open(deployment->url, "timeout=4000");
    assert_becomes_true(succeeded(request_grant(client)));
    server_restart(replica);
    await_replicas(primary, 1);
    proxy_stall(link);
    assert_becomes_true(try_promote_replica(deployment));
    WAIT_UNTIL(is_replica_silent(primary));
    assert_next_grant_is_on(client, replica);
    client_close(client);
    proxy_stop(link);
    deployment_stop(deployment);
}

/* A client whose URL leads to `former` until `promoted` replaces it. */
struct migration {
    struct test_server *former, *promoted;
    struct fault_proxy *endpoint;
    struct client *client;
};

static struct migration start_migration(const char *settings) {
    struct migration migration = {.former = server_start(nullptr),
                                  .promoted = server_start(nullptr)};
    migration.endpoint = proxy_start(migration.former->port);
    migration.client = client_open(proxy_get_url(migration.endpoint), settings);
    return migration;
}

static void migrate_server(struct migration migration) {
    attach_replica(migration.promoted, migration.former, 1);
    server_execute(migration.promoted, "REPLICAOF NO ONE");
    proxy_set_target(migration.endpoint, migration.promoted->port);
    WAIT_UNTIL(server_get_info_integer(migration.former, "connected_slaves") == 0);
}

static void assert_client_has_followed(struct migration migration) {
    assert_next_grant_is_on(migration.client, migration.promoted);
    client_close(migration.client);
    proxy_stop(migration.endpoint);
    server_stop(migration.promoted);
    server_stop(migration.former);
}

static void assert_client_follows_migration(struct migration migration, int64_t last_request_ms) {
    migrate_server(migration);
    wait_for_info_period(last_request_ms);
    assert_client_has_followed(migration);
}

/* As after a request that finished on the first of two WAIT replies. */
static void test_a_client_with_an_unread_reply_follows_a_migration(void **) {
    struct migration migration = start_migration(nullptr);
    assert_result(request_grant(migration.client), 1);
    struct redis *redis = migration.client->redis;
    locked_context_lock(&redis->context);
    REQUIRE(locked_pipeline_queue_command(
        redis->dispatcher.topology.primary->queues[IO_CALLERS].pipeline, REPLY_IGNORED,
        ARGUMENTS("PING")));
    locked_context_unlock(&redis->context);
    assert_client_follows_migration(migration, get_time_ms());
}

static int request_grant_in_task(void *client, int) {
    return succeeded(request_grant(client));
}

/* As in a process that was paused between sending INFO and reading its reply. */
static void test_a_late_info_reply_does_not_hide_a_migration(void **) {
    struct migration migration = start_migration(nullptr);
    assert_result(request_grant(migration.client), 1);
    int64_t last_request_ms = get_time_ms();
    wait_for_info_period(last_request_ms);
    proxy_delay_reply(migration.endpoint, "replication", 2000);
    struct task *caller = task_start(request_grant_in_task, migration.client, 0);
    WAIT_UNTIL(server_get_integer(migration.former, "GET n") == 2);
    migrate_server(migration);
    assert_true(task_join(caller));
    assert_client_has_followed(migration);
}

static void test_an_idle_client_follows_a_migration_behind_one_endpoint(void **) {
    struct migration migration = start_migration(nullptr);
    assert_result(request_grant(migration.client), 1);
    assert_client_follows_migration(migration, get_time_ms());
}

static void test_an_idle_client_follows_a_migration_to_a_replica_that_was_synchronizing(void **) {
    struct migration migration = start_migration(nullptr);
    server_execute(migration.former, "CONFIG SET repl-diskless-sync yes");
    server_execute(migration.former, "CONFIG SET repl-diskless-sync-delay 1000");
    server_execute(migration.promoted, "REPLICAOF 127.0.0.1 %d", migration.former->port);
    WAIT_UNTIL(server_get_info_integer(migration.former, "sync_full") == 1);
    assert_result(request_grant(migration.client), 1);
    int64_t last_request_ms = get_time_ms();
    server_execute(migration.former, "CONFIG SET repl-diskless-sync-delay 0");
    assert_client_follows_migration(migration, last_request_ms);
}

/* The replica resumes on its open connection, so the primary counts no synchronization. */
static void test_an_idle_client_follows_a_migration_to_a_replica_that_was_paused(void **) {
    struct migration migration = start_migration("timeout=3000&watchdog=200");
    attach_replica(migration.promoted, migration.former, 1);
    server_pause(migration.promoted);
    assert_becomes_true(succeeded(request_grant(migration.client)));
    int64_t last_request_ms = get_time_ms();
    server_resume(migration.promoted);
    assert_client_follows_migration(migration, last_request_ms);
}

static void test_an_idle_client_follows_a_manual_failover_to_a_returned_replica(void **) {
    struct deployment *deployment = deployment_start(DEPLOY_REPLICATED, nullptr);
    server_kill(deployment->nodes[1]);
    struct client *client = client_open(deployment->url, "timeout=1500&watchdog=200");
    assert_becomes_true(succeeded(request_grant(client)));
    int64_t last_request_ms = get_time_ms();
    server_restart(deployment->nodes[1]);
    attach_replica(deployment->nodes[1], deployment->nodes[0], 1);
    server_execute(deployment->nodes[1], "REPLICAOF NO ONE");
    WAIT_UNTIL(server_get_info_integer(deployment->nodes[0], "connected_slaves") == 0);
    wait_for_info_period(last_request_ms);
    server_pause(deployment->nodes[1]);
    assert_false(succeeded(request_grant(client)));
    server_resume(deployment->nodes[1]);
    assert_next_grant_is_on(client, deployment->nodes[1]);
    client_close(client);
    deployment_stop(deployment);
}

/* INCRBY is not idempotent, so the client must not resend it while it verifies the primary. */
static void test_a_replica_that_came_and_went_fails_no_request(void **) {
    struct test_server *primary = server_start(nullptr), *replica = server_start(nullptr);
    struct client *client = client_open(primary->url, nullptr);
    assert_result(add(client, "n", "1", REQUEST_REPLICATED), 1);
    int64_t last_request_ms = get_time_ms();
    attach_replica(replica, primary, 1);
    server_stop(replica);
    WAIT_UNTIL(server_get_info_integer(primary, "connected_slaves") == 0);
    wait_for_info_period(last_request_ms);
    assert_result(add(client, "n", "1", REQUEST_REPLICATED), 2);
    client_close(client);
    server_stop(primary);
}

/* With five addresses each discovery outlasts `timeout`, and each request that times out asks for
 * another. */
static void test_a_reconnected_replica_does_not_block_writes_while_no_sentinel_answers(void **) {
    struct deployment *deployment = deployment_start(DEPLOY_SENTINEL, nullptr);
    struct test_server *primary = deployment->nodes[0];
    struct fault_proxy *aliases[] = {proxy_start(deployment->sentinels[0]->port),
                                     proxy_start(deployment->sentinels[1]->port)};
    char *settings = format_string("timeout=1000&addr=127.0.0.1:%d&addr=127.0.0.1:%d",
                                   proxy_get_port(aliases[0]), proxy_get_port(aliases[1]));
    struct client *client = client_open(deployment->url, settings);
    assert_becomes_true(succeeded(request_grant(client)));
    int64_t last_request_ms = get_time_ms();
    for (int i = 0; i < SENTINEL_COUNT; i++)
        server_pause(deployment->sentinels[i]);
    server_execute(primary, "CLIENT KILL TYPE replica");
    attach_replica(deployment->nodes[1], primary, 1);
    wait_for_info_period(last_request_ms);
    assert_becomes_true(succeeded(request_grant(client)));
    client_close(client);
    free(settings);
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        proxy_stop(aliases[i]);
    deployment_stop(deployment);
}

static int request_grant_on_former_primary(void *client, int) {
    struct redis_request request = request_grant(client);
    return succeeded(request) && request.integer < 1000000;
}

/* As in a process that was paused during its handshake. */
static void test_a_late_handshake_reply_does_not_hide_a_migration(void **) {
    struct migration migration = start_migration("timeout=30000");
    proxy_delay_reply(migration.endpoint, "INFO", 2000);
    struct task *caller = task_start(request_grant_on_former_primary, migration.client, 0);
    WAIT_UNTIL(proxy_get_counts(migration.endpoint).held_bytes > 0);
    int64_t last_request_ms = get_time_ms();
    proxy_stall(migration.endpoint);
    migrate_server(migration);
    server_execute(migration.promoted, "SET n 1000000");
    wait_for_info_period(last_request_ms);
    proxy_clear_faults(migration.endpoint);
    assert_false(task_join(caller));
    assert_client_has_followed(migration);
}

static struct redis_request submit_grant(struct client *client) {
    struct test_request call;
    init_script_request(&call, &locked_add_lua, "n", "1", REQUEST_REPLICATED | REQUEST_IDEMPOTENT);
    submit_requests(client, &call, 1);
    WAIT_UNTIL(call.done);
    return call.request;
}

static bool has_pending_stats_reply(struct redis *redis) {
    locked_context_lock(&redis->context);
    struct pipeline *pipeline = redis->dispatcher.topology.primary->queues[IO_CALLERS].pipeline;
    bool is_next = !is_pipeline_idle(pipeline) &&
                   get_pending_reply(pipeline, pipeline->head)->kind == REPLY_STATS_INFO;
    locked_context_unlock(&redis->context);
    return is_next;
}

/* Only the section "stats" shows the replica that has left. */
static void test_a_partial_info_reply_does_not_hide_a_migration_from_the_event_loop(void **) {
    struct migration migration = start_migration(nullptr);
    assert_result(request_grant(migration.client), 1);
    assert_result(submit_grant(migration.client), 2);
    int64_t last_request_ms = get_time_ms();
    migrate_server(migration);
    server_execute(migration.promoted, "SET n 1000000");
    wait_for_info_period(last_request_ms);
    proxy_delay_reply(migration.endpoint, "stats", 2000);
    struct task *caller = task_start(request_grant_on_former_primary, migration.client, 0);
    WAIT_UNTIL(has_pending_stats_reply(migration.client->redis));
    struct redis_request request = submit_grant(migration.client);
    assert_false(task_join(caller));
    assert_true(!succeeded(request) || request.integer > 1000000);
    assert_client_has_followed(migration);
}

/* Until it notices the broken connection, the primary lists the replica twice. */
static void test_a_replica_that_reconnected_after_a_partition_is_required_once(void **) {
    struct deployment *deployment = deployment_start(DEPLOY_SENTINEL, nullptr);
    struct test_server *primary = deployment->nodes[0], *replica = deployment->nodes[1];
    struct fault_proxy *link = proxy_start(primary->port);
    server_execute(replica, "REPLICAOF 127.0.0.1 %d", proxy_get_port(link));
    WAIT_UNTIL(proxy_get_counts(link).open == 1);
    await_replicas(primary, 1);
    struct client *client = client_open(deployment->url, "timeout=1500");
    assert_becomes_true(succeeded(request_grant(client)));
    proxy_stall(link);
    WAIT_UNTIL(is_replica_silent(primary));
    attach_replica(replica, primary, 1);
    assert_int_equal(server_get_info_integer(primary, "connected_slaves"), 2);
    (void)request_grant(client);
    proxy_stop(link);
    assert_becomes_true(succeeded(request_grant(client)));
    client_close(client);
    deployment_stop(deployment);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_new_replica_does_not_acknowledge_for_the_promoted_one),
        cmocka_unit_test(test_an_outdated_sentinel_causes_no_grant_on_the_former_primary),
        cmocka_unit_test(test_a_client_that_first_connects_after_a_failover_follows_it),
        cmocka_unit_test(test_an_idle_client_follows_a_sentinel_failover_to_a_returned_replica),
        cmocka_unit_test(test_an_idle_client_follows_a_sentinel_failover_to_a_partitioned_replica),
        cmocka_unit_test(test_a_client_with_an_unread_reply_follows_a_migration),
        cmocka_unit_test(test_a_late_info_reply_does_not_hide_a_migration),
        cmocka_unit_test(test_an_idle_client_follows_a_migration_behind_one_endpoint),
        cmocka_unit_test(
            test_an_idle_client_follows_a_migration_to_a_replica_that_was_synchronizing),
        cmocka_unit_test(test_an_idle_client_follows_a_migration_to_a_replica_that_was_paused),
        cmocka_unit_test(test_an_idle_client_follows_a_manual_failover_to_a_returned_replica),
        cmocka_unit_test(test_a_replica_that_came_and_went_fails_no_request),
        cmocka_unit_test(
            test_a_reconnected_replica_does_not_block_writes_while_no_sentinel_answers),
        cmocka_unit_test(test_a_late_handshake_reply_does_not_hide_a_migration),
        cmocka_unit_test(test_a_partial_info_reply_does_not_hide_a_migration_from_the_event_loop),
        cmocka_unit_test(test_a_replica_that_reconnected_after_a_partition_is_required_once),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
