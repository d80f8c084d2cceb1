/* The gauges, the cache counters, and the labels of woven sites. */
#include "outcome/subjects.h"

struct site_search {
    const char *function;
    enum locked_annotation annotation;
    struct locked_metrics found;
};

static void match_site(const struct locked_metrics *metrics, void *context) {
    struct site_search *search = context;
    if (metrics->site->annotation == search->annotation &&
        strcmp(metrics->site->function, search->function) == 0)
        search->found = *metrics;
}

static struct locked_metrics get_metrics(const char *function, enum locked_annotation annotation) {
    struct site_search search = {function, annotation, {}};
    locked_metrics_each(match_site, &search);
    return search.found;
}

static struct locked_metrics get_plain_metrics(void) {
    return get_metrics("(plain)", LOCKED_ANNOTATION_LOCKED);
}

static void assert_exported(const char *expected) {
    char *text = locked_metrics_prometheus();
    assert_contains(text, expected);
    free(text);
}

TEST(held_and_waiting_follow_the_calls) {
    assert_ok(locked_lock_all((const char *[]){"a", "b"}, 2, nullptr));
    assert_ok(locked_lock("a", nullptr));
    assert_ok(locked_throttle("api", WITH(.rate = 1, .per = 1000)));
    struct attempt *waiter = start_attempt(locked_lock, "b", AS(peer_a));
    struct attempt *interrupted = start_attempt(locked_lock, "a", AS(peer_b));
    assert_true(is_blocked(waiter) && is_blocked(interrupted));
    assert_exported("\nlocked_held{function=\"(plain)\",annotation=\"LOCKED\",keys=\"\",file=\"\","
                    "index=\"0\"} 2\n");
    assert_int_equal(get_plain_metrics().waiting, 2);

    assert_ok(locked_unlock("b", nullptr));
    assert_ok(join_attempt(waiter));
    locked_interrupt();
    assert_status(join_attempt(interrupted), LOCKED_INTERRUPTED);
    assert_int_equal(get_plain_metrics().waiting, 0);
    assert_int_equal(get_plain_metrics().held, 2);
    assert_ok(locked_force_unlock("a", nullptr, nullptr));
    assert_status(locked_unwind(0), LOCKED_LOST);
    assert_ok(locked_unlock("b", AS(peer_a)));
    assert_int_equal(get_plain_metrics().held, 0);
}

static void append_left_key(const struct locked_event *event, void *keys) {
    if (event->kind == LOCKED_EVENT_LEFT)
        strncat(keys, event->key.data, event->key.size);
}

TEST(one_unlock_of_several_calls_records_each_hold) {
    static char left_keys[8];
    uint64_t hold_count = get_plain_metrics().hold.count;
    assert_ok(locked_lock("a", nullptr));
    assert_ok(locked_lock_all((const char *[]){"b", "c"}, 2, nullptr));
    assert_ok(locked_lock("d", nullptr));
    locked_on_event(append_left_key, left_keys);
    assert_ok(locked_unlock_all((const char *[]){"a", "b", "c", "d"}, 4, nullptr));
    locked_on_event(nullptr, nullptr);
    assert_int_equal(get_plain_metrics().hold.count - hold_count, 3);
    assert_string_equal(left_keys, "abd");
}

TEST(a_downgraded_lock_counts_as_held) {
    assert_ok(locked_lock("key", WITH(.mode = LOCKED_WRITE)));
    assert_ok(locked_lock("key", WITH(.mode = LOCKED_READ)));
    assert_ok(locked_unlock("key", WITH(.mode = LOCKED_WRITE)));
    assert_int_equal(get_plain_metrics().held, 1);
}

TEST(hits_misses_and_evictions_are_counted) {
    struct locked_metrics before = get_metrics("cache_then_lock", LOCKED_ANNOTATION_CACHED);
    uint64_t evictions = get_metrics("evict_then_lock", LOCKED_ANNOTATION_EVICTS).cache_evictions;
    for (int i = 0; i < 3; i++)
        assert_int_equal(cache_then_lock(1, nullptr), 0);
    assert_int_equal(evict_then_lock(1, nullptr), 0);
    assert_int_equal(cache_then_lock(1, nullptr), 0);
    assert_int_equal(cache_then_lock(1, nullptr), 0);
    assert_ok(locked_lock("order:1", AS(peer_a)));
    assert_int_equal(evict_then_lock(1, nullptr), -1);

    struct locked_metrics after = get_metrics("cache_then_lock", LOCKED_ANNOTATION_CACHED);
    assert_int_equal(after.cache_hits - before.cache_hits, 3);
    assert_int_equal(after.cache_misses - before.cache_misses, 2);
    assert_int_equal(get_metrics("evict_then_lock", LOCKED_ANNOTATION_EVICTS).cache_evictions,
                     evictions + 1);
    assert_exported("\nlocked_cache_hits_total{function=\"cache_then_lock\"");
    assert_exported("\nlocked_cache_evictions_total{function=\"evict_then_lock\"");
}

static int read_price(void *, int) {
    return cache_then_lock(1, nullptr);
}

static uint64_t get_cache_waiting_count(void) {
    return get_metrics("cache_then_lock", LOCKED_ANNOTATION_CACHED).waiting;
}

static struct task *second_reader;

static void wait_for_second_reader(void) {
    second_reader = task_start(read_price, nullptr, 0);
    assert_becomes_true(get_cache_waiting_count() == 1);
}

TEST(a_caller_that_awaits_a_computation_counts_as_waiting) {
    assert_int_equal(cache_then_lock(1, &(struct cached_body){wait_for_second_reader}), 0);
    assert_int_equal(task_join(second_reader), 0);
    assert_int_equal(get_cache_waiting_count(), 0);
}

TEST(annotations_with_equal_keys_have_separate_series) {
    assert_int_equal(throttle_twice(), 0);
    assert_int_equal(throttle_twice(), -1);
#define THROTTLE_TWICE                                                                          \
    "\nlocked_entered_total{function=\"throttle_twice\",annotation=\"THROTTLED\",keys=\"api\"," \
    "file=\"subjects.c\","
    assert_exported(THROTTLE_TWICE "index=\"0\"} 2" THROTTLE_TWICE "index=\"1\"} 1\n");
    assert_int_equal(locked_get_last_outcome()->site->index, 1);
}

static void assert_reachability(const char *host, int port, bool is_reachable) {
    char *line = format_string("\nlocked_store_reachable{host=\"%s\",port=\"%d\"} %d\n", host, port,
                               is_reachable);
    assert_exported(line);
    free(line);
}

static void count_store(const struct locked_store_metrics *, void *count) {
    ++*(int *)count;
}

TEST(reachability_follows_the_latest_request_to_each_address) {
    assert_ok(locked_lock("a", AS(peer_a)));
    assert_ok(locked_lock("b", AS(peer_b)));
    int store_count = 0;
    locked_metrics_each_store(count_store, &store_count);
    assert_int_equal(store_count, 1);
    if (uses_memory_store) {
        assert_reachability("memory", 0, true);
        return;
    }
    proxy_refuse(proxy);
    assert_status(locked_try_lock("a", nullptr), LOCKED_UNAVAILABLE);
    assert_reachability("127.0.0.1", proxy_get_port(proxy), false);
    assert_reachability("127.0.0.1", server->port, true);
    proxy_clear_faults(proxy);
    assert_becomes_true(locked_try_lock("a", nullptr) == LOCKED_BUSY);
    assert_reachability("127.0.0.1", proxy_get_port(proxy), true);
}
