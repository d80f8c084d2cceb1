/* The queue that a store keeps for STORE_FAIR. */
#include "conformance/harness.h"

static struct store_result retry_acquire(struct owner *waiter) {
    return SEND(waiter, STORE_ACQUIRE, .waiter_ttl_ms = LONG_TTL_MS);
}

static struct owner *enqueue_waiter(struct store *store) {
    SKIP_IF((store->ordered_kinds & 1U << STORE_FAIR) == 0);
    struct owner *waiter = create_owner(store, STORE_FAIR);
    assert_rejected(retry_acquire(waiter));
    return waiter;
}

TEST(waiters_are_granted_in_order_of_arrival) {
    struct owner *holder = create_holder(store_a, STORE_FAIR);
    struct owner *waiters[4];
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        waiters[i] = enqueue_waiter(i % 2 ? store_a : store_b);
    for (size_t i = 0; i < COUNT_OF(waiters); i++) {
        int64_t release_ms = get_time_ms();
        assert_int_equal(assert_accepted(SEND(holder, STORE_RELEASE)).successor_serial, 0);
        assert_false(can_acquire(STORE_FAIR));
        /* A retry neither moves a waiter nor enqueues it twice. */
        for (size_t later = COUNT_OF(waiters) - 1; later > i; later--)
            assert_during_turn(retry_acquire(waiters[later]).outcome == STORE_REJECTED, release_ms);
        assert_accepted(retry_acquire(waiters[i]));
        holder = waiters[i];
    }
    assert_accepted(SEND(holder, STORE_RELEASE));
    assert_true(can_acquire(STORE_FAIR));
}

TEST(a_request_without_a_waiter_ttl_is_not_enqueued) {
    struct owner *holder = create_holder(store_a, STORE_FAIR);
    assert_false(can_acquire(STORE_FAIR));
    assert_accepted(SEND(holder, STORE_RELEASE));
    assert_true(can_acquire(STORE_FAIR));
}

TEST(a_rollback_dequeues_the_waiter) {
    struct owner *holder = create_holder(store_a, STORE_FAIR);
    struct owner *first = enqueue_waiter(store_b);
    struct owner *second = enqueue_waiter(store_b);
    assert_rejected(SEND(first, STORE_ROLL_BACK));
    assert_accepted(SEND(holder, STORE_RELEASE));
    assert_accepted(retry_acquire(second));
}

TEST(a_waiter_that_stops_retrying_expires) {
    struct owner *holder = create_holder(store_a, STORE_FAIR);
    int64_t start_ms = get_time_ms();
    assert_rejected(
        SEND(create_owner(store_b, STORE_FAIR), STORE_ACQUIRE, .waiter_ttl_ms = SHORT_TTL_MS));
    struct owner *second = enqueue_waiter(store_b);
    assert_accepted(SEND(holder, STORE_RELEASE));
    assert_becomes_true(retry_acquire(second).outcome == STORE_ACCEPTED);
    assert_true(get_time_ms() - start_ms >= SHORT_TTL_MS - 1);
}

TEST(a_restore_bypasses_the_queue) {
    SKIP_IF(store_a->is_session_based);
    struct owner *holder = create_holder(store_a, STORE_FAIR);
    struct owner *waiter = enqueue_waiter(store_b);
    assert_accepted(SEND(create_owner(store_b, STORE_EXCLUSIVE), STORE_FORCE_UNLOCK));
    assert_accepted(SEND(holder, STORE_RESTORE));
    assert_rejected(retry_acquire(waiter));
}

TEST(a_release_grants_to_the_next_waiter_of_the_same_client) {
    SKIP_IF(store_a->is_session_based);
    struct owner *holder = create_holder(store_a, STORE_FAIR);
    struct owner *successor = enqueue_waiter(store_a);
    struct store_result result =
        assert_accepted(SEND(holder, STORE_RELEASE, .successor_ttl_ms = 3 * LONG_TTL_MS));
    assert_int_equal(result.successor_serial, successor->serial);
    successor->handle = result.handle;
    assert_rejected(SEND(holder, STORE_RELEASE, .successor_ttl_ms = LONG_TTL_MS));
    assert_accepted(SEND(successor, STORE_VERIFY));
    assert_true(assert_accepted(SEND(holder, STORE_GET_REMAINING)).remaining_ms > 2 * LONG_TTL_MS);
    assert_accepted(SEND(successor, STORE_RELEASE));
    assert_true(can_acquire(STORE_FAIR));
}

TEST(the_rollback_of_a_successor_ends_its_block_on_readers) {
    SKIP_IF(store_a->is_session_based);
    struct owner *reader = create_holder(store_b, STORE_READ);
    struct owner *holder = enqueue_waiter(store_a);
    struct owner *successor = create_owner(store_a, STORE_FAIR);
    assert_rejected(
        SEND(successor, STORE_ACQUIRE, .blocks_readers = true, .waiter_ttl_ms = LONG_TTL_MS));
    assert_accepted(SEND(reader, STORE_RELEASE));
    assert_accepted(retry_acquire(holder));
    struct store_result result =
        assert_accepted(SEND(holder, STORE_RELEASE, .successor_ttl_ms = LONG_TTL_MS));
    assert_int_equal(result.successor_serial, successor->serial);
    assert_accepted(SEND(successor, STORE_ROLL_BACK, .blocks_readers = true));
    assert_true(can_acquire(STORE_READ));
}

static void assert_release_has_no_successor(struct owner *waiter, int64_t keep_ms) {
    change_name();
    struct owner *holder = create_holder(store_a, STORE_FAIR);
    assert_rejected(retry_acquire(waiter));
    struct store_result result = assert_accepted(
        SEND(holder, STORE_RELEASE, .successor_ttl_ms = LONG_TTL_MS, .keep_ms = keep_ms));
    assert_int_equal(result.successor_serial, 0);
}

TEST(another_client_an_odd_serial_or_keep_ms_prevents_a_successor) {
    struct owner *odd_waiter = create_owner(store_a, STORE_FAIR);
    odd_waiter->serial++;
    assert_release_has_no_successor(odd_waiter, 0);
    assert_release_has_no_successor(create_owner(store_b, STORE_FAIR), 0);
    assert_release_has_no_successor(create_owner(store_a, STORE_FAIR), LONG_TTL_MS);
}

static int count_notifications(const struct event_counter *events) {
    return events->counts[STORE_EVENT_CHANGED];
}

TEST(the_head_is_notified_by_a_release_and_by_the_rollback_before_it) {
    SKIP_IF(fixture.lacks_notifications);
    struct owner *holder = create_holder(store_a, STORE_FAIR);
    struct owner *first = enqueue_waiter(store_b);
    struct owner *second = enqueue_waiter(store_b);
    struct event_counter *first_events = subscribe(store_b, STORE_FAIR, first->serial);
    struct event_counter *second_events = subscribe(store_b, STORE_FAIR, second->serial);
    assert_accepted(SEND(holder, STORE_RELEASE));
    assert_becomes_true(count_notifications(first_events) > 0);
    int previous_count = count_notifications(second_events);
    SEND(first, STORE_ROLL_BACK);
    assert_becomes_true(count_notifications(second_events) > previous_count);
}

TEST(a_client_subscription_names_the_head) {
    SKIP_IF(fixture.lacks_notifications);
    struct owner *holder = create_holder(store_a, STORE_FAIR);
    struct event_counter *events = subscribe(store_b, STORE_FAIR, STORE_ORDERED_CLIENT);
    struct owner *waiters[] = {enqueue_waiter(store_b), enqueue_waiter(store_b)};
    for (size_t i = 0; i < COUNT_OF(waiters); i++) {
        assert_accepted(SEND(holder, STORE_RELEASE));
        holder = waiters[i];
        assert_becomes_true(events->head_serial == holder->serial);
        assert_accepted(retry_acquire(holder));
    }
}

/* Enqueues a waiter of store_a that claims to have a subscription. */
static struct store_result enqueue_subscribed_waiter(void) {
    return assert_rejected(SEND(create_owner(store_a, STORE_FAIR), STORE_ACQUIRE,
                                .waiter_ttl_ms = LONG_TTL_MS, .is_client_subscribed = true));
}

TEST(a_waiter_whose_subscription_the_store_never_saw_keeps_its_position) {
    struct owner *holder = create_holder(store_b, STORE_FAIR);
    enqueue_subscribed_waiter();
    assert_accepted(SEND(holder, STORE_RELEASE));
    assert_false(can_acquire(STORE_FAIR));
}

TEST(a_release_skips_the_waiters_of_a_client_that_lost_its_subscription) {
    SKIP_IF(store_a->is_session_based);
    SKIP_IF(fixture.lacks_notifications);
    struct owner *holder = create_holder(store_b, STORE_FAIR);
    subscribe(store_a, STORE_FAIR, STORE_ORDERED_CLIENT);
    enqueue_subscribed_waiter();
    enqueue_subscribed_waiter();
    struct owner *successor = enqueue_waiter(store_b);
    reopen_store_a();
    /* A server notices the closed connection some time later. */
    assert_becomes_true(
        SEND(holder, STORE_RELEASE, .successor_ttl_ms = LONG_TTL_MS).successor_serial ==
            successor->serial ||
        (assert_accepted(SEND(holder, STORE_RESTORE)), false));
}

TEST(a_rejection_reports_whether_the_previous_waiter_is_subscribed) {
    SKIP_IF(store_a->is_session_based);
    SKIP_IF(fixture.lacks_notifications);
    create_holder(store_b, STORE_FAIR);
    subscribe(store_a, STORE_FAIR, STORE_ORDERED_CLIENT);
    assert_false(enqueue_subscribed_waiter().follows_subscribed_waiter);
    assert_true(enqueue_subscribed_waiter().follows_subscribed_waiter);
    enqueue_waiter(store_b);
    assert_false(enqueue_subscribed_waiter().follows_subscribed_waiter);
}
