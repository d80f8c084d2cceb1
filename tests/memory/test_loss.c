/* locked_test_lose_lock() */
#include "memory/subjects.h"

static void lose_order(void) {
    assert_true(locked_still_held());
    assert_ok(locked_test_lose_lock("order:1"));
    assert_false(locked_still_held());
    assert_ok(locked_try_lock("order:1", AS(peer_a)));
}

TEST(a_body_has_lost_its_lock_when_the_call_returns) {
    assert_int_equal(lock_order(1, lose_order), 0);
    assert_status(locked_last_status(), LOCKED_LOST);
    assert_ok(locked_unlock("order:1", AS(peer_a)));
    assert_becomes_true(count_losses_of("order:1") == 1);
}

TEST(every_kind_is_lost_on_any_client_and_its_waiter_enters) {
    FOR_EACH_KIND(kind) {
        assert_ok(acquire_key(kind->key, AS(peer_a, OF(kind))));
        assert_ok(locked_test_lose_lock(kind->key));
        assert_false(locked_owner_still_held(peer_a.owner));
        assert_status(release_key(kind->key, AS(peer_a, OF(kind))), LOCKED_LOST);

        assert_ok(acquire_key(kind->key, AS(peer_a, OF(kind))));
        struct attempt *waiter = start_attempt(acquire_key, kind->key, AS(peer_b, AGAINST(kind)));
        assert_ok(locked_test_lose_lock(kind->key));
        assert_ok(join_attempt(waiter));
        assert_status(release_key(kind->key, AS(peer_a, OF(kind))), LOCKED_LOST);
        assert_ok(release_key(kind->key, AS(peer_b, AGAINST(kind))));
    }
}

TEST(all_readers_lose_the_key_and_other_keys_stay_held) {
    assert_ok(locked_lock("other", nullptr));
    assert_ok(locked_lock("key", AS(peer_a, .mode = LOCKED_READ)));
    assert_ok(locked_lock("key", AS(peer_b, .mode = LOCKED_READ)));
    assert_ok(locked_test_lose_lock("key"));
    assert_false(locked_owner_still_held(peer_a.owner) || locked_owner_still_held(peer_b.owner));
    assert_true(locked_still_held());
}

TEST(a_key_without_a_holder_cannot_be_lost) {
    assert_status(locked_test_lose_lock("order:1"), LOCKED_NOT_OWNER);
    assert_contains(locked_last_error(), "order:1");
    assert_status(locked_test_lose_lock(nullptr), LOCKED_INVALID);
}
