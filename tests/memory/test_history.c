/* locked_test_get_history() and locked_test_reset() */
#include "memory/subjects.h"

#include <stdio.h>

/* `expected` is a list such as "+a -a", with "(read)" after a read lock. */
static void assert_history(const char *expected) {
    struct locked_test_event events[16];
    size_t count;
    assert_ok(locked_test_get_history(events, COUNT_OF(events), &count));
    assert_true(count <= COUNT_OF(events));
    char text[512] = "";
    for (size_t i = 0, length = 0; i < count; i++)
        length += (size_t)snprintf(text + length, sizeof text - length, "%s%c%s%s", i ? " " : "",
                                   events[i].type == LOCKED_TEST_ACQUIRED ? '+' : '-',
                                   events[i].key, events[i].mode == LOCKED_READ ? "(read)" : "");
    assert_string_equal(text, expected);
}

static void call_nested(void) {
    lock_order(1, nullptr);
    read_config(nullptr);
}

TEST(the_history_has_each_admitted_key_in_order) {
    assert_history("");
    lock_order(1, call_nested);
    lock_accounts(2, 1, nullptr);
    limit_lot(nullptr);
    throttle_api(nullptr);
    assert_int_equal(throttle_api(nullptr), -1);
    assert_history("+order:1 +order:1 -order:1 +config(read) -config(read) -order:1 "
                   "+account:1 +account:2 -account:2 -account:1 +lot -lot +api");
}

TEST(a_short_buffer_gets_the_oldest_events_and_the_whole_count) {
    assert_ok(locked_lock_bytes(&(struct locked_bytes){"a\0b", 3}, 1, nullptr));
    lock_order(1, nullptr);
    struct locked_test_event event;
    size_t count;
    assert_ok(locked_test_get_history(&event, 1, &count));
    assert_int_equal(count, 3);
    assert_int_equal(event.key_size, 3);
    assert_memory_equal(event.key, "a\0b", 4);
    assert_ok(locked_test_get_history(nullptr, 0, &count));
    assert_status(locked_test_get_history(nullptr, 1, &count), LOCKED_INVALID);
    assert_status(locked_test_get_history(&event, 1, nullptr), LOCKED_INVALID);
}

static int lock_repeatedly(void *, int) {
    for (int i = 0; i < 100; i++)
        REQUIRE(lock_order(1, nullptr) == 0);
    return 0;
}

TEST(the_events_of_an_exclusive_key_alternate_across_threads) {
    static struct locked_test_event events[800];
    size_t count;
    assert_int_equal(tasks_run(4, lock_repeatedly, nullptr), 0);
    assert_ok(locked_test_get_history(events, COUNT_OF(events), &count));
    assert_int_equal(count, COUNT_OF(events));
    for (size_t i = 0; i < count; i++)
        assert_int_equal(events[i].type, i % 2 == 0 ? LOCKED_TEST_ACQUIRED : LOCKED_TEST_RELEASED);
}

TEST(an_overflow_is_reported_until_the_next_reset) {
    size_t count;
    for (int i = 0; i < LOCKED_TEST_MAX_EVENTS / 2; i++)
        lock_order(1, nullptr);
    assert_ok(locked_test_get_history(nullptr, 0, &count));
    assert_int_equal(lock_order(1, nullptr), 0);
    assert_status(locked_test_get_history(nullptr, 0, &count), LOCKED_NO_MEMORY);
    assert_ok(locked_test_reset());
    assert_history("");
}

TEST(a_reset_removes_all_state) {
    long run_count = get_cached_run_count(1);
    assert_int_equal(lock_at_least(nullptr) + throttle_api(nullptr), 0);
    assert_ok(locked_latch_init("latch", 1, nullptr, nullptr));
    assert_ok(locked_lock("own", WITH(.fenced = true)));
    uint64_t token = locked_token();
    assert_ok(locked_lock("other", AS(local_peer)));
    assert_ok(locked_test_inject_status("*", LOCKED_BUSY, 100));

    assert_ok(locked_test_reset());
    assert_history("");
    assert_false(locked_owner_still_held(local_peer.owner));
    assert_int_equal(get_cached_run_count(1), run_count + 1);
    assert_int_equal(lock_at_least(nullptr) + throttle_api(nullptr), 0);
    assert_ok(locked_latch_await("latch", WITH(.wait = 0)));
    assert_ok(locked_try_lock("other", nullptr));
    assert_ok(locked_try_lock("own", WITH(.fenced = true)));
    assert_true(locked_token() > token);
    assert_becomes_true(count_losses_of("other") == 1);
}

static jmp_buf jump_target;

static void jump_out(void) {
    longjmp(jump_target, 1);
}

TEST(a_reset_releases_a_hold_that_a_failed_assertion_jumped_out_of) {
    if (setjmp(jump_target) == 0)
        lock_order(1, jump_out);
    assert_ok(locked_test_reset());
    assert_int_equal(lock_order(1, nullptr), 0);
    assert_ok(locked_last_status());
    assert_history("+order:1 -order:1");
}
