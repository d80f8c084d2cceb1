/* EVICTS, for which ZooKeeper has no cache. */
#include "zookeeper_store/fixture.h"

#include <errno.h>

static int body_count;

EVICTS(keys = "price:%ld", client = client_a)
static long set_price([[maybe_unused]] long item) {
    return ++body_count;
}

EVICTS(keys = "price:%ld", all = true, client = client_a)
static void clear_prices(void) {
    body_count++;
}

LOCKED(keys = "price:%ld", client = client_a, fail = -errno)
EVICTS(keys = "price:%ld", client = client_a)
static int set_locked_price([[maybe_unused]] long item) {
    return ++body_count;
}

EVICTS(keys = "price:%ld", client = client_a)
static double scale_price([[maybe_unused]] long item) {
    return ++body_count;
}

static void assert_refused(void) {
    assert_status(locked_last_status(), LOCKED_INVALID);
    assert_contains(locked_last_error(), "cache is not available with ZooKeeper");
    assert_int_equal(body_count, 0);
}

TEST(evicts_is_refused_before_its_body) {
    body_count = 0;
    assert_int_equal(set_price(1), -1);
    assert_refused();
    clear_prices();
    assert_refused();
    assert_int_equal(set_locked_price(1), -EINVAL);
    assert_refused();
    assert_int_equal(count_children("price:1"), 0);
}

TEST(evicts_without_a_refusal_value_runs_its_body_and_is_lost) {
    body_count = 0;
    scale_price(1);
    assert_status(locked_last_status(), LOCKED_LOST);
    assert_contains(locked_last_error(), "ZooKeeper");
    assert_int_equal(body_count, 1);
}
