/* Wrappers suit every kind of function, and every option reaches the runtime. */
#include "fixture.h"

#include <stdatomic.h>
#include <stdlib.h>

static void lock_as_other_owner(void) {
    server_execute(fixture.server, "HSET lock:taken someone 1");
    server_execute(fixture.server, "PEXPIRE lock:taken 600000");
}

static void count_refusal(const char *message, void *count) {
    if (strstr(message, "_void"))
        ++*(atomic_int *)count;
}

static void refusals_return_the_default(void **state) {
    (void)state;
    lock_as_other_owner();
    assert_int_equal(default_int(), -1);
    assert_int_equal(errno, EBUSY);
    assert_int_equal(locked_last_status(), LOCKED_BUSY);
    assert_null(default_pointer());
    assert_false(default_bool());
    assert_int_equal(fixture.bodies_run, 0);
}

static void refusals_return_fail(void **state) {
    (void)state;
    assert_int_equal(fail_struct(4).first, 0);
    assert_string_equal(fixture.trace, "");
    lock_as_other_owner();
    assert_int_equal(fail_enum(), REFUSED);
    assert_int_equal(fail_struct(4).first, 4);
    assert_int_equal(fail_errno(), -EBUSY);
    assert_string_equal(fixture.trace, "f");
    assert_int_equal(fixture.bodies_run, 1);
}

static void a_void_refusal_runs_fail_or_is_logged(void **state) {
    (void)state;
    static atomic_int logged;
    locked_set_log(count_refusal, &logged);
    lock_as_other_owner();
    fail_void();
    assert_string_equal(fixture.trace, "f");
    assert_int_equal(logged, 0);
    default_void();
    assert_becomes_true(logged == 1);
    locked_set_log(NULL, NULL);
    assert_int_equal(fixture.bodies_run, 0);
}

static void a_false_when_skips_lock_and_arguments(void **state) {
    (void)state;
    lock_as_other_owner();
    assert_int_equal(default_int(), -1);
    assert_int_equal(conditional(0), 0);
    assert_int_equal(locked_last_status(), LOCKED_OK);
    assert_string_equal(fixture.keys, "lock:taken");
    assert_string_equal(fixture.trace, "");
    assert_int_equal(conditional(2), 0);
    assert_contains(fixture.keys, "lock:a");
}

static void values_are_evaluated_once_in_order(void **state) {
    (void)state;
    in_order();
    assert_string_equal(fixture.trace, "waboi!");
}

static void an_inner_refusal_releases_the_outer_lock(void **state) {
    (void)state;
    assert_int_equal(stacked(), 0);
    assert_contains(fixture.keys, "lock:outer");
    assert_contains(fixture.keys, "lock:taken");
    lock_as_other_owner();
    assert_int_equal(stacked(), -2);
    assert_int_equal(locked_last_status(), LOCKED_BUSY);
    assert_string_equal(server_get_text(fixture.server, "KEYS *"), "lock:taken");
}

static void function_semantics_are_unchanged(void **state) {
    (void)state;
    assert_int_equal(recursive(2), 4);
    assert_int_equal(variadic(3, 1, 2, 3), 6);
    assert_int_equal(returns_function()(), 5);
    assert_int_equal(through_static_inline(), 6);
    assert_int_equal(local_label(), 0);
    assert_int_equal(either_header(), 0);
    assert_int_equal(fixture.bodies_run, 8);
    assert_string_equal(own_name(), "own_name");
    assert_int_equal(own_line(), 7003);
    assert_int_equal(keeps_errno(), 7);
    assert_int_equal(errno, ERANGE);
}

static void every_exit_path_unlocks(void **state) {
    (void)state;
    for (int path = 0; path < 3; path++)
        assert_int_equal(every_exit(path), path);
    assert_int_equal(reassigns(9), 0);
    assert_int_equal(server_get_integer(fixture.server, "DBSIZE"), 0);
}

static void lock_options_take_effect(void **state) {
    (void)state;
    assert_int_equal(with_lease(900, 0), 0);
    assert_in_range(fixture.ttl, 600000, 900000);
    assert_int_equal(once_only(0), 0);
    assert_int_equal(once_only(1), -1);
    assert_int_equal(shared_read(), 2);
    uint64_t first = token();
    assert_true(first > 0 && token() > first);
    assert_int_equal(nightly(), 0);
    assert_int_equal(nightly(), -1);
}

static void client_chooses_the_deployment(void **state) {
    (void)state;
    char *url = add_url_settings(fixture.server->url, "prefix=other:");
    struct locked_client *client;
    assert_int_equal(locked_client_open(url, &client), LOCKED_OK);
    free(url);
    assert_int_equal(on_client(client), 0);
    assert_string_equal(fixture.keys, "other:on_client");
    assert_int_equal(on_client(NULL), -1);
    assert_int_equal(locked_last_status(), LOCKED_INVALID);
    assert_int_equal(locked_client_close(client, 0), LOCKED_OK);
}

static void limits_take_effect(void **state) {
    (void)state;
    assert_int_equal(limited(1), 0);
    assert_int_equal(limited(2), -1);
    assert_int_equal(throttled(), 0);
    assert_int_equal(throttled(), 0);
    assert_int_equal(throttled(), -1);
    assert_int_equal(locked_last_status(), LOCKED_BUSY);
}

int run_shape_tests(void) {
    const struct CMUnitTest tests[] = {
        WOVEN_TEST(refusals_return_the_default),
        WOVEN_TEST(refusals_return_fail),
        WOVEN_TEST(a_void_refusal_runs_fail_or_is_logged),
        WOVEN_TEST(a_false_when_skips_lock_and_arguments),
        WOVEN_TEST(values_are_evaluated_once_in_order),
        WOVEN_TEST(an_inner_refusal_releases_the_outer_lock),
        WOVEN_TEST(function_semantics_are_unchanged),
        WOVEN_TEST(every_exit_path_unlocks),
        WOVEN_TEST(lock_options_take_effect),
        WOVEN_TEST(client_chooses_the_deployment),
        WOVEN_TEST(limits_take_effect),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
