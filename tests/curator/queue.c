/* Both languages share one queue for each key: readers, order, key lists and killed processes. */
#include "curator/fixture.h"

#include <stdlib.h>

#include "peers/curator.h"

/* Of the processes that are killed. A loaded machine must not expire their sessions earlier. */
#define SESSION_TIMEOUT_MS 4000

#define HELD_KEY "held-by-victim"
#define AWAITED_KEY "awaited-by-victim"

static void test_readers_share(void **) {
    const char *key = make_unique_key();
    struct locked_options options = make_options(LOCKED_READ, 0);
    assert_ok(locked_lock(key, &options));
    assert_string_equal(acquire_in_java("read", key, 0), "true");
    assert_ok(locked_unlock(key, &options));
    assert_ok(locked_lock(key, &options));
    release_in_java("read", key);
    assert_string_equal(acquire_in_java("write", key, 0), "false");
    assert_ok(locked_unlock(key, &options));
}

static void test_java_reader_does_not_overtake_c_writer(void **) {
    const char *key = make_unique_key();
    assert_string_equal(acquire_in_java("read", key, 0), "true");
    struct c_waiter writer = {key, .options = make_options(LOCKED_WRITE, TEST_TIMEOUT_MS)};
    struct task *task = start_c_waiter(&writer);
    wait_for_queue(key, 2);
    begin_java_acquire(&jvm, "second", "read", key, 0);
    assert_string_equal(peer_receive(&jvm), "false");
    release_in_java("read", key);
    assert_int_equal(task_join(task), LOCKED_OK);
}

static void test_c_reader_does_not_overtake_java_writer(void **) {
    const char *key = make_unique_key();
    assert_string_equal(acquire_in_java("read", key, 0), "true");
    begin_java_acquire(&jvm, "second", "write", key, TEST_TIMEOUT_MS);
    peer_send(&jvm, "second release write /" PREFIX "%s", key);
    wait_for_queue(key, 2);
    struct locked_options options = make_options(LOCKED_READ, 0);
    assert_status(locked_lock(key, &options), LOCKED_BUSY);
    release_in_java("read", key);
    for (int i = 0; i < 2; i++)
        assert_string_equal(peer_receive(&jvm), "true");
}

/* Curator lets a writer take the read lock, with a node that has the writer's sequence number. */
static void test_downgraded_java_writer_excludes_c_writer(void **) {
    const char *key = make_unique_key();
    assert_string_equal(acquire_in_java("write", key, 0), "true");
    struct c_waiter writer = {key, .options = make_options(LOCKED_WRITE, TEST_TIMEOUT_MS)};
    struct task *task = start_c_waiter(&writer);
    wait_for_queue(key, 2);
    assert_string_equal(acquire_in_java("read", key, 0), "true");
    release_in_java("write", key);
    POLL_UNTIL(writer.has_entered || is_watched("__READ__"), TEST_TIMEOUT_MS, )
    bool has_entered_early = writer.has_entered;
    release_in_java("read", key);
    assert_int_equal(task_join(task), LOCKED_OK);
    assert_false(has_entered_early);
}

static void test_downgraded_c_writer_excludes_java_writer(void **) {
    const char *key = make_unique_key();
    struct locked_options write_options = make_options(LOCKED_WRITE, 0);
    struct locked_options read_options = make_options(LOCKED_READ, 0);
    assert_ok(locked_lock(key, &write_options));
    begin_java_acquire(&jvm, "main", "write", key, 1000);
    assert_becomes_true(count_queue_nodes(key) == 2 || has_reply(&jvm));
    assert_ok(locked_lock(key, &read_options));
    assert_ok(locked_unlock(key, &write_options));
    assert_string_equal(peer_receive(&jvm), "false");
    assert_ok(locked_unlock(key, &read_options));
}

static void test_key_list_takes_all_keys_or_none(void **) {
    const char *keys[] = {make_unique_key(), make_unique_key()};
    struct locked_options options = make_options(LOCKED_EXCLUSIVE, 0);
    assert_string_equal(acquire_in_java("lock", keys[1], 0), "true");
    assert_status(locked_lock_all(keys, 2, &options), LOCKED_BUSY);
    assert_string_equal(acquire_in_java("lock", keys[0], TEST_TIMEOUT_MS), "true");
    for (int i = 0; i < 2; i++)
        release_in_java("lock", keys[i]);
    assert_ok(locked_lock_all(keys, 2, &options));
    for (int i = 0; i < 2; i++)
        assert_string_equal(acquire_in_java("lock", keys[i], 0), "false");
    assert_ok(locked_unlock_all(keys, 2, &options));
}

static void test_non_ascii_key_is_the_same_node(void **) {
    static const char key[] = "Bestellung:größe:注文";
    struct locked_options options = make_options(LOCKED_EXCLUSIVE, 0);
    assert_ok(locked_lock(key, &options));
    assert_string_equal(acquire_in_java("lock", key, 0), "false");
    assert_ok(locked_unlock(key, &options));
}

static void test_killed_java_process_leaves_both_queues(void **) {
    struct peer victim = curator_start("CuratorRemote");
    connect_java(&victim, SESSION_TIMEOUT_MS, "");
    assert_string_equal(acquire_in_java("lock", AWAITED_KEY, TEST_TIMEOUT_MS), "true");
    begin_java_acquire(&victim, "main", "lock", HELD_KEY, TEST_TIMEOUT_MS);
    assert_string_equal(peer_receive(&victim), "true");
    begin_java_acquire(&victim, "main", "lock", AWAITED_KEY, TEST_TIMEOUT_MS);
    wait_for_queue(AWAITED_KEY, 2);

    struct locked_options options = make_options(LOCKED_EXCLUSIVE, TEST_TIMEOUT_MS);
    struct c_waiter waiter = {AWAITED_KEY, .options = options};
    struct task *task = start_c_waiter(&waiter);
    wait_for_queue(AWAITED_KEY, 3);
    peer_kill(&victim);
    assert_ok(locked_lock(HELD_KEY, &options));
    assert_ok(locked_unlock(HELD_KEY, &options));

    /* The waiter's predecessor is gone, but the holder is not. */
    wait_for_queue(AWAITED_KEY, 2);
    bool has_entered_early = waiter.has_entered;
    release_in_java("lock", AWAITED_KEY);
    assert_int_equal(task_join(task), LOCKED_OK);
    assert_false(has_entered_early);
}

static int run_c_victim(void *, int) {
    char *settings = format_string("watchdog=%d", SESSION_TIMEOUT_MS);
    set_locked_url(getenv("LOCKED_URL"), settings);
    free(settings);
    struct locked_options options = make_options(LOCKED_EXCLUSIVE, TEST_TIMEOUT_MS);
    REQUIRE(locked_lock(HELD_KEY, &options) == LOCKED_OK);
    return (int)locked_lock(AWAITED_KEY, &options);
}

static void test_killed_c_process_leaves_both_queues(void **) {
    struct locked_options options = make_options(LOCKED_EXCLUSIVE, TEST_TIMEOUT_MS);
    assert_ok(locked_lock(AWAITED_KEY, &options));
    pid_t victim = child_start(run_c_victim, nullptr, 0);
    wait_for_queue(AWAITED_KEY, 2);
    begin_java_acquire(&jvm, "second", "lock", AWAITED_KEY, TEST_TIMEOUT_MS);
    peer_send(&jvm, "second release lock /" PREFIX AWAITED_KEY);
    wait_for_queue(AWAITED_KEY, 3);
    assert_string_equal(acquire_in_java("lock", HELD_KEY, 0), "false");
    process_kill(victim);
    assert_string_equal(acquire_in_java("lock", HELD_KEY, TEST_TIMEOUT_MS), "true");
    release_in_java("lock", HELD_KEY);

    wait_for_queue(AWAITED_KEY, 2);
    assert_false(has_reply(&jvm));
    assert_ok(locked_unlock(AWAITED_KEY, &options));
    for (int i = 0; i < 2; i++)
        assert_string_equal(peer_receive(&jvm), "true");
}

int run_queue_tests(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_readers_share),
        cmocka_unit_test(test_java_reader_does_not_overtake_c_writer),
        cmocka_unit_test(test_c_reader_does_not_overtake_java_writer),
        cmocka_unit_test(test_downgraded_java_writer_excludes_c_writer),
        cmocka_unit_test(test_downgraded_c_writer_excludes_java_writer),
        cmocka_unit_test(test_key_list_takes_all_keys_or_none),
        cmocka_unit_test(test_non_ascii_key_is_the_same_node),
        cmocka_unit_test(test_killed_java_process_leaves_both_queues),
        cmocka_unit_test(test_killed_c_process_leaves_both_queues),
    };
    return cmocka_run_group_tests_name("queue", tests, nullptr, nullptr);
}
