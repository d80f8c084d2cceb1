/* EVICTS(all=true), and the patterns that it matches. */
#include <stdio.h>
#include <stdlib.h>

#include "data/command/key_pattern.h"
#include "suite.h"

static bool record_miss(void *result, void *is_miss) {
    *(char *)result = 1;
    return *(bool *)is_miss = true;
}

/* Returns whether `key` had an entry already. */
static bool fill_entry(const char *key) {
    struct locked_options options = LOCKED_DEFAULTS;
    options.ttl = 600000;
    bool is_miss = false;
    char result;
    assert_ok(locked_cached(key, "v1", &options, &result, 1, record_miss, &is_miss));
    return !is_miss;
}

static enum locked_status evict_all(const char *pattern) {
    struct locked_options options = LOCKED_DEFAULTS;
    options.all = true;
    return locked_evict(pattern, &options);
}

static void only_the_keys_of_the_pattern_are_evicted(void **) {
    enum {
        ITEM_COUNT = 150
    }; /* more than two batches */
    const char *others[] = {"price:1:history", "price:", "price:1-2", "price:x", "prices:1"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        fill_entry(others[i]);
    for (long item = 1; item <= ITEM_COUNT; item++)
        price(item);
    assert_int_equal(cost(-2), -10);
    set_all_prices(7);
    assert_ok(locked_last_status());
    for (long item = 1; item <= ITEM_COUNT; item++)
        assert_int_equal(price(item), 7 * item);
    assert_int_equal(cost(-2), -7);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_true(fill_entry(others[i]));
}

static void arguments_and_glob_characters_are_literal_text(void **) {
    const char *evicted[] = {"[a]*%:%s?:1", "[a]*%:%s?:22", "total:3"};
    const char *others[] = {"ab%:%s?:1", "[a]*%:x?:1", "[a]*%:%sx:1", "[a]*%:%s?:x"};
    for (size_t i = 0; i < COUNT_OF(evicted); i++)
        fill_entry(evicted[i]);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        fill_entry(others[i]);
    clear_catalog("%s?");
    assert_ok(locked_last_status());
    for (size_t i = 0; i < COUNT_OF(evicted); i++)
        assert_false(fill_entry(evicted[i]));
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_true(fill_entry(others[i]));
}

static void a_running_computation_cannot_store_afterwards(void **) {
    database->is_blocked = true;
    struct task *computation = task_start(call_price, nullptr, 0);
    assert_becomes_true(database->run_count == 1);
    set_all_prices(100);
    database->is_blocked = false;
    assert_int_equal(task_join(computation), 10);
    assert_int_equal(price(1), 100);
}

static void locks_are_not_evicted(void **) {
    const char *keys[] = {"price:1", "cached:price:2"};
    assert_ok(locked_lock_all(keys, COUNT_OF(keys), nullptr));
    fill_entry("price:1");
    assert_ok(evict_all("%s"));
    assert_false(fill_entry("price:1"));
    assert_ok(locked_unlock_all(keys, COUNT_OF(keys), nullptr));
}

static void idempotent_records_are_not_evicted(void **) {
    struct locked_options options = LOCKED_DEFAULTS;
    options.ttl = 600000;
    for (int call_index = 0; call_index < 2; call_index++) {
        bool has_run = false;
        char result;
        assert_ok(
            locked_idempotent("price:1", T(""), "v1", &options, &result, 1, record_miss, &has_run));
        assert_int_equal(has_run, call_index == 0);
        assert_ok(evict_all("%s"));
    }
}

static void a_bad_pattern_is_refused(void **) {
    assert_refused(evict_all("price:%n"), "unsupported conversion at offset 6");
    assert_refused(evict_all("100%"), "write %% for a percent sign");
    assert_refused(evict_all(nullptr), "NULL");
}

/* The former primary keeps its connections open, and has not replicated the key. */
static void a_scan_follows_a_failover_behind_one_endpoint(void **) {
    if (!is_on_redis() || deployment->node_count > 1)
        skip();
    struct test_server *former_primary = server_start(nullptr);
    struct fault_proxy *endpoint = proxy_start(former_primary->port);
    struct fault_proxy *replication_link = proxy_start(deployment->nodes[0]->port);
    fill_entry("price:1");
    reconfigure_client(proxy_get_url(endpoint), nullptr);
    assert_ok(evict_all("price:%d"));
    proxy_refuse(replication_link);
    server_execute(former_primary, "REPLICAOF 127.0.0.1 %d", proxy_get_port(replication_link));
    proxy_set_target(endpoint, deployment->nodes[0]->port);
    assert_ok(evict_all("price:%d"));
    restart_client();
    proxy_stop(replication_link);
    proxy_stop(endpoint);
    server_stop(former_primary);
    assert_false(fill_entry("price:1"));
}

static bool matches(const char *pattern, const char *key) {
    return locked_pattern_matches(T(pattern), T(key));
}

#define assert_matches_output(format, ...)                     \
    do {                                                       \
        char *key = format_string(format, __VA_ARGS__);        \
        if (!matches(format, key))                             \
            fail_msg("'%s' does not match '%s'", format, key); \
        free(key);                                             \
    } while (0)

static void a_pattern_matches_whatever_it_prints(void **) {
    const long integers[] = {0, 1, -1, 8, 255, -4096, INT32_MAX, INT32_MIN};
    for (size_t i = 0; i < COUNT_OF(integers); i++) {
        long n = integers[i];
        unsigned u = (unsigned)n;
        assert_matches_output("%ld%ld1:%+ld:% ld:%.0ld:%08ld:%-8ld:%*ld", n, n, n, n, n, n, n, -9,
                              n);
        assert_matches_output("%u:%o:%#o:%x:%#x:%#8X:%#.0x:%#010x", u, u, u, u, u, u, u, u);
    }
    const double reals[] = {0, -1.5, 1e-300, 1e300, __builtin_inf(), -__builtin_nan("")};
    for (size_t i = 0; i < COUNT_OF(reals); i++) {
        double r = reals[i];
        assert_matches_output("%f:%F:%e:%G:%a:%A:%+12.2f:%#.0f", r, r, r, r, r, r, r, r);
    }
    assert_matches_output("%s:%s%%%c%-3c|%5s%.*s", "a:b", "", '%', ' ', "x", 2, "abc");
}

static void a_pattern_rejects_what_it_cannot_print(void **) {
    const char *cases[][2] = {{"a:%u", "a:-1"}, {"a:%d", "a: 1"},      {"a:%x", "a:g"},
                              {"a:%c", "a:"},   {"a:%c", "a:xy"},      {"%s:b", "a:bc"},
                              {"a", "ab"},      {"a:%f", "a:1.0:2.0"}, {"%d:%d", "1:"},
                              {"%%", ""}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (matches(cases[i][0], cases[i][1]))
            fail_msg("'%s' matches '%s'", cases[i][0], cases[i][1]);
    /* Backtracking would not finish this. */
    char *key = format_string("%0*d", LOCKED_MAX_KEY_SIZE, 0);
    assert_false(matches("%s0%s0%s0%s0%d0%s1", key));
    assert_true(matches("%s0%s0%d", key));
    free(key);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        CACHE_TEST(only_the_keys_of_the_pattern_are_evicted),
        CACHE_TEST(arguments_and_glob_characters_are_literal_text),
        CACHE_TEST(a_running_computation_cannot_store_afterwards),
        CACHE_TEST(locks_are_not_evicted),
        CACHE_TEST(idempotent_records_are_not_evicted),
        CACHE_TEST(a_bad_pattern_is_refused),
        CACHE_TEST(a_scan_follows_a_failover_behind_one_endpoint),
        CACHE_TEST(a_pattern_matches_whatever_it_prints),
        CACHE_TEST(a_pattern_rejects_what_it_cannot_print),
    };
    suite_start(argc, argv);
    return suite_stop(cmocka_run_group_tests(tests, nullptr, nullptr));
}
