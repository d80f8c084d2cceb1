/* Lock behaviour across C and Java other than plain exclusion: renewal, TTLs, tokens and readers.
 */
#include <stdlib.h>

#include "java.h"

static struct locked_options make_mode_options(enum locked_mode mode) {
    struct locked_options options = make_waiting_options();
    options.mode = mode;
    return options;
}

/* Guards against both cluster runs using the same kind of pub/sub, sharded or classic. */
static void test_java_uses_configured_pubsub_type(void **) {
    const char *name = make_unique_name();
    assert_ok(locked_lock(name, nullptr));
    java_begin("main getLock lock:%s . tryLock 30 SECONDS", name);
    wait_for_blocked_waiter(name);
    assert_int_equal(count_channels("CHANNELS", name), !java_is_sharded);
    assert_ok(locked_unlock(name, nullptr));
    assert_string_equal(java_finish(nullptr), "true");
    assert_string_equal(java_call("main getLock lock:%s . unlock", name), "null");
}

LOCKED(keys = "order:%ld", wait = 0, fail = -1)
static int try_java_lock_in_body(long order) {
    return strcmp(java_call("main getLock lock:order:%ld . tryLock", order), "true") == 0;
}

static void test_annotation_and_rlock_exclude_each_other(void **) {
    assert_int_equal(try_java_lock_in_body(7), 0);
    assert_string_equal(java_call("main getLock lock:order:7 . tryLock"), "true");
    assert_int_equal(try_java_lock_in_body(7), -1);
    assert_status(locked_last_status(), LOCKED_BUSY);
    assert_string_equal(java_call("main getLock lock:order:7 . unlock"), "null");
}

static void test_renewed_lock_without_prefix_excludes_java(void **) {
    const char *name = make_unique_name();
    struct locked_options options = make_waiting_options();
    char *url = add_url_settings(deployment->url, "watchdog=1500&prefix=");
    assert_ok(locked_client_open(url, &options.client));
    free(url);
    assert_ok(locked_lock(name, &options));
    assert_string_equal(java_call("main getLock %s . tryLock 2500 MILLISECONDS", name), "false");
    assert_ok(locked_unlock(name, &options));
    assert_ok(locked_client_close(options.client, TEST_TIMEOUT_MS));
}

static void test_ttl_is_visible_in_both_languages(void **) {
    const char *name = make_unique_name();
    int64_t ttl_ms;
    assert_string_equal(java_call("main getLock lock:%s . lock 100 SECONDS", name), "null");
    assert_ok(locked_remaining(name, nullptr, &ttl_ms));
    assert_in_range(ttl_ms, 100000 - TEST_TIMEOUT_MS, 100000);

    name = make_unique_name();
    struct locked_options options = make_waiting_options();
    options.lease = 100000;
    assert_ok(locked_lock(name, &options));
    assert_in_range(atoll(java_call("main getLock lock:%s . remainTimeToLive", name)),
                    100000 - TEST_TIMEOUT_MS, 100000);
    assert_ok(locked_unlock(name, &options));
}

static void test_force_unlock_works_in_both_directions(void **) {
    const char *name = make_unique_name();
    assert_ok(locked_lock(name, nullptr));
    assert_string_equal(java_call("main getLock lock:%s . forceUnlock", name), "true");
    assert_string_equal(java_call("main getLock lock:%s . lock 100 SECONDS", name), "null");
    assert_status(locked_unlock(name, nullptr), LOCKED_LOST);
    assert_string_equal(java_call("main getLock lock:%s . isHeldByCurrentThread", name), "true");

    /* The lease is 100 s, so only a release message can wake this waiter before its 30 s timeout.
     */
    int64_t start_us = get_time_us();
    java_begin("other getLock lock:%s . tryLock 30 SECONDS", name);
    wait_for_blocked_waiter(name);
    assert_ok(locked_force_unlock(name, nullptr, nullptr));
    assert_string_equal(java_finish(nullptr), "true");
    assert_true(get_time_us() - start_us < 20000000);
    assert_string_equal(java_call("other getLock lock:%s . unlock", name), "null");
}

static void test_tokens_increase_across_languages(void **) {
    const char *name = make_unique_name();
    struct locked_options options = make_waiting_options();
    options.fenced = true;
    uint64_t c_token = 0;
    for (int round = 0; round < 3; round++) {
        uint64_t java_token =
            strtoull(java_call("main getFencedLock lock:%s . lockAndGetToken", name), nullptr, 10);
        assert_true(java_token > c_token);
        assert_string_equal(java_call("main getFencedLock lock:%s . unlock", name), "null");
        assert_ok(locked_lock(name, &options));
        c_token = locked_token();
        assert_true(c_token > java_token);
        assert_int_equal(atoll(java_call("main getFencedLock lock:%s . getToken", name)), c_token);
        assert_ok(locked_unlock(name, &options));
    }
}

static void test_read_release_keeps_other_reader(void **) {
    const char *name = make_unique_name();
    struct locked_options reading = make_mode_options(LOCKED_READ);
    struct locked_options writing = make_mode_options(LOCKED_WRITE);
    assert_ok(locked_try_lock(name, &reading));
    assert_string_equal(java_call("main getReadWriteLock lock:%s . readLock . tryLock", name),
                        "true");
    assert_string_equal(java_call("main getReadWriteLock lock:%s . readLock . unlock", name),
                        "null");
    assert_string_equal(java_call("main getReadWriteLock lock:%s . writeLock . tryLock", name),
                        "false");
    assert_ok(locked_unlock(name, &reading));

    assert_string_equal(java_call("main getReadWriteLock lock:%s . readLock . tryLock", name),
                        "true");
    assert_ok(locked_try_lock(name, &reading));
    assert_ok(locked_unlock(name, &reading));
    assert_status(locked_try_lock(name, &writing), LOCKED_BUSY);
    assert_string_equal(java_call("main getReadWriteLock lock:%s . readLock . unlock", name),
                        "null");
    assert_ok(locked_try_lock(name, &writing));
    assert_ok(locked_unlock(name, &writing));
}

static void test_downgrade_wakes_java_readers(void **) {
    struct locked_options reading = make_mode_options(LOCKED_READ);
    struct locked_options writing = make_mode_options(LOCKED_WRITE);
    struct handoff handoffs[HANDOFF_COUNT];
    for (int i = 0; i < HANDOFF_COUNT; i++) {
        const char *name = make_unique_name();
        assert_ok(locked_lock(name, &writing));
        assert_ok(locked_lock(name, &reading));
        java_begin("main getReadWriteLock lock:%s . readLock . tryLock 30 SECONDS", name);
        long long scripts = wait_for_blocked_waiter(name);
        int64_t released_us = get_time_us();
        int64_t entered_us;
        assert_ok(locked_unlock(name, &writing));
        assert_string_equal(java_finish(&entered_us), "true");
        handoffs[i] = (struct handoff){entered_us - released_us, scripts};
        java_call("main getReadWriteLock lock:%s . readLock . unlock", name);
        assert_string_equal(java_call("main getReadWriteLock lock:%s . writeLock . tryLock", name),
                            "false");
        assert_ok(locked_unlock(name, &reading));
    }
    assert_woken_by_message(handoffs);
}

static void test_java_rlock_excludes_every_c_mode(void **) {
    const char *name = make_unique_name();
    assert_string_equal(java_call("main getLock lock:%s . tryLock", name), "true");
    for (enum locked_mode mode = LOCKED_EXCLUSIVE; mode <= LOCKED_WRITE; mode++) {
        struct locked_options options = make_mode_options(mode);
        assert_status(locked_try_lock(name, &options), LOCKED_BUSY);
    }
    assert_string_equal(java_call("main getLock lock:%s . unlock", name), "null");
}

/* C acquires on another server, and its proxy then moves to the one on which Java holds the name.
 * To C that is a restart without data. */
static void check_restoration_outlasts_unlock(const char *getter, const char *member) {
    const char *name = make_unique_name();
    struct test_server *first_server = server_start(nullptr), *server = deployment->nodes[0];
    struct fault_proxy *proxy = proxy_start(first_server->port);
    struct locked_options options = make_waiting_options();
    assert_ok(locked_client_open(proxy_get_url(proxy), &options.client));
    assert_ok(locked_lock(name, &options));
    assert_string_equal(java_call("main %s lock:%s%s . tryLock", getter, name, member), "true");
    proxy_set_target(proxy, server->port);
    server_stop(first_server);
    assert_becomes_true(server_get_integer(server, "HLEN lock:%s", name) == 3);
    proxy_stall(proxy);
    assert_string_equal(java_call("main %s lock:%s%s . unlock", getter, name, member), "null");
    for (enum locked_mode mode = LOCKED_EXCLUSIVE; mode <= LOCKED_WRITE; mode++) {
        struct locked_options other_options = make_mode_options(mode);
        assert_status(locked_try_lock(name, &other_options), LOCKED_BUSY);
    }
    proxy_clear_faults(proxy);
    assert_status(locked_unlock(name, &options), LOCKED_LOST);
    assert_string_equal(java_call("other getLock lock:%s . tryLock 5 SECONDS", name), "true");
    assert_string_equal(java_call("other getLock lock:%s . unlock", name), "null");
    assert_ok(locked_client_close(options.client, TEST_TIMEOUT_MS));
    proxy_stop(proxy);
}

static void test_restoration_outlasts_java_unlock(void **) {
    if (deployment->kind != DEPLOY_SINGLE)
        skip();
    check_restoration_outlasts_unlock("getLock", "");
    check_restoration_outlasts_unlock("getFairLock", "");
    check_restoration_outlasts_unlock("getReadWriteLock", " . readLock");
    check_restoration_outlasts_unlock("getReadWriteLock", " . writeLock");
}

int run_lock_tests(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_java_uses_configured_pubsub_type),
        cmocka_unit_test(test_annotation_and_rlock_exclude_each_other),
        cmocka_unit_test(test_renewed_lock_without_prefix_excludes_java),
        cmocka_unit_test(test_ttl_is_visible_in_both_languages),
        cmocka_unit_test(test_force_unlock_works_in_both_directions),
        cmocka_unit_test(test_tokens_increase_across_languages),
        cmocka_unit_test(test_read_release_keeps_other_reader),
        cmocka_unit_test(test_downgrade_wakes_java_readers),
        cmocka_unit_test(test_java_rlock_excludes_every_c_mode),
        cmocka_unit_test(test_restoration_outlasts_java_unlock),
    };
    return cmocka_run_group_tests_name("locks", tests, nullptr, nullptr);
}
