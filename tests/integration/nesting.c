/* Re-entry, and several keys held by one owner. */
#include "integration/fixture/actors.h"

static long long get_ttl_ms(void) {
    return server_get_integer(server, "PTTL lock:key");
}

TEST(re_entry_never_shortens_a_hold) {
    assert_ok(locked_lock("key", WITH(.lease = 60000)));
    assert_ok(locked_lock("key", WITH(.lease = 100)));
    sleep_ms(150);
    assert_true(locked_still_held());
    assert_ok(locked_unlock("key", nullptr));
    assert_true(get_ttl_ms() > 40000);
    assert_ok(locked_unlock("key", nullptr));
}

TEST(re_entry_extends_a_hold_that_is_too_short) {
    FOR_EACH_KIND(kind) {
        if (kind->permits)
            continue;
        assert_ok(acquire_key(kind->key, WITH(OF(kind), .lease = 5000)));
        assert_ok(acquire_key(kind->key, WITH(OF(kind), .lease = 60000)));
        assert_in_range(server_get_integer(server, "PTTL %s", kind->redis_key), 40000, 61000);
    }
}

TEST_WITH(a_renewed_call_inside_a_fixed_lease_is_renewed_only_while_it_runs, SHORT_WATCHDOG) {
    assert_ok(locked_lock("key", WITH(.lease = 800)));
    assert_ok(locked_lock("key", nullptr));
    wait_for_renewal("lock:key");
    assert_busy(locked_try_lock("key", AS(peer_a)));
    assert_ok(locked_unlock("key", nullptr));
    assert_ok(locked_lock("key", AS(peer_a, .wait = WATCHDOG_MS + TOLERANCE_MS)));
    assert_status(locked_unlock("key", nullptr), LOCKED_LOST);
}

TEST(a_long_lease_inside_a_renewed_hold_outlasts_a_downgrade) {
    assert_ok(locked_lock("key", WITH(.mode = LOCKED_WRITE)));
    assert_ok(locked_lock("key", WITH(.mode = LOCKED_READ, .lease = 100000)));
    assert_ok(locked_unlock("key", WITH(.mode = LOCKED_WRITE)));
    assert_in_range(get_ttl_ms(), 70000, 100000);
}

TEST(re_entry_on_a_lost_hold_is_refused) {
    assert_ok(locked_lock("key", WITH(.lease = 300)));
    assert_becomes_true(get_ttl_ms() < 0);
    assert_status(locked_lock("key", nullptr), LOCKED_LOST);
    assert_int_equal(server_count_keys(server), 0);
    assert_status(locked_unlock("key", nullptr), LOCKED_LOST);
    assert_ok(locked_try_lock("key", nullptr));
}

TEST(any_other_mode_inside_read_is_a_deadlock) {
    assert_ok(locked_lock("key", WITH(.mode = LOCKED_READ)));
    const enum locked_mode others[] = {LOCKED_EXCLUSIVE, LOCKED_FAIR, LOCKED_WRITE};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        assert_status(locked_lock("key", WITH(.mode = others[i])), LOCKED_DEADLOCK);
        assert_int_equal(errno, EDEADLK);
    }
    assert_status(locked_lock_all((const char *[]){"a", "key"}, 2, nullptr), LOCKED_DEADLOCK);
    assert_ok(locked_try_lock("a", AS(peer_a)));
    assert_ok(locked_unlock("key", nullptr));
    assert_false(locked_still_held());
}

TEST(any_mode_nests_in_an_exclusive_one_and_leaves_it_exclusive) {
    const enum locked_mode modes[] = {LOCKED_EXCLUSIVE, LOCKED_FAIR, LOCKED_WRITE, LOCKED_READ};
    for (size_t outer = 0; modes[outer] != LOCKED_READ; outer++) {
        assert_ok(locked_lock("key", WITH(.mode = modes[outer])));
        for (size_t inner = 0; inner < COUNT_OF(modes); inner++) {
            assert_ok(locked_try_lock("key", WITH(.mode = modes[inner])));
            assert_busy(locked_try_lock("key", AS(peer_a, .mode = LOCKED_READ)));
            assert_ok(locked_unlock("key", nullptr));
            assert_busy(locked_try_lock("key", AS(local_peer, .mode = LOCKED_READ)));
        }
        assert_ok(locked_unlock("key", nullptr));
        assert_int_equal(server_count_keys(server), 0);
    }
}

TEST(a_write_lock_that_outlasts_the_exclusive_one_around_it_still_excludes) {
    assert_ok(locked_lock("key", nullptr));
    assert_ok(locked_lock("key", WITH(.mode = LOCKED_WRITE)));
    assert_status(locked_unlock("key", WITH(.mode = LOCKED_READ)), LOCKED_NOT_OWNER);
    assert_ok(locked_unlock("key", WITH(.mode = LOCKED_EXCLUSIVE)));
    assert_busy(locked_try_lock("key", AS(peer_a, .mode = LOCKED_READ)));
    assert_ok(locked_unlock("key", WITH(.mode = LOCKED_WRITE)));
    assert_int_equal(server_count_keys(server), 0);
}

TEST(without_reentrant_an_own_key_is_busy_immediately) {
    assert_ok(locked_lock("key", WITH(.reentrant = false)));
    int64_t start = get_time_ms();
    assert_busy(locked_lock("key", WITH(.reentrant = false)));
    assert_true(get_time_ms() - start < TOLERANCE_MS);
    assert_ok(locked_unlock("key", nullptr));
    assert_false(locked_still_held());
}

TEST(a_refused_list_keeps_what_was_held_before) {
    const char *keys[] = {"a", "b", "c"};
    assert_ok(locked_lock("b", nullptr));
    assert_ok(locked_lock("c", AS(peer_a)));
    assert_busy(locked_lock_all(keys, 3, WITH(.wait = 20)));
    assert_status(locked_unlock_all(keys, 2, nullptr), LOCKED_NOT_OWNER);
    assert_ok(locked_try_lock("a", AS(peer_a)));
    assert_busy(locked_try_lock("b", AS(peer_a)));
    assert_ok(locked_unlock("b", nullptr));
    assert_ok(locked_try_lock("b", AS(peer_a)));
}

TEST(a_list_has_one_wait_for_all_its_keys) {
    const char *keys[] = {"a", "b", "c"};
    for (int64_t i = 0; i < 3; i++)
        assert_ok(locked_lock(keys[i], AS(peer_a, .lease = i < 2 ? 300 * (i + 1) : 60000)));
    int64_t start = get_time_ms();
    assert_busy(locked_lock_all(keys, 3, WITH(.wait = 700)));
    assert_in_range(get_time_ms() - start, 700, 700 + TOLERANCE_MS);
    assert_int_equal(server_get_integer(server, "EXISTS lock:a lock:b"), 0);
}

TEST(an_early_key_of_a_list_does_not_expire_while_a_later_one_is_awaited) {
    assert_ok(locked_lock("b", AS(peer_a, .lease = 1200)));
    assert_ok(locked_lock_all((const char *[]){"a", "b"}, 2, WITH(.lease = 1000)));
    assert_true(locked_still_held());
    assert_int_equal(server_get_integer(server, "EXISTS lock:a lock:b"), 2);
}

static enum locked_status lock_with_b(const char *key, const struct locked_options *options) {
    return locked_lock_all((const char *[]){key, "b"}, 2, options);
}

/* Without its early key it would have to restart, and lose its queue position each time. */
static void assert_list_keeps_queue_position(const struct locked_options *options) {
    const struct locked_options *competitor = AS(peer_b, .mode = LOCKED_FAIR);
    assert_ok(locked_lock("b", AS(peer_a)));
    struct attempt *list = start_attempt(lock_with_b, "a", options);
    assert_becomes_true(server_get_integer(server, "LLEN redisson_lock_queue:{lock:b}") == 1);
    struct attempt *late_waiter = start_attempt(locked_lock, "b", competitor);
    assert_becomes_true(server_get_integer(server, "LLEN redisson_lock_queue:{lock:b}") == 2);
    sleep_ms(WATCHDOG_MS * 3 / 2);
    assert_ok(locked_unlock("b", AS(peer_a)));
    assert_becomes_true(list->ended_ms != 0 || late_waiter->ended_ms != 0);
    assert_int_equal(late_waiter->ended_ms, 0);
    assert_ok(join_attempt(list));
    assert_in_range(server_get_integer(server, "PTTL lock:a"), 1, WATCHDOG_MS);
    assert_ok(locked_unlock_all((const char *[]){"a", "b"}, 2, options));
    assert_ok(join_attempt(late_waiter));
    assert_ok(locked_unlock("b", competitor));
}

TEST(a_list_keeps_its_queue_position_during_a_wait_longer_than_its_lease) {
    assert_list_keeps_queue_position(AS(local_peer, .mode = LOCKED_FAIR, .lease = WATCHDOG_MS));
    assert_list_keeps_queue_position(AS(local_peer, .mode = LOCKED_FAIR, .at_most = WATCHDOG_MS));
}

TEST(a_waiting_list_does_not_lengthen_a_lease_that_it_re_entered) {
    assert_ok(locked_lock("c", AS(peer_a)));
    assert_ok(locked_lock("a", WITH(.lease = 1500)));
    const char *keys[] = {"a", "b", "c"};
    assert_busy(locked_lock_all(keys, 3, WITH(.lease = 1600, .wait = 1600)));
    assert_false(locked_still_held());
}

TEST(one_key_on_two_clients_is_two_locks) {
    struct locked_client *other = nullptr;
    char *url = add_url_settings(server->url, "db=1");
    assert_ok(locked_client_open(url, &other));
    free(url);
    assert_ok(locked_lock("key", nullptr));
    assert_false(locked_held_by_me("key", WITH(.client = other)));
    assert_ok(locked_try_lock("key", WITH(.client = other)));
    server_execute(server, "SELECT 1");
    assert_int_equal(server_count_keys(server), 1);
    assert_ok(locked_unlock("key", nullptr));
    assert_true(locked_held_by_me("key", WITH(.client = other)));
    assert_ok(locked_unlock("key", WITH(.client = other)));
    assert_ok(locked_client_close(other, 0));
}
