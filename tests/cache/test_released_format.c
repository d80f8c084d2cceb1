/* Sharing a server with processes of the first release, whose commands these tests send. */
#include "suite.h"

#define NAME "lock:cached:price:1"

/* The format, the result's size, the byte order and the key's length. */
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define FIELD "=v1 8/1234 7"
#else
#define FIELD "=v1 8/4321 7"
#endif

static void (*during_computation)(void);

static bool compute_price(void *result, void *) {
    *(int64_t *)result = database->price;
    if (during_computation != nullptr)
        during_computation();
    return true;
}

static int64_t get_price(void) {
    struct locked_options options = LOCKED_DEFAULTS;
    options.ttl = 60000;
    int64_t cents = 0;
    assert_ok(
        locked_cached("price:1", "v1", &options, &cents, sizeof cents, compute_price, nullptr));
    return cents;
}

static struct test_server *get_server(void) {
    return deployment->nodes[0];
}

static void store_released_entry(int64_t cents) {
    server_execute(get_server(), "HSET " NAME " %s %b", FIELD, &cents, sizeof cents);
    server_execute(get_server(), "PEXPIRE " NAME " 60000");
}

static void evict_as_released(void) {
    /* That release refuses a hash that has any other field. */
    redisReply *fields = server_call(get_server(), "HKEYS " NAME);
    assert_true(fields->elements > 0);
    for (size_t i = 0; i < fields->elements; i++)
        assert_non_null(strchr("=?", fields->element[i]->str[0]));
    freeReplyObject(fields);
    server_execute(get_server(), "UNLINK " NAME);
}

static void a_released_entry_is_a_hit_until_it_is_evicted(void **) {
    store_released_entry(42);
    assert_int_equal(get_price(), 42);
    assert_ok(locked_evict("price:1", nullptr));
    assert_int_equal(server_get_integer(get_server(), "EXISTS " NAME), 0);
    assert_int_equal(get_price(), 10);
}

static void an_entry_has_the_released_field_and_value(void **) {
    int64_t cents = get_price();
    redisReply *value = server_call(get_server(), "HGET " NAME " %s", FIELD);
    assert_int_equal(value->len, sizeof cents);
    assert_memory_equal(value->str, &cents, sizeof cents);
    freeReplyObject(value);
    database->price = 7;
    evict_as_released();
    assert_int_equal(get_price(), 7);
}

static void a_released_eviction_stops_a_running_computation(void **) {
    during_computation = evict_as_released;
    assert_int_equal(get_price(), 10);
    during_computation = nullptr;
    database->price = 7;
    assert_int_equal(get_price(), 7);
}

static void an_eviction_removes_a_released_ticket(void **) {
    change_price(1, 7, evict_as_released);
    server_execute(get_server(), "HSET " NAME " %s 8_random", "?" FIELD);
    set_price(1, 7);
    assert_int_equal(server_get_integer(get_server(), "EXISTS " NAME), 0);
}

static void a_released_ticket_does_not_block_a_computation(void **) {
    server_execute(get_server(), "HSET " NAME " %s 8_random", "?" FIELD);
    assert_int_equal(get_price(), 10);
    database->price = 7;
    assert_int_equal(get_price(), 10);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        CACHE_TEST(a_released_entry_is_a_hit_until_it_is_evicted),
        CACHE_TEST(an_entry_has_the_released_field_and_value),
        CACHE_TEST(a_released_eviction_stops_a_running_computation),
        CACHE_TEST(an_eviction_removes_a_released_ticket),
        CACHE_TEST(a_released_ticket_does_not_block_a_computation),
    };
    suite_start(argc, argv);
    return suite_stop(cmocka_run_group_tests(tests, nullptr, nullptr));
}
