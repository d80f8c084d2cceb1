/* Which replicas count with a plain URL, and a failover behind one endpoint. */
#include "harness.h"
#include "redis/client_private.h"

static struct fixture {
    struct test_server *primary, *replica;
    struct fault_proxy *endpoint;
    struct client *client;
} fixture;

static struct redis_request request_grant(void) {
    return add(fixture.client, "n", "1", REQUEST_REPLICATED | REQUEST_IDEMPOTENT);
}

static int set_up(void **) {
    fixture = (struct fixture){.primary = server_start(&(struct test_server_options){
                                   .config = "user app on >pw ~* +@all -@dangerous"}),
                               .replica = server_start(nullptr)};
    fixture.endpoint = proxy_start(fixture.primary->port);
    server_execute(fixture.replica, "REPLICAOF 127.0.0.1 %d", fixture.primary->port);
    /* The second write comes by the stream, which may start a second after the snapshot. */
    for (int i = 0; i < 2; i++) {
        server_execute(fixture.primary, "SET n 0");
        WAIT_UNTIL(server_get_integer(fixture.primary, "WAIT 1 100") == 1);
    }
    return 0;
}

static int tear_down(void **) {
    client_close(fixture.client);
    proxy_stop(fixture.endpoint);
    server_stop(fixture.replica);
    server_stop(fixture.primary);
    return 0;
}

static void open_client(const char *settings) {
    fixture.client = client_open(proxy_get_url(fixture.endpoint), settings);
    assert_becomes_true(succeeded(request_grant()));
}

/* Backdates the replica by one minute. */
static void make_replica_long_lived(void) {
    struct redis *redis = fixture.client->redis;
    locked_context_lock(&redis->context);
    REQUIRE(redis->dispatcher.topology.primary->replicas.follower_count == 1);
    redis->dispatcher.topology.primary->replicas.followers[0].present_since -= 60 * SECOND;
    locked_context_unlock(&redis->context);
}

/* A count by WAIT misses a replica that is slow to acknowledge, until the next count. */
static void wait_until_counted(void) {
    struct error error;
    struct redis_node *node =
        locked_redis_find_node(fixture.client->redis, to_bytes("n"), NEVER, &error);
    assert_becomes_true(succeeded(request_grant()) && locked_node_needs_replicas(node));
}

static void assert_refused_for(int64_t duration_ms, int64_t since_ms) {
    assert_becomes_true(succeeded(request_grant()));
    assert_true(get_time_ms() - since_ms >= duration_ms);
}

static void a_temporary_follower_stops_counting_without_a_failed_request(void **) {
    open_client("timeout=3000");
    server_kill(fixture.replica);
    assert_becomes_true(server_get_info_integer(fixture.primary, "connected_slaves") == 0);
    assert_true(succeeded(request_grant()));
}

static void a_long_lived_replica_counts_for_half_a_watchdog(void **) {
    open_client("timeout=1000&watchdog=2000");
    make_replica_long_lived();
    int64_t killed_at = get_time_ms();
    server_kill(fixture.replica);
    assert_refused_for(1000, killed_at);
}

static void a_frozen_replica_stops_counting_and_counts_again(void **) {
    open_client("timeout=1000&watchdog=2000");
    server_pause(fixture.replica);
    assert_outage(request_grant().error, "replicas");
    assert_becomes_true(succeeded(request_grant()));
    server_resume(fixture.replica);
    long long wait_count = server_count_commands(fixture.primary, "wait");
    assert_becomes_true(succeeded(request_grant()) &&
                        server_count_commands(fixture.primary, "wait") > wait_count);
}

static void without_info_a_long_lived_replica_stops_counting_too(void **) {
    open_client("timeout=1500&watchdog=2000&user=app&password=pw&allow_eviction=true");
    wait_until_counted();
    make_replica_long_lived();
    int64_t killed_at = get_time_ms();
    server_kill(fixture.replica);
    assert_refused_for(1000, killed_at);
}

static bool is_replica_missing(void) {
    struct redis *redis = fixture.client->redis;
    locked_context_lock(&redis->context);
    bool missing = redis->dispatcher.topology.primary->replicas.followers[0].missing_since != 0;
    locked_context_unlock(&redis->context);
    return missing;
}

/* Pausing the replica would not do: on Redis 8, a new connection's WAIT counts a paused one. */
static void mark_replica_missing(void) {
    struct redis *redis = fixture.client->redis;
    locked_context_lock(&redis->context);
    redis->dispatcher.topology.primary->replicas.followers[0].missing_since = read_clock();
    locked_context_unlock(&redis->context);
}

/* Otherwise a later absence would be timed from this one. */
static void an_acknowledgement_ends_an_absence(void **) {
    open_client("timeout=1500&user=app&password=pw&allow_eviction=true");
    wait_until_counted();
    server_execute(fixture.primary, "CONFIG SET maxclients 1"); /* no further count */
    mark_replica_missing();
    assert_becomes_true(succeeded(request_grant()) && !is_replica_missing());
}

static void a_replica_counts_while_no_new_connection_confirms_the_primary(void **) {
    open_client("timeout=600&watchdog=100");
    server_execute(fixture.primary, "CONFIG SET maxclients 1");
    server_kill(fixture.replica);
    for (int i = 0; i < 3; i++)
        assert_false(succeeded(request_grant()));
    server_execute(fixture.primary, "CONFIG SET maxclients 100");
    assert_becomes_true(succeeded(request_grant()));
}

/* The former primary stays up, and so does the client's connection to it. */
static void a_failover_behind_one_endpoint_is_followed(void **) {
    open_client("timeout=1500&watchdog=600000");
    make_replica_long_lived();
    struct test_listener subscriber;
    init_listener(&subscriber, "news", "hello");
    start_listener(fixture.client, &subscriber);
    server_execute(fixture.replica, "REPLICAOF NO ONE");
    server_execute(fixture.replica, "SET n 1000");
    assert_outage(request_grant().error, "replicas");
    proxy_set_target(fixture.endpoint, fixture.replica->port);
    struct redis_request granted;
    assert_becomes_true(succeeded(granted = request_grant()));
    assert_int_equal(granted.integer, 1001);
    assert_becomes_true(server_get_integer(fixture.replica, "PUBLISH news hello") == 1);
    close_listener(fixture.client, &subscriber);
}

static void an_endpoint_that_moves_late_is_followed(void **) {
    open_client("timeout=1500");
    server_execute(fixture.replica, "REPLICAOF NO ONE");
    server_execute(fixture.replica, "SET n 1000000");
    assert_becomes_true(succeeded(request_grant()));
    proxy_set_target(fixture.endpoint, fixture.replica->port);
    assert_becomes_true(request_grant().integer > 1000000);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_temporary_follower_stops_counting_without_a_failed_request),
        TEST(a_long_lived_replica_counts_for_half_a_watchdog),
        TEST(a_frozen_replica_stops_counting_and_counts_again),
        TEST(without_info_a_long_lived_replica_stops_counting_too),
        TEST(an_acknowledgement_ends_an_absence),
        TEST(a_replica_counts_while_no_new_connection_confirms_the_primary),
        TEST(a_failover_behind_one_endpoint_is_followed),
        TEST(an_endpoint_that_moves_late_is_followed),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
