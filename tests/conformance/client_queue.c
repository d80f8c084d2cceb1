/* The queue of clients that a store keeps for the locks in `queued_kinds`. */
#include "conformance/harness.h"

#define FOR_EACH_QUEUED_KIND(kind) \
    FOR_EACH_LOCK_KIND(kind)       \
    if (is_queued_kind(store_a, kind))

static struct store_result attempt_in_queue(struct owner *waiter) {
    return SEND(waiter, STORE_ACQUIRE, .waiter_ttl_ms = LONG_TTL_MS, .uses_client_queue = true);
}

static struct store_result release_to_queue(struct owner *holder) {
    return assert_accepted(SEND(holder, STORE_RELEASE, .uses_client_queue = true));
}

static struct owner *enqueue_client(struct store *store, enum store_kind kind) {
    struct owner *waiter = create_owner(store, kind);
    assert_rejected(attempt_in_queue(waiter));
    return waiter;
}

/* Returns the subscription to the client's turns. */
static struct event_counter *subscribe_client(struct store *store, enum store_kind kind) {
    subscribe(store, kind, 0);
    return subscribe(store, kind, STORE_QUEUED_CLIENT);
}

TEST(clients_take_turns_in_order_of_arrival) {
    FOR_EACH_QUEUED_KIND(kind) {
        struct owner *holder = create_holder(store_a, kind);
        struct event_counter *turns[] = {subscribe_client(store_b, kind),
                                         subscribe_client(store_a, kind)};
        struct owner *first = enqueue_client(store_b, kind);
        struct owner *second = enqueue_client(store_a, kind);
        assert_rejected(attempt_in_queue(first));
        int64_t release_ms = get_time_ms();
        assert_true(release_to_queue(holder).is_reserved);
        assert_during_turn(attempt_in_queue(first).outcome == STORE_ACCEPTED, release_ms);
        assert_becomes_true(turns[0]->counts[STORE_EVENT_CHANGED] > 0);
        assert_int_equal(turns[1]->counts[STORE_EVENT_CHANGED], 0);
        assert_during_turn(release_to_queue(first).is_reserved, release_ms);
        assert_accepted(attempt_in_queue(second));
        assert_false(release_to_queue(second).is_reserved);
        assert_true(can_acquire(kind));
    }
}

TEST(a_reservation_is_no_grant_and_expires) {
    FOR_EACH_QUEUED_KIND(kind) {
        struct owner *holder = create_holder(store_b, kind);
        subscribe_client(store_a, kind);
        struct owner *waiter = enqueue_client(store_a, kind);
        assert_true(release_to_queue(holder).is_reserved);
        assert_rejected(SEND(waiter, STORE_VERIFY));
        assert_rejected(SEND(waiter, STORE_RENEW));
        assert_rejected(SEND(waiter, STORE_RELEASE));
        assert_becomes_true(can_acquire(kind));
    }
}

TEST(a_reserved_lock_has_no_holder) {
    SKIP_IF(!is_queued_kind(store_a, STORE_EXCLUSIVE));
    struct owner *holder = create_holder(store_b, STORE_EXCLUSIVE);
    subscribe_client(store_a, STORE_EXCLUSIVE);
    enqueue_client(store_a, STORE_EXCLUSIVE);
    assert_true(release_to_queue(holder).is_reserved);
    assert_rejected(SEND(holder, STORE_GET_REMAINING));
    assert_rejected(SEND(holder, STORE_FORCE_UNLOCK));
    assert_true(can_acquire(STORE_EXCLUSIVE));
}

TEST(a_restore_replaces_a_reservation) {
    SKIP_IF(!is_queued_kind(store_a, STORE_EXCLUSIVE));
    FOR_EACH_LOCK_KIND(kind) {
        struct owner *holder = create_holder(store_b, STORE_EXCLUSIVE);
        subscribe_client(store_b, STORE_EXCLUSIVE);
        struct owner *waiter = enqueue_client(store_b, STORE_EXCLUSIVE);
        assert_true(release_to_queue(holder).is_reserved);
        assert_accepted(SEND(create_owner(store_a, kind), STORE_RESTORE));
        assert_rejected(attempt_in_queue(waiter));
    }
}

/* Whether the release left the lock free, although its own client waits. */
static bool release_and_reacquire(struct owner *holder) {
    enqueue_client(holder->store, holder->kind);
    if (!release_to_queue(holder).is_reserved)
        return true;
    assert_becomes_true(attempt_in_queue(holder).outcome == STORE_ACCEPTED);
    return false;
}

TEST(a_client_that_only_polls_gets_a_turn) {
    SKIP_IF(!is_queued_kind(store_a, STORE_EXCLUSIVE));
    struct owner *holder = create_holder(store_a, STORE_EXCLUSIVE);
    subscribe_client(store_a, STORE_EXCLUSIVE);
    assert_false(release_and_reacquire(holder));
    assert_becomes_true(release_and_reacquire(holder));
    assert_true(can_acquire(STORE_EXCLUSIVE));
}

TEST(a_claimed_reservation_has_the_requested_lease) {
    FOR_EACH_QUEUED_KIND(kind) {
        struct owner *holder = create_holder(store_b, kind);
        subscribe_client(store_a, kind);
        struct owner *waiter = enqueue_client(store_a, kind);
        release_to_queue(holder);
        assert_accepted(attempt_in_queue(waiter));
        assert_accepted(attempt_in_queue(waiter));
        struct store_result rejection =
            assert_rejected(attempt_in_queue(create_owner(store_a, kind)));
        assert_true(rejection.retry_after_ms > LONG_TTL_MS / 2);
        assert_accepted(SEND(waiter, STORE_RELEASE));
        assert_true(can_acquire(kind));
    }
}

TEST(a_client_without_a_subscription_is_skipped) {
    FOR_EACH_QUEUED_KIND(kind) {
        struct owner *holder = create_holder(store_a, kind);
        enqueue_client(store_a, kind);
        assert_false(release_to_queue(holder).is_reserved);
        assert_true(can_acquire(kind));
    }
}

TEST(a_rollback_removes_the_entry_or_the_reservation) {
    FOR_EACH_QUEUED_KIND(kind) {
        subscribe_client(store_a, kind);
        for (int is_reserved = 0; is_reserved <= 1; is_reserved++) {
            struct owner *holder = create_holder(store_b, kind);
            struct owner *waiter = enqueue_client(store_a, kind);
            if (is_reserved)
                assert_true(release_to_queue(holder).is_reserved);
            assert_rejected(SEND(waiter, STORE_ROLL_BACK, .uses_client_queue = true));
            if (!is_reserved)
                assert_false(release_to_queue(holder).is_reserved);
            assert_true(can_acquire(kind));
        }
    }
}

TEST(a_free_lock_goes_to_the_head_of_the_queue) {
    FOR_EACH_QUEUED_KIND(kind) {
        struct owner *holder = create_holder(store_b, kind);
        subscribe_client(store_a, kind);
        struct owner *head = enqueue_client(store_a, kind);
        assert_accepted(SEND(holder, STORE_RELEASE));
        enqueue_client(store_b, kind);
        assert_accepted(attempt_in_queue(head));
    }
}

TEST(waiters_outside_the_queue_get_a_turn_in_each_round) {
    FOR_EACH_QUEUED_KIND(kind) {
        struct owner *holder = create_holder(store_a, kind);
        subscribe_client(store_a, kind);
        struct event_counter *releases = subscribe(store_b, kind, 0);
        struct owner *unqueued = create_owner(store_b, kind);
        struct owner *waiter = enqueue_client(store_a, kind);
        assert_rejected(SEND(unqueued, STORE_ACQUIRE, .waiter_ttl_ms = LONG_TTL_MS));
        int64_t release_ms = get_time_ms();
        assert_true(release_to_queue(holder).is_reserved);
        assert_accepted(attempt_in_queue(waiter));
        enqueue_client(store_a, kind);
        assert_during_turn(!release_to_queue(waiter).is_reserved, release_ms);
        assert_becomes_true(releases->counts[STORE_EVENT_CHANGED] > 0);
        assert_accepted(SEND(unqueued, STORE_ACQUIRE));
    }
}

TEST(a_dead_fair_waiter_or_writer_does_not_keep_a_free_lock) {
    SKIP_IF(store_a->is_session_based);
    for (enum store_kind kind = STORE_FAIR; kind <= STORE_READ; kind++, change_name()) {
        struct owner *holder = create_holder(store_a, kind);
        assert_rejected(SEND(create_owner(store_a, get_conflicting_kind(kind)), STORE_ACQUIRE,
                             .waiter_ttl_ms = LONG_TTL_MS, .blocks_readers = true));
        assert_accepted(SEND(holder, STORE_RELEASE));
        assert_becomes_true(can_acquire(kind));
    }
}
