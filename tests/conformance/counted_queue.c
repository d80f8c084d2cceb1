/* The queue of clients that a store keeps for the counted kinds in `queued_kinds`. */
#include "conformance/harness.h"

enum {
    LIMIT = 4
};

/* Each iteration starts with LIMIT free permits or units. */
#define FOR_EACH_COUNTED_KIND(kind)         \
    FOR_EACH_KIND_UP_TO(kind, STORE_PERMIT) \
    if ((kind) >= STORE_LIMIT && is_queued_kind(store_a, kind) && create_limit(kind))
#define FOR_EACH_WEIGHTED_KIND(kind) \
    FOR_EACH_COUNTED_KIND(kind)      \
    if ((kind) != STORE_PERMIT)

static bool create_limit(enum store_kind kind) {
    if (kind >= STORE_SEMAPHORE)
        assert_accepted(
            SEND(create_owner(store_a, STORE_SEMAPHORE), STORE_COUNTER_CREATE, .amount = LIMIT));
    return true;
}

static struct store_result attempt_once(struct owner *owner, int64_t amount) {
    return SEND(owner, STORE_ACQUIRE, .limit = LIMIT, .amount = amount);
}

static struct store_result attempt_in_queue(struct owner *waiter, int64_t amount) {
    return SEND(waiter, STORE_ACQUIRE, .limit = LIMIT, .amount = amount,
                .waiter_ttl_ms = LONG_TTL_MS, .uses_client_queue = true);
}

static struct owner *acquire_amount(enum store_kind kind, int64_t amount) {
    struct owner *holder = create_owner(store_a, kind);
    assert_accepted(attempt_once(holder, amount));
    return holder;
}

/* Returns one permit or unit. A rate has no release, so a rollback stands for the passing time. */
static void release_one(struct owner *holder) {
    char id[STORE_PERMIT_ID_SIZE];
    if (holder->kind == STORE_PERMIT) {
        holder->store->operations->format_permit_id(holder->store, holder->serial, id);
        assert_accepted(
            SEND(create_owner(store_a, STORE_PERMIT), STORE_PERMIT_RELEASE, .permit_id = id));
    } else if (holder->kind == STORE_SEMAPHORE) {
        assert_accepted(SEND(create_owner(store_a, STORE_SEMAPHORE), STORE_COUNTER_ADD));
    } else {
        assert_accepted(SEND(holder, holder->kind == STORE_RATE ? STORE_ROLL_BACK : STORE_RELEASE,
                             .limit = LIMIT, .uses_client_queue = holder->kind == STORE_LIMIT));
    }
}

static void exhaust_limit(enum store_kind kind, struct owner *holders[LIMIT]) {
    for (int i = 0; i < LIMIT; i++)
        holders[i] = acquire_amount(kind, 1);
}

static struct event_counter *subscribe_client(struct store *store, enum store_kind kind) {
    if (kind != STORE_RATE)
        subscribe(store, kind, 0);
    return subscribe(store, kind, STORE_QUEUED_CLIENT);
}

static struct owner *enqueue_client(struct store *store, enum store_kind kind, int64_t amount) {
    struct owner *waiter = create_owner(store, kind);
    assert_rejected(attempt_in_queue(waiter, amount));
    return waiter;
}

static bool can_acquire_one(enum store_kind kind) {
    struct store_result result = SEND(create_owner(store_a, kind), STORE_ACQUIRE, .limit = LIMIT,
                                      .amount = 1, .waiter_ttl_ms = LONG_TTL_MS);
    return result.outcome == STORE_ACCEPTED;
}

TEST(a_release_notifies_only_the_first_counted_waiter) {
    FOR_EACH_COUNTED_KIND(kind) {
        struct owner *holders[LIMIT];
        exhaust_limit(kind, holders);
        struct event_counter *first_turns = subscribe_client(store_b, kind);
        struct event_counter *second_turns = subscribe_client(store_a, kind);
        struct owner *first = enqueue_client(store_b, kind, 1);
        struct owner *second = enqueue_client(store_a, kind, 1);
        assert_rejected(attempt_in_queue(first, 1));
        release_one(holders[0]);
        if (kind == STORE_RATE)
            assert_rejected(attempt_in_queue(second, 1));
        assert_accepted(attempt_in_queue(first, 1));
        assert_becomes_true(first_turns->counts[STORE_EVENT_CHANGED] > 0);
        assert_int_equal(second_turns->counts[STORE_EVENT_CHANGED], 0);
        release_one(holders[1]);
        assert_accepted(attempt_in_queue(second, 1));
    }
}

TEST(a_large_amount_is_withheld_from_later_requests) {
    FOR_EACH_WEIGHTED_KIND(kind) {
        struct owner *holders[LIMIT];
        exhaust_limit(kind, holders);
        struct event_counter *turns = subscribe_client(store_b, kind);
        struct owner *large = enqueue_client(store_b, kind, 3);
        for (int i = 0; i < 2; i++) {
            release_one(holders[i]);
            assert_false(can_acquire_one(kind));
            assert_rejected(attempt_in_queue(large, 3));
        }
        assert_int_equal(turns->counts[STORE_EVENT_CHANGED], 0);
        release_one(holders[2]);
        release_one(holders[3]);
        assert_true(can_acquire_one(kind));
        assert_accepted(attempt_in_queue(large, 3));
        assert_false(can_acquire_one(kind));
    }
}

TEST(nothing_is_withheld_for_a_client_without_a_subscription) {
    FOR_EACH_COUNTED_KIND(kind) {
        struct owner *holders[LIMIT];
        exhaust_limit(kind, holders);
        enqueue_client(store_b, kind, kind == STORE_PERMIT ? 1 : LIMIT);
        release_one(holders[0]);
        assert_true(can_acquire_one(kind));
    }
}

TEST(a_notified_waiter_that_does_not_acquire_loses_its_turn) {
    FOR_EACH_COUNTED_KIND(kind) {
        struct owner *holders[LIMIT];
        exhaust_limit(kind, holders);
        subscribe_client(store_b, kind);
        enqueue_client(store_b, kind, 1);
        release_one(holders[0]);
        assert_becomes_true(can_acquire_one(kind));
    }
}

TEST(a_waiter_that_leaves_notifies_the_next) {
    FOR_EACH_WEIGHTED_KIND(kind) {
        acquire_amount(kind, 1);
        subscribe_client(store_b, kind);
        struct event_counter *turns = subscribe_client(store_a, kind);
        struct owner *large = enqueue_client(store_b, kind, LIMIT);
        struct owner *small = enqueue_client(store_a, kind, 1);
        assert_rejected(SEND(large, STORE_ROLL_BACK, .limit = LIMIT, .amount = LIMIT,
                             .uses_client_queue = true));
        assert_becomes_true(turns->counts[STORE_EVENT_CHANGED] > 0);
        assert_accepted(attempt_in_queue(small, 1));
    }
}

TEST(an_amount_above_the_capacity_of_a_semaphore_withholds_nothing) {
    SKIP_IF(!is_queued_kind(store_a, STORE_SEMAPHORE));
    create_limit(STORE_SEMAPHORE);
    struct event_counter *turns = subscribe_client(store_b, STORE_SEMAPHORE);
    struct owner *oversized = enqueue_client(store_b, STORE_SEMAPHORE, LIMIT + 1);
    assert_true(can_acquire_one(STORE_SEMAPHORE));
    assert_accepted(SEND(create_owner(store_a, STORE_SEMAPHORE), STORE_COUNTER_ADD, .amount = 2));
    assert_becomes_true(turns->counts[STORE_EVENT_CHANGED] > 0);
    assert_accepted(attempt_in_queue(oversized, LIMIT + 1));
}

TEST(the_last_attempt_on_a_semaphore_overtakes_only_waiters_that_do_not_fit) {
    SKIP_IF(!is_queued_kind(store_a, STORE_SEMAPHORE));
    create_limit(STORE_SEMAPHORE);
    struct owner *holder = acquire_amount(STORE_SEMAPHORE, LIMIT - 1);
    subscribe_client(store_b, STORE_SEMAPHORE);
    enqueue_client(store_b, STORE_SEMAPHORE, 2);
    assert_false(can_acquire_one(STORE_SEMAPHORE));
    acquire_amount(STORE_SEMAPHORE, 1);
    release_one(holder);
    int64_t release_ms = get_time_ms();
    release_one(holder);
    struct store_result result = attempt_once(create_owner(store_a, STORE_SEMAPHORE), 1);
    assert_true(result.outcome == STORE_REJECTED ||
                get_time_ms() - release_ms >= STORE_RESERVATION_MS - 1);
}

TEST(a_restoration_and_a_nested_call_overtake_the_waiters) {
    SKIP_IF(store_a->is_session_based);
    acquire_amount(STORE_LIMIT, 1);
    subscribe_client(store_b, STORE_LIMIT);
    enqueue_client(store_b, STORE_LIMIT, LIMIT);
    assert_accepted(SEND(create_owner(store_a, STORE_LIMIT), STORE_ACQUIRE, .limit = LIMIT,
                         .overtakes_waiters = true));
    struct owner *restored = create_owner(store_a, STORE_LIMIT);
    assert_accepted(SEND(restored, STORE_RESTORE, .limit = LIMIT, .amount = 2));
}

TEST(restored_permits_count_even_above_the_limit) {
    SKIP_IF(store_a->is_session_based);
    struct owner *holder = create_owner(store_b, STORE_LIMIT);
    struct owner *restored = create_owner(store_a, STORE_LIMIT);
    assert_accepted(SEND(holder, STORE_ACQUIRE, .limit = 2, .amount = 2));
    assert_accepted(SEND(restored, STORE_RESTORE, .limit = 2, .amount = 2));
    assert_accepted(SEND(holder, STORE_RELEASE, .limit = 2, .amount = 2));
    assert_rejected(SEND(create_owner(store_b, STORE_LIMIT), STORE_ACQUIRE, .limit = 2));
    assert_accepted(SEND(restored, STORE_RELEASE, .limit = 2, .amount = 2));
    assert_accepted(SEND(create_owner(store_b, STORE_LIMIT), STORE_ACQUIRE, .limit = 2));
}

TEST(the_retry_time_of_a_rate_allows_for_earlier_waiters) {
    SKIP_IF(!is_queued_kind(store_a, STORE_RATE));
    acquire_amount(STORE_RATE, LIMIT);
    subscribe_client(store_b, STORE_RATE);
    enqueue_client(store_b, STORE_RATE, LIMIT);
    struct store_result rejection =
        assert_rejected(attempt_once(create_owner(store_a, STORE_RATE), 1));
    assert_in_range(rejection.retry_after_ms, LONG_TTL_MS * 3 / 2, 2 * LONG_TTL_MS + 2);
}
