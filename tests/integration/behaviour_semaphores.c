/* Semaphores and latches, on every deployment. */
#include "integration/fixture/actors.h"
#include "integration/fixture/stored_keys.h"

static int64_t get_available_permits(void) {
    int64_t permits = -1;
    assert_ok(locked_semaphore_available("name", nullptr, &permits));
    return permits;
}

static int64_t get_latch_count(void) {
    int64_t count = -1;
    assert_ok(locked_latch_count("name", nullptr, &count));
    return count;
}

static enum locked_status acquire_two_permits(const char *name,
                                              const struct locked_options *options) {
    return locked_semaphore_acquire(name, 2, options);
}

TEST(a_semaphore_counts_and_anyone_may_release) {
    END_IF_QUORUM_REFUSES(locked_semaphore_init("name", 3, nullptr, nullptr), "semaphore");
    bool created = false;
    assert_int_equal(get_available_permits(), 0);
    assert_ok(locked_semaphore_init("name", 3, nullptr, &created));
    assert_true(created);
    assert_ok(locked_semaphore_init("name", 9, AS(peer_a), &created));
    assert_false(created);
    assert_ok(acquire_two_permits("name", nullptr));
    assert_busy(acquire_two_permits("name", WITH(.wait = 0)));
    assert_int_equal(get_available_permits(), 1);

    struct attempt *waiter = start_attempt(acquire_two_permits, "name", AS(peer_a));
    assert_true(is_blocked(waiter));
    assert_ok(locked_semaphore_release("name", 1, AS(peer_b)));
    assert_ok(join_attempt(waiter));
    assert_int_equal(get_available_permits(), 0);

    assert_ok(locked_semaphore_delete("name", nullptr));
    assert_ok(locked_semaphore_init("name", 5, nullptr, nullptr));
    assert_int_equal(get_available_permits(), 5);
}

TEST(a_permit_returns_once_by_release_or_expiry) {
    struct locked_permit first;
    struct locked_permit second;
    END_IF_QUORUM_REFUSES(locked_permit_acquire("name", 100, nullptr, &first), "semaphore");
    assert_ok(locked_semaphore_init("name", 1, nullptr, nullptr));
    assert_ok(locked_permit_acquire("name", 1000, nullptr, &first));
    assert_int_equal(strspn(first.id, "0123456789abcdef"), 32);
    assert_busy(locked_permit_acquire("name", -1, AS(peer_a, .wait = 0), &second));

    int64_t start = get_time_ms();
    assert_ok(locked_permit_renew("name", &first, 1100, AS(peer_b)));
    assert_ok(locked_permit_acquire("name", 60000, AS(peer_a), &second));
    assert_in_range(get_time_ms() - start, 1099, 1100 + TOLERANCE_MS);
    assert_status(locked_permit_renew("name", &first, 200, nullptr), LOCKED_NOT_OWNER);
    assert_status(locked_permit_release("name", &first, nullptr), LOCKED_NOT_OWNER);
    assert_int_equal(get_available_permits(), 0);

    assert_ok(locked_permit_release("name", &second, nullptr));
    assert_status(locked_permit_release("name", &second, nullptr), LOCKED_NOT_OWNER);
    assert_int_equal(get_available_permits(), 1);
}

TEST(a_latch_releases_all_waiters_at_zero) {
    END_IF_QUORUM_REFUSES(locked_latch_init("name", 2, nullptr, nullptr), "latch");
    bool created = false;
    assert_ok(locked_latch_await("name", WITH(.wait = 0)));
    assert_ok(locked_latch_init("name", 2, nullptr, &created));
    assert_true(created);
    assert_ok(locked_latch_init("name", 9, nullptr, &created));
    assert_false(created);
    struct attempt *waiters[] = {start_attempt(locked_latch_await, "name", AS(peer_a)),
                                 start_attempt(locked_latch_await, "name", WITH()),
                                 start_attempt(locked_latch_await, "name", WITH())};
    assert_ok(locked_latch_count_down("name", AS(peer_b)));
    assert_int_equal(get_latch_count(), 1);
    assert_busy(locked_latch_await("name", WITH(.wait = 50)));
    assert_ok(locked_latch_count_down("name", AS(peer_b)));
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        assert_ok(join_attempt(waiters[i]));
    assert_ok(locked_latch_count_down("name", nullptr));
    assert_int_equal(get_latch_count(), 0);
    assert_int_equal(count_stored_keys("lock:name"), 0);
}

TEST(deleting_a_latch_releases_its_waiters) {
    END_IF_QUORUM_REFUSES(locked_latch_delete("name", nullptr), "latch");
    assert_ok(locked_latch_init("name", 5, nullptr, nullptr));
    struct attempt *waiter = start_attempt(locked_latch_await, "name", AS(peer_a));
    assert_true(is_blocked(waiter));
    assert_ok(locked_latch_delete("name", nullptr));
    assert_ok(join_attempt(waiter));
}
