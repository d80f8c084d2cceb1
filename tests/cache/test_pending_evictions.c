/* Evictions that Redis does not confirm at once. */
#include <stdlib.h>

#include "suite.h"

enum {
    ITEM_COUNT = 20,
    FILLER_BYTES = 4400000 /* more than the queue's memory limit */
};

/* Reads go on working, so a stale entry could be served. */
/* Before Redis 7, min-replicas-to-write does not apply to scripts, so it causes no outage. */
static void skip_before_redis_7(void) {
    if (server_get_info_integer(deployment->nodes[0], "redis_version") < 7)
        skip();
}

static void refuse_writes(void) {
    skip_before_redis_7();
    execute_on_all_servers("CONFIG SET min-replicas-to-write 1");
}

static int accept_writes(void **) {
    execute_on_all_servers("CONFIG SET min-replicas-to-write 0");
    return 0;
}

static long long count_price_keys(void) {
    return deployment_count_keys(deployment, "lock:cached:price:*");
}

/* On a loaded machine, filling the queue can take longer than the `ttl` of an entry. */
static void extend_entry_ttl(const char *name) {
    server_execute(find_server_of_key(name), "PEXPIRE %s 600000", name);
}

static void evict_filler(int prefix_index, int index, int size) {
    char *key = format_string("[filler%d:%0*d", prefix_index, size, index);
    assert_status(locked_evict(key, nullptr), LOCKED_UNAVAILABLE);
    free(key);
}

/* Evicts `filler_count` keys of one prefix, the cached prices, and a key of each extra prefix. */
static void overflow_queue(int filler_count, int extra_prefix_count) {
    for (long item = 1; item <= ITEM_COUNT; item++) {
        assert_int_equal(price(item), 10 * item);
        char *name = format_string("lock:cached:price:%ld", item);
        extend_entry_ttl(name);
        free(name);
    }
    assert_true(get_quote("EUR").rate == 1.25);
    extend_entry_ttl("lock:cached:quote:EUR");
    refuse_writes();
    for (int i = 0; i < filler_count; i++)
        evict_filler(0, i, FILLER_BYTES / filler_count);
    /* Short keys use up the remaining bytes. Not with EVICTS: the retry of its refused lease could
     * arrive once writes are accepted, and a sweep keeps a key that has a lease. */
    database->price = 7;
    for (long item = 3L * ITEM_COUNT; item >= 1; item--) {
        char *key = format_string("price:%ld", item);
        assert_status(locked_evict(key, nullptr), LOCKED_UNAVAILABLE);
        free(key);
    }
    /* The sweep of a prefix without entries succeeds even now. These accumulate only because that
     * of the prices fails, and precedes them. */
    for (int i = 1; i <= extra_prefix_count; i++)
        evict_filler(i, 0, FILLER_BYTES / filler_count);
    for (long item = 1; item <= ITEM_COUNT; item++)
        assert_int_equal(price(item), 7 * item);
    assert_int_equal(count_price_keys(), ITEM_COUNT);
    accept_writes(nullptr);
    assert_becomes_true(count_price_keys() == 0);
    reconfigure_client(deployment->url, nullptr);
}

static void a_full_queue_evicts_by_prefix(void **) {
    overflow_queue(deployment->kind == DEPLOY_SINGLE ? 11000 : 1100, 0);
    assert_int_equal(deployment_count_keys(deployment, "lock:cached:quote:*"), 1);
}

static void too_many_prefixes_evict_every_entry_and_nothing_else(void **) {
    assert_ok(locked_map_put(locked_named("other"), T("=field"), T("value"), nullptr));
    assert_ok(locked_map_put(locked_named("lock:cached:map"), T("field"), T("value"), nullptr));
    overflow_queue(1100, 100);
    assert_int_equal(deployment_count_keys(deployment, "lock:cached:quote:*"), 0);
    assert_int_equal(deployment_count_keys(deployment, "*"), 2);
}

static void a_pending_pattern_bypasses_only_its_keys_and_is_retried(void **) {
    assert_int_equal(local_price(1) + local_price(1) + price(2) + no_wait_price(1), 50);
    refuse_writes();
    set_all_prices(7);
    assert_status(locked_last_status(), LOCKED_LOST);
    assert_int_equal(local_price(1) + price(2), 21);
    assert_int_equal(no_wait_price(1), 10);
    assert_status(locked_shutdown(0), LOCKED_BUSY);
    accept_writes(nullptr);
    restart_client();
    assert_int_equal(count_price_keys(), 0);
    /* Entries only: a retry of the refused pattern lease may arrive after its removal. */
    assert_int_equal(deployment_count_keys(deployment, "lock:cached:*"), 1);
}

static void make_eviction_pending(void) {
    assert_int_equal(price(1), 10);
    refuse_writes();
    set_price(1, 7);
    assert_status(locked_last_status(), LOCKED_LOST);
}

static void a_shutdown_does_not_complete_with_pending_evictions(void **) {
    make_eviction_pending();
    enum locked_status status = locked_shutdown(50);
    accept_writes(nullptr);
    reconfigure_client(deployment->url, nullptr);
    assert_status(status, LOCKED_BUSY);
    assert_int_equal(price(1), 7);
}

static void reconfiguring_keeps_pending_evictions(void **) {
    make_eviction_pending();
    assert_ok(locked_configure(deployment->url));
    assert_int_equal(price(1), 7);
    accept_writes(nullptr);
    assert_becomes_true(count_price_keys() == 0);
    /* The key stays pending, and so uncached, until the reply arrives. A shutdown waits for that.
     */
    reconfigure_client(deployment->url, nullptr);
}

static void assert_former_store_gets_eviction(const char *new_url) {
    make_eviction_pending();
    assert_ok(locked_configure(new_url));
    enum locked_status status = locked_shutdown(0);
    accept_writes(nullptr);
    restart_client();
    assert_status(status, LOCKED_BUSY);
    assert_int_equal(count_price_keys(), 0);
}

static void evictions_stay_pending_after_reconfiguring_to_memory(void **) {
    assert_former_store_gets_eviction(MEMORY_URL);
}

static void evictions_stay_pending_after_reconfiguring_to_another_server(void **) {
    skip_before_redis_7();
    struct test_server *server = server_start(nullptr);
    assert_former_store_gets_eviction(server->url);
    server_stop(server);
}

static void a_new_password_takes_over_the_pending_evictions(void **) {
    if (deployment->kind != DEPLOY_SINGLE)
        skip();
    struct test_server *server = deployment->nodes[0];
    server_execute(server, "ACL SETUSER service reset on >old ~* &* +@all");
    char *old_url = format_string("redis://service:old@127.0.0.1:%d", server->port);
    char *new_url = format_string("redis://service:new@127.0.0.1:%d", server->port);
    reconfigure_client(old_url, nullptr);
    make_eviction_pending();
    server_execute(server, "ACL SETUSER service resetpass >new");
    server_execute(server, "CLIENT KILL USER service");
    assert_ok(locked_configure(new_url));
    free(old_url);
    free(new_url);
    accept_writes(nullptr);
    restart_client();
    assert_int_equal(count_price_keys(), 0);
}

static void a_key_of_another_type_does_not_hide_the_outage_of_another_key(void **) {
    assert_ok(locked_bucket_set(locked_named("lock:cached:price:2"), T("data"), LOCKED_NO_TTL));
    refuse_writes();
    reset_prices(1, 2);
    bool names_outage = strstr(locked_last_error(), "NOREPLICAS") != nullptr;
    accept_writes(nullptr);
    restart_client();
    assert_true(names_outage);
}

static int evict_and_exit(void *shared, int) {
    database = shared;
    set_price(1, 7);
    database->caller_count++;
    return (int)locked_last_status();
}

static void exit_waits_for_pending_evictions(void **) {
    skip_before_redis_7();
    assert_int_equal(price(1), 10);
    refuse_writes();
    pid_t child = child_start(evict_and_exit, database, 0);
    assert_becomes_true(database->caller_count == 1);
    sleep_ms(100); /* longer than an exit that does not wait */
    accept_writes(nullptr);
    assert_int_equal(process_wait(child), LOCKED_LOST);
    assert_int_equal(price(1), 7);
}

static void an_eviction_is_pending_until_the_replicas_acknowledge_it(void **) {
    if (deployment->kind != DEPLOY_SINGLE)
        skip();
    struct deployment *pair = deployment_start(DEPLOY_REPLICATED, nullptr);
    reconfigure_client(pair->url, "timeout=600&replicas=1");
    assert_int_equal(price(1), 10);
    server_pause(pair->nodes[1]);
    set_price(1, 7);
    enum locked_status status = locked_shutdown(400);
    server_resume(pair->nodes[1]);
    reconfigure_client(deployment->url, nullptr);
    long long replica_key_count = server_get_integer(pair->nodes[1], "DBSIZE");
    deployment_stop(pair);
    assert_status(status, LOCKED_BUSY);
    assert_int_equal(replica_key_count, 0);
}

static void a_snapshot_does_not_restore_an_evicted_entry(void **) {
    if (deployment->kind != DEPLOY_SINGLE)
        skip();
    struct test_server *server = server_start(nullptr);
    reconfigure_client(server->url, nullptr);
    assert_int_equal(price(1), 10);
    server_execute(server, "SAVE");
    set_price(1, 7);
    server_restart(server);
    assert_int_equal(server_get_integer(server, "DBSIZE"), 1);
    long results[] = {price(1), price(1)};
    reconfigure_client(deployment->url, nullptr);
    server_stop(server);
    assert_int_equal(results[0], 7);
    assert_int_equal(results[1], 7);
    assert_int_equal(database->run_count, 2);
}

#define OUTAGE_TEST(function) cmocka_unit_test_setup_teardown(function, suite_reset, accept_writes)

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        OUTAGE_TEST(evictions_stay_pending_after_reconfiguring_to_memory),
        OUTAGE_TEST(evictions_stay_pending_after_reconfiguring_to_another_server),
        OUTAGE_TEST(a_new_password_takes_over_the_pending_evictions),
        OUTAGE_TEST(a_key_of_another_type_does_not_hide_the_outage_of_another_key),
        OUTAGE_TEST(a_shutdown_does_not_complete_with_pending_evictions),
        OUTAGE_TEST(exit_waits_for_pending_evictions),
        OUTAGE_TEST(an_eviction_is_pending_until_the_replicas_acknowledge_it),
        OUTAGE_TEST(a_snapshot_does_not_restore_an_evicted_entry),
        OUTAGE_TEST(reconfiguring_keeps_pending_evictions),
        OUTAGE_TEST(a_pending_pattern_bypasses_only_its_keys_and_is_retried),
        OUTAGE_TEST(a_full_queue_evicts_by_prefix),
        OUTAGE_TEST(too_many_prefixes_evict_every_entry_and_nothing_else),
    };
    suite_start(argc, argv);
    return suite_stop(cmocka_run_group_tests(tests, nullptr, nullptr));
}
