/* Fair, read, write and fenced locks, on every deployment. */
#include "integration/fixture/actors.h"
#include "integration/fixture/stored_keys.h"

TEST(a_fair_lock_serves_in_order_of_arrival) {
    END_IF_QUORUM_REFUSES(locked_lock("key", WITH(.mode = LOCKED_FAIR)), "fair");
    const struct test_client arrivals[] = {peer_a, local_peer, peer_b};
    struct attempt *waiters[COUNT_OF(arrivals)];
    assert_ok(locked_lock("key", WITH(.mode = LOCKED_FAIR)));
    for (int i = 0; i < (int)COUNT_OF(arrivals); i++) {
        waiters[i] = start_attempt(locked_lock, "key", AS(arrivals[i], .mode = LOCKED_FAIR));
        assert_becomes_true(count_fair_waiters("lock:key") == i + 1);
    }
    assert_ok(locked_unlock("key", nullptr));
    for (size_t i = 0; i < COUNT_OF(arrivals); i++) {
        assert_busy(locked_try_lock("key", WITH(.mode = LOCKED_FAIR)));
        assert_ok(join_attempt(waiters[i]));
        assert_ok(locked_unlock("key", AS(arrivals[i], .mode = LOCKED_FAIR)));
    }
    assert_becomes_true(count_stored_keys("*") == 0);
}

TEST(readers_share_and_a_writer_waits_for_the_last) {
    assert_ok(locked_lock("key", WITH(.mode = LOCKED_READ)));
    assert_ok(locked_try_lock("key", AS(local_peer, .mode = LOCKED_READ)));
    assert_ok(locked_try_lock("key", AS(peer_a, .mode = LOCKED_READ)));
    struct attempt *writer = start_attempt(locked_lock, "key", AS(peer_b, .mode = LOCKED_WRITE));
    assert_true(is_blocked(writer));
    assert_ok(locked_unlock("key", nullptr));
    assert_ok(locked_unlock("key", AS(peer_a, .mode = LOCKED_READ)));
    assert_busy(locked_try_lock("key", AS(peer_a, .mode = LOCKED_WRITE)));
    assert_true(is_blocked(writer));
    assert_ok(locked_unlock("key", AS(local_peer, .mode = LOCKED_READ)));
    assert_ok(join_attempt(writer));
}

TEST(a_downgrade_admits_readers_but_no_writer) {
    assert_ok(locked_lock("key", WITH(.mode = LOCKED_WRITE)));
    assert_ok(locked_try_lock("key", WITH(.mode = LOCKED_READ)));
    struct attempt *reader = start_attempt(locked_lock, "key", AS(peer_a, .mode = LOCKED_READ));
    assert_true(is_blocked(reader));
    assert_ok(locked_unlock("key", WITH(.mode = LOCKED_WRITE)));
    assert_ok(join_attempt(reader));
    assert_ok(locked_unlock("key", AS(peer_a, .mode = LOCKED_READ)));
    assert_busy(locked_try_lock("key", AS(peer_b, .mode = LOCKED_WRITE)));
    assert_status(locked_lock("key", WITH(.mode = LOCKED_WRITE)), LOCKED_DEADLOCK);
    assert_ok(locked_unlock("key", WITH(.mode = LOCKED_READ)));
    assert_ok(locked_lock("key", AS(peer_b, .mode = LOCKED_WRITE)));
}

TEST(different_modes_on_one_key_exclude_each_other) {
    FOR_EACH_KIND(held) {
        if (held->permits)
            continue;
        assert_ok(locked_lock("key", WITH(OF(held))));
        FOR_EACH_KIND(requested) {
            if (requested->permits || (held->mode == LOCKED_READ && requested == held))
                continue;
            assert_busy(locked_try_lock("key", AS(peer_a, OF(requested))));
            assert_busy(locked_try_lock("key", AS(local_peer, OF(requested))));
        }
        assert_ok(locked_unlock("key", nullptr));
    }
}

TEST(tokens_increase_with_each_holder) {
    END_IF_QUORUM_REFUSES(locked_lock("key", WITH(.fenced = true)), "fenc");
    const struct test_client peers[] = {peer_a, local_peer, local_peer, peer_b, peer_a};
    uint64_t latest = 0;
    for (size_t i = 0; i < COUNT_OF(peers); i++) {
        const struct locked_options *options = AS(peers[i], .fenced = true);
        assert_ok(locked_lock("key", options));
        assert_true(locked_owner_token(options->owner) > latest);
        latest = locked_owner_token(options->owner);
        assert_ok(locked_lock("key", options));
        assert_int_equal(locked_owner_token(options->owner), latest);
        assert_ok(locked_unlock("key", options));
        assert_ok(locked_unlock("key", options));
        assert_int_equal(locked_owner_token(options->owner), 0);
    }
    assert_ok(locked_lock_all((const char *[]){"a", "key", "z"}, 3, WITH(.fenced = true)));
    assert_true(locked_token() > latest);
}
