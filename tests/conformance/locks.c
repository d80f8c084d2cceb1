/* Grants with an owner and a lease: the four lock kinds and STORE_LIMIT. */
#include "conformance/harness.h"

#include <utlist.h>

static int64_t get_remaining_ms(void) {
    struct owner *observer = create_owner(store_b, STORE_EXCLUSIVE);
    return assert_accepted(SEND(observer, STORE_GET_REMAINING)).remaining_ms;
}

/* For the rest of another client's lease. */
static void assert_remaining_in_range(int64_t remaining_ms, int64_t minimum, int64_t maximum) {
    if (store_a->is_session_based)
        assert_int_equal(remaining_ms, STORE_FOREVER_MS);
    else
        assert_in_range(remaining_ms, minimum, maximum);
}

/* `start_ms` is from before the request that set the lease. */
static void assert_expires_after(enum store_kind kind, int64_t start_ms, int64_t lease_ms) {
    assert_becomes_true(can_acquire(get_conflicting_kind(kind)));
    assert_true(get_time_ms() - start_ms >= lease_ms - 1);
}

TEST(lock_kinds_exclude_each_other_except_readers) {
    FOR_EACH_LOCK_KIND(held_kind) {
        struct owner *holder = create_holder(store_a, held_kind);
        for (enum store_kind kind = 0; is_lock_kind(kind); kind++)
            if (is_supported(kind))
                assert_int_equal(can_acquire(kind), kind == STORE_READ && held_kind == STORE_READ);
        assert_accepted(SEND(holder, STORE_RELEASE));
        assert_true(can_acquire(STORE_EXCLUSIVE));
    }
}

TEST(an_owner_id_is_a_client_and_a_serial) {
    FOR_EACH_LEASED_KIND(kind) {
        struct owner *holder = create_holder(store_a, kind);
        struct owner *same_client = create_owner(store_a, kind);
        struct owner *same_serial = create_owner(store_b, kind);
        same_serial->serial = holder->serial;
        struct owner *others[] = {same_client, same_serial};
        for (size_t i = 0; i < COUNT_OF(others); i++) {
            assert_rejected(SEND(others[i], STORE_VERIFY));
            assert_rejected(SEND(others[i], STORE_RENEW));
            assert_rejected(SEND(others[i], STORE_RELEASE));
            assert_rejected(SEND(others[i], STORE_ROLL_BACK));
        }
        assert_accepted(SEND(holder, STORE_VERIFY));
        assert_false(can_acquire(get_conflicting_kind(kind)));
    }
}

TEST(a_repeated_acquire_needs_one_release) {
    FOR_EACH_LEASED_KIND(kind) {
        struct owner *holder = create_holder(store_a, kind);
        assert_accepted(SEND(holder, STORE_ACQUIRE));
        assert_accepted(SEND(holder, STORE_RELEASE));
        assert_rejected(SEND(holder, STORE_VERIFY));
        assert_true(can_acquire(get_conflicting_kind(kind)));
    }
}

TEST(late_requests_of_a_former_holder_do_not_affect_the_next) {
    FOR_EACH_LEASED_KIND(kind) {
        struct owner *former = create_holder(store_a, kind);
        assert_accepted(SEND(former, STORE_RELEASE));
        struct owner *next = create_holder(store_a, kind);
        assert_rejected(SEND(former, STORE_RELEASE));
        assert_rejected(SEND(former, STORE_RENEW));
        assert_rejected(SEND(former, STORE_ROLL_BACK));
        assert_false(can_acquire(get_conflicting_kind(kind)));
        assert_accepted(SEND(next, STORE_RELEASE));
        assert_true(can_acquire(get_conflicting_kind(kind)));
    }
}

TEST(a_rollback_needs_no_parameters_and_works_once) {
    FOR_EACH_LEASED_KIND(kind) {
        struct owner *holder = create_holder(store_a, kind);
        holder->handle = 0; /* as if the reply was lost */
        assert_accepted(send_request(holder, STORE_ROLL_BACK, (struct store_parameters){}));
        assert_rejected(send_request(holder, STORE_ROLL_BACK, (struct store_parameters){}));
        assert_true(can_acquire(get_conflicting_kind(kind)));
    }
}

TEST(a_lease_expires_and_cannot_be_renewed_afterwards) {
    FOR_EACH_LEASED_KIND(kind) {
        struct owner *holder = create_owner(store_a, kind);
        int64_t start_ms = get_time_ms();
        assert_accepted(SEND(holder, STORE_ACQUIRE, .ttl_ms = SHORT_TTL_MS));
        assert_expires_after(kind, start_ms, SHORT_TTL_MS);
        assert_rejected(SEND(holder, STORE_VERIFY));
        assert_rejected(SEND(holder, STORE_RENEW));
        assert_rejected(SEND(holder, STORE_RELEASE));
    }
}

static int64_t get_retry_after_ms(enum store_kind kind) {
    return assert_rejected(SEND(create_owner(store_b, kind), STORE_ACQUIRE)).retry_after_ms;
}

TEST(a_lease_is_extended_but_never_shortened) {
    FOR_EACH_LEASED_KIND(kind) {
        struct owner *holder = create_holder(store_a, kind);
        assert_accepted(SEND(holder, STORE_RENEW, .ttl_ms = 3 * LONG_TTL_MS));
        assert_accepted(SEND(holder, STORE_RENEW, .ttl_ms = 1));
        assert_accepted(SEND(holder, STORE_ACQUIRE, .ttl_ms = 1));
        assert_accepted(SEND(holder, STORE_VERIFY, .ttl_ms = 9 * LONG_TTL_MS));
        assert_remaining_in_range(is_lock_kind(kind) ? get_remaining_ms()
                                                     : get_retry_after_ms(kind),
                                  2 * LONG_TTL_MS, 3 * LONG_TTL_MS + 2);
    }
}

TEST(a_rejection_says_when_the_holders_lease_expires) {
    FOR_EACH_LEASED_KIND(kind) {
        create_holder(store_a, is_lock_kind(kind) ? STORE_EXCLUSIVE : kind);
        assert_remaining_in_range(get_retry_after_ms(kind), LONG_TTL_MS / 2, LONG_TTL_MS + 2);
    }
}

/* A store may encode a flag in the parity of this delay. */
TEST(a_fair_rejection_bounds_the_delay_for_odd_and_even_leases) {
    create_holder(store_a, STORE_EXCLUSIVE);
    struct owner *waiter = create_owner(store_b, STORE_FAIR);
    for (int i = 0; i < 100; i++) {
        int64_t remaining_ms = get_remaining_ms();
        assert_in_range(assert_rejected(SEND(waiter, STORE_ACQUIRE)).retry_after_ms,
                        LONG_TTL_MS / 2, remaining_ms + 2);
    }
}

TEST(keep_ms_replaces_the_lease) {
    FOR_EACH_LEASED_KIND(kind) {
        struct owner *holder = create_holder(store_a, kind);
        int64_t start_ms = get_time_ms();
        assert_accepted(SEND(holder, STORE_RELEASE, .keep_ms = SHORT_TTL_MS));
        assert_expires_after(kind, start_ms, SHORT_TTL_MS);
    }
}

static void run_operation(struct store_request *requests, enum store_operation operation) {
    for (struct store_request *request = requests; request != nullptr; request = request->next)
        request->operation = operation;
    run_requests(store_a, requests);
}

/* Redis deletes a key if its new TTL passes during PEXPIRE, about once in 15,000 times for 1 ms. */
TEST(a_lock_that_is_kept_for_one_millisecond_expires) {
    SKIP_IF(fixture.restart_empty == nullptr || store_a->redis == nullptr);
    struct store_request *requests = nullptr;
    for (int i = 0; i < 500; i++) {
        change_name();
        struct store_request *request = create_request(create_owner(store_a, STORE_EXCLUSIVE),
                                                       STORE_ACQUIRE, PARAMETERS(.keep_ms = 1));
        LL_PREPEND(requests, request);
    }
    struct store_request *request, *next;
    for (int round = 0; round < 40; round++) {
        run_operation(requests, STORE_ACQUIRE);
        run_operation(requests, STORE_RELEASE);
        run_operation(requests, STORE_GET_REMAINING);
        LL_FOREACH(requests, request)
            assert_in_range(request->result.remaining_ms, 0, LONG_TTL_MS);
    }
    LL_FOREACH_SAFE(requests, request, next)
        free_request(request);
}

TEST(a_late_renewal_does_not_extend_a_kept_lock) {
    FOR_EACH_LOCK_KIND(kind) {
        struct owner *holder = create_holder(store_a, kind);
        assert_accepted(SEND(holder, STORE_RELEASE, .keep_ms = LONG_TTL_MS / 4));
        assert_rejected(SEND(holder, STORE_RENEW));
        assert_remaining_in_range(get_remaining_ms(), LONG_TTL_MS / 8, LONG_TTL_MS / 4);
    }
}

TEST(a_restore_is_rejected_only_by_a_conflicting_holder) {
    SKIP_IF(store_a->is_session_based);
    FOR_EACH_LOCK_KIND(kind) {
        struct owner *owner = create_owner(store_a, kind);
        struct owner *holder = create_holder(store_b, get_conflicting_kind(kind));
        assert_rejected(SEND(owner, STORE_RESTORE));
        assert_accepted(SEND(holder, STORE_RELEASE));
        assert_accepted(SEND(owner, STORE_RESTORE));
        assert_accepted(SEND(owner, STORE_RESTORE, .skips_replication = true));
        assert_false(can_acquire(get_conflicting_kind(kind)));
        assert_accepted(SEND(owner, STORE_RELEASE));
    }
}

TEST(a_rejected_restore_extends_the_conflicting_key_and_never_shortens_it) {
    SKIP_IF(store_a->is_session_based);
    FOR_EACH_LOCK_KIND(kind) {
        struct owner *owner = create_owner(store_a, kind);
        struct owner *holder = create_holder(store_b, get_conflicting_kind(kind));
        assert_rejected(SEND(owner, STORE_RESTORE, .waiter_ttl_ms = 4 * LONG_TTL_MS));
        assert_rejected(SEND(owner, STORE_RESTORE, .waiter_ttl_ms = SHORT_TTL_MS));
        assert_remaining_in_range(get_remaining_ms(), 3 * LONG_TTL_MS, 4 * LONG_TTL_MS);
        assert_accepted(SEND(holder, STORE_RELEASE));
    }
}

static void assert_name_is_closed(void) {
    for (enum store_kind kind = STORE_EXCLUSIVE; is_lock_kind(kind); kind++)
        assert_false(can_acquire(kind));
}

#define FOR_EACH_CONFLICT(kind, other_kind)                                      \
    FOR_EACH_LOCK_KIND(kind)                                                     \
    for (enum store_kind other_kind = STORE_EXCLUSIVE; is_lock_kind(other_kind); \
         (other_kind)++, change_name())                                          \
        if ((kind) != STORE_READ || (other_kind) != STORE_READ)

/* Returns an owner whose RESTORE was rejected twice. */
static struct owner *create_restoring_owner(enum store_kind kind) {
    struct owner *owner = create_owner(store_a, kind);
    for (int i = 0; i < 2; i++)
        assert_rejected(SEND(owner, STORE_RESTORE, .waiter_ttl_ms = LONG_TTL_MS));
    return owner;
}

TEST(a_rejected_restore_keeps_the_name_locked_after_the_other_holder_ends) {
    SKIP_IF(store_a->is_session_based);
    FOR_EACH_CONFLICT(kind, other_kind) {
        for (int i = 0; i < 4; i++) {
            struct owner *holder = create_holder(store_b, other_kind);
            struct owner *owner = create_restoring_owner(kind);
            assert_accepted(
                SEND(holder, i % 2 ? STORE_ROLL_BACK : STORE_RELEASE,
                     .uses_client_queue = i >= 2 && is_queued_kind(store_b, other_kind)));
            assert_name_is_closed();
            assert_accepted(SEND(owner, STORE_RESTORE, .waiter_ttl_ms = LONG_TTL_MS));
            assert_accepted(SEND(owner, STORE_RELEASE));
            assert_true(can_acquire(STORE_EXCLUSIVE) && can_acquire(STORE_READ));
        }
    }
}

TEST(a_rejected_restore_outlasts_a_release_with_keep_ms) {
    SKIP_IF(store_a->is_session_based);
    FOR_EACH_CONFLICT(kind, other_kind) {
        struct owner *holder = create_holder(store_b, other_kind);
        struct owner *owner = create_restoring_owner(kind);
        assert_accepted(SEND(holder, STORE_RELEASE, .keep_ms = 1));
        assert_rejected(SEND(owner, STORE_RELEASE, .keep_ms = 1));
        assert_rejected(SEND(owner, STORE_VERIFY, .keep_ms = 1));
        assert_remaining_in_range(get_remaining_ms(), LONG_TTL_MS / 2, LONG_TTL_MS + 1);
    }
}

TEST(a_rejected_restore_expires_before_the_lease_of_the_other_holder) {
    SKIP_IF(store_a->is_session_based);
    FOR_EACH_CONFLICT(kind, other_kind) {
        struct owner *holder = create_holder(store_b, other_kind);
        for (int i = 0; i < 5; i++)
            assert_rejected(SEND(create_owner(store_a, kind), STORE_RESTORE, .waiter_ttl_ms = 1));
        assert_accepted(SEND(holder, STORE_RELEASE));
        assert_becomes_true(can_acquire(other_kind));
    }
}

TEST(a_rejected_restore_extends_keep_ms_only_to_its_own_ttl) {
    SKIP_IF(store_a->is_session_based);
    FOR_EACH_CONFLICT(kind, other_kind) {
        struct owner *holder = create_holder(store_b, other_kind);
        assert_rejected(
            SEND(create_owner(store_a, kind), STORE_RESTORE, .waiter_ttl_ms = LONG_TTL_MS / 4));
        assert_accepted(SEND(holder, STORE_RELEASE, .keep_ms = 1));
        assert_remaining_in_range(get_remaining_ms(), LONG_TTL_MS / 8, LONG_TTL_MS / 4 + 2);
    }
}

TEST(a_rejected_restore_outlasts_a_downgrade) {
    SKIP_IF(store_a->is_session_based);
    FOR_EACH_LOCK_KIND(kind) {
        struct owner *holder = create_holder(store_b, STORE_WRITE);
        create_restoring_owner(kind);
        holder->kind = STORE_READ;
        assert_accepted(SEND(holder, STORE_DOWNGRADE));
        assert_accepted(SEND(holder, STORE_RELEASE));
        assert_false(can_acquire(STORE_WRITE));
        assert_int_equal(can_acquire(STORE_READ), kind == STORE_READ);
    }
}

TEST(a_rejected_restore_prevents_a_grant_to_a_successor) {
    SKIP_IF(store_a->is_session_based);
    struct owner *holder = create_holder(store_b, STORE_FAIR);
    struct owner *waiter = create_owner(store_b, STORE_FAIR);
    assert_rejected(SEND(waiter, STORE_ACQUIRE, .waiter_ttl_ms = LONG_TTL_MS));
    create_restoring_owner(STORE_FAIR);
    struct store_result result =
        assert_accepted(SEND(holder, STORE_RELEASE, .successor_ttl_ms = LONG_TTL_MS));
    assert_int_equal(result.successor_serial, 0);
    assert_rejected(SEND(waiter, STORE_ACQUIRE, .waiter_ttl_ms = LONG_TTL_MS));
}

TEST(a_rollback_undoes_a_rejected_restore_before_or_after_the_other_release) {
    SKIP_IF(store_a->is_session_based);
    FOR_EACH_CONFLICT(kind, other_kind) {
        for (int release_index = 0; release_index < 3; release_index++) {
            struct owner *holder = create_holder(store_b, other_kind);
            struct owner *owners[] = {create_restoring_owner(kind), create_restoring_owner(kind)};
            for (int i = 0; i < 3; i++) {
                assert_false(can_acquire(STORE_WRITE));
                if (i == release_index)
                    assert_accepted(SEND(holder, STORE_RELEASE));
                else
                    assert_rejected(SEND(owners[i - (i > release_index)], STORE_ROLL_BACK,
                                         .blocks_readers = true));
            }
            assert_true(can_acquire(STORE_EXCLUSIVE) && can_acquire(STORE_READ));
        }
    }
}

TEST(a_restore_that_readers_reject_blocks_new_ones_whatever_other_writers_do) {
    SKIP_IF(store_a->is_session_based);
    create_holder(store_b, STORE_READ);
    struct owner *owner = create_owner(store_a, STORE_EXCLUSIVE);
    struct owner *writer = create_owner(store_b, STORE_WRITE);
    assert_rejected(SEND(owner, STORE_RESTORE, .waiter_ttl_ms = LONG_TTL_MS));
    assert_rejected(
        SEND(writer, STORE_ACQUIRE, .blocks_readers = true, .waiter_ttl_ms = LONG_TTL_MS));
    assert_rejected(SEND(writer, STORE_ROLL_BACK, .blocks_readers = true));
    assert_false(can_acquire(STORE_READ));
    assert_rejected(SEND(owner, STORE_ROLL_BACK, .blocks_readers = true));
    assert_true(can_acquire(STORE_READ));
}

TEST(a_kept_grant_is_verified_and_restored_with_keep_ms) {
    SKIP_IF(store_a->is_session_based);
    FOR_EACH_LOCK_KIND(kind) {
        struct owner *holder = create_holder(store_a, kind);
        assert_accepted(SEND(holder, STORE_VERIFY, .keep_ms = LONG_TTL_MS));
        assert_accepted(SEND(holder, STORE_RELEASE, .keep_ms = LONG_TTL_MS));
        assert_accepted(SEND(holder, STORE_VERIFY, .keep_ms = LONG_TTL_MS));
        assert_accepted(SEND(holder, STORE_FORCE_UNLOCK));
        assert_rejected(SEND(holder, STORE_VERIFY, .keep_ms = LONG_TTL_MS));
        for (int i = 0; i < 2; i++)
            assert_accepted(SEND(holder, STORE_RESTORE, .keep_ms = LONG_TTL_MS));
        assert_accepted(SEND(holder, STORE_VERIFY, .keep_ms = LONG_TTL_MS));
        assert_false(can_acquire(get_conflicting_kind(kind)));
    }
}

TEST(each_reader_has_its_own_lease) {
    struct owner *long_reader = create_holder(store_a, STORE_READ);
    struct owner *short_reader = create_owner(store_a, STORE_READ);
    assert_accepted(SEND(short_reader, STORE_ACQUIRE, .ttl_ms = SHORT_TTL_MS));
    assert_false(can_acquire(STORE_WRITE));
    assert_accepted(SEND(long_reader, STORE_RELEASE));
    assert_becomes_true(can_acquire(STORE_WRITE));
}

TEST(a_waiting_writer_blocks_new_readers_until_its_rollback) {
    FOR_EACH_LOCK_KIND(kind) {
        if (kind == STORE_READ)
            continue;
        struct owner *reader = create_holder(store_a, STORE_READ);
        struct owner *writer = create_owner(store_b, kind);
        assert_true(assert_rejected(SEND(writer, STORE_ACQUIRE)).is_blocked_by_readers);
        assert_true(can_acquire(STORE_READ));
        assert_rejected(
            SEND(writer, STORE_ACQUIRE, .blocks_readers = true, .waiter_ttl_ms = LONG_TTL_MS));
        assert_false(can_acquire(STORE_READ));
        assert_accepted(SEND(reader, STORE_ACQUIRE));
        if (!store_a->is_session_based)
            assert_accepted(SEND(create_owner(store_a, STORE_READ), STORE_RESTORE));
        assert_rejected(SEND(writer, STORE_ROLL_BACK, .blocks_readers = true));
        assert_true(can_acquire(STORE_READ));
    }
}

TEST(a_block_on_readers_ends_with_the_grant_or_the_waiter_ttl) {
    struct owner *reader = create_holder(store_a, STORE_READ);
    struct owner *writer = create_owner(store_b, STORE_WRITE);
    int64_t start_ms = get_time_ms();
    assert_rejected(
        SEND(writer, STORE_ACQUIRE, .blocks_readers = true, .waiter_ttl_ms = SHORT_TTL_MS));
    assert_becomes_true(can_acquire(STORE_READ));
    assert_true(get_time_ms() - start_ms >= SHORT_TTL_MS - 1);

    struct store_parameters waiting =
        PARAMETERS(.blocks_readers = true, .waiter_ttl_ms = LONG_TTL_MS);
    assert_rejected(send_request(writer, STORE_ACQUIRE, waiting));
    assert_accepted(SEND(reader, STORE_RELEASE));
    assert_accepted(send_request(writer, STORE_ACQUIRE, waiting));
    assert_accepted(SEND(writer, STORE_RELEASE));
    assert_true(can_acquire(STORE_READ));
}

TEST(a_downgrade_admits_readers_and_keeps_the_lease) {
    const enum store_operation operations[] = {STORE_DOWNGRADE, STORE_RENEW};
    for (size_t i = 0; i < COUNT_OF(operations); i++) {
        FOR_EACH_LOCK_KIND(kind) {
            struct owner *holder = create_holder(store_a, kind);
            holder->kind = STORE_READ;
            assert_accepted(SEND(holder, STORE_VERIFY));
            assert_accepted(SEND(holder, operations[i], .ttl_ms = 1));
            assert_accepted(SEND(holder, STORE_DOWNGRADE));
            assert_true(can_acquire(STORE_READ));
            assert_false(can_acquire(STORE_WRITE));
            assert_remaining_in_range(get_remaining_ms(), LONG_TTL_MS / 2, LONG_TTL_MS + 2);
            assert_accepted(SEND(holder, STORE_RELEASE));
            assert_rejected(SEND(holder, STORE_DOWNGRADE));
            assert_true(can_acquire(STORE_WRITE));
        }
    }
}

TEST(a_read_release_implies_the_downgrade) {
    FOR_EACH_LOCK_KIND(kind) {
        struct owner *holder = create_holder(store_a, kind);
        holder->kind = STORE_READ;
        assert_accepted(SEND(holder, STORE_RELEASE));
        assert_true(can_acquire(STORE_WRITE));
    }
}

TEST(tokens_increase_and_only_a_holder_gets_one) {
    SKIP_IF(fixture.lacks_fencing);
    FOR_EACH_LOCK_KIND(kind) {
        struct owner *first = create_holder(store_a, kind);
        uint64_t token = assert_accepted(SEND(first, STORE_DRAW_TOKEN)).token;
        assert_true(token > 0);
        assert_true(assert_accepted(SEND(first, STORE_DRAW_TOKEN)).token > token);
        token += store_a->is_session_based ? 0 : UINT64_C(1) << 45;
        assert_int_equal(assert_accepted(SEND(first, STORE_RAISE_TOKEN, .token = token)).token,
                         token);
        assert_int_equal(assert_accepted(SEND(first, STORE_RAISE_TOKEN, .token = 1)).token, 1);
        assert_accepted(SEND(first, STORE_RELEASE));

        struct owner *second = create_holder(store_b, kind);
        assert_rejected(SEND(first, STORE_DRAW_TOKEN));
        assert_rejected(SEND(first, STORE_RAISE_TOKEN, .token = token));
        assert_true(assert_accepted(SEND(second, STORE_DRAW_TOKEN)).token > token);
    }
}

TEST(a_forced_unlock_removes_any_holder) {
    FOR_EACH_LOCK_KIND(kind) {
        struct owner *administrator = create_owner(store_b, STORE_EXCLUSIVE);
        assert_rejected(SEND(administrator, STORE_FORCE_UNLOCK));
        struct owner *holder = create_holder(store_a, kind);
        assert_accepted(SEND(administrator, STORE_FORCE_UNLOCK));
        assert_rejected(SEND(administrator, STORE_GET_REMAINING));
        assert_rejected(SEND(holder, STORE_VERIFY));
        assert_rejected(SEND(holder, STORE_RENEW));
        assert_rejected(SEND(holder, STORE_RELEASE));
        assert_true(can_acquire(STORE_WRITE));
    }
}
