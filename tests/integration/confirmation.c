/* LOCKED_OK needs a reply from Redis to a request that was sent after the body ended. */
#include "integration/fixture/actors.h"

enum {
    THREAD_COUNT = 6,
    CALLS_PER_THREAD = 20,
    LONG_HOLD_MS = 1050 /* enough for a verification before the release, at any latency */
};

/* Only a release names a channel. */
#define RELEASE_REQUEST "redisson_"

static void assert_unconfirmed(enum locked_status status) {
    assert_status(status, LOCKED_LOST);
    assert_contains(locked_last_error(), "could not be confirmed");
}

/* Returns how many of its calls did not end LOCKED_LOST. */
static int count_unreported_losses(void *argument, [[maybe_unused]] int index) {
    const struct test_kind *kind = argument;
    int unreported_count = 0;
    for (int i = 0; i < CALLS_PER_THREAD; i++) {
        REQUIRE_OK(acquire_key(kind->key, WITH(OF(kind))));
        server_execute(server, "DEL %s {%s}:timeout", kind->redis_key, kind->redis_key);
        unreported_count += release_key(kind->key, WITH(OF(kind))) != LOCKED_LOST;
    }
    return unreported_count;
}

TEST(calls_that_share_or_hand_off_a_deleted_grant_all_return_lost) {
    FOR_EACH_KIND(kind)
        assert_int_equal(tasks_run(THREAD_COUNT, count_unreported_losses, (void *)kind), 0);
}

static int acquire_and_release_repeatedly(void *argument, [[maybe_unused]] int index) {
    const struct test_kind *kind = argument;
    for (int i = 0; i < CALLS_PER_THREAD; i++) {
        REQUIRE_OK(acquire_key(kind->key, WITH(OF(kind))));
        REQUIRE_OK(release_key(kind->key, WITH(OF(kind))));
    }
    return 0;
}

TEST(the_last_call_to_be_confirmed_releases_a_shared_grant) {
    FOR_EACH_KIND(kind) {
        for (int round = 0; round < 10; round++) {
            tasks_run(THREAD_COUNT, acquire_and_release_repeatedly, (void *)kind);
            /* A reader that finds an offer outdated releases it in the background, and need not
             * wait for that to get its own grant. A leaked one would last a whole lease. */
            int64_t wait_ms = kind->mode == LOCKED_READ ? 10000 : 0;
            assert_ok(acquire_key(kind->key, AS(peer_a, AGAINST(kind), .wait = wait_ms)));
            assert_ok(release_key(kind->key, AS(peer_a, AGAINST(kind))));
        }
    }
}

static int lock_and_unlock_list([[maybe_unused]] void *argument, int index) {
    const char *keys[] = {"a", "b", "c"};
    const struct locked_options *options = WITH(.mode = index % 3 ? LOCKED_READ : LOCKED_EXCLUSIVE);
    for (int i = 0; i < 10 * CALLS_PER_THREAD; i++) {
        size_t first = (size_t)(i + index) % 2;
        REQUIRE_OK(locked_lock_all(keys + first, 2, options));
        REQUIRE_OK(locked_unlock_all(keys + first, 2, options));
    }
    return 0;
}

TEST(a_release_reordered_before_a_verification_is_not_a_loss) {
    tasks_run(THREAD_COUNT, lock_and_unlock_list, nullptr);
    assert_int_equal(count_losses(), 0);
}

TEST(a_resent_release_still_detects_another_holder) {
    FOR_EACH_KIND(kind) {
        assert_ok(acquire_key(kind->key, WITH(OF(kind))));
        server_execute(server, "FLUSHALL");
        assert_ok(acquire_key(kind->key, AS(peer_a, AGAINST(kind))));
        proxy_drop_reply(proxy, RELEASE_REQUEST);
        assert_status(release_key(kind->key, WITH(OF(kind))), LOCKED_LOST);
        assert_int_equal(proxy_get_counts(proxy).pending_rules, 0);
        assert_ok(release_key(kind->key, AS(peer_a, AGAINST(kind))));
    }
}

TEST(a_long_hold_does_not_depend_on_the_reply_to_its_release) {
    FOR_EACH_KIND(kind)
        assert_ok(acquire_key(kind->key, AS(local_peer, OF(kind))));
    sleep_ms(LONG_HOLD_MS);
    FOR_EACH_KIND(kind) {
        proxy_drop_reply(proxy, RELEASE_REQUEST);
        assert_ok(join_attempt(start_attempt(release_key, kind->key, AS(local_peer, OF(kind)))));
        assert_int_equal(proxy_get_counts(proxy).pending_rules, 0);
        assert_ok(acquire_key(kind->key, AS(peer_a, AGAINST(kind), .wait = 0)));
    }
    assert_int_equal(count_losses(), 0);
}

TEST(every_kind_of_unanswered_release_is_unconfirmed) {
    struct locked_owner *owner = locked_owner_new();
    struct locked_pending *pending = nullptr;
    assert_ok(locked_lock("freed", WITH(.owner = owner)));
    assert_ok(locked_lock("async", AS(local_peer)));
    assert_ok(locked_lock("downgraded", WITH(.mode = LOCKED_WRITE)));
    assert_ok(locked_lock("downgraded", WITH(.mode = LOCKED_READ)));
    proxy_refuse(proxy);
    assert_unconfirmed(locked_owner_free(owner));
    assert_ok(locked_release_async(local_peer.owner, nullptr, nullptr, &pending));
    assert_unconfirmed(locked_finish(pending));
    assert_unconfirmed(locked_unlock("downgraded", WITH(.mode = LOCKED_WRITE)));
    assert_unconfirmed(locked_unlock("downgraded", nullptr));
}

TEST(a_write_lock_whose_downgrade_waits_for_at_least_is_confirmed) {
    assert_ok(locked_lock("key", WITH(.mode = LOCKED_WRITE, .at_least = 60000)));
    assert_ok(locked_lock("key", WITH(.mode = LOCKED_READ)));
    server_execute(server, "DEL lock:key");
    assert_status(locked_unlock("key", WITH(.mode = LOCKED_WRITE)), LOCKED_LOST);
}

TEST(a_resent_release_does_not_hide_that_a_permit_expired) {
    struct locked_permit permit;
    assert_ok(locked_semaphore_init("name", 1, nullptr, nullptr));
    assert_ok(locked_permit_acquire("name", 20, nullptr, &permit));
    assert_ok(locked_permit_acquire("name", 60000, AS(peer_a), &(struct locked_permit){}));
    proxy_drop_reply(proxy, "lock:name");
    assert_status(locked_permit_release("name", &permit, nullptr), LOCKED_NOT_OWNER);
    assert_int_equal(proxy_get_counts(proxy).pending_rules, 0);
}
