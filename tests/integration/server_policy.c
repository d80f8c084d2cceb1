/* Passwords, ACLs, databases and memory policies. */
#include "integration/fixture/actors.h"

#define APP_KEYS "~app:* ~{app:* ~redisson_*{app:* ~redisson_*:app:*"
#define APP_CHANNELS "&app:* &{app:* &redisson_*{app:* &redisson_*:app:* &__redis__:invalidate"

static void log_in(const char *login, const char *path_and_settings) {
    char *url = format_string("redis://%s@127.0.0.1:%d%s", login, server->port, path_and_settings);
    reconfigure(url, nullptr);
    REQUIRE_OK(locked_client_close(peer_a.client, 0));
    REQUIRE_OK(locked_client_open(url, &peer_a.client));
    free(url);
}

static void wait_for_every_kind(const char *key) {
    FOR_EACH_KIND(kind) {
        assert_ok(acquire_key(key, WITH(OF(kind))));
        struct attempt *waiter = start_attempt(acquire_key, key, AS(peer_a, AGAINST(kind)));
        assert_true(is_blocked(waiter));
        assert_ok(release_key(key, WITH(OF(kind))));
        assert_ok(join_attempt(waiter));
        assert_ok(release_key(key, AS(peer_a, AGAINST(kind))));
    }
}

static void use_the_other_primitives(const char *name) {
    struct locked_permit permit;
    assert_ok(locked_lock(name, nullptr));
    assert_ok(locked_force_unlock(name, AS(peer_a), nullptr));
    assert_status(locked_unlock(name, nullptr), LOCKED_LOST);
    assert_ok(locked_throttle(name, WITH(.rate = 5, .per = 1000)));
    assert_ok(locked_throttle(name, WITH(.rate = 5, .per = 1000, .per_client = true)));
    assert_ok(locked_semaphore_init(name, 1, nullptr, nullptr));
    assert_ok(locked_semaphore_acquire(name, 1, nullptr));
    assert_busy(locked_semaphore_acquire(name, 1, WITH(.wait = 30)));
    assert_ok(locked_semaphore_release(name, 1, nullptr));
    assert_ok(locked_permit_acquire(name, 60000, nullptr, &permit));
    assert_ok(locked_permit_renew(name, &permit, 60000, nullptr));
    assert_ok(locked_permit_release(name, &permit, nullptr));
    assert_ok(locked_semaphore_delete(name, nullptr));
    assert_ok(locked_latch_init(name, 1, nullptr, nullptr));
    assert_busy(locked_latch_await(name, WITH(.wait = 30)));
    assert_ok(locked_latch_count_down(name, nullptr));
}

TEST(the_manuals_acl_line_is_enough_for_everything) {
    server_execute(server,
                   "ACL SETUSER app on >secret resetchannels " APP_KEYS " " APP_CHANNELS " +@all");
    log_in("app:secret", "?prefix=app:");
    const char *names[] = {"name", "{tag}name"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        wait_for_every_kind(names[i]);
        use_the_other_primitives(names[i]);
    }
    assert_string_equal(server_get_text(server, "ACL LOG"), "");
}

TEST(without_channels_or_dangerous_commands_waiters_poll) {
    server_execute(server,
                   "ACL SETUSER app on >secret resetchannels " APP_KEYS " +@all -@dangerous");
    log_in("app:secret", "?prefix=app:&allow_eviction=true");
    wait_for_every_kind("name");
    use_the_other_primitives("name");
}

static void assert_refused_immediately(const char *cause) {
    int64_t start = get_time_ms();
    enum locked_status status = locked_lock("key", WITH());
    assert_true(status == LOCKED_UNAVAILABLE || status == LOCKED_INVALID);
    assert_in_range(get_time_ms() - start, 0, TOLERANCE_MS);
    assert_contains(locked_last_error(), cause);
}

TEST(a_key_outside_the_acl_is_refused_immediately) {
    server_execute(server, "ACL SETUSER app on >secret " APP_KEYS " +@all");
    log_in("app:secret", "");
    assert_refused_immediately("NOPERM");
}

TEST(a_wrong_password_is_refused_immediately_and_never_logged) {
    server_execute(server, "ACL SETUSER app on >secret ~* +@all");
    log_in("app:hunter2", "");
    assert_refused_immediately("password");
    assert_null(strstr(locked_last_error(), "hunter2"));
    assert_false(was_logged("hunter2"));

    server_execute(server, "ACL SETUSER app >hunter2");
    assert_becomes_true(locked_try_lock("key", nullptr) == LOCKED_OK);
}

TEST(the_password_and_database_persist_across_a_reconnect) {
    server_execute(server, "CONFIG SET requirepass p@ss");
    assert_refused_immediately("AUTH");
    log_in(":p%40ss", "/3");
    assert_ok(locked_lock("a", nullptr));
    server_execute(server, "CLIENT KILL TYPE normal");
    assert_ok(locked_lock("b", nullptr));
    server_execute(server, "SELECT 3");
    assert_int_equal(server_count_keys(server), 2);
}

TEST(a_server_that_may_evict_locks_is_refused_with_the_remedy) {
    server_execute(server, "CONFIG SET maxmemory-policy volatile-lru");
    assert_ok(locked_lock("without a limit", AS(peer_a)));
    server_execute(server, "CONFIG SET maxmemory 100mb");
    assert_refused_immediately("noeviction");
    assert_contains(locked_last_error(), "allow_eviction");
    assert_int_equal(server_get_integer(server, "EXISTS lock:key"), 0);
    reconfigure(server->url, "allow_eviction=true");
    assert_ok(locked_lock("key", nullptr));
}

TEST_WITH(a_full_server_refuses_new_locks_but_renews_and_releases, SHORT_WATCHDOG) {
    FOR_EACH_KIND(kind)
        assert_ok(acquire_key(kind->key, WITH(OF(kind))));
    server_execute(server, "CONFIG SET maxmemory 1");
    assert_status(locked_try_lock("key", nullptr), LOCKED_UNAVAILABLE);
    assert_contains(locked_last_error(), "OOM");
    FOR_EACH_KIND(kind)
        wait_for_renewal(kind->redis_key);
    FOR_EACH_KIND(kind)
        assert_ok(release_key(kind->key, WITH(OF(kind))));
}
