/* STORE_SEMAPHORE, STORE_PERMIT and STORE_LATCH. */
#include "conformance/harness.h"

/* One request under a new owner id. */
#define SEND_ONCE(kind, ...) SEND(create_owner(store_b, kind), __VA_ARGS__)

static int64_t get_count(enum store_kind kind) {
    return assert_accepted(SEND_ONCE(kind, STORE_COUNTER_GET)).count;
}

static void create_counter(enum store_kind kind, int64_t count) {
    assert_accepted(SEND_ONCE(kind, STORE_COUNTER_CREATE, .amount = count));
}

/* Sends the request twice, as a resend does. */
static void assert_accepted_twice(enum store_kind kind, enum store_operation operation,
                                  struct store_parameters parameters) {
    struct owner *owner = create_owner(store_a, kind);
    assert_accepted(send_request(owner, operation, parameters));
    assert_accepted(send_request(owner, operation, parameters));
}

TEST(a_counter_is_created_and_deleted_once) {
    for (enum store_kind kind = STORE_SEMAPHORE; kind <= STORE_LATCH; kind++, change_name()) {
        assert_int_equal(get_count(kind), 0);
        assert_rejected(SEND_ONCE(kind, STORE_COUNTER_DELETE));
        assert_accepted_twice(kind, STORE_COUNTER_CREATE, PARAMETERS(.amount = 3));
        assert_rejected(SEND_ONCE(kind, STORE_COUNTER_CREATE, .amount = 9));
        assert_int_equal(get_count(kind), 3);
        struct owner *deleter = create_owner(store_a, kind);
        assert_accepted(SEND(deleter, STORE_COUNTER_DELETE));
        create_counter(kind, 5);
        assert_accepted(SEND(deleter, STORE_COUNTER_DELETE));
        assert_int_equal(get_count(kind), 5);
    }
}

TEST(a_semaphore_grants_a_whole_amount_or_nothing) {
    assert_false(can_acquire(STORE_SEMAPHORE));
    create_counter(STORE_SEMAPHORE, 7);
    struct store_result result = SEND_ONCE(STORE_SEMAPHORE, STORE_ACQUIRE, .amount = 2);
    assert_int_equal(assert_accepted(result).available_count, 2);
    result = SEND_ONCE(STORE_SEMAPHORE, STORE_ACQUIRE, .amount = 6);
    assert_int_equal(assert_rejected(result).retry_after_ms, STORE_FOREVER_MS);
    assert_int_equal(get_count(STORE_SEMAPHORE), 5);
}

TEST(repeated_semaphore_changes_count_once) {
    assert_accepted_twice(STORE_SEMAPHORE, STORE_COUNTER_ADD, PARAMETERS(.amount = 10));
    assert_accepted_twice(STORE_SEMAPHORE, STORE_ACQUIRE, PARAMETERS(.amount = 3));
    assert_int_equal(get_count(STORE_SEMAPHORE), 7);
}

TEST(a_request_overtaken_by_a_higher_serial_has_no_effect) {
    struct owner *earlier = create_owner(store_a, STORE_SEMAPHORE);
    struct owner *later = create_owner(store_a, STORE_SEMAPHORE);
    later->deduplication_id = earlier->deduplication_id;
    assert_accepted(SEND(later, STORE_COUNTER_ADD, .amount = 5));
    assert_rejected(SEND(earlier, STORE_ACQUIRE));
    assert_int_equal(get_count(STORE_SEMAPHORE), 5);

    /* The record is private to its client. */
    earlier->store = store_b;
    assert_accepted(SEND(earlier, STORE_ACQUIRE));
    assert_int_equal(get_count(STORE_SEMAPHORE), 4);
}

TEST(a_counter_rollback_works_once_and_rejects_a_late_acquire) {
    for (enum store_kind kind = STORE_SEMAPHORE; kind <= STORE_PERMIT; kind++, change_name()) {
        create_counter(kind, 3);
        struct owner *granted = create_holder(store_a, kind);
        assert_int_equal(get_count(kind), 2);
        assert_accepted(SEND(granted, STORE_ROLL_BACK));
        assert_rejected(SEND(granted, STORE_ROLL_BACK));
        assert_rejected(SEND(granted, STORE_ACQUIRE));

        struct owner *delayed = create_owner(store_a, kind);
        assert_rejected(SEND(delayed, STORE_ROLL_BACK));
        assert_rejected(SEND(delayed, STORE_ACQUIRE));
        assert_int_equal(get_count(kind), 3);
    }
}

struct permit {
    char id[STORE_PERMIT_ID_SIZE];
};

static struct permit acquire_permit(int64_t ttl_ms) {
    struct permit permit;
    struct owner *owner = create_owner(store_a, STORE_PERMIT);
    assert_accepted(SEND(owner, STORE_ACQUIRE, .ttl_ms = ttl_ms));
    store_a->operations->format_permit_id(store_a, owner->serial, permit.id);
    assert_int_equal(strspn(permit.id, "0123456789abcdef"), STORE_PERMIT_ID_SIZE - 1);
    return permit;
}

TEST(any_client_releases_a_permit_once) {
    create_counter(STORE_PERMIT, 1);
    struct permit permit = acquire_permit(-1);
    struct store_result result = assert_rejected(SEND_ONCE(STORE_PERMIT, STORE_ACQUIRE));
    assert_int_equal(result.retry_after_ms, STORE_FOREVER_MS);
    struct owner *releaser = create_owner(store_b, STORE_PERMIT);
    assert_accepted(SEND(releaser, STORE_PERMIT_RELEASE, .permit_id = permit.id));
    assert_accepted(SEND(releaser, STORE_PERMIT_RELEASE, .permit_id = permit.id));
    assert_rejected(SEND_ONCE(STORE_PERMIT, STORE_PERMIT_RELEASE, .permit_id = permit.id));
    assert_rejected(SEND_ONCE(STORE_PERMIT, STORE_PERMIT_RENEW, .permit_id = permit.id));
    assert_int_equal(get_count(STORE_PERMIT), 1);
}

TEST(a_permit_is_renewed_and_a_repeated_acquire_takes_one) {
    create_counter(STORE_PERMIT, 1);
    struct permit permit = acquire_permit(LONG_TTL_MS);
    assert_accepted(SEND_ONCE(STORE_PERMIT, STORE_PERMIT_RENEW, .permit_id = permit.id,
                              .ttl_ms = 3 * LONG_TTL_MS));
    assert_in_range(assert_rejected(SEND_ONCE(STORE_PERMIT, STORE_ACQUIRE)).retry_after_ms,
                    2 * LONG_TTL_MS, 3 * LONG_TTL_MS + 2);
    change_name();
    create_counter(STORE_PERMIT, 3);
    assert_accepted_twice(STORE_PERMIT, STORE_ACQUIRE, PARAMETERS());
    assert_int_equal(get_count(STORE_PERMIT), 2);
}

TEST(an_expired_permit_is_available_again_exactly_once) {
    create_counter(STORE_PERMIT, 1);
    int64_t start_ms = get_time_ms();
    struct permit permit = acquire_permit(SHORT_TTL_MS);
    assert_becomes_true(get_count(STORE_PERMIT) == 1);
    assert_true(get_time_ms() - start_ms >= SHORT_TTL_MS - 1);
    assert_rejected(SEND_ONCE(STORE_PERMIT, STORE_PERMIT_RENEW, .permit_id = permit.id));
    assert_rejected(SEND_ONCE(STORE_PERMIT, STORE_PERMIT_RELEASE, .permit_id = permit.id));
    assert_int_equal(get_count(STORE_PERMIT), 1);
}

TEST(a_malformed_permit_id_is_invalid) {
    const char *const ids[] = {"", "0123", "0123456789abcdef0123456789abcdeg",
                               "0123456789abcdef0123456789abcdef0"};
    create_counter(STORE_PERMIT, 1);
    for (size_t i = 0; i < 2 * COUNT_OF(ids); i++) {
        struct store_result result =
            SEND_ONCE(STORE_PERMIT, i % 2 ? STORE_PERMIT_RENEW : STORE_PERMIT_RELEASE,
                      .permit_id = ids[i / 2]);
        assert_int_equal(result.outcome, STORE_NOT_APPLIED);
        assert_int_equal(result.error.status, LOCKED_INVALID);
        assert_contains(result.error.text, "permit");
    }
    assert_int_equal(get_count(STORE_PERMIT), 1);
}

TEST(a_latch_accepts_only_at_zero) {
    assert_true(can_acquire(STORE_LATCH));
    create_counter(STORE_LATCH, 2);
    assert_accepted_twice(STORE_LATCH, STORE_COUNTER_DECREMENT, PARAMETERS());
    assert_int_equal(get_count(STORE_LATCH), 1);
    assert_false(can_acquire(STORE_LATCH));
    assert_accepted(SEND_ONCE(STORE_LATCH, STORE_COUNTER_DECREMENT));
    assert_true(can_acquire(STORE_LATCH));
}

TEST(a_repeated_decrement_at_zero_does_not_affect_the_next_latch) {
    struct owner *owner = create_owner(store_a, STORE_LATCH);
    assert_accepted(SEND(owner, STORE_COUNTER_DECREMENT));
    create_counter(STORE_LATCH, 1);
    assert_accepted(SEND(owner, STORE_COUNTER_DECREMENT));
    assert_int_equal(get_count(STORE_LATCH), 1);
}
