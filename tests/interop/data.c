/* The data objects that share Redisson's layout: each language reads what the other wrote. */
#include <locked/data.h>
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "java.h"

#define FROM_C "größe"
#define FROM_JAVA "日本語"

static struct locked_object object;
static struct locked_value value;

#define assert_value(call, expected)               \
    do {                                           \
        assert_ok(call);                           \
        assert_non_null(value.data);               \
        assert_string_equal(value.data, expected); \
        locked_value_free(&value);                 \
    } while (0)

static const char *call_in_java(const char *getter, const char *call) {
    return java_call("main %s %s . %s", getter, object.name, call);
}

static int set_up_object(void **) {
    object = locked_named(make_unique_name());
    return 0;
}

static void test_bucket(void **) {
    assert_ok(locked_bucket_set(object, locked_text(FROM_C), 100000));
    assert_string_equal(call_in_java("getBucket", "get"), FROM_C);
    assert_in_range(atoll(call_in_java("getBucket", "remainTimeToLive")), 100000 - TEST_TIMEOUT_MS,
                    100000);
    assert_string_equal(call_in_java("getBucket", "compareAndSet " FROM_C " " FROM_JAVA), "true");
    assert_value(locked_bucket_get(object, &value), FROM_JAVA);
}

static void test_atomic_long(void **) {
    int64_t sum;
    assert_ok(locked_atomic_set(object, INT64_MAX - 3));
    assert_string_equal(call_in_java("getAtomicLong", "incrementAndGet"), "9223372036854775805");
    assert_ok(locked_atomic_add(object, 1, &sum));
    assert_int_equal(sum, INT64_MAX - 1);
}

static void test_map(void **) {
    assert_ok(locked_map_put(object, locked_text("a"), locked_text(FROM_C), nullptr));
    assert_string_equal(call_in_java("getMap", "put a " FROM_JAVA), FROM_C);
    assert_value(locked_map_get(object, locked_text("a"), &value), FROM_JAVA);
}

static void test_set(void **) {
    assert_ok(locked_set_add(object, locked_text(FROM_C), nullptr));
    assert_string_equal(call_in_java("getSet", "remove " FROM_C), "true");
    assert_string_equal(call_in_java("getSet", "add " FROM_JAVA), "true");
    assert_value(locked_set_pop(object, &value), FROM_JAVA);
}

static void test_sorted_set(void **) {
    double score;
    assert_ok(locked_sorted_add(object, locked_text(FROM_C), 0.3, nullptr));
    assert_string_equal(call_in_java("getScoredSortedSet", "getScore " FROM_C), "0.3");
    assert_string_equal(call_in_java("getScoredSortedSet", "add 0.1 " FROM_JAVA), "true");
    assert_value(locked_sorted_pop_first(object, &value, &score), FROM_JAVA);
    assert_true(score == 0.1);
}

static void test_list(void **) {
    assert_ok(locked_list_add(object, locked_text(FROM_C), nullptr));
    assert_string_equal(call_in_java("getList", "add " FROM_JAVA), "true");
    assert_string_equal(call_in_java("getList", "readAll"), "[" FROM_C ", " FROM_JAVA "]");
    assert_value(locked_list_get(object, 1, &value), FROM_JAVA);
}

static void test_queue_and_deque(void **) {
    assert_ok(locked_queue_offer(object, locked_text("2")));
    assert_string_equal(call_in_java("getQueue", "offer 3"), "true");
    assert_ok(locked_deque_offer_first(object, locked_text("1")));
    assert_string_equal(call_in_java("getDeque", "offerFirst 0"), "true");
    assert_value(locked_queue_poll(object, &value), "0");
    assert_string_equal(call_in_java("getQueue", "poll"), "1");
    assert_value(locked_deque_poll_last(object, &value), "3");
    assert_string_equal(call_in_java("getDeque", "pollLast"), "2");
}

static bool has_blocked_client(void) {
    for (int i = 0; i < deployment->node_count; i++)
        if (server_get_info_integer(deployment->nodes[i], "blocked_clients") > 0)
            return true;
    return false;
}

static int take_in_c(void *argument, int) {
    return (int)locked_queue_take(object, TEST_TIMEOUT_MS, argument);
}

static void test_blocking_queue(void **) {
    java_begin("main getBlockingQueue %s . take", object.name);
    assert_becomes_true(has_blocked_client());
    assert_ok(locked_queue_offer(object, locked_text(FROM_C)));
    assert_string_equal(java_finish(nullptr), FROM_C);

    struct task *consumer = task_start(take_in_c, &value, 0);
    assert_becomes_true(has_blocked_client());
    assert_string_equal(call_in_java("getBlockingQueue", "offer " FROM_JAVA), "true");
    assert_value(task_join(consumer), FROM_JAVA);
}

static void test_bitset(void **) {
    bool bit;
    assert_ok(locked_bitset_set(object, 1, true, nullptr));
    call_in_java("getBitSet", "set 77");
    assert_string_equal(call_in_java("getBitSet", "asBitSet"), "{1, 77}");
    assert_ok(locked_bitset_get(object, 77, &bit));
    assert_true(bit);
}

static void test_geo(void **) {
    struct locked_point point = {13.4, 52.5};
    double meters;
    assert_ok(locked_geo_add(object, locked_text("Berlin"), point, nullptr));
    assert_string_equal(call_in_java("getGeo", "add 2.35 48.85 Paris"), "1");
    assert_ok(locked_geo_position(object, locked_text("Paris"), &point));
    assert_true(fabs(point.longitude - 2.35) < 1e-4 && fabs(point.latitude - 48.85) < 1e-4);
    assert_ok(locked_geo_distance(object, locked_text("Berlin"), locked_text("Paris"), &meters));
    assert_in_range(meters, 870000, 880000);
    assert_true(fabs(atof(call_in_java("getGeo", "dist Berlin Paris m")) - meters) < 1);
}

static void count_java_message(struct locked_bytes message, void *count) {
    if (message.size == strlen(FROM_JAVA) && memcmp(message.data, FROM_JAVA, message.size) == 0)
        ++*(atomic_int *)count;
}

static void test_topic(void **) {
    static atomic_int message_count;
    struct locked_subscriber subscriber = {.message = count_java_message,
                                           .context = &message_count};
    struct locked_subscription *subscription;
    assert_ok(locked_topic_subscribe(object, subscriber, &subscription));
    assert_string_equal(java_call("main listen %s", object.name), "null");
    assert_ok(locked_topic_publish(object, locked_text(FROM_C), nullptr));
    assert_string_equal(java_call("main nextMessage %s", object.name), FROM_C);
    call_in_java("getTopic", "publish " FROM_JAVA);
    assert_becomes_true(message_count == 1);
    locked_topic_unsubscribe(subscription);
}

static bool local_field_equals(struct locked_local_map *local, const char *expected) {
    assert_ok(locked_local_map_get(local, locked_text("a"), &value));
    bool equal = value.data && strcmp(value.data, expected) == 0;
    locked_value_free(&value);
    return equal;
}

static void test_java_write_invalidates_local_map(void **) {
    struct locked_local_map *local;
    assert_ok(locked_local_map_open(object, 4096, &local));
    assert_ok(locked_local_map_put(local, locked_text("a"), locked_text(FROM_C), nullptr));
    assert_true(local_field_equals(local, FROM_C));
    assert_string_equal(call_in_java("getMap", "put a " FROM_JAVA), FROM_C);
    assert_becomes_true(local_field_equals(local, FROM_JAVA));
    locked_local_map_close(local);
}

static void test_java_write_conflicts_with_transaction(void **) {
    struct locked_transaction *changes;
    assert_ok(locked_transaction_begin(nullptr, &changes));
    assert_ok(locked_transaction_bucket_get(changes, object.name, &value));
    assert_ok(locked_transaction_bucket_set(changes, object.name, locked_text(FROM_C), 100000));
    assert_string_equal(call_in_java("getBucket", "set " FROM_JAVA), "null");
    assert_status(locked_transaction_commit(changes), LOCKED_BUSY);
    assert_string_equal(call_in_java("getBucket", "get"), FROM_JAVA);
}

static void test_redisson_bloom_filter_is_rejected(void **) {
    struct locked_bloom filter;
    assert_string_equal(call_in_java("getBloomFilter", "tryInit 1000 0.01"), "true");
    for (int added = 0; added < 2; added++) {
        assert_status(locked_bloom_open(object, &filter), LOCKED_INVALID);
        assert_status(locked_bloom_create(object, 1000, 0.01, &filter), LOCKED_INVALID);
        assert_contains(locked_last_error(), "Redisson");
        call_in_java("getBloomFilter", "add " FROM_JAVA);
    }
    assert_string_equal(call_in_java("getBloomFilter", "contains " FROM_JAVA), "true");
}

#define DATA_TEST(function) cmocka_unit_test_setup(function, set_up_object)

int run_data_tests(void) {
    const struct CMUnitTest tests[] = {
        DATA_TEST(test_bucket),
        DATA_TEST(test_atomic_long),
        DATA_TEST(test_map),
        DATA_TEST(test_set),
        DATA_TEST(test_sorted_set),
        DATA_TEST(test_list),
        DATA_TEST(test_queue_and_deque),
        DATA_TEST(test_blocking_queue),
        DATA_TEST(test_bitset),
        DATA_TEST(test_geo),
        DATA_TEST(test_topic),
        DATA_TEST(test_java_write_invalidates_local_map),
        DATA_TEST(test_java_write_conflicts_with_transaction),
        DATA_TEST(test_redisson_bloom_filter_is_rejected),
    };
    return cmocka_run_group_tests_name("data", tests, nullptr, nullptr);
}
