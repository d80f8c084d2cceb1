/* Renewal and expiry, on every deployment. */
#include "integration/fixture/actors.h"

TEST_WITH(a_lease_is_renewed_until_its_process_is_killed, SHORT_WATCHDOG) {
    if (uses_memory_store)
        skip(); /* its leases end with its process */
    struct holder *holders[KIND_COUNT] = {0};
    FOR_EACH_KIND(kind) {
        holders[kind->index] = start_holder(kind->key, WITH(OF(kind)));
        assert_becomes_true(holders[kind->index]->holding);
    }
    sleep_ms(WATCHDOG_MS * 3 / 2);
    FOR_EACH_KIND(kind) {
        assert_busy(acquire_key(kind->key, WITH(AGAINST(kind), .wait = 0)));
        kill_holder(holders[kind->index]);
    }
    int64_t killed = get_time_ms();
    FOR_EACH_KIND(kind)
        assert_ok(acquire_key(kind->key, WITH(AGAINST(kind))));
    assert_in_range(get_time_ms() - killed, 0, WATCHDOG_MS + TOLERANCE_MS);
}

TEST(a_fixed_lease_expires_and_the_late_release_does_not_affect_the_next_holder) {
    enum {
        LEASE_MS = 500
    };
    int64_t start = get_time_ms();
    FOR_EACH_KIND(kind)
        assert_ok(acquire_key(kind->key, WITH(OF(kind), .lease = LEASE_MS)));
    FOR_EACH_KIND(kind) {
        assert_ok(acquire_key(kind->key, AS(peer_a, AGAINST(kind))));
        assert_true(get_time_ms() - start >= LEASE_MS - 1);
        assert_false(locked_still_held());
    }
    FOR_EACH_KIND(kind) {
        assert_status(release_key(kind->key, WITH(OF(kind))), LOCKED_LOST);
        assert_int_equal(errno, ENOLCK);
        assert_busy(acquire_key(kind->key, AS(peer_b, OF(kind), .wait = 0)));
        assert_ok(release_key(kind->key, AS(peer_a, AGAINST(kind))));
    }
}

TEST(at_least_keeps_the_key_after_the_release) {
    int64_t start = get_time_ms();
    assert_ok(locked_lock("job", WITH(.at_least = 500)));
    assert_ok(locked_unlock("job", nullptr));
    assert_ok(locked_lock("job", AS(peer_a)));
    assert_in_range(get_time_ms() - start, 499, 500 + TOLERANCE_MS);
}
