/* What a topology or an ACL does not allow, and what follows a failover. Each test has a client of
 * its own. */
#include "fixture.h"

#include <locked/cache.h>
#include <locked/latch.h>
#include <stdatomic.h>
#include <stdlib.h>

static struct locked_object make_object_on_client(const char *url) {
    struct locked_object object = locked_named("it");
    char *whole_url = build_test_url(url, nullptr);
    assert_ok(locked_client_open(whole_url, &object.client));
    free(whole_url);
    return object;
}

static void count_message(struct locked_bytes message, void *count) {
    (void)message;
    ++*(atomic_int *)count;
}

static void assert_stateful_objects_refused(struct locked_object it, const char *cause) {
    struct locked_value value;
    struct locked_subscription *subscription;
    struct locked_local_map *local;
    struct locked_transaction *transaction;
    assert_refused(locked_queue_take(it, 10, &value), cause);
    assert_refused(locked_topic_publish(it, T("x"), nullptr), cause);
    assert_refused(locked_topic_subscribe(it, (struct locked_subscriber){.message = count_message},
                                          &subscription),
                   cause);
    assert_refused(locked_local_map_open(it, 1 << 20, &local), cause);
    assert_refused(locked_transaction_begin(it.client, &transaction), cause);
}

static void a_quorum_has_no_data_objects(void **) {
    struct deployment *quorum = deployment_start(DEPLOY_QUORUM, nullptr);
    struct locked_object it = make_object_on_client(quorum->url);
    struct locked_bloom filter;
    assert_refused(locked_atomic_add(it, 1, nullptr), "topology=quorum");
    assert_refused(locked_delayed_offer(it, T("x"), 0, nullptr), "topology=quorum");
    assert_refused(locked_bloom_create(it, 10, 0.1, &filter), "topology=quorum");
    assert_stateful_objects_refused(it, "topology=quorum");
    assert_int_equal(deployment_count_keys(quorum, "*"), 0);
    assert_ok(locked_client_close(it.client, TEST_TIMEOUT_MS));
    deployment_stop(quorum);
}

static void a_proxy_refuses_unsupported_objects(void **) {
    struct deployment *proxy = deployment_start(DEPLOY_NUTCRACKER, nullptr);
    struct locked_object it = make_object_on_client(proxy->url);
    assert_stateful_objects_refused(it, "topology=proxy");
    assert_contains(locked_last_error(), "a transaction is not available");
    assert_number(locked_atomic_add(it, 1, &number), 1);
    assert_ok(locked_client_close(it.client, TEST_TIMEOUT_MS));
    deployment_stop(proxy);
}

static enum locked_status evict_on(struct locked_client *client) {
    struct locked_options options = LOCKED_DEFAULTS;
    options.client = client;
    return locked_evict("price", &options);
}

static void wait_until_server_checks_expire(void) {
    int64_t start_ms = get_time_ms();
    WAIT_UNTIL(get_time_ms() - start_ms > 1000);
}

#define assert_unavailable(call, cause)              \
    do {                                             \
        assert_status(call, LOCKED_UNAVAILABLE);     \
        assert_contains(locked_last_error(), cause); \
    } while (0)

static void writes_are_refused_once_the_server_may_evict(void **) {
    struct test_server *server = server_start(nullptr);
    struct locked_object queue = make_object_on_client(server->url);
    assert_ok(locked_queue_offer(queue, T("first")));
    server_execute(server, "CONFIG SET maxmemory-policy allkeys-lru");
    server_execute(server, "CONFIG SET maxmemory 100mb");
    wait_until_server_checks_expire();

    assert_unavailable(locked_queue_offer(queue, T("second")), "allow_eviction=true");
    assert_true(locked_write_uncertain());
    assert_value(locked_queue_poll(queue, &value), "first");

    server_execute(server, "CONFIG SET maxmemory 0");
    assert_becomes_true(locked_queue_offer(queue, T("third")) == LOCKED_OK);
    assert_ok(locked_client_close(queue.client, TEST_TIMEOUT_MS));
    server_stop(server);
}

static void a_proxy_refuses_writes_once_a_server_may_evict(void **) {
    struct deployment *proxy =
        deployment_start(DEPLOY_NUTCRACKER, &(struct deployment_options){.node_count = 1});
    struct locked_object map = make_object_on_client(proxy->url);
    struct locked_object queue = {"queue", map.client}, atomic = {"atomic", map.client};
    struct locked_object delayed = {"delayed", map.client};
    struct locked_options options = LOCKED_DEFAULTS;
    options.client = map.client;
    assert_ok(locked_map_put(map, T("f"), T("v"), nullptr));
    assert_ok(locked_queue_offer(queue, T("element")));
    assert_ok(locked_latch_init("old", 1, &options, nullptr));
    server_execute(proxy->nodes[0], "CONFIG SET maxmemory-policy allkeys-lru");
    server_execute(proxy->nodes[0], "CONFIG SET maxmemory 100mb");
    wait_until_server_checks_expire();

    assert_unavailable(locked_map_put(map, T("g"), T("v"), nullptr), "allow_eviction=true");
    assert_true(locked_write_uncertain());
    assert_unavailable(locked_delayed_offer(delayed, T("x"), 0, nullptr), "allow_eviction=true");
    assert_unavailable(locked_latch_init("new", 1, &options, nullptr), "allow_eviction=true");
    assert_ok(locked_latch_count_down("old", &options));
    assert_value(locked_map_get(map, T("f"), &value), "v");
    assert_value(locked_queue_poll(queue, &value), "element");

    /* A write to a key whose check has just failed is not sent. */
    int uncertain_count = 0;
    for (bool is_uncertain = true; is_uncertain; uncertain_count += is_uncertain) {
        assert_in_range(uncertain_count, 0, 100);
        assert_unavailable(locked_atomic_add(atomic, 1, nullptr), "allow_eviction=true");
        is_uncertain = locked_write_uncertain();
    }
    assert_int_equal(server_get_integer(proxy->nodes[0], "GET atomic"), uncertain_count);

    server_execute(proxy->nodes[0], "CONFIG SET maxmemory 0");
    assert_becomes_true(locked_atomic_add(atomic, 1, nullptr) == LOCKED_OK);
    assert_ok(locked_client_close(map.client, TEST_TIMEOUT_MS));
    deployment_stop(proxy);
}

static void a_proxy_refuses_writes_once_a_server_has_a_replica(void **) {
    struct deployment *proxy = deployment_start(
        DEPLOY_NUTCRACKER,
        &(struct deployment_options){.node_count = 1, .config = "repl-diskless-sync-delay 0"});
    char *url = add_url_settings(proxy->url, "replicas=0");
    struct locked_object it = make_object_on_client(proxy->url);
    struct locked_object permissive = make_object_on_client(url);
    free(url);
    struct locked_options options = LOCKED_DEFAULTS;
    options.client = it.client;
    assert_number(locked_atomic_add(it, -1, &number), -1);
    assert_number(locked_atomic_add(permissive, -1, &number), -2);
    assert_ok(locked_latch_init("latch", 2, &options, nullptr));
    assert_ok(evict_on(it.client));
    struct test_server *replica = server_start(nullptr);
    server_execute(replica, "REPLICAOF 127.0.0.1 %d", proxy->nodes[0]->port);
    WAIT_UNTIL(strstr(server_get_info(proxy->nodes[0], "slave0"), "state=online") != nullptr);
    wait_until_server_checks_expire();

    assert_unavailable(locked_atomic_add(it, -1, nullptr), "has replicas");
    assert_true(locked_write_uncertain());
    assert_unavailable(locked_latch_count_down("latch", &options), "has replicas");
    assert_unavailable(evict_on(it.client), "has replicas");
    assert_ok(locked_atomic_add(permissive, 1, nullptr));

    server_stop(replica);
    assert_becomes_true(locked_atomic_add(it, 1, nullptr) == LOCKED_OK);
    assert_ok(locked_client_close(permissive.client, TEST_TIMEOUT_MS));
    assert_ok(locked_client_close(it.client, TEST_TIMEOUT_MS));
    deployment_stop(proxy);
}

static void a_user_without_channel_access_gets_an_error_or_polls(void **) {
    server_execute(deployment->nodes[0], "ACL SETUSER deaf on >secret ~* +@all resetchannels");
    char *url =
        format_string("redis://deaf:secret@127.0.0.1:%d?timeout=1000", deployment->nodes[0]->port);
    struct locked_object it = make_object_on_client(url);
    free(url);
    struct locked_subscription *subscription;
    struct locked_local_map *local;
    assert_status(locked_topic_subscribe(it, (struct locked_subscriber){.message = count_message},
                                         &subscription),
                  LOCKED_UNAVAILABLE);
    assert_contains(locked_last_error(), "allow this channel");
    assert_status(locked_local_map_open(it, 1 << 20, &local), LOCKED_UNAVAILABLE);
    assert_contains(locked_last_error(), "__redis__:invalidate");
    struct locked_delivery delivery;
    assert_ok(locked_delayed_offer(it, T("x"), 50, nullptr));
    assert_ok(locked_delayed_take(it, TEST_TIMEOUT_MS, 1000, &delivery));
    assert_true(compare_and_free_value(&delivery.payload, "x"));
    assert_ok(locked_client_close(it.client, TEST_TIMEOUT_MS));
}

static bool has_value(struct locked_local_map *local, const char *text) {
    struct locked_value value;
    return locked_local_map_get(local, T("f"), &value) == LOCKED_OK &&
           compare_and_free_value(&value, text);
}

static void subscriptions_and_caches_follow_a_failover(void **) {
    struct deployment *pair = deployment_start(DEPLOY_REPLICATED, nullptr);
    struct locked_object it = make_object_on_client(pair->url);
    atomic_int messages = 0;
    struct locked_subscription *subscription;
    struct locked_local_map *local;
    assert_ok(locked_topic_subscribe(
        it, (struct locked_subscriber){.message = count_message, .context = &messages},
        &subscription));
    assert_ok(locked_local_map_open(it, 1 << 20, &local));
    assert_true(has_value(local, nullptr));
    server_kill(pair->nodes[0]);
    server_execute(pair->nodes[1], "REPLICAOF NO ONE");
    assert_becomes_true(locked_map_put(it, T("f"), T("new"), nullptr) == LOCKED_OK);
    assert_becomes_true(has_value(local, "new"));
    assert_becomes_true(locked_topic_publish(it, T("x"), nullptr) == LOCKED_OK && messages > 0);
    locked_topic_unsubscribe(subscription);
    locked_local_map_close(local);
    assert_ok(locked_client_close(it.client, TEST_TIMEOUT_MS));
    deployment_stop(pair);
}

/* A short `timeout` gives each probe of a discovery as little as 250 ms, so this waits until the
 * client has connected. It writes nothing, because WAIT gets only a sixth of `timeout`. */
static struct locked_object make_connected_object(const char *url, const char *settings) {
    char *whole_url = add_url_settings(url, settings);
    struct locked_object object = make_object_on_client(whole_url);
    free(whole_url);
    assert_becomes_true(locked_object_exists(object, nullptr) == LOCKED_OK);
    return object;
}

/* The second client finds nothing left to do, which newer servers count as acknowledged. */
static void an_unreplicated_write_does_not_succeed(void **) {
    struct deployment *pair = deployment_start(DEPLOY_REPLICATED, nullptr);
    struct locked_object it = make_object_on_client(pair->url);
    struct locked_delayed_id kept, cancelled;
    assert_ok(locked_delayed_offer(it, T("kept"), 0, &kept));
    assert_ok(locked_delayed_offer(it, T("cancelled"), 0, &cancelled));
    assert_ok(evict_on(it.client));
    assert_ok(locked_client_close(it.client, TEST_TIMEOUT_MS));
    it = make_connected_object(pair->url, "timeout=3000");
    struct locked_object again = make_connected_object(pair->url, "timeout=3000");
    server_pause(pair->nodes[1]);

    assert_status(locked_delayed_offer(it, T("unsure"), 3600000, nullptr), LOCKED_UNAVAILABLE);
    assert_true(locked_write_uncertain());
    assert_status(locked_delayed_cancel(it, cancelled.text, nullptr), LOCKED_UNAVAILABLE);
    assert_true(locked_write_uncertain());
    assert_status(locked_delayed_cancel(again, cancelled.text, nullptr), LOCKED_UNAVAILABLE);
    assert_ok(locked_client_close(again.client, TEST_TIMEOUT_MS));
    char *url = add_url_settings(pair->url, "timeout=3000");
    again = make_object_on_client(url);
    free(url);
    assert_status(evict_on(again.client), LOCKED_UNAVAILABLE);

    struct locked_delivery delivery;
    assert_status(locked_delayed_take(it, 0, 60000, &delivery), LOCKED_UNAVAILABLE);
    assert_status(locked_delayed_ack(it, kept.text), LOCKED_UNAVAILABLE);
    server_resume(pair->nodes[1]);
    assert_ok(locked_client_close(it.client, TEST_TIMEOUT_MS));
    assert_ok(locked_client_close(again.client, TEST_TIMEOUT_MS));
    deployment_stop(pair);
}

static enum locked_status commit_bucket(struct locked_client *client, size_t value_size) {
    static const char value[65536];
    struct locked_transaction *transaction;
    assert_ok(locked_transaction_begin(client, &transaction));
    locked_transaction_bucket_set(transaction, "bucket", locked_binary(value, value_size),
                                  LOCKED_NO_TTL);
    return locked_transaction_commit(transaction);
}

#define assert_unacknowledged(call)              \
    do {                                         \
        assert_status(call, LOCKED_UNAVAILABLE); \
        assert_true(locked_write_uncertain());   \
    } while (0)

static void writes_wait_for_replicas(void **) {
    struct deployment *pair = deployment_start(DEPLOY_REPLICATED, nullptr);
    struct locked_object queue = make_connected_object(pair->url, "timeout=900");
    struct locked_object bucket = {"bucket", queue.client};
    server_pause(pair->nodes[1]);

    assert_unacknowledged(locked_atomic_add(bucket, -5, nullptr));
    assert_unacknowledged(locked_bucket_set(bucket, T("value"), LOCKED_NO_TTL));
    assert_unacknowledged(locked_queue_offer(queue, T("element")));
    assert_unacknowledged(commit_bucket(queue.client, 1));
    assert_unacknowledged(commit_bucket(queue.client, 65536));
    server_resume(pair->nodes[1]);
    assert_ok(locked_client_close(queue.client, TEST_TIMEOUT_MS));
    deployment_stop(pair);
}

/* A large transaction has its own connection, on which the client reads no INFO. */
static void a_large_transaction_waits_for_a_new_replica(void **) {
    struct test_server *primary = server_start(nullptr), *replica = server_start(nullptr);
    char *url = add_url_settings(primary->url, "timeout=3000");
    struct locked_client *client = make_object_on_client(url).client;
    free(url);
    assert_ok(commit_bucket(client, 65536));
    int64_t last_commit_ms = get_time_ms();
    server_execute(replica, "REPLICAOF 127.0.0.1 %d", primary->port);
    WAIT_UNTIL(strstr(server_get_info(primary, "slave0"), "state=online") != nullptr);
    WAIT_UNTIL(get_time_ms() - last_commit_ms > 1000);
    server_pause(replica);
    assert_status(commit_bucket(client, 65536), LOCKED_UNAVAILABLE);
    assert_ok(locked_client_close(client, TEST_TIMEOUT_MS));
    server_stop(replica);
    server_stop(primary);
}

/* The blocking pop cannot connect, and neither can the discovery that this starts. */
static void a_transaction_needs_no_new_connection_from_redis_7_on(void **) {
    if (server_get_info_integer(deployment->nodes[0], "redis_version") < 7)
        skip();
    struct deployment *pair = deployment_start(DEPLOY_REPLICATED, nullptr);
    struct locked_object it = make_object_on_client(pair->url);
    assert_ok(commit_bucket(it.client, 1));
    server_execute(pair->nodes[0], "CONFIG SET maxclients 1");
    struct locked_value element;
    assert_int_not_equal(locked_queue_take(it, 1000, &element), LOCKED_OK);
    assert_ok(locked_queue_offer(it, T("x")));
    assert_ok(commit_bucket(it.client, 1));
    assert_ok(locked_client_close(it.client, TEST_TIMEOUT_MS));
    deployment_stop(pair);
}

static void a_transaction_with_a_forbidden_write_writes_nothing(void **) {
    struct test_server *server = deployment->nodes[0];
    static const char *const forbidden[] = {"hset", "sadd", "rpush", "hlen", "hdel", "unlink"};
    char *url = format_string("redis://limited:secret@127.0.0.1:%d", server->port);
    server_execute(server, "HSET old f v");
    for (size_t i = 0; i < sizeof forbidden / sizeof *forbidden; i++) {
        server_execute(server, "ACL SETUSER limited on >secret ~* +@all -%s", forbidden[i]);
        struct locked_client *client = make_object_on_client(url).client;
        struct locked_transaction *tx;
        assert_ok(locked_transaction_begin(client, &tx));
        locked_transaction_bucket_set(tx, "bucket", T("v"), LOCKED_NO_TTL);
        locked_transaction_map_put(tx, "map", T("f"), T("v"));
        locked_transaction_set_add(tx, "set", T("m"));
        locked_transaction_queue_offer(tx, "queue", T("e"));
        locked_transaction_map_remove(tx, "old", T("f"));
        locked_transaction_delete(tx, "gone");
        assert_status(locked_transaction_commit(tx), LOCKED_UNAVAILABLE);
        assert_string_equal(server_get_text(server, "KEYS *"), "old");
        assert_false(locked_write_uncertain());
        assert_contains(locked_last_error(), forbidden[i]);
        assert_ok(locked_client_close(client, TEST_TIMEOUT_MS));
    }
    free(url);
}

/* Starts moving the slot of "it" from the first node to the second, and leaves its keys where they
 * are. */
static void start_migration(struct deployment *cluster) {
    struct test_server *from = cluster->nodes[0], *to = cluster->nodes[1];
    long long slot = server_get_integer(from, "CLUSTER KEYSLOT it");
    char *from_id = strdup(server_get_text(from, "CLUSTER MYID"));
    server_execute(to, "CLUSTER SETSLOT %lld IMPORTING %s", slot, from_id);
    server_execute(from, "CLUSTER SETSLOT %lld MIGRATING %s", slot,
                   server_get_text(to, "CLUSTER MYID"));
    free(from_id);
}

static void finish_migration(struct deployment *cluster) {
    long long slot = server_get_integer(cluster->nodes[0], "CLUSTER KEYSLOT it");
    char *to_id = strdup(server_get_text(cluster->nodes[1], "CLUSTER MYID"));
    server_execute(cluster->nodes[1], "CLUSTER SETSLOT %lld NODE %s", slot, to_id);
    server_execute(cluster->nodes[0], "CLUSTER SETSLOT %lld NODE %s", slot, to_id);
    free(to_id);
}

static void objects_can_be_emptied_during_slot_migration(void **) {
    struct deployment *cluster = deployment_start(DEPLOY_CLUSTER, nullptr);
    struct locked_object it = make_object_on_client(cluster->url);
    struct locked_object map = {"{it}:map", it.client}, set = {"{it}:set", it.client};
    assert_ok(locked_delayed_offer(it, T("x"), 0, nullptr));
    assert_ok(locked_map_put(map, T("only"), T("v"), nullptr));
    assert_ok(locked_set_add(set, T("old"), nullptr));
    start_migration(cluster);

    struct locked_delivery delivery;
    assert_ok(locked_delayed_take(it, 0, 60000, &delivery));
    assert_true(compare_and_free_value(&delivery.payload, "x"));
    assert_ok(locked_delayed_ack(it, delivery.id.text));

    struct locked_transaction *tx;
    assert_ok(locked_transaction_begin(it.client, &tx));
    locked_transaction_map_remove(tx, map.name, T("only"));
    locked_transaction_map_remove(tx, map.name, T("absent"));
    locked_transaction_set_remove(tx, set.name, T("old"));
    locked_transaction_set_add(tx, set.name, T("new"));
    assert_ok(locked_transaction_commit(tx));
    assert_value(locked_set_pop(set, &value), "new");
    assert_int_equal(deployment_count_keys(cluster, "*"), 0);

    struct locked_value none;
    assert_status(locked_queue_take(it, 250, &none), LOCKED_BUSY);

    /* The first pop follows ASK, and the second MOVED. */
    assert_ok(locked_queue_offer(it, T("first")));
    assert_ok(locked_queue_offer(it, T("second")));
    assert_value(locked_queue_poll(it, &value), "first");
    finish_migration(cluster);
    assert_value(locked_queue_poll(it, &value), "second");
    assert_ok(locked_client_close(it.client, TEST_TIMEOUT_MS));
    deployment_stop(cluster);
}

static bool is_cached(struct locked_local_map *local, const char *text) {
    struct locked_local_stats stats;
    return has_value(local, text) && locked_local_map_stats(local, &stats) == LOCKED_OK &&
           stats.entries > 0;
}

static void follow_migration(const char *initial) {
    struct deployment *cluster = deployment_start(DEPLOY_CLUSTER, nullptr);
    struct locked_object it = make_object_on_client(cluster->url);
    struct locked_local_map *local;
    if (initial)
        assert_ok(locked_map_put(it, T("f"), T(initial), nullptr));
    assert_ok(locked_local_map_open(it, 1 << 20, &local));
    assert_becomes_true(is_cached(local, initial));
    start_migration(cluster);
    server_execute(cluster->nodes[0], "MIGRATE 127.0.0.1 %d it 0 %d", cluster->nodes[1]->port,
                   TEST_TIMEOUT_MS);
    static const char *const texts[] = {"one", "two", "three"};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        assert_ok(locked_map_put(it, T("f"), T(texts[i]), nullptr));
        assert_becomes_true(has_value(local, texts[i]));
    }
    finish_migration(cluster);
    assert_becomes_true(is_cached(local, "three"));
    assert_ok(locked_map_put(it, T("f"), T("four"), nullptr));
    assert_becomes_true(has_value(local, "four"));
    locked_local_map_close(local);
    assert_ok(locked_client_close(it.client, TEST_TIMEOUT_MS));
    deployment_stop(cluster);
}

static void a_cached_map_detects_writes_during_slot_migration(void **) {
    follow_migration("old");
}

static void a_cached_map_detects_its_creation_during_slot_migration(void **) {
    follow_migration(nullptr);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        DATA_TEST(a_quorum_has_no_data_objects),
        DATA_TEST(a_proxy_refuses_unsupported_objects),
        DATA_TEST(writes_are_refused_once_the_server_may_evict),
        DATA_TEST(a_proxy_refuses_writes_once_a_server_may_evict),
        DATA_TEST(a_proxy_refuses_writes_once_a_server_has_a_replica),
        DATA_TEST(a_user_without_channel_access_gets_an_error_or_polls),
        DATA_TEST(subscriptions_and_caches_follow_a_failover),
        DATA_TEST(objects_can_be_emptied_during_slot_migration),
        DATA_TEST(an_unreplicated_write_does_not_succeed),
        DATA_TEST(writes_wait_for_replicas),
        DATA_TEST(a_large_transaction_waits_for_a_new_replica),
        DATA_TEST(a_transaction_needs_no_new_connection_from_redis_7_on),
        DATA_TEST(a_transaction_with_a_forbidden_write_writes_nothing),
        DATA_TEST(a_cached_map_detects_writes_during_slot_migration),
        DATA_TEST(a_cached_map_detects_its_creation_during_slot_migration),
    };
    fixture_start(argc, argv, nullptr);
    return fixture_stop(cmocka_run_group_tests(tests, nullptr, nullptr));
}
