#include <pthread.h>

#include "core/escape.h"
#include "unit.h"

static void each_status_has_its_name_and_errno(void **) {
#define CASE(status, error_number)    \
    {                                 \
        #status, status, error_number \
    }
    static const struct {
        const char *name;
        enum locked_status status;
        int error_number;
    } cases[] = {CASE(LOCKED_BUSY, EBUSY),      CASE(LOCKED_UNAVAILABLE, EIO),
                 CASE(LOCKED_LOST, ENOLCK),     CASE(LOCKED_DEADLOCK, EDEADLK),
                 CASE(LOCKED_NOT_OWNER, EPERM), CASE(LOCKED_INTERRUPTED, EINTR),
                 CASE(LOCKED_INVALID, EINVAL),  CASE(LOCKED_NO_MEMORY, ENOMEM),
                 CASE(LOCKED_CONFLICT, EEXIST), CASE(LOCKED_INCOMPLETE, EOWNERDEAD)};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error;
        assert_false(locked_fail(&error, cases[i].status, "because %d", 7));
        assert_int_equal(locked_report_error(&error), cases[i].status);
        assert_int_equal(errno, cases[i].error_number);
        assert_string_equal(locked_status_name(locked_last_status()), cases[i].name);
        assert_string_equal(locked_last_error(), "because 7");
    }
    assert_string_equal(locked_status_name(LOCKED_INCOMPLETE + 1), "(no such status)");
}

static void success_preserves_errno_and_returns_an_empty_message(void **) {
    struct error error;
    locked_fail_outage(&error, "down");
    assert_true(error.transient);
    locked_report_error(&error);
    errno = EXDEV;
    error.status = LOCKED_OK;
    assert_int_equal(locked_report_error(&error), LOCKED_OK);
    assert_int_equal(errno, EXDEV);
    assert_string_equal(locked_last_error(), "");
    locked_report_status(LOCKED_UNAVAILABLE);
    assert_string_equal(locked_last_error(), "down");
}

static void *report_busy(void *unused) {
    locked_report_status(LOCKED_BUSY);
    return unused;
}

static void the_last_error_is_thread_local(void **) {
    locked_report_status(LOCKED_OK);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, nullptr, report_busy, nullptr), 0);
    pthread_join(thread, nullptr);
    assert_int_equal(locked_last_status(), LOCKED_OK);
}

static void an_error_can_wrap_its_own_text(void **) {
    struct error error;
    locked_fail_outage(&error, "server said %s", "\033[2J\n");
    locked_fail(&error, LOCKED_LOST, "lost: %s", error.text);
    assert_string_equal(error.text, "lost: server said \\x1b[2J\\x0a");
    assert_false(error.transient);
}

static void quoting_escapes_only_unprintable_bytes(void **) {
    static const char *const cases[][2] = {
        {"", "\"\""},
        {"order:7", "\"order:7\""},
        {"订单é🔒", "\"订单é🔒\""},
        {"a\"b\\x41", "\"a\\\"b\\\\x41\""},
        {"\x7f\r", "\"\\x7f\\x0d\""},
        {"\xc2\x9b", "\"\\xc2\\x9b\""},                   /* CSI */
        {"\xe2\x80\xa8", "\"\\xe2\\x80\\xa8\""},          /* line separator */
        {"\xc0\xaf", "\"\\xc0\\xaf\""},                   /* overlong */
        {"\xed\xa0\x80", "\"\\xed\\xa0\\x80\""},          /* surrogate */
        {"\xf4\x90\x80\x80", "\"\\xf4\\x90\\x80\\x80\""}, /* beyond Unicode */
        {"\xe8\xae", "\"\\xe8\\xae\""},                   /* cut short */
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct quoted_key quoted = locked_quote_key(to_bytes(cases[i][0]));
        assert_string_equal(quoted.text, cases[i][1]);
    }
    struct quoted_key with_nul = locked_quote_key((struct locked_bytes){"a\0b", 3});
    assert_string_equal(with_nul.text, "\"a\\x00b\"");
}

static void long_text_is_truncated_at_a_character_boundary(void **) {
    char out[6];
    assert_int_equal(locked_escape_text(to_bytes("订单"), "", out, sizeof out), 3);
    assert_string_equal(out, "订");

    char key[500];
    memset(key, 'k', sizeof key);
    struct quoted_key quoted = locked_quote_key((struct locked_bytes){key, sizeof key});
    assert_string_equal(quoted.text + sizeof quoted.text - sizeof "k\"...", "k\"...");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_status_has_its_name_and_errno),
        cmocka_unit_test(success_preserves_errno_and_returns_an_empty_message),
        cmocka_unit_test(the_last_error_is_thread_local),
        cmocka_unit_test(an_error_can_wrap_its_own_text),
        cmocka_unit_test(quoting_escapes_only_unprintable_bytes),
        cmocka_unit_test(long_text_is_truncated_at_a_character_boundary),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
