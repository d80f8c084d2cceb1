/* Owner handles, and locking without blocking. */
#include "integration/fixture/actors.h"

#include <poll.h>

static const char *const key[] = {"key"};

static bool is_readable(int fd, int wait_ms) {
    return poll(&(struct pollfd){fd, POLLIN, 0}, 1, wait_ms) == 1;
}

static struct locked_pending *begin_lock(const struct locked_options *options) {
    struct locked_pending *pending = nullptr;
    assert_ok(locked_lock_async(key, 1, options, nullptr, nullptr, &pending));
    return pending;
}

TEST(an_owner_handle_transfers_a_lock_between_threads) {
    assert_ok(join_attempt(start_attempt(locked_lock, "key", AS(local_peer))));
    assert_true(locked_owner_still_held(local_peer.owner));
    assert_false(locked_still_held());
    assert_ok(locked_try_lock("key", AS(local_peer)));
    assert_ok(locked_unlock("key", AS(local_peer)));
    assert_ok(join_attempt(start_attempt(locked_unlock, "key", AS(local_peer))));
    assert_false(locked_owner_still_held(local_peer.owner));
    assert_int_equal(server_count_keys(server), 0);
}

TEST(freeing_a_handle_releases_all_that_it_holds) {
    struct locked_owner *owner = locked_owner_new();
    FOR_EACH_KIND(kind)
        assert_ok(acquire_key(kind->key, WITH(OF(kind), .owner = owner)));
    assert_ok(locked_lock("plain", WITH(.owner = owner)));
    assert_ok(locked_lock("elsewhere", WITH(.owner = owner, .client = peer_b.client)));
    assert_ok(locked_owner_free(owner));
    FOR_EACH_KIND(kind)
        assert_ok(acquire_key(kind->key, AS(peer_a, AGAINST(kind), .wait = 0)));
    assert_ok(locked_try_lock("elsewhere", AS(peer_a)));
}

TEST(the_descriptor_becomes_readable_when_the_lock_is_granted) {
    FOR_EACH_KIND(kind) {
        if (kind->permits)
            continue;
        assert_ok(locked_lock("key", AS(peer_a, AGAINST(kind))));
        struct locked_pending *pending = begin_lock(AS(local_peer, OF(kind)));
        assert_false(is_readable(locked_pending_fd(pending), 30));
        assert_ok(locked_unlock("key", AS(peer_a, AGAINST(kind))));
        assert_true(is_readable(locked_pending_fd(pending), TEST_TIMEOUT_MS));
        assert_ok(locked_finish(pending));
        assert_int_equal(locked_owner_token(local_peer.owner) > 0, kind->fenced);
        assert_ok(locked_unlock("key", AS(local_peer, OF(kind))));
    }
}

TEST(starting_does_not_wait_for_the_server) {
    proxy_stall(proxy);
    struct locked_pending *pending = begin_lock(AS(local_peer));
    proxy_clear_faults(proxy);
    assert_ok(locked_finish(pending));

    proxy_stall(proxy);
    assert_ok(locked_release_async(local_peer.owner, nullptr, nullptr, &pending));
    assert_false(is_readable(locked_pending_fd(pending), 30));
    proxy_clear_faults(proxy);
    assert_ok(locked_finish(pending));
    assert_int_equal(server_count_keys(server), 0);
}

TEST(a_refusal_is_reported_on_the_finishing_thread) {
    assert_ok(locked_lock("key", AS(peer_a)));
    assert_busy(locked_finish(begin_lock(AS(local_peer, .wait = 50))));
    assert_int_equal(errno, EBUSY);
    assert_busy(locked_last_status());
    assert_contains(locked_last_error(), "key");
}

TEST(an_owner_is_required) {
    struct locked_pending *pending = nullptr;
    assert_status(locked_lock_async(key, 1, nullptr, nullptr, nullptr, &pending), LOCKED_INVALID);
    assert_contains(locked_last_error(), "owner");
}

TEST(the_keys_are_copied) {
    char name[] = "key";
    struct locked_pending *pending = nullptr;
    assert_ok(locked_lock("key", AS(peer_a)));
    assert_ok(
        locked_lock_async((const char *[]){name}, 1, AS(local_peer), nullptr, nullptr, &pending));
    name[0] = 'x';
    assert_ok(locked_unlock("key", AS(peer_a)));
    assert_ok(locked_finish(pending));
    assert_string_equal(server_get_text(server, "KEYS lock:*"), "lock:key");
}

TEST(cancel_and_interrupt_end_the_wait) {
    assert_ok(locked_lock("key", AS(peer_a)));
    struct locked_pending *pending = begin_lock(AS(local_peer, .wait = LOCKED_FOREVER));
    locked_cancel(pending);
    assert_status(locked_finish(pending), LOCKED_INTERRUPTED);
    pending = begin_lock(AS(local_peer, .wait = LOCKED_FOREVER));
    locked_interrupt();
    assert_status(locked_finish(pending), LOCKED_INTERRUPTED);
}

TEST(a_cancel_that_races_the_grant_leaves_the_lock_held_or_free) {
    for (int i = 0; i < 200; i++) {
        struct locked_pending *pending = begin_lock(AS(local_peer));
        sleep_us(i);
        locked_cancel(pending);
        enum locked_status status = locked_finish(pending);
        if (status == LOCKED_OK)
            assert_ok(locked_unlock("key", AS(local_peer)));
        else
            assert_status(status, LOCKED_INTERRUPTED);
        assert_ok(locked_lock("key", AS(peer_a)));
        assert_ok(locked_unlock("key", AS(peer_a)));
    }
}

TEST(releasing_a_lost_lock_returns_lost) {
    struct locked_pending *pending = nullptr;
    assert_ok(locked_lock("key", AS(local_peer)));
    server_execute(server, "DEL lock:key");
    assert_ok(locked_release_async(local_peer.owner, nullptr, nullptr, &pending));
    assert_status(locked_finish(pending), LOCKED_LOST);
}

static atomic_int holder_count, completed_count;

static void complete_and_free_owner(struct locked_pending *pending, void *owner) {
    REQUIRE_OK(locked_finish(pending));
    REQUIRE(holder_count++ == 0);
    sleep_us(20);
    holder_count--;
    REQUIRE_OK(locked_owner_free(owner));
    completed_count++;
}

TEST(many_waits_take_no_threads_and_each_callback_comes_once) {
    enum {
        WAIT_COUNT = 200
    };
    assert_ok(locked_lock("key", AS(peer_a)));
    int threads = count_threads();
    for (int i = 0; i < WAIT_COUNT; i++) {
        struct locked_owner *owner = locked_owner_new();
        struct locked_pending *pending = nullptr;
        assert_ok(locked_lock_async(key, 1, WITH(.owner = owner), complete_and_free_owner, owner,
                                    &pending));
    }
    assert_becomes_true(count_threads() <= threads + 1);
    assert_ok(locked_unlock("key", AS(peer_a)));
    assert_becomes_true(completed_count == WAIT_COUNT);
    assert_becomes_true(server_get_integer(server, "DBSIZE") == 0);
}

static void lock_by_number(int number, struct locked_owner *owner,
                           struct locked_pending **pending) {
    char *name = format_string("%d", number);
    assert_ok(locked_lock_async((const char *[]){name}, 1, WITH(.owner = owner), nullptr, nullptr,
                                pending));
    free(name);
}

TEST_WITH(operations_on_an_unresponsive_server_do_not_delay_another_client, "timeout=60000") {
    enum {
        STALLED_COUNT = 40
    };
    struct locked_owner *owners[STALLED_COUNT];
    struct locked_pending *stalled_calls[STALLED_COUNT];
    assert_ok(locked_lock("warm", nullptr));
    proxy_discard_traffic(proxy);
    for (int i = 0; i < STALLED_COUNT; i++)
        lock_by_number(i, owners[i] = locked_owner_new(), &stalled_calls[i]);
    enum locked_status status = locked_finish(begin_lock(AS(peer_a, .wait = 0)));
    proxy_clear_faults(proxy);
    for (int i = 0; i < STALLED_COUNT; i++) {
        assert_ok(locked_finish(stalled_calls[i]));
        assert_ok(locked_owner_free(owners[i]));
    }
    assert_ok(status);
}

/* Each call blocks a worker for one timeout, unless its time in the queue counts. */
TEST_WITH(operations_that_queue_for_a_worker_keep_their_time_bound, "timeout=300") {
    enum {
        CALL_COUNT = 320
    };
    struct locked_owner *owners[CALL_COUNT];
    struct locked_pending *calls[CALL_COUNT];
    for (int i = 0; i < CALL_COUNT; i++)
        lock_by_number(i, owners[i] = locked_owner_new(), &calls[i]);
    for (int i = 0; i < CALL_COUNT; i++)
        assert_ok(locked_finish(calls[i]));

    proxy_discard_traffic(proxy);
    int64_t start_ms = get_time_ms();
    for (int i = 0; i < CALL_COUNT; i++)
        assert_ok(locked_release_async(owners[i], nullptr, nullptr, &calls[i]));
    for (int i = 0; i < CALL_COUNT; i++)
        assert_status(locked_finish(calls[i]), LOCKED_LOST);
    int64_t releases_ms = get_time_ms() - start_ms;

    for (int i = 0; i < CALL_COUNT; i++)
        lock_by_number(i, owners[i], &calls[i]);
    start_ms = get_time_ms();
    assert_status(locked_finish(begin_lock(AS(local_peer, .wait = 0))), LOCKED_UNAVAILABLE);
    int64_t try_ms = get_time_ms() - start_ms;

    for (int i = 0; i < CALL_COUNT; i++)
        locked_cancel(calls[i]);
    for (int i = 0; i < CALL_COUNT; i++) {
        assert_status(locked_finish(calls[i]), LOCKED_INTERRUPTED);
        assert_ok(locked_owner_free(owners[i]));
    }
    proxy_clear_faults(proxy);
    assert_in_range(releases_ms, 0, 300 + TOLERANCE_MS);
    assert_in_range(try_ms, 0, 300 + TOLERANCE_MS);
}
