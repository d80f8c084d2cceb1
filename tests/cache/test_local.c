/* CACHED(local=true). */
#include <stdlib.h>

#include "suite.h"

#define NAME "lock:cached:price:1"

/* Less than the 10 s after which a copy expires by itself. */
enum {
    INVALIDATION_TIMEOUT_MS = 8000
};

#define assert_invalidated(condition) \
    POLL_UNTIL(condition, INVALIDATION_TIMEOUT_MS, fail_msg("never became true: %s", #condition))

static bool has_tracking(void) {
    return is_on_redis() && deployment->kind != DEPLOY_NUTCRACKER;
}

static void skip_unless_single_server(void) {
    if (!is_on_redis() || deployment->kind != DEPLOY_SINGLE)
        skip();
}

static long long count_reads(void) {
    long long count = 0;
    for (int i = 0; i < deployment->node_count; i++)
        count += server_count_commands(deployment->nodes[i], "hmget");
    return count;
}

static bool is_local_hit(long item) {
    long long read_count = count_reads();
    local_price(item);
    return count_reads() == read_count;
}

static void fill_local_cache(long item) {
    local_price(item);
    if (has_tracking())
        assert_becomes_true(is_local_hit(item));
}

static void hits_need_no_request_where_the_server_tracks_keys(void **) {
    if (!is_on_redis())
        skip();
    for (long item = 1; item <= 12; item++) {
        fill_local_cache(item);
        assert_int_equal(local_price(item), 10 * item);
    }
    assert_int_equal(database->run_count, 12);
    if (!has_tracking())
        assert_false(is_local_hit(1));
}

static void an_own_eviction_takes_effect_before_it_returns(void **) {
    for (long cents = 1; cents <= 30; cents++) {
        fill_local_cache(1);
        set_price(1, cents);
        assert_int_equal(local_price(1), cents);
    }
}

static void an_own_eviction_of_a_pattern_takes_effect_before_it_returns(void **) {
    fill_local_cache(1);
    set_all_prices(7);
    assert_int_equal(local_price(1), 7);
}

/* The released build evicts with UNLINK too. In a cluster, the keys are on every node. */
static void another_process_invalidates_each_key(void **) {
    if (!is_on_redis())
        skip();
    for (long item = 1; item <= 12; item++) {
        database->price = 10;
        fill_local_cache(item);
        database->price = 7;
        char *name = format_string("lock:cached:price:%ld", item);
        server_execute(find_server_of_key(name), "UNLINK %s", name);
        free(name);
        assert_invalidated(local_price(item) == 7 * item);
    }
}

static void a_flush_invalidates_every_key(void **state) {
    fill_local_cache(1);
    suite_reset(state);
    database->price = 7;
    assert_invalidated(local_price(1) == 7);
}

static atomic_long evicted_price; /* the latest whose eviction has returned */

static int read_prices(void *, int) {
    for (long minimum; (minimum = evicted_price) >= 0; sleep_us(200))
        if (local_price(1) < minimum)
            return 1;
    return 0;
}

static void no_thread_reads_a_price_that_was_evicted(void **) {
    struct task *readers[8];
    evicted_price = 0;
    fill_local_cache(1);
    for (int i = 0; i < 8; i++)
        readers[i] = task_start(read_prices, nullptr, i);
    for (long cents = 11; cents < 111; cents++) {
        set_price(1, cents);
        evicted_price = cents;
        sleep_ms(2);
    }
    evicted_price = -1;
    for (int i = 0; i < 8; i++)
        assert_int_equal(task_join(readers[i]), 0);
}

static struct fault_proxy *start_proxied_client(const char *settings) {
    skip_unless_single_server();
    struct fault_proxy *proxy = proxy_start(deployment->nodes[0]->port);
    reconfigure_client(proxy_get_url(proxy), settings);
    fill_local_cache(1);
    return proxy;
}

static void stop_proxied_client(struct fault_proxy *proxy) {
    proxy_clear_faults(proxy);
    restart_client();
    proxy_stop(proxy);
}

/* Limits the ttl before each read, because the entry may have expired and been stored again. */
static bool is_local_hit_with_ttl(long item, int ttl_ms) {
    struct test_server *server = deployment->nodes[0];
    if (server_get_integer(server, "PTTL lock:cached:price:%ld", item) > ttl_ms)
        server_execute(server, "PEXPIRE lock:cached:price:%ld %d", item, ttl_ms);
    return is_local_hit(item);
}

static void a_copy_expires_with_its_entry_without_an_invalidation(void **) {
    struct fault_proxy *proxy = start_proxied_client("timeout=500");
    assert_int_equal(local_price(2), 20);
    assert_becomes_true(is_local_hit_with_ttl(2, 1000));
    int64_t expires_at = get_time_ms() + 1000;
    proxy_discard_traffic(proxy);
    database->price = 7;
    WAIT_UNTIL(get_time_ms() > expires_at);
    assert_int_equal(local_price(2), 14);
    stop_proxied_client(proxy);
}

static int call_local_price(void *, int item) {
    return (int)local_price(item);
}

static void an_invalidation_that_overtakes_a_fill_leaves_no_copy(void **) {
    struct fault_proxy *proxy = start_proxied_client(nullptr);
    assert_int_equal(local_price(2), 20);
    sleep_ms(20); /* for the invalidation that storing the result causes */
    long long read_count = count_reads();
    proxy_delay_reply(proxy, "HMGET", 300);
    struct task *fill = task_start(call_local_price, nullptr, 2);
    assert_becomes_true(count_reads() > read_count);
    database->price = 7;
    server_execute(deployment->nodes[0], "UNLINK lock:cached:price:2");
    assert_int_equal(task_join(fill), 20);
    assert_invalidated(local_price(2) == 14);
    stop_proxied_client(proxy);
}

static void a_broken_connection_invalidates_every_key(void **) {
    struct fault_proxy *proxy = start_proxied_client(nullptr);
    proxy_refuse(proxy);
    database->price = 7;
    server_execute(deployment->nodes[0], "UNLINK " NAME);
    proxy_clear_faults(proxy);
    assert_invalidated(local_price(1) == 7);
    stop_proxied_client(proxy);
}

static void a_half_open_connection_invalidates_every_key(void **) {
    struct fault_proxy *proxy = start_proxied_client("timeout=500");
    proxy_discard_traffic(proxy);
    database->price = 7;
    assert_invalidated(local_price(1) == 7);
    stop_proxied_client(proxy);
}

static void tracking_resumes_after_a_restart(void **) {
    skip_unless_single_server();
    fill_local_cache(1);
    server_restart(deployment->nodes[0]);
    database->price = 7;
    assert_invalidated(local_price(1) == 7);
    assert_becomes_true(local_price(1) == 7 && count_reads() > 0 && is_local_hit(1));
    restart_client();
}

static void every_hit_goes_to_redis_without_the_right_to_track(void **) {
    skip_unless_single_server();
    struct test_server *server = deployment->nodes[0];
    server_execute(server, "ACL SETUSER default -client");
    restart_client();
    assert_becomes_true(local_price(1) == 10 && server_get_integer(server, "ACL LOG") > 0);
    for (int i = 0; i < 5; i++)
        assert_false(is_local_hit(1));
    assert_int_equal(database->run_count, 1);
    server_execute(server, "ACL SETUSER default +client");
    restart_client();
}

enum {
    LARGE_RESULT_SIZE = 2 << 20
};

static bool compute_large_result(void *, void *) {
    return true;
}

static bool is_large_local_hit(int index) {
    static char result[LARGE_RESULT_SIZE];
    struct locked_options options = LOCKED_DEFAULTS;
    options.ttl = 60000;
    options.local = true;
    char *key = format_string("large:%d", index);
    long long read_count = count_reads();
    assert_ok(
        locked_cached(key, "v1", &options, result, sizeof result, compute_large_result, nullptr));
    free(key);
    return count_reads() == read_count;
}

static void the_copies_take_at_most_64_mib(void **) {
    skip_unless_single_server();
    for (int i = 0; i < 33; i++)
        assert_becomes_true(is_large_local_hit(i));
    int hit_count = 0;
    for (int i = 33; i-- > 0;)
        hit_count += is_large_local_hit(i);
    assert_in_range(hit_count, 1, 32);
}

static int reset_store_and_client(void **state) {
    restart_client();
    return suite_reset(state);
}

#define LOCAL_TEST(function) cmocka_unit_test_setup(function, reset_store_and_client)

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        LOCAL_TEST(hits_need_no_request_where_the_server_tracks_keys),
        LOCAL_TEST(an_own_eviction_takes_effect_before_it_returns),
        LOCAL_TEST(an_own_eviction_of_a_pattern_takes_effect_before_it_returns),
        LOCAL_TEST(another_process_invalidates_each_key),
        LOCAL_TEST(a_flush_invalidates_every_key),
        LOCAL_TEST(no_thread_reads_a_price_that_was_evicted),
        LOCAL_TEST(a_copy_expires_with_its_entry_without_an_invalidation),
        LOCAL_TEST(an_invalidation_that_overtakes_a_fill_leaves_no_copy),
        LOCAL_TEST(a_broken_connection_invalidates_every_key),
        LOCAL_TEST(a_half_open_connection_invalidates_every_key),
        LOCAL_TEST(tracking_resumes_after_a_restart),
        LOCAL_TEST(every_hit_goes_to_redis_without_the_right_to_track),
        LOCAL_TEST(the_copies_take_at_most_64_mib),
    };
    suite_start(argc, argv);
    return suite_stop(cmocka_run_group_tests(tests, nullptr, nullptr));
}
