/* lockedctl's command line, help text and usage errors. */
#include "ctl_test.h"

static void test_help_and_version_need_no_server(void **) {
    assert_shell("LOCKED_URL= lockedctl --help", 0, "  doctor ");
    assert_shell("LOCKED_URL= lockedctl run --help", 0, "--at-least MS");
    assert_null(strstr(get_output(), "--json"));
    assert_shell("lockedctl help", 0, "  doctor ");
    assert_shell("lockedctl help run", 0, "--at-least MS");
    assert_shell("lockedctl --version", 0, "lockedctl 0.");
}

static void test_usage_errors_exit_with_2(void **) {
    static const char *const cases[][2] = {
        {"lockedctl", "missing command"},
        {"lockedctl lsit", "unknown command lsit"},
        {"lockedctl list --yes", "list has no option --yes"},
        {"lockedctl list a b", "too many arguments"},
        {"lockedctl show", "usage: lockedctl show KEY"},
        {"lockedctl run job --", "KEY -- CMD"},
        {"lockedctl run job --wait", "--wait needs a value"},
        {"lockedctl run job --wait 3s true", "--wait takes milliseconds"},
        {"lockedctl list --json=true", "--json takes no value"},
        {"lockedctl run -- job --", "KEY -- CMD"},
        {"lockedctl run job --mode shared true", "read or write"},
        {"LOCKED_URL= lockedctl list", "set LOCKED_URL"},
        {"LOCKED_URL=\"$LOCKED_URL&prefx=a\" lockedctl list", "did you mean prefix?"},
        {"lockedctl list --url-file missing", "No such file"},
        {"lockedctl list --url=redis://:secret@127.0.0.1", "--url-file"},
        {"lockedctl list --uri=redis://:secret@127.0.0.1", "unknown option --uri;"},
        {"lockedctl redis://:secret@127.0.0.1 list", "unknown command redis;"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_shell(cases[i][0], 2, cases[i][1]);
        assert_null(strstr(get_output(), "secret"));
    }
}

static void test_invalid_setting_gets_a_hint(void **) {
    static const char *const cases[][2] = {
        {"ssl=true", "start the URL with rediss://"},
        {"database=1", "did you mean db?"},
        {"DB=1", "did you mean db?"},
        {"pool_size=8", "lists the settings"},
        {"db=0&amp;prefix=a", "joined by &"},
        {"prefix=a:?db=1", "db= is inside the value of prefix"},
        {"prefix=a:;watchdog=900", "watchdog= is inside the value of prefix"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        set_locked_url(server->url, cases[i][0]);
        assert_shell("lockedctl list", 2, cases[i][1]);
    }
    set_locked_url(server->url, "prefix=app;env=prod;db:");
    assert_shell("lockedctl run job lockedctl show job", 0, "app;env=prod;db:job");
}

static void test_url_is_read_from_file(void **) {
    assert_shell("printf '%s\\r\\n' \"$LOCKED_URL\" >url;"
                 "LOCKED_URL=wrong lockedctl --json --url-file url list",
                 0, "[]\n");
}

static void test_output_error_exits_with_74(void **) {
    assert_shell("lockedctl --help >/dev/full", 74, "cannot write");
}

static void test_man_page_lists_every_command_and_option(void **) {
    assert_shell(
        "commands=$(lockedctl --help | awk '/^  [a-z]/ { print $1 }');"
        "options=$(for c in $commands; do lockedctl $c -h; done | grep -oE -e '--[a-z-]+');"
        "for word in $commands $options; do"
        "  tr -d '\\\\' <'" MAN_PAGE "' | grep -qe \"^\\.B.*$word\" || exit 1;"
        "  echo $word;"
        "done",
        0, "--fenced");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CTL_TEST(test_help_and_version_need_no_server),
        CTL_TEST(test_usage_errors_exit_with_2),
        CTL_TEST(test_invalid_setting_gets_a_hint),
        CTL_TEST(test_url_is_read_from_file),
        CTL_TEST(test_output_error_exits_with_74),
        CTL_TEST(test_man_page_lists_every_command_and_option),
    };
    return cmocka_run_group_tests(tests, set_up_suite, tear_down_suite);
}
