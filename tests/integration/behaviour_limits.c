/* Concurrency and rate limits, on every deployment. */
#include "integration/fixture/actors.h"

TEST(every_entry_takes_a_permit_nested_or_not) {
    END_IF_QUORUM_REFUSES(locked_limit_enter("key", WITH(.permits = 3)), "limit");
    assert_ok(locked_limit_enter("key", WITH(.permits = 3)));
    assert_ok(locked_limit_enter("key", WITH(.permits = 3)));
    assert_ok(locked_limit_enter("key", AS(peer_a, .permits = 3)));
    assert_busy(locked_limit_enter("key", WITH(.permits = 3, .wait = 0)));
    assert_ok(locked_limit_leave("key", nullptr));
    assert_ok(locked_limit_enter("key", AS(peer_b, .permits = 3, .wait = 0)));
    assert_busy(locked_limit_enter("key", AS(peer_b, .permits = 3, .wait = 0)));
}

TEST(a_rate_is_shared_and_a_refusal_says_when_to_retry) {
#define TWO_A_MINUTE .rate = 2, .per = 60000, .wait = 0
    END_IF_QUORUM_REFUSES(locked_throttle("key", WITH(TWO_A_MINUTE)), "limit");
    int64_t start = get_time_ms();
    assert_ok(locked_throttle("key", WITH(TWO_A_MINUTE)));
    assert_ok(locked_throttle("key", AS(peer_a, TWO_A_MINUTE)));
    assert_busy(locked_throttle("key", AS(peer_b, TWO_A_MINUTE)));
    assert_in_range(locked_retry_after(), 60000 - (get_time_ms() - start) - 2, 60010);
    assert_ok(locked_throttle("another", WITH(TWO_A_MINUTE)));
}

TEST(a_throttled_caller_may_wait_for_capacity) {
    END_IF_QUORUM_REFUSES(locked_throttle("key", WITH(.rate = 1, .per = 200)), "limit");
    int64_t start = get_time_ms();
    assert_ok(locked_throttle("key", WITH(.rate = 1, .per = 200)));
    assert_ok(locked_throttle("key", AS(peer_a, .rate = 1, .per = 200)));
    assert_in_range(get_time_ms() - start, 199, 200 + TOLERANCE_MS);
}
