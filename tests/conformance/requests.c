/* What all operations have in common: lists, failures and unsupported features. */
#include "conformance/harness.h"

static void assert_support(enum store_kind kind, bool is_fenced, const char *unsupported_feature) {
    struct error error;
    bool is_accepted = store_a->operations->check_support(store_a, kind, is_fenced, &error);
    assert_int_equal(is_accepted, unsupported_feature == nullptr);
    if (is_accepted)
        return;
    assert_int_equal(error.status, LOCKED_INVALID);
    assert_contains(error.text, fixture.refusal_text);
    assert_contains(error.text, unsupported_feature);
}

TEST(exactly_the_unsupported_features_are_refused_by_name) {
    for (enum store_kind kind = 0; kind < STORE_KIND_COUNT; kind++) {
        assert_support(kind, false, is_supported(kind) ? nullptr : get_kind_description(kind));
        if (is_lock_kind(kind) && is_supported(kind))
            assert_support(kind, true, fixture.lacks_fencing ? "fenced" : nullptr);
    }
}

TEST(each_request_of_a_long_list_gets_its_own_result) {
    struct store_request *requests[300] = {};
    for (size_t i = COUNT_OF(requests); i-- > 0;) {
        change_name();
        if (i % 7 == 0)
            create_holder(store_b, STORE_EXCLUSIVE);
        struct owner *owner = create_owner(store_a, i % 2 ? STORE_EXCLUSIVE : STORE_READ);
        requests[i] = create_request(owner, STORE_ACQUIRE, PARAMETERS());
        requests[i]->next = i + 1 < COUNT_OF(requests) ? requests[i + 1] : nullptr;
    }
    run_requests(store_a, requests[0]);
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        assert_int_equal(requests[i]->result.outcome, i % 7 == 0 ? STORE_REJECTED : STORE_ACCEPTED);
        free_request(requests[i]);
    }
}

TEST(a_request_can_be_sent_again_and_its_result_is_reset) {
    struct owner *holder = create_holder(store_b, STORE_EXCLUSIVE);
    struct store_request *request =
        create_request(create_owner(store_a, STORE_EXCLUSIVE), STORE_ACQUIRE, PARAMETERS());
    run_requests(store_a, request);
    assert_rejected(request->result);
    assert_accepted(SEND(holder, STORE_RELEASE));
    run_requests(store_a, request);
    struct store_result result = assert_accepted(request->result);
    free_request(request);
    assert_false(result.was_resent || result.is_partial || result.is_blocked_by_readers ||
                 result.is_tracked);
    assert_true(result.retry_after_ms == 0 && result.subscriber_count == 0 &&
                result.successor_serial == 0 && result.token == 0 && result.remaining_ms == 0 &&
                result.count == 0 && result.grace_end == 0);
}

static void assert_invalid_for_name(struct store_result result) {
    assert_true(has_failed(&result));
    assert_int_equal(result.error.status, LOCKED_INVALID);
    assert_contains(result.error.text, name);
}

TEST(a_name_holds_one_type_of_object) {
    struct owner *semaphore = create_owner(store_b, STORE_SEMAPHORE);
    struct owner *holder = create_holder(store_a, STORE_EXCLUSIVE);
    assert_invalid_for_name(SEND(semaphore, STORE_COUNTER_ADD));
    assert_accepted(SEND(holder, STORE_RELEASE));
    assert_accepted(SEND(semaphore, STORE_COUNTER_CREATE));
    assert_invalid_for_name(SEND(create_owner(store_a, STORE_EXCLUSIVE), STORE_ACQUIRE));
    assert_invalid_for_name(SEND(create_owner(store_a, STORE_LATCH), STORE_COUNTER_DECREMENT));
    assert_true(can_acquire(STORE_SEMAPHORE));
}

TEST(an_unreachable_store_fails_transiently_without_effect) {
    SKIP_IF(fixture.set_reachable == nullptr);
    fixture.set_reachable(false);
    struct store_result result = SEND(create_owner(store_a, STORE_EXCLUSIVE), STORE_ACQUIRE);
    assert_int_equal(result.outcome, STORE_NOT_APPLIED);
    assert_int_equal(result.error.status, LOCKED_UNAVAILABLE);
    assert_true(result.error.transient);
    fixture.set_reachable(true);
    assert_true(can_acquire(STORE_EXCLUSIVE));
}

TEST(a_lost_reply_is_reported_as_a_resend_or_as_unknown) {
    SKIP_IF(fixture.drop_next_reply == nullptr);
    fixture.drop_next_reply(name);
    struct store_result result = SEND(create_owner(store_a, STORE_EXCLUSIVE), STORE_ACQUIRE);
    assert_true(result.outcome == STORE_UNKNOWN ||
                (result.outcome == STORE_ACCEPTED && result.was_resent));
    assert_false(can_acquire(STORE_EXCLUSIVE));

    fixture.drop_next_reply(name);
    result = SEND(create_owner(store_a, STORE_EXCLUSIVE), STORE_FORCE_UNLOCK);
    assert_int_equal(result.outcome, STORE_UNKNOWN);
    assert_false(result.was_resent);
}
