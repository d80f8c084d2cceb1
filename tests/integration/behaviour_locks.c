/* Acquiring, waiting for and releasing locks, on every deployment. */
#include "integration/fixture/actors.h"
#include "integration/fixture/stored_keys.h"

TEST(every_kind_excludes_until_it_is_released) {
    FOR_EACH_KIND(kind) {
        assert_ok(acquire_key(kind->key, WITH(OF(kind))));
        assert_true(locked_still_held());
        assert_busy(acquire_key(kind->key, AS(peer_a, AGAINST(kind), .wait = 0)));
        assert_int_equal(errno, EBUSY);
        assert_busy(acquire_key(kind->key, AS(local_peer, AGAINST(kind), .wait = 0)));
        assert_status(release_key(kind->key, AS(peer_a, OF(kind))), LOCKED_NOT_OWNER);
        assert_status(release_key(kind->key, AS(local_peer, OF(kind))), LOCKED_NOT_OWNER);
        assert_ok(release_key(kind->key, WITH(OF(kind))));
        assert_false(locked_still_held());
        assert_status(release_key(kind->key, WITH(OF(kind))), LOCKED_NOT_OWNER);
        assert_ok(acquire_key(kind->key, AS(peer_a, AGAINST(kind))));
        assert_ok(release_key(kind->key, AS(peer_a, AGAINST(kind))));
    }
}

TEST(a_waiter_of_every_kind_enters_after_the_release) {
    FOR_EACH_KIND(kind) {
        assert_ok(acquire_key(kind->key, WITH(OF(kind))));
        struct attempt *waiter = start_attempt(acquire_key, kind->key, AS(peer_a, AGAINST(kind)));
        assert_true(is_blocked(waiter));
        assert_ok(release_key(kind->key, WITH(OF(kind))));
        assert_ok(join_attempt(waiter));
        assert_busy(acquire_key(kind->key, WITH(OF(kind), .wait = 0)));
    }
}

TEST(a_wait_times_out_after_the_wait_option) {
    assert_ok(locked_lock("order:1", AS(peer_a)));
    int64_t start = get_time_ms();
    assert_busy(locked_lock("order:1", WITH(.wait = 200)));
    assert_in_range(get_time_ms() - start, 200, 200 + TOLERANCE_MS);
    assert_contains(locked_last_error(), "order:1");
    assert_ok(locked_lock("order:2", nullptr));
    assert_string_equal(locked_last_error(), "");
}

TEST(only_the_outermost_release_frees_a_lock) {
    assert_ok(locked_lock("key", nullptr));
    assert_ok(locked_try_lock("key", nullptr));
    assert_ok(locked_unlock("key", nullptr));
    assert_true(locked_held_by_me("key", nullptr));
    assert_false(locked_held_by_me("key", AS(local_peer)));
    assert_busy(locked_try_lock("key", AS(peer_a)));
    assert_ok(locked_unlock("key", nullptr));
    assert_false(locked_held_by_me("key", nullptr));
    assert_becomes_true(count_stored_keys("lock:key") == 0);
}

TEST(a_key_list_is_acquired_atomically) {
    const char *keys[] = {"d", "a", "c", "b", "a"};
    assert_ok(locked_lock("c", AS(peer_a)));
    assert_busy(locked_lock_all(keys, COUNT_OF(keys), WITH(.wait = 50)));
    assert_false(locked_still_held());
    assert_becomes_true(count_stored_keys("lock:[abd]") == 0);

    assert_ok(locked_unlock("c", AS(peer_a)));
    assert_ok(locked_lock_all(keys, COUNT_OF(keys), nullptr));
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        assert_busy(locked_try_lock(keys[i], AS(peer_a)));
    assert_ok(locked_unlock_all((const char *[]){"a", "b", "c", "d"}, 4, nullptr));
    assert_false(locked_still_held());
    assert_ok(locked_lock_all(keys, COUNT_OF(keys), AS(peer_a)));
}

TEST(any_bytes_make_a_key) {
    const struct locked_bytes keys[] = {
        {"a\0b", 3}, {"a\0c", 3}, {"a b\r\n*", 6}, {"{tag}x", 6}, {"é%s", 4}};
    FOR_EACH_KIND(kind) {
        if (kind->permits)
            continue;
        for (size_t i = 0; i < COUNT_OF(keys); i++) {
            assert_ok(locked_lock_bytes(&keys[i], 1, WITH(OF(kind))));
            assert_busy(locked_lock_bytes(&keys[i], 1, AS(peer_a, AGAINST(kind), .wait = 0)));
        }
        assert_false(locked_held_by_me("a", nullptr));
        assert_ok(locked_unlock_bytes(keys, COUNT_OF(keys), WITH(OF(kind))));
    }
}

TEST_WITH(locked_remaining_returns_the_ttl, SHORT_WATCHDOG) {
    int64_t remaining_ms = -2;
    assert_ok(locked_remaining("key", nullptr, &remaining_ms));
    assert_int_equal(remaining_ms, 0);
    assert_ok(locked_lock("key", AS(peer_a)));
    assert_ok(locked_remaining("key", nullptr, &remaining_ms));
    assert_in_range(remaining_ms, 1, WATCHDOG_MS);
}

TEST_WITH(a_forced_unlock_wakes_the_waiter_and_notifies_the_holder, SHORT_WATCHDOG) {
    bool was_held = true;
    assert_ok(locked_force_unlock("key", AS(peer_b), &was_held));
    assert_false(was_held);
    assert_ok(locked_lock("key", nullptr));
    struct attempt *waiter = start_attempt(locked_lock, "key", AS(peer_a));
    assert_true(is_blocked(waiter));
    assert_ok(locked_force_unlock("key", AS(peer_b), &was_held));
    assert_true(was_held);
    assert_ok(join_attempt(waiter));
    assert_becomes_true(!locked_still_held());
    assert_status(locked_unlock("key", nullptr), LOCKED_LOST);
    assert_ok(locked_unlock("key", AS(peer_a)));
}

TEST(a_lock_can_be_taken_and_released_without_blocking) {
    const char *keys[] = {"a", "b"};
    struct locked_pending *pending = nullptr;
    assert_ok(locked_lock("b", nullptr));
    assert_ok(locked_lock_async(keys, 2, AS(peer_a), nullptr, nullptr, &pending));
    assert_ok(locked_unlock("b", nullptr));
    assert_ok(locked_finish(pending));
    assert_busy(locked_try_lock("a", nullptr));
    assert_ok(locked_release_async(peer_a.owner, nullptr, nullptr, &pending));
    assert_ok(locked_finish(pending));
    assert_ok(locked_lock_all(keys, 2, nullptr));
}

/* In a cluster, the channels of such a name hash to another slot than the name itself. */
TEST(a_key_with_unmatched_braces_can_be_waited_for) {
    const char *keys[] = {"a}b", "a{b", "a{}b"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        assert_ok(locked_lock(keys[i], nullptr));
        struct attempt *waiter = start_attempt(locked_lock, keys[i], AS(peer_a));
        assert_true(is_blocked(waiter));
        assert_ok(locked_unlock(keys[i], nullptr));
        assert_ok(join_attempt(waiter));
    }
}
