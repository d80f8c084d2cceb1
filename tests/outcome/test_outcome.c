/* locked_get_last_outcome() */
#include "outcome/subjects.h"

#define assert_refusal(...) check_refusal(locked_get_last_outcome(), __VA_ARGS__)
#define HOURLY_RATE .rate = 2, .per = HOUR_MS, .wait = 0

static void check_refusal(const struct locked_outcome *outcome, enum locked_status status,
                          const char *function, enum locked_annotation annotation,
                          const char *key) {
    assert_int_equal(outcome->status, status);
    assert_false(outcome->body_ran || outcome->replayed);
    assert_non_null(outcome->site);
    assert_string_equal(outcome->site->function, function);
    assert_int_equal(outcome->site->annotation, annotation);
    assert_string_equal(outcome->key, key);
    assert_int_equal(outcome->key_size, strlen(key));
    if (annotation == LOCKED_ANNOTATION_THROTTLED)
        assert_in_range(outcome->retry_after_ms, HOUR_MS - TEST_TIMEOUT_MS, HOUR_MS + 10);
    else
        assert_int_equal(outcome->retry_after_ms, 0);
}

static void assert_not_refused(enum locked_status status, bool body_ran, int64_t remaining) {
    const struct locked_outcome *outcome = locked_get_last_outcome();
    assert_int_equal(outcome->status, status);
    assert_int_equal(outcome->body_ran, body_ran);
    assert_int_equal(outcome->remaining, remaining);
    assert_false(outcome->replayed);
    assert_null(outcome->site);
    assert_string_equal(outcome->key, "");
    assert_int_equal(outcome->retry_after_ms, 0);
}

TEST(a_rate_and_a_lock_are_told_apart_in_either_order) {
    const struct {
        int (*call)(long id, test_body *body);
        const char *function, *lock_key, *rate_key;
        int64_t remaining_if_busy;
    } cases[] = {{throttle_then_lock, "throttle_then_lock", "order:0", "api:0", 1},
                 {lock_then_throttle, "lock_then_throttle", "order:1", "api:1", -1}};
    for (long id = 0; id < 2; id++) {
        assert_ok(locked_lock(cases[id].lock_key, AS(peer_a)));
        assert_int_equal(cases[id].call(id, nullptr), -1);
        assert_refusal(LOCKED_BUSY, cases[id].function, LOCKED_ANNOTATION_LOCKED,
                       cases[id].lock_key);
        assert_int_equal(locked_get_last_outcome()->remaining, cases[id].remaining_if_busy);
        assert_ok(locked_unlock(cases[id].lock_key, AS(peer_a)));
        for (int64_t remaining = id; remaining >= 0; remaining--) {
            assert_int_equal(cases[id].call(id, nullptr), 0);
            assert_not_refused(LOCKED_OK, true, remaining);
        }
        assert_int_equal(cases[id].call(id, nullptr), -1);
        assert_refusal(LOCKED_BUSY, cases[id].function, LOCKED_ANNOTATION_THROTTLED,
                       cases[id].rate_key);
        assert_int_equal(locked_get_last_outcome()->remaining, 0);
    }
}

static void reenter_lost_order(void) {
    lose_order();
    assert_int_equal(lock_order(1, nullptr), -1);
    assert_refusal(LOCKED_LOST, "lock_order", LOCKED_ANNOTATION_LOCKED, "order:1");
    assert_int_equal(cache_then_lock(1, nullptr), -1);
    assert_refusal(LOCKED_LOST, "cache_then_lock", LOCKED_ANNOTATION_LOCKED, "order:1");
}

TEST(a_loss_says_whether_the_body_ran) {
    assert_int_equal(lock_order(1, reenter_lost_order), 0);
    assert_not_refused(LOCKED_LOST, true, -1);
    assert_int_equal(cache_then_lock(1, &(struct cached_body){lose_order}), 0);
    assert_not_refused(LOCKED_LOST, true, -1);
}

static void exhaust_rate(void) {
    while (throttle_then_lock(2, nullptr) == 0) {
    }
}

TEST(nested_calls_leave_nothing_in_the_outer_outcome) {
    assert_int_equal(lock_order(1, exhaust_rate), 0);
    assert_not_refused(LOCKED_OK, true, -1);
    assert_int_equal(throttle_then_lock(1, exhaust_rate), 0);
    assert_not_refused(LOCKED_OK, true, 1);
}

TEST(a_refusal_survives_the_fail_expression_and_evictions) {
    assert_ok(locked_lock_all((const char *[]){"order:1", "other"}, 2, AS(peer_a)));
    assert_int_equal(lock_with_nested_failure(1), -1);
    assert_refusal(LOCKED_BUSY, "lock_with_nested_failure", LOCKED_ANNOTATION_LOCKED, "order:1");
    assert_contains(locked_last_error(), "order:1");
    assert_int_equal(evict_then_lock(1, nullptr), -1);
    assert_refusal(LOCKED_BUSY, "evict_then_lock", LOCKED_ANNOTATION_LOCKED, "order:1");
}

TEST(a_list_names_the_key_that_refused) {
    assert_ok(locked_lock("account:2", AS(peer_a)));
    assert_int_equal(lock_accounts(1, 2, nullptr), -1);
    assert_refusal(LOCKED_BUSY, "lock_accounts", LOCKED_ANNOTATION_LOCKED, "account:2");
    assert_int_equal(lock_accounts(3, 2, nullptr), -1);
    assert_refusal(LOCKED_BUSY, "lock_accounts", LOCKED_ANNOTATION_LOCKED, "account:2");
    assert_ok(locked_lock("account:5", WITH(.mode = LOCKED_READ)));
    assert_int_equal(lock_accounts(4, 5, nullptr), -1);
    assert_refusal(LOCKED_DEADLOCK, "lock_accounts", LOCKED_ANNOTATION_LOCKED, "account:5");
}

TEST(a_long_key_is_truncated_and_a_bad_key_is_empty) {
    char key[2 * LOCKED_MAX_OUTCOME_KEY_SIZE] = {};
    memset(key, 'k', sizeof key - 1);
    assert_ok(locked_lock(key, AS(peer_a)));
    assert_int_equal(lock_name(key, nullptr), -1);
    key[LOCKED_MAX_OUTCOME_KEY_SIZE] = '\0';
    assert_refusal(LOCKED_BUSY, "lock_name", LOCKED_ANNOTATION_LOCKED, key);
    assert_int_equal(lock_name(nullptr, nullptr), -1);
    assert_refusal(LOCKED_INVALID, "lock_name", LOCKED_ANNOTATION_LOCKED, "");
}

TEST(plain_calls_have_outcomes) {
    assert_ok(locked_throttle("api", WITH(HOURLY_RATE)));
    assert_not_refused(LOCKED_OK, false, 1);
    assert_ok(locked_throttle("api", AS(peer_a, HOURLY_RATE)));
    assert_busy(locked_throttle("api", WITH(HOURLY_RATE)));
    assert_refusal(LOCKED_BUSY, "(plain)", LOCKED_ANNOTATION_THROTTLED, "api");
    assert_ok(locked_limit_enter("lot", AS(peer_a, .permits = 1)));
    assert_not_refused(LOCKED_OK, false, -1);
    assert_busy(locked_limit_enter("lot", WITH(.permits = 1, .wait = 0)));
    assert_refusal(LOCKED_BUSY, "(plain)", LOCKED_ANNOTATION_LIMITED, "lot");
    assert_status(locked_unlock("lot", nullptr), LOCKED_NOT_OWNER);
    assert_not_refused(LOCKED_NOT_OWNER, false, -1);
}

TEST(remaining_counts_units_also_after_a_refusal) {
#define COSTLY_RATE .rate = 5, .per = HOUR_MS, .wait = 0, .cost = 3
    assert_ok(locked_throttle("api", WITH(COSTLY_RATE)));
    assert_not_refused(LOCKED_OK, false, 2);
    assert_busy(locked_throttle("api", WITH(COSTLY_RATE)));
    assert_refusal(LOCKED_BUSY, "(plain)", LOCKED_ANNOTATION_THROTTLED, "api");
    assert_int_equal(locked_get_last_outcome()->remaining, 2);
}

static bool compute_result(void *result, void *) {
    *(int *)result = 7;
    return true;
}

TEST(a_cache_hit_runs_no_body) {
    for (int call_index = 0; call_index < 2; call_index++) {
        assert_int_equal(cache_then_lock(1, nullptr), 0);
        assert_not_refused(LOCKED_OK, call_index == 0, -1);
        int result;
        assert_ok(locked_cached("plain", "int", WITH(.ttl = HOUR_MS), &result, sizeof result,
                                compute_result, nullptr));
        assert_not_refused(LOCKED_OK, call_index == 0, -1);
    }
}

struct copied_outcome {
    struct locked_outcome outcome;
    char key[16];
    atomic_bool is_set;
};

static void copy_outcome(struct locked_pending *pending, void *context) {
    struct copied_outcome *copy = context;
    REQUIRE(locked_finish(pending) == LOCKED_BUSY);
    copy->outcome = *locked_get_last_outcome();
    REQUIRE(copy->outcome.key_size < sizeof copy->key);
    copy->outcome.key = memcpy(copy->key, copy->outcome.key, copy->outcome.key_size + 1);
    copy->is_set = true;
}

TEST(an_asynchronous_callback_gets_its_outcome_from_finish) {
    static struct copied_outcome copy;
    struct locked_pending *pending;
    assert_ok(locked_lock("b", AS(peer_a)));
    assert_ok(locked_lock_async((const char *[]){"a", "b"}, 2, AS(local_peer, .wait = 0),
                                copy_outcome, &copy, &pending));
    assert_becomes_true(copy.is_set);
    check_refusal(&copy.outcome, LOCKED_BUSY, "(plain)", LOCKED_ANNOTATION_LOCKED, "b");
    assert_not_refused(LOCKED_OK, false, -1);
}
