/* Lost replies, outages and unexpected replies, through the fault proxy. */
#include "fixture.h"

#include <stdlib.h>

#define HOUR 3600000
#define PROXY (deployment->proxies[0])

static const struct locked_object it = {"it", nullptr};

#define assert_uncertain(call)                                  \
    do {                                                        \
        assert_status(call, LOCKED_UNAVAILABLE);                \
        assert_true(locked_write_uncertain());                  \
        assert_contains(locked_last_error(), "may or may not"); \
    } while (0)

static void a_write_whose_reply_is_lost_is_applied_once_and_uncertain(void **) {
    proxy_drop_reply(PROXY, "RPUSH");
    assert_uncertain(locked_queue_offer(it, T("x")));
    assert_number(locked_list_size(it, &number), 1);
    assert_false(locked_write_uncertain());

    assert_ok(locked_queue_offer(it, T("y")));
    proxy_drop_reply(PROXY, "LPOP");
    struct locked_value value;
    assert_uncertain(locked_queue_take(it, TEST_TIMEOUT_MS, &value));
    assert_stored("it", "y", "LRANGE it 0 -1");

    proxy_drop_reply(PROXY, "INCRBY");
    assert_uncertain(locked_atomic_add(locked_named("n"), 1, nullptr));
    proxy_drop_reply(PROXY, "EVAL");
    assert_uncertain(locked_atomic_compare_and_set(locked_named("n"), 1, 2, nullptr));
    assert_stored("n", "2", "GET n");
}

static void a_commit_whose_reply_is_lost_is_applied_once(void **) {
    struct locked_transaction *tx;
    assert_ok(locked_transaction_begin(nullptr, &tx));
    assert_ok(locked_transaction_queue_offer(tx, "it", T("once")));
    proxy_drop_reply(PROXY, "once");
    assert_uncertain(locked_transaction_commit(tx));
    assert_stored("it", "once", "LRANGE it 0 -1");
}

static void a_delayed_item_whose_reply_is_lost_is_stored_once(void **) {
    struct locked_delayed_id id;
    proxy_drop_reply(PROXY, "payload");
    assert_uncertain(locked_delayed_offer(it, T("payload"), 0, &id));
    assert_number(locked_delayed_size(it, &number), 1);

    struct locked_delivery delivery;
    proxy_drop_reply(PROXY, "EVAL");
    assert_ok(locked_delayed_take(it, TEST_TIMEOUT_MS, 50, &delivery));
    assert_true(compare_and_free_value(&delivery.payload, "payload"));
    assert_int_equal(delivery.attempt, 2);
    proxy_drop_reply(PROXY, id.text);
    assert_ok(locked_delayed_ack(it, id.text));
    assert_int_equal(proxy_get_counts(PROXY).pending_rules, 0);
    assert_int_equal(deployment_count_keys(deployment, "*"), 0);
}

static void a_read_is_sent_again(void **) {
    assert_ok(locked_map_put(it, T("f"), T("v"), nullptr));
    proxy_drop_reply(PROXY, "HGET");
    assert_value(locked_map_get(it, T("f"), &value), "v");
    assert_int_equal(proxy_get_counts(PROXY).pending_rules, 0);
}

/* A connection that breaks within microseconds of a reply counts as broken in use. */
static void stay_idle(void) {
    sleep_ms(2);
}

static void a_connection_that_closed_while_idle_fails_no_write(void **) {
    assert_number(locked_atomic_add(it, 1, &number), 1);
    stay_idle();
    proxy_close_connections(PROXY);
    assert_number(locked_atomic_add(it, 1, &number), 2);
}

static void a_write_that_was_never_sent_is_certain(void **) {
    stay_idle();
    proxy_refuse(PROXY);
    struct locked_delayed_id id;
    enum locked_status status = locked_delayed_offer(it, T("x"), 0, &id);
    proxy_clear_faults(PROXY);
    assert_int_equal(status, LOCKED_UNAVAILABLE);
    assert_false(locked_write_uncertain());
    assert_string_equal(id.text, "");
    assert_becomes_true(locked_object_exists(it, nullptr) == LOCKED_OK);
}

static int take_from(void *unused, int delayed) {
    (void)unused;
    struct locked_delivery delivery;
    enum locked_status status =
        delayed ? locked_delayed_take(locked_named("delayed"), TEST_TIMEOUT_MS, HOUR, &delivery)
                : locked_queue_take(it, TEST_TIMEOUT_MS, &delivery.payload);
    REQUIRE(compare_and_free_value(&delivery.payload, status == LOCKED_OK ? "x" : nullptr));
    return locked_write_uncertain() ? -2 : (int)status;
}

static void consumers_retry_during_an_outage(void **) {
    stay_idle();
    proxy_refuse(PROXY);
    struct task *consumers[] = {task_start(take_from, nullptr, 0),
                                task_start(take_from, nullptr, 1)};
    struct locked_value value;
    enum locked_status short_timeout_client = locked_queue_take(it, 200, &value);
    proxy_clear_faults(PROXY);
    assert_int_equal(short_timeout_client, LOCKED_UNAVAILABLE);
    assert_becomes_true(locked_queue_offer(it, T("x")) == LOCKED_OK);
    assert_ok(locked_delayed_offer(locked_named("delayed"), T("x"), 0, nullptr));
    assert_int_equal(task_join(consumers[0]), LOCKED_OK);
    assert_int_equal(task_join(consumers[1]), LOCKED_OK);
}

static void a_blocked_take_reports_a_lost_reply_and_retries_an_error_reply(void **) {
    proxy_drop_reply(PROXY, "BLPOP");
    assert_int_equal(task_join(task_start(take_from, nullptr, 0)), -2);
    proxy_inject_reply(PROXY, "BLPOP", "-LOADING Redis is loading the dataset in memory\r\n");
    struct task *consumer = task_start(take_from, nullptr, 0);
    assert_becomes_true(proxy_get_counts(PROXY).pending_rules == 0);
    assert_ok(locked_queue_offer(it, T("x")));
    assert_int_equal(task_join(consumer), LOCKED_OK);
}

static int read_field(void *local, int) {
    struct locked_value value;
    REQUIRE(locked_local_map_get(local, T("slow"), &value) == LOCKED_OK);
    return compare_and_free_value(&value, "old");
}

static void a_reply_that_its_invalidation_overtakes_is_not_cached(void **) {
    struct locked_local_map *local;
    assert_ok(locked_map_put(it, T("slow"), T("old"), nullptr));
    assert_ok(locked_local_map_open(it, 1 << 20, &local));
    long long reads = server_count_commands(find_server_of_key("it"), "hget");
    proxy_delay_reply(PROXY, "slow", 300);
    struct task *reader = task_start(read_field, local, 0);
    assert_becomes_true(server_count_commands(find_server_of_key("it"), "hget") > reads);
    server_execute(find_server_of_key("it"), "HSET it slow new");
    assert_true(task_join(reader));
    assert_becomes_true(!read_field(local, 0));
    locked_local_map_close(local);
}

static void a_cache_with_a_silent_connection_stops_serving_hits(void **) {
    struct locked_local_map *local;
    struct locked_value value;
    reconfigure_client(deployment->url, "timeout=1000");
    assert_ok(locked_local_map_open(it, 1 << 20, &local));
    assert_ok(locked_local_map_get(local, T("f"), &value));
    proxy_discard_traffic(PROXY);
    assert_becomes_true(locked_local_map_get(local, T("f"), &value) == LOCKED_UNAVAILABLE);
    proxy_clear_faults(PROXY);
    locked_local_map_close(local);
    reconfigure_client(deployment->url, nullptr);
}

static bool fail_if_called(struct locked_bytes element, void *context) {
    (void)element, (void)context;
    exit_with_error("an odd reply reached the callback");
}

static void an_unexpected_reply_is_an_error(void **) {
    static const char *const replies[] = {"+OK\r\n", ":7\r\n", "*1\r\n:1\r\n",
                                          "*2\r\n$1\r\n0\r\n*1\r\n:1\r\n",
                                          "*3\r\n:1\r\n*0\r\n$-1\r\n"};
    for (size_t i = 0; i < COUNT_OF(replies); i++) {
        struct locked_value values[2];
        struct locked_point point;
        for (int rule = 0; rule < 6; rule++)
            proxy_inject_reply(PROXY, "odd", replies[i]);
        struct locked_object unexpected_replies = locked_named("odd");
        assert_status(locked_bucket_get(unexpected_replies, values), LOCKED_UNAVAILABLE);
        assert_status(locked_map_get_all(unexpected_replies,
                                         (struct locked_bytes[]){T("a"), T("b")}, 2, values),
                      LOCKED_UNAVAILABLE);
        assert_null(values[0].data);
        assert_status(locked_set_each(unexpected_replies, fail_if_called, nullptr),
                      LOCKED_UNAVAILABLE);
        assert_status(locked_list_each(unexpected_replies, fail_if_called, nullptr),
                      LOCKED_UNAVAILABLE);
        assert_status(locked_sorted_pop_first(unexpected_replies, values, nullptr),
                      LOCKED_UNAVAILABLE);
        assert_status(locked_geo_position(unexpected_replies, T("a"), &point), LOCKED_UNAVAILABLE);
        assert_contains(locked_last_error(), "unexpected form");
    }
}

static void a_call_that_fails_after_its_write_is_uncertain(void **) {
    proxy_inject_reply(PROXY, "STRLEN", "-LOADING Redis is loading the dataset in memory\r\n");
    assert_status(locked_bucket_set_if_absent(it, T("x"), HOUR, nullptr), LOCKED_UNAVAILABLE);
    assert_true(locked_write_uncertain());
    assert_stored("it", "x", "GET it");
}

static void a_bulk_call_that_fails_after_its_first_batch_is_uncertain(void **) {
    struct locked_bloom filter;
    struct locked_bytes elements[129]; /* one more than a batch */
    size_t count = sizeof elements / sizeof *elements;
    for (size_t i = 0; i < count; i++)
        elements[i] = T(i + 1 < count ? "early" : "last");
    assert_ok(locked_bloom_create(it, 1000000, 0.01, &filter));
    assert_ok(locked_bloom_add(&filter, T("last"), nullptr));
    char *bit =
        format_string("\n%lld\r", server_get_integer(find_server_of_key("it"), "BITPOS it 1 16"));
    proxy_inject_reply(PROXY, bit, "-LOADING Redis is loading the dataset in memory\r\n");
    free(bit);
    assert_status(locked_bloom_add_all(&filter, elements, count, nullptr), LOCKED_UNAVAILABLE);
    assert_true(locked_write_uncertain());
    assert_flag(locked_bloom_contains(&filter, T("early"), &flag), true);
}

static enum locked_status commit_large(void) {
    static const char large[40000];
    struct locked_transaction *tx;
    assert_ok(locked_transaction_begin(nullptr, &tx));
    locked_transaction_queue_offer(tx, "it", locked_binary(large, sizeof large));
    return locked_transaction_commit(tx);
}

static void a_large_commit_is_applied_once_wherever_the_connection_breaks(void **) {
    proxy_drop_reply(PROXY, "WATCH");
    assert_ok(commit_large());
    proxy_inject_reply(PROXY, "MULTI", "-NOPERM this user may not run MULTI\r\n");
    assert_ok(commit_large());
    proxy_drop_reply(PROXY, "EXEC");
    assert_uncertain(commit_large());
    assert_int_equal(proxy_get_counts(PROXY).pending_rules, 0);
    assert_number(locked_list_size(it, &number), 3);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        DATA_TEST(a_write_whose_reply_is_lost_is_applied_once_and_uncertain),
        DATA_TEST(a_commit_whose_reply_is_lost_is_applied_once),
        DATA_TEST(a_delayed_item_whose_reply_is_lost_is_stored_once),
        DATA_TEST(a_read_is_sent_again),
        DATA_TEST(a_connection_that_closed_while_idle_fails_no_write),
        DATA_TEST(a_write_that_was_never_sent_is_certain),
        DATA_TEST(consumers_retry_during_an_outage),
        DATA_TEST(a_blocked_take_reports_a_lost_reply_and_retries_an_error_reply),
        DATA_TEST(a_reply_that_its_invalidation_overtakes_is_not_cached),
        DATA_TEST(a_cache_with_a_silent_connection_stops_serving_hits),
        DATA_TEST(an_unexpected_reply_is_an_error),
        DATA_TEST(a_call_that_fails_after_its_write_is_uncertain),
        DATA_TEST(a_bulk_call_that_fails_after_its_first_batch_is_uncertain),
        DATA_TEST(a_large_commit_is_applied_once_wherever_the_connection_breaks),
    };
    fixture_start(argc, argv, &(struct deployment_options){.proxied = true});
    return fixture_stop(cmocka_run_group_tests(tests, nullptr, nullptr));
}
