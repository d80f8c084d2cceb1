#include "fixture.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

static const struct locked_object it = {"it", nullptr};

static struct locked_local_map *open_local_map(const char *text, size_t max_bytes) {
    struct locked_local_map *local;
    assert_ok(locked_map_put(it, T("f"), T(text), nullptr));
    assert_ok(locked_local_map_open(it, max_bytes, &local));
    return local;
}

static struct locked_local_stats get_stats(struct locked_local_map *local) {
    struct locked_local_stats stats;
    REQUIRE(locked_local_map_stats(local, &stats) == LOCKED_OK);
    return stats;
}

/* Whether "f" is answered with this text, from the cache. */
static bool is_cached(struct locked_local_map *local, const char *text) {
    uint64_t hits = get_stats(local).hits;
    struct locked_value value;
    return locked_local_map_get(local, T("f"), &value) == LOCKED_OK &&
           compare_and_free_value(&value, text) && get_stats(local).hits > hits;
}

static void a_hit_sends_no_command(void **) {
    struct locked_local_map *local = open_local_map("one", 1 << 20);
    long long before = server_count_commands(find_server_of_key("it"), "hget");
    for (int i = 0; i < 50; i++) {
        assert_value(locked_local_map_get(local, T("f"), &value), "one");
        assert_value(locked_local_map_get(local, locked_binary(nullptr, 0), &value), nullptr);
    }
    assert_int_equal(server_count_commands(find_server_of_key("it"), "hget") - before, 2);
    assert_int_equal(get_stats(local).hits, 98);
    assert_int_equal(get_stats(local).misses, 2);
    locked_local_map_close(local);
}

static void any_clients_write_invalidates_the_cache(void **) {
    struct locked_local_map *local = open_local_map("one", 1 << 20);
    struct test_server *server = find_server_of_key("it");
    static const struct {
        const char *command, *text;
    } changes[] = {{"HSET it f two", "two"},     {"DEL it", nullptr},
                   {"HSET it f three", "three"}, {"PEXPIRE it 50", nullptr},
                   {"HSET it f four", "four"},   {"FLUSHALL", nullptr}};
    assert_becomes_true(is_cached(local, "one"));
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        server_execute(server, changes[i].command, nullptr);
        assert_becomes_true(is_cached(local, changes[i].text));
    }
    locked_local_map_close(local);
}

/* Among many expiring keys, Redis can take minutes to delete one, and reports it only then. */
static void an_expiry_is_detected_before_redis_reports_it(void **) {
    struct locked_local_map *local = open_local_map("one", 1 << 20);
    struct test_server *server = find_server_of_key("it");
    server_execute(server, "EVAL %s 1 it",
                   "for i = 1, 100000 do redis.call('set', '{it}' .. i, '', 'ex', 3600) end");
    assert_ok(locked_object_expire(it, 300, nullptr));
    assert_becomes_true(is_cached(local, nullptr));
    locked_local_map_close(local);
}

static void own_writes_are_seen_at_once(void **) {
    struct locked_local_map *local = open_local_map("0", 1 << 20);
    for (int i = 1; i < 200; i++) {
        char text[16];
        snprintf(text, sizeof text, "%d", i);
        assert_flag(locked_local_map_put(local, T("f"), T(text), &flag), false);
        assert_value(locked_local_map_get(local, T("f"), &value), text);
    }
    assert_flag(locked_local_map_remove(local, T("f"), &flag), true);
    assert_value(locked_local_map_get(local, T("f"), &value), nullptr);
    locked_local_map_close(local);
}

static void a_write_during_a_lost_connection_is_not_missed(void **) {
    struct locked_local_map *local = open_local_map("one", 1 << 20);
    assert_becomes_true(is_cached(local, "one"));
    struct test_server *server = find_server_of_key("it");
    server_execute(server, "MULTI");
    server_execute(server, "CLIENT KILL TYPE pubsub");
    server_execute(server, "HSET it f two");
    server_execute(server, "EXEC");
    assert_becomes_true(is_cached(local, "two"));
    server_execute(server, "HSET it f three");
    assert_becomes_true(is_cached(local, "three"));
    locked_local_map_close(local);
}

static void the_cache_is_bounded_and_keeps_recently_used_entries(void **) {
    struct locked_local_map *local = open_local_map("hot", LOCKED_MIN_CACHE_BYTES);
    assert_becomes_true(is_cached(local, "hot"));
    for (int i = 0; i < 200; i++) {
        assert_value(locked_local_map_get(local, locked_binary(&i, sizeof i), &value), nullptr);
        assert_true(is_cached(local, "hot"));
        assert_true(get_stats(local).bytes <= LOCKED_MIN_CACHE_BYTES);
    }
    assert_in_range(get_stats(local).entries, 10, 40);
    static char large[LOCKED_MIN_CACHE_BYTES + 1];
    memset(large, 'x', sizeof large - 1);
    assert_ok(locked_local_map_put(local, T("f"), T(large), nullptr));
    assert_value(locked_local_map_get(local, T("f"), &value), large);
    assert_int_equal(get_stats(local).entries, 0);
    locked_local_map_close(local);
}

static void a_value_outlives_its_map(void **) {
    struct locked_local_map *local = open_local_map("one", 1 << 20);
    struct locked_value missed, hit;
    assert_ok(locked_local_map_get(local, T("f"), &missed));
    assert_ok(locked_local_map_get(local, T("f"), &hit));
    locked_local_map_close(local);
    assert_true(compare_and_free_value(&missed, "one") && compare_and_free_value(&hit, "one"));
}

static atomic_bool writing;

static int read_while_writing(void *local, int) {
    while (writing) {
        struct locked_value value;
        REQUIRE(locked_local_map_get(local, T("f"), &value) == LOCKED_OK);
        locked_value_free(&value);
        sleep_us(50);
    }
    return 0;
}

static void a_read_that_races_a_write_leaves_nothing_stale(void **) {
    struct locked_local_map *local = open_local_map("0", 1 << 20);
    struct task *readers[4];
    writing = true;
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        readers[i] = task_start(read_while_writing, local, 0);
    for (int i = 1; i <= 100; i++) {
        char text[16];
        snprintf(text, sizeof text, "%d", i);
        server_execute(find_server_of_key("it"), "HSET it f racing");
        server_execute(find_server_of_key("it"), "HSET it f %s", text);
        struct locked_value value;
        assert_becomes_true(locked_local_map_get(local, T("f"), &value) == LOCKED_OK &&
                            compare_and_free_value(&value, text));
    }
    writing = false;
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        task_join(readers[i]);
    locked_local_map_close(local);
}

static void a_shutdown_empties_the_cache(void **) {
    struct locked_local_map *local = open_local_map("one", 1 << 20);
    assert_becomes_true(is_cached(local, "one"));
    assert_ok(locked_shutdown(TEST_TIMEOUT_MS));
    struct locked_value none;
    assert_status(locked_local_map_get(local, T("f"), &none), LOCKED_UNAVAILABLE);
    server_execute(find_server_of_key("it"), "HSET it f two");
    assert_ok(locked_configure(deployment->url));
    assert_value(locked_local_map_get(local, T("f"), &value), "two");
    assert_becomes_true(is_cached(local, "two"));
    locked_local_map_close(local);
}

static int use_in_child(void *local) {
    REQUIRE(get_stats(local).entries == 0);
    WAIT_UNTIL(is_cached(local, "one"));
    REQUIRE(locked_map_put(it, T("f"), T("two"), nullptr) == LOCKED_OK);
    WAIT_UNTIL(is_cached(local, "two"));
    locked_local_map_close(local);
    return 0;
}

static void a_forked_child_gets_a_cache_of_its_own(void **) {
    skip_unless_forkable();
    struct locked_local_map *local = open_local_map("one", 1 << 20);
    assert_becomes_true(is_cached(local, "one"));
    assert_int_equal(run_forked(use_in_child, local), 0);
    assert_becomes_true(is_cached(local, "two"));
    locked_local_map_close(local);
}

static void bad_arguments_and_other_objects_are_refused(void **) {
    struct locked_local_map *local;
    struct locked_value value;
    assert_refused(locked_local_map_open(it, 1000, &local), "bytes, not entries");
    assert_ok(locked_atomic_set(it, 1));
    assert_refused(locked_local_map_open(it, 1 << 20, &local), "another kind");
    assert_refused(locked_local_map_get(local, T("f"), &value), "NULL");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        DATA_TEST(a_hit_sends_no_command),
        DATA_TEST(any_clients_write_invalidates_the_cache),
        DATA_TEST(an_expiry_is_detected_before_redis_reports_it),
        DATA_TEST(own_writes_are_seen_at_once),
        DATA_TEST(a_write_during_a_lost_connection_is_not_missed),
        DATA_TEST(the_cache_is_bounded_and_keeps_recently_used_entries),
        DATA_TEST(a_value_outlives_its_map),
        DATA_TEST(a_read_that_races_a_write_leaves_nothing_stale),
        DATA_TEST(a_shutdown_empties_the_cache),
        DATA_TEST(a_forked_child_gets_a_cache_of_its_own),
        DATA_TEST(bad_arguments_and_other_objects_are_refused),
    };
    fixture_start(argc, argv, nullptr);
    return fixture_stop(cmocka_run_group_tests(tests, nullptr, nullptr));
}
