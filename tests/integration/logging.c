/* Log messages. Their rate limit is per process, so these tests are a separate suite. */
#include "integration/fixture/actors.h"

TEST(a_loss_is_logged_with_its_key) {
    assert_ok(locked_lock("order:1", WITH(.lease = 300)));
    assert_becomes_true(was_logged("order:1"));
}

TEST(an_outage_is_logged_while_a_caller_still_waits) {
    proxy_refuse(proxy);
    start_attempt(locked_lock, "key", WITH(.wait = LOCKED_FOREVER));
    assert_becomes_true(was_logged("127.0.0.1"));
}

TEST(an_unconfirmed_release_is_logged) {
    assert_ok(locked_lock("order:1", nullptr));
    proxy_refuse(proxy);
    assert_status(locked_unlock("order:1", nullptr), LOCKED_LOST);
    assert_becomes_true(was_logged("order:1"));
}
