/* lockedctl record, records and clear. */
#include "ctl_test.h"

#define FAR_DEADLINE "99999999999999"

static void create_record(const char *key, const char *deadline) {
    server_execute(server,
                   "HSET lock:idempotent:%s token 7 fingerprint F function charge deadline %s", key,
                   deadline);
}

static void complete_record(const char *key) {
    server_execute(server, "HSET lock:idempotent:%s format F result secret", key);
    server_execute(server, "PEXPIRE lock:idempotent:%s 600000", key);
}

static void test_record_shows_each_state(void **) {
    assert_shell("lockedctl record pay:1", 1, "pay:1: absent\n");
    create_record("pay:1", FAR_DEADLINE);
    assert_shell("lockedctl record pay:1", 0, "running, began 0 s ago in charge()");
    create_record("pay:1", "0");
    assert_shell("lockedctl record pay:1", 0, "pay:1: incomplete");
    complete_record("pay:1");
    assert_int_equal(run_shell("lockedctl record pay:1 --json"), 0);
    assert_members(get_json_output(), "{\"state\": \"completed\", \"result_size\": 6}");
    assert_null(strstr(get_output(), "secret"));
}

static void test_records_lists_those_without_a_result(void **) {
    create_record("pay:\033", "0");
    create_record("mail:1", FAR_DEADLINE);
    create_record("pay:2", "0");
    complete_record("pay:2");
    server_execute(server, "SET lock:idempotent:pay:3 data");
    assert_shell("lockedctl records 'pay:*'", 0, "pay:\\x1b: incomplete");
    assert_null(strstr(get_output(), "mail"));
    assert_int_equal(run_shell("lockedctl records --json"), 0);
    assert_int_equal(json_array_size(get_json_output()), 2);
}

static void test_clear_requires_confirmation_and_an_ended_call(void **) {
    create_record("pay:1", FAR_DEADLINE);
    assert_shell("lockedctl clear --yes pay:1", 1, "still running");
    create_record("pay:1", "0");
    assert_shell("echo n | lockedctl clear pay:1 --json", 1, "\"cleared\": false");
    assert_shell("echo y | lockedctl clear pay:1", 0, "cleared \"pay:1\"");
    assert_shell("lockedctl clear --yes pay:1", 1, "has no record");
}

static void test_a_result_stored_during_the_prompt_is_kept(void **) {
    create_record("pay:1", "0");
    pid_t shell =
        start_shell("(until [ -e answer ]; do sleep 0.01; done; echo y) | lockedctl clear pay:1");
    assert_becomes_true(strstr(get_output(), "[y/N]") != nullptr);
    complete_record("pay:1");
    file_write("answer", "");
    assert_int_equal(process_wait(shell), 1);
    assert_contains(get_output(), "the record changed");
    assert_int_equal(server_get_integer(server, "EXISTS lock:idempotent:pay:1"), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CTL_TEST(test_record_shows_each_state),
        CTL_TEST(test_records_lists_those_without_a_result),
        CTL_TEST(test_clear_requires_confirmation_and_an_ended_call),
        CTL_TEST(test_a_result_stored_during_the_prompt_is_kept),
    };
    return cmocka_run_group_tests(tests, set_up_suite, tear_down_suite);
}
