/* Subscriptions report every change that can unblock a waiter. */
#include "conformance/harness.h"

static void assert_notified(const struct event_counter *events) {
    assert_becomes_true(events->counts[STORE_EVENT_CHANGED] > 0);
}

/* A session-based store notifies only for a waiter that it has. */
static struct event_counter *subscribe_for_waiter(enum store_kind kind) {
    if (store_b->is_session_based)
        assert_rejected(
            SEND(create_owner(store_b, kind), STORE_ACQUIRE, .waiter_ttl_ms = LONG_TTL_MS));
    return subscribe(store_b, kind, 0);
}

/* Where it can, the name stays locked throughout, so the periodic check for an absent name cannot
 * be what notifies the subscriber. */
TEST(a_release_of_any_kind_notifies_subscribers) {
    SKIP_IF(fixture.lacks_notifications);
    FOR_EACH_LEASED_KIND(kind) {
        struct owner *holder = create_holder(store_a, kind);
        struct event_counter *events =
            subscribe_for_waiter(is_lock_kind(kind) ? STORE_EXCLUSIVE : kind);
        bool is_kept = is_lock_kind(kind) && !store_a->is_session_based;
        assert_accepted(SEND(holder, STORE_RELEASE, .keep_ms = is_kept * LONG_TTL_MS / 2));
        assert_notified(events);
    }
}

TEST(a_release_counts_the_subscribed_clients) {
    SKIP_IF(store_a->is_session_based);
    SKIP_IF(fixture.lacks_notifications);
    struct owner *holder = create_holder(store_a, STORE_EXCLUSIVE);
    assert_int_equal(assert_accepted(SEND(holder, STORE_RELEASE)).subscriber_count, 0);
    holder = create_holder(store_a, STORE_EXCLUSIVE);
    subscribe(store_a, STORE_EXCLUSIVE, 0);
    subscribe(store_b, STORE_EXCLUSIVE, 0);
    subscribe(store_b, STORE_READ, 0);
    assert_int_equal(assert_accepted(SEND(holder, STORE_RELEASE)).subscriber_count, 2);
}

TEST(a_downgrade_notifies_subscribers) {
    SKIP_IF(fixture.lacks_notifications);
    struct owner *holder = create_holder(store_a, STORE_WRITE);
    struct event_counter *events = subscribe_for_waiter(STORE_READ);
    holder->kind = STORE_READ;
    assert_accepted(SEND(holder, STORE_DOWNGRADE));
    assert_notified(events);
}

TEST(the_rollback_of_a_waiting_writer_notifies_blocked_readers) {
    SKIP_IF(fixture.lacks_notifications);
    create_holder(store_a, STORE_READ);
    struct owner *writer = create_owner(store_a, STORE_WRITE);
    assert_rejected(
        SEND(writer, STORE_ACQUIRE, .blocks_readers = true, .waiter_ttl_ms = LONG_TTL_MS));
    struct event_counter *events = subscribe_for_waiter(STORE_READ);
    assert_rejected(SEND(writer, STORE_ROLL_BACK, .blocks_readers = true));
    assert_notified(events);
}

TEST(added_and_rolled_back_permits_notify_subscribers) {
    SKIP_IF(fixture.lacks_notifications);
    for (enum store_kind kind = STORE_SEMAPHORE; kind <= STORE_PERMIT; kind++, change_name()) {
        struct owner *adder = create_owner(store_a, STORE_SEMAPHORE);
        struct event_counter *events = subscribe(store_b, kind, 0);
        assert_accepted(SEND(adder, STORE_COUNTER_ADD));
        assert_notified(events);
        struct owner *holder = create_holder(store_a, kind);
        events->counts[STORE_EVENT_CHANGED] = 0;
        assert_accepted(SEND(holder, STORE_ROLL_BACK));
        assert_notified(events);
    }
}

TEST(a_latch_that_reaches_zero_notifies_subscribers) {
    assert_accepted(SEND(create_owner(store_a, STORE_LATCH), STORE_COUNTER_CREATE));
    struct event_counter *events = subscribe(store_b, STORE_LATCH, 0);
    assert_accepted(SEND(create_owner(store_a, STORE_LATCH), STORE_COUNTER_DECREMENT));
    assert_notified(events);
}

TEST(a_silently_deleted_lock_is_reported) {
    SKIP_IF(fixture.delete_silently == nullptr);
    create_holder(store_a, STORE_EXCLUSIVE);
    struct event_counter *events = subscribe_for_waiter(STORE_EXCLUSIVE);
    fixture.delete_silently(name);
    assert_notified(events);
}

TEST(a_silently_deleted_latch_is_reported) {
    SKIP_IF(fixture.delete_silently == nullptr);
    assert_accepted(SEND(create_owner(store_a, STORE_LATCH), STORE_COUNTER_CREATE));
    struct event_counter *events = subscribe(store_b, STORE_LATCH, 0);
    fixture.delete_silently(name);
    assert_notified(events);
}

/* The harness checks that no event follows STORE_EVENT_CLOSED. */
TEST(unsubscribe_and_close_each_end_a_subscription) {
    struct event_counter *unsubscribed = subscribe(store_a, STORE_EXCLUSIVE, 0);
    struct event_counter *remaining = subscribe(store_a, STORE_EXCLUSIVE, 0);
    store_a->operations->unsubscribe(store_a, &unsubscribed->subscription);
    assert_becomes_true(unsubscribed->counts[STORE_EVENT_CLOSED] == 1);
    struct owner *holder = create_holder(store_b, STORE_EXCLUSIVE);
    assert_rejected(
        SEND(create_owner(store_a, STORE_EXCLUSIVE), STORE_ACQUIRE, .waiter_ttl_ms = LONG_TTL_MS));
    assert_accepted(SEND(holder, STORE_RELEASE));
    assert_notified(remaining);
    reopen_store_a();
    assert_int_equal(remaining->counts[STORE_EVENT_CLOSED], 1);
    assert_int_equal(remaining->counts[STORE_EVENT_ACTIVE] == 0, fixture.lacks_notifications);
}

TEST(a_subscription_is_inactive_during_an_outage) {
    SKIP_IF(fixture.set_reachable == nullptr);
    struct event_counter *events = subscribe(store_a, STORE_EXCLUSIVE, 0);
    fixture.set_reachable(false);
    assert_becomes_true(events->counts[STORE_EVENT_INACTIVE] > 0);
    int active_count = events->counts[STORE_EVENT_ACTIVE];
    fixture.set_reachable(true);
    assert_becomes_true(events->counts[STORE_EVENT_ACTIVE] > active_count);
}
