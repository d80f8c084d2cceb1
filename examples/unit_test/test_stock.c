/* Unit tests of annotated functions, without a server. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <locked/locked.h>
#include <locked/testing.h>

#include "stock.h"

static long stored_quantity;
static bool loses_lock_during_load;

long load_stock(const char *) {
    if (loses_lock_during_load)
        assert_int_equal(locked_test_lose_lock("stock:apple"), LOCKED_OK);
    return stored_quantity;
}

void save_stock(const char *, long quantity) {
    stored_quantity = quantity;
}

static int select_memory_store(void **) {
    return locked_configure("memory://") == LOCKED_OK ? 0 : -1;
}

static int reset_state(void **) {
    stored_quantity = 10;
    loses_lock_during_load = false;
    return locked_test_reset() == LOCKED_OK ? 0 : -1;
}

static void test_reservation_locks_its_sku(void **) {
    assert_int_equal(reserve_stock("apple", 3), 0);
    assert_int_equal(stored_quantity, 7);

    struct locked_test_event events[2];
    size_t count;
    assert_int_equal(locked_test_get_history(events, 2, &count), LOCKED_OK);
    assert_int_equal(count, 2);
    assert_string_equal(events[0].key, "stock:apple");
    assert_int_equal(events[1].type, LOCKED_TEST_RELEASED);
}

static void test_outage_reserves_nothing(void **) {
    assert_int_equal(locked_test_inject_status("stock:*", LOCKED_UNAVAILABLE, 1), LOCKED_OK);
    assert_int_equal(reserve_stock("apple", 3), -1);
    assert_int_equal(locked_last_status(), LOCKED_UNAVAILABLE);
    assert_int_equal(stored_quantity, 10);
}

static void test_lost_lock_saves_nothing(void **) {
    loses_lock_during_load = true;
    assert_int_equal(reserve_stock("apple", 3), -1);
    assert_int_equal(locked_last_status(), LOCKED_LOST);
    assert_int_equal(stored_quantity, 10);
}

static void test_alerts_are_an_hour_apart(void **) {
    assert_int_equal(send_restock_alert("apple"), 0);
    assert_int_equal(send_restock_alert("apple"), -1);
    assert_int_equal(locked_test_advance_clock(3600 * 1000), LOCKED_OK);
    assert_int_equal(send_restock_alert("apple"), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(test_reservation_locks_its_sku, reset_state),
        cmocka_unit_test_setup(test_outage_reserves_nothing, reset_state),
        cmocka_unit_test_setup(test_lost_lock_saves_nothing, reset_state),
        cmocka_unit_test_setup(test_alerts_are_an_hour_apart, reset_state),
    };
    return cmocka_run_group_tests(tests, select_memory_store, nullptr);
}
