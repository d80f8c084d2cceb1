/* Keys are what printf gives, and arguments that cannot give one are refused. */
#include "fixture.h"

#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>

#define assert_key(call, key)                           \
    do {                                                \
        assert_int_equal(call, 0);                      \
        assert_string_equal(fixture.keys, "lock:" key); \
    } while (0)

static void assert_invalid(int result, const char *cause) {
    assert_int_equal(result, -1);
    assert_int_equal(errno, EINVAL);
    assert_int_equal(locked_last_status(), LOCKED_INVALID);
    assert_contains(locked_last_error(), cause);
}

static void numbers_match_printf(void **state) {
    (void)state;
    integers(0, 0, 0, 0, 0, 0);
    integers(INT_MIN, LONG_MIN, UINT_MAX, LLONG_MIN, SIZE_MAX, INT64_MAX);
    narrowed(200, -1, -2, true, REFUSED);
    flagged(0, 0, 0);
    flagged(-42, 48879, ULONG_MAX);
    reals(1.005, 0.1F, 1e300L);
    reals(-0.0, INFINITY, LDBL_MIN);
    reals(1e-310, NAN, 0);
    assert_int_equal(fixture.bodies_run, 8);
}

static void text_matches_printf(void **state) {
    (void)state;
    texts("abc", 'x');
    texts("", '\xe9');
    texts("%s%n longer than any width", '%');
    escaped();
    assert_int_equal(fixture.bodies_run, 4);
}

static void stars_match_printf(void **state) {
    (void)state;
    starred(6, 3);
    starred(-6, 0);
    starred(0, -1);
    assert_int_equal(fixture.bodies_run, 3);
}

static void lists_take_every_key(void **state) {
    (void)state;
    listed(2, 1);
    through_macros(INT64_MAX - 1);
    assert_int_equal(fixture.bodies_run, 5);
    assert_int_equal(server_get_integer(fixture.server, "DBSIZE"), 0);
}

static void strings_stop_at_the_declared_size(void **state) {
    (void)state;
    assert_key(bounded_parameter("abcdefgh"), "abcd.");
    assert_key(bounded_parameter("ab\0d"), "ab.");
    assert_key(sized_at_run_time(3, "abcdefgh"), "abc.");
    struct team team = {{'w', 'x', 'y', 'z'}, &team, 5};
    assert_key(bounded_member(&team), "wxyz.wx.wxyz.5");
    assert_key(counted_member(&team, 4), "wxyz");
    assert_invalid(counted_member(&team, 5), "key");
    assert_invalid(counted_member(&team, -1), "key");
}

static void open_ended_arrays_are_read_whole(void **state) {
    (void)state;
    assert_key(least_size("whole"), "whole");
    struct team *team = allocate_zeroed(sizeof *team + sizeof "onwards");
    memcpy(team->motto, "onwards", sizeof "onwards");
    assert_key(flexible_member(team), "onwards");
    free(team);
}

static void binary_ids_keep_every_byte(void **state) {
    (void)state;
    assert_int_equal(counted_bytes(3, "a\0bc"), 0);
    assert_key(hexadecimal(&(struct user){.uuid = {0x00, 0xab, 0x0f}}), "00ab0f/00ab0f");
}

static void null_along_a_chain_is_refused(void **state) {
    (void)state;
    struct team top = {"top", NULL, 0}, team = {"sub", NULL, 0};
    struct user user = {.id = 6};
    assert_invalid(chained(NULL), "user");
    assert_invalid(chained(&user), "user->team");
    user.team = &team;
    assert_invalid(chained(&user), "user->team->parent");
    assert_invalid(named_string(NULL), "NULL");
    assert_invalid(hexadecimal(NULL), "user");
    assert_invalid(dereferenced(NULL, (long[]){1, 2}), "id");
    assert_invalid(dereferenced(&user.id, NULL), "ids");
    assert_invalid(cast_and_dereferenced(NULL, &user.id), "first");
    assert_invalid(cast_and_dereferenced(&user.id, NULL), "second");
    assert_int_equal(fixture.bodies_run, 0);

    team.parent = &top;
    assert_key(chained(&user), "7:top");
    assert_key(dereferenced(&user.id, (long[]){1, 2}), "6:2");
    assert_key(cast_and_dereferenced(&user.id, &(long){2}), "6:2");
}

static void a_call_in_a_chain_runs_once(void **state) {
    (void)state;
    struct team top = {"top", NULL, 0}, team = {"sub", &top, 0};
    assert_key(chained_call(&(struct user){.team = &team}), "top");
    assert_string_equal(fixture.trace, "t");
    assert_invalid(chained_call(&(struct user){0}), "team_of(user)");
    assert_key(call_in_macro(&(struct user){.team = &team}), "sub");
    assert_string_equal(fixture.trace, "ttt");
}

static void pointers_that_are_not_followed_may_be_null(void **state) {
    (void)state;
    assert_key(self_guarded(NULL), "nobody:3");
}

static void temporaries_last_until_the_key_is_built(void **state) {
    (void)state;
    assert_key(from_temporary(8), "n8:n9");
}

static void long_keys_are_refused_not_cut(void **state) {
    (void)state;
    char *name = allocate_zeroed(LOCKED_MAX_KEY_SIZE + 2);
    memset(name, 'k', LOCKED_MAX_KEY_SIZE + 1);
    assert_invalid(named_string(name), "key");
    free(name);
}

int run_key_tests(void) {
    const struct CMUnitTest tests[] = {
        WOVEN_TEST(numbers_match_printf),
        WOVEN_TEST(text_matches_printf),
        WOVEN_TEST(stars_match_printf),
        WOVEN_TEST(lists_take_every_key),
        WOVEN_TEST(strings_stop_at_the_declared_size),
        WOVEN_TEST(open_ended_arrays_are_read_whole),
        WOVEN_TEST(binary_ids_keep_every_byte),
        WOVEN_TEST(null_along_a_chain_is_refused),
        WOVEN_TEST(a_call_in_a_chain_runs_once),
        WOVEN_TEST(pointers_that_are_not_followed_may_be_null),
        WOVEN_TEST(temporaries_last_until_the_key_is_built),
        WOVEN_TEST(long_keys_are_refused_not_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
