/* Error replies, in the wording of each server version. */
#include "harness.h"

#include "redis/protocol/error_reply.h"

static struct error parse_error(const char *text) {
    struct error error;
    locked_parse_error_reply("there", text, &error);
    return error;
}

static void an_error_is_known_however_it_is_wrapped(void **) {
    static const char *const wrapped[] = {
        "READONLY You can't write",
        "READONLY You can't write script: 0123, on @user_script:3.",
        "@user_script: 3: -READONLY You can't write",
        "ERR Error running script: @user_script:3: @user_script: 3: -READONLY You can't write",
    };
    for (size_t i = 0; i < COUNT_OF(wrapped); i++) {
        assert_outage(parse_error(wrapped[i]), "READONLY");
        assert_string_equal(parse_error(wrapped[i]).text,
                            "Redis at there answered: READONLY You can't write");
    }
    assert_string_equal(parse_error("ERR user_script:9: INVALID no such\nthing").text,
                        "no such\\x0athing");
    assert_string_equal(parse_error("ERR INVALID no cache script: 0123, on @user_script:3.").text,
                        "no cache");
    assert_invalid(parse_error("ERR Error running script: @user_script:1: WRONGTYPE Oper"),
                   "WRONGTYPE");
}

static void transient_and_permanent_errors_are_distinguished(void **) {
    assert_outage(parse_error("BUSY Redis is busy running a script"), "BUSY");
    assert_outage(parse_error("TRYAGAIN Multiple keys request during rehashing"), "TRYAGAIN");
    assert_outage(parse_error("ERR Connection refused"), "refused");
    assert_outage(parse_error("ERR unknown"), "unknown");
    assert_refused(parse_error("BUSYKEY Target key name already exists."), "BUSYKEY");
    assert_refused(parse_error("NOPERM this user has no permissions"), "NOPERM");
    assert_refused(parse_error("ERR unknown command 'LOADING '"), "unknown command");
    assert_refused(parse_error("user_script:"), "user_script");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_error_is_known_however_it_is_wrapped),
        cmocka_unit_test(transient_and_permanent_errors_are_distinguished),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
