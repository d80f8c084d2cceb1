/* lockedctl list, show and watch. */
#include <stdlib.h>
#include <unistd.h>

#include <locked/locked.h>

#include "ctl_test.h"

static void test_list_identifies_c_and_java_holders(void **) {
    create_java_lock(server, "lock:java");
    assert_int_equal(locked_lock("c", nullptr), LOCKED_OK);
    assert_int_equal(run_shell("lockedctl list --json"), 0);
    json_t *list = get_json_output();
    assert_int_equal(json_array_size(list), 2);
    json_t *c = json_array_get(list, 0);
    char *holder = format_string("{\"client\": \"c\", \"pid\": %d}", getpid());
    assert_members(c, "{\"key\": \"c\", \"mode\": \"exclusive\", \"waiters\": 0}");
    assert_members(get_first_holder(c), holder);
    assert_in_range(json_integer_value(json_object_get(c, "ttl_ms")), 1, 30000);
    assert_members(get_first_holder(json_array_get(list, 1)),
                   "{\"client\": \"java\", \"thread\": 42, \"id\": \"" JAVA_OWNER "\"}");
    free(holder);

    assert_shell("lockedctl list", 0, "Java " JAVA_CLIENT " thread 42");
    assert_shell("lockedctl show c | grep \"$(uname -n | tr -c 'A-Za-z0-9.\\n' -) pid $PPID \"", 0,
                 "holder");
    assert_int_equal(locked_unlock("c", nullptr), LOCKED_OK);
}

/* `show` reads the key before it counts subscribers, so one output can have the count of waiters
 * that joined a fair queue meanwhile, and not yet their mode. */
static bool shows_two_waiters(const char *mode_member) {
    return run_shell("lockedctl show job --json") == 0 &&
           strstr(get_output(), "\"waiters\": 2") != nullptr &&
           strstr(get_output(), mode_member) != nullptr;
}

static void assert_waiters_are_counted(enum locked_mode mode, const char *waiter,
                                       const char *mode_member) {
    struct locked_options options = LOCKED_DEFAULTS;
    options.mode = mode;
    assert_int_equal(locked_lock("job", &options), LOCKED_OK);
    pid_t waiters[] = {start_shell(waiter), start_shell(waiter)};
    assert_becomes_true(shows_two_waiters(mode_member));
    assert_int_equal(locked_unlock("job", &options), LOCKED_OK);
    assert_int_equal(process_wait(waiters[0]), 0);
    assert_int_equal(process_wait(waiters[1]), 0);
}

static void test_waiters_are_counted_in_each_mode(void **) {
    assert_waiters_are_counted(LOCKED_EXCLUSIVE, "lockedctl run job true",
                               "\"mode\": \"exclusive\"");
    assert_waiters_are_counted(LOCKED_FAIR, "lockedctl run --mode fair job true",
                               "\"mode\": \"fair\"");
    assert_waiters_are_counted(LOCKED_READ, "lockedctl run --mode write job true",
                               "\"mode\": \"read\"");
    assert_waiters_are_counted(LOCKED_WRITE, "lockedctl run --mode read job true",
                               "\"mode\": \"write\"");
}

static void test_expired_reader_has_zero_ttl(void **) {
    server_execute(server, "HSET lock:job mode read " JAVA_OWNER " 1");
    server_execute(server, "PEXPIRE lock:job 600000");
    assert_shell("lockedctl run --mode read job lockedctl show job", 0, "thread 42 (0.0s)");
    assert_contains(get_output(), " pid ");
    assert_null(strstr(strstr(get_output(), " pid "), "(0.0s)"));
}

static void test_reservation_names_its_waiter(void **) {
    server_execute(server, "HSET lock:job mode write web-1/77/0123456789abcdef:reserved 1");
    server_execute(server, "PEXPIRE lock:job 600000");
    assert_shell("lockedctl list", 0, "reserved for waiter web-1 pid 77");
    assert_shell("lockedctl show job", 0, "reserved for waiter web-1 pid 77");
}

static int wait_for_rate(void *options, int) {
    return (int)locked_throttle("api", options);
}

static void test_costs_count_as_their_units(void **) {
    struct locked_options options = LOCKED_DEFAULTS;
    options.permits = options.rate = 5;
    options.cost = 3;
    options.per = 600000;
    options.wait = LOCKED_FOREVER;
    assert_int_equal(locked_limit_enter("park", &options), LOCKED_OK);
    assert_shell("lockedctl show limited:park", 0, "3 of 5 taken");
    assert_null(strstr(strstr(get_output(), "holder ") + 1, "holder "));
    assert_int_equal(locked_limit_leave("park", &options), LOCKED_OK);

    assert_int_equal(locked_throttle("api", &options), LOCKED_OK);
    struct task *waiter = task_start(wait_for_rate, &options, 0);
    assert_becomes_true(server_get_integer(server, "EXISTS {lock:throttled:600000:api}:demands"));
    assert_shell("lockedctl show throttled:600000:api", 0, "3 of 5 in 600000 ms");
    assert_contains(get_output(), "waiters  1");
    locked_interrupt();
    assert_int_equal(task_join(waiter), LOCKED_INTERRUPTED);
}

static void test_limits_show_their_usage(void **) {
    struct locked_options limit = LOCKED_DEFAULTS;
    struct locked_options rate = LOCKED_DEFAULTS;
    limit.permits = 5;
    rate.rate = 10;
    rate.per = 600000;
    for (int i = 0; i < 2; i++) {
        assert_int_equal(locked_limit_enter("park", &limit), LOCKED_OK);
        assert_int_equal(locked_throttle("api", &rate), LOCKED_OK);
    }
    server_execute(server, "SET lock:latch 3");
    assert_shell("lockedctl list", 0, "2 of 10 in 600000 ms");
    assert_int_equal(run_shell("lockedctl list --json"), 0);
    json_t *list = get_json_output();
    assert_int_equal(json_array_size(list), 2);
    assert_members(json_array_get(list, 0),
                   "{\"key\": \"limited:park\", \"used\": 2, \"limit\": 5}");
    assert_members(json_array_get(list, 1),
                   "{\"key\": \"throttled:600000:api\", \"kind\": \"rate\"}");
    assert_shell("lockedctl show limited:park", 0, "2 of 5 taken");
    assert_shell("lockedctl show latch --json", 0, "\"count\": 3");
    for (int i = 0; i < 2; i++)
        assert_int_equal(locked_limit_leave("park", &limit), LOCKED_OK);
}

static void test_long_holds_show_their_descriptions(void **) {
    static const char record[] = "1000 web-1/77/0123456789abcdef pay\0pay.c\00041\0";
    struct locked_options limit = LOCKED_DEFAULTS;
    limit.permits = 5;
    limit.cost = 2;
    create_java_lock(server, "lock:java");
    server_execute(server, "HSET lock:old web-1/77/0123456789abcdef:2 1");
    server_execute(server, "HSET {lock:old}:holder_records web-1/77/0123456789abcdef:2 %b", record,
                   sizeof record);
    assert_int_equal(locked_set_label("trace\x1b[2J"), LOCKED_OK);
    assert_int_equal(locked_limit_enter("park", &limit), LOCKED_OK);
    assert_int_equal(locked_set_label(nullptr), LOCKED_OK);
    assert_becomes_true(run_shell("lockedctl list --older-than 500 | grep limited:park") == 0);
    assert_contains(get_output(), "trace\\x1b[2J");

    assert_int_equal(run_shell("lockedctl list --older-than 500 --json"), 0);
    json_t *list = get_json_output();
    assert_int_equal(json_array_size(list), 2);
    assert_int_equal(json_array_size(json_object_get(json_array_get(list, 0), "holders")), 1);
    char *holder = format_string(
        "{\"pid\": %d, \"function\": null, \"label\": \"trace\\u001b[2J\"}", getpid());
    assert_members(get_first_holder(json_array_get(list, 0)), holder);
    assert_members(get_first_holder(json_array_get(list, 1)),
                   "{\"function\": \"pay\", \"file\": \"pay.c\", \"line\": 41, \"label\": null}");
    free(holder);

    assert_shell("lockedctl show old", 0, "pay() at pay.c:41");
    assert_shell("lockedctl list --older-than 600000", 0, "web-1 pid 77  pay() at pay.c:41");
    assert_null(strstr(get_output(), "park"));
    assert_shell("lockedctl list --older-than 0", 0, "Java");
    assert_shell("lockedctl list --older-than soon", 2, "--older-than takes milliseconds");
    assert_int_equal(locked_limit_leave("park", &limit), LOCKED_OK);
}

static void test_data_keys_are_not_listed_as_locks(void **) {
    set_locked_url(server->url, "prefix=");
    create_java_lock(server, "held");
    server_execute(server, "HSET views count 3");
    server_execute(server, "PEXPIRE views 600000");
    server_execute(server, "HSET config mode read name x");
    server_execute(server, "SET text hello");
    server_execute(server, "RPUSH queue 1");
    assert_int_equal(run_shell("lockedctl list --json"), 0);
    assert_int_equal(json_array_size(get_json_output()), 1);
    assert_shell("lockedctl show config", 2, "not a lock");
}

static void test_prefix_is_not_interpreted_as_glob(void **) {
    set_locked_url(server->url, "prefix=[a]*");
    create_java_lock(server, "[a]*order:1");
    create_java_lock(server, "[a]*user:1");
    create_java_lock(server, "a-order:2");
    assert_int_equal(run_shell("lockedctl list 'order:*' --json"), 0);
    assert_int_equal(json_array_size(get_json_output()), 1);
    assert_members(json_array_get(get_json_output(), 0), "{\"key\": \"order:1\"}");
    assert_shell("lockedctl show '[a]*order:1'", 1, "did you mean \"order:1\"?");
}

static void test_list_is_sorted_and_has_no_duplicates(void **) {
    server_execute(server, "EVAL %s 0",
                   "for i = 1000, 3499 do redis.call('hset', 'lock:' .. i, '" JAVA_OWNER
                   "', 1) end");
    assert_shell("seq 1000 3499 >all; lockedctl list | awk 'NR > 1 { print $NF }' | cmp all", 0,
                 "");
}

static void assert_output_is_plain_ascii(void) {
    for (const char *at = get_output(); *at != '\0'; at++)
        assert_true(*at == '\n' || (*at >= ' ' && *at <= '~'));
}

static void test_control_characters_are_escaped(void **) {
    static const char name[] = "lock:a\033[2J\x7f\xc2\x9b\n\0z";
    server_execute(server, "HSET %b %s 1", name, sizeof name - 1, "\033]0;x\a:1");
    create_java_lock(server, "lock:b\033\xff");
    assert_shell("lockedctl list", 0, "a\\x1b[2J\\x7f\\xc2\\x9b\\x0a\\x00z\n");
    assert_output_is_plain_ascii();
    assert_int_equal(run_shell("lockedctl list --json"), 0);
    assert_output_is_plain_ascii();
    assert_members(json_array_get(get_json_output(), 0),
                   "{\"key\": \"a\\u001b[2J\\u007f\\u009b\\n\\u0000z\"}");
    assert_shell("key=$(printf 'b\\033\\377'); lockedctl show \"$key\" --json &&"
                 "echo y | lockedctl unlock \"$key\"; lockedctl \"$key\"",
                 2, "unlocked \"b\\x1b\\xff\"");
    assert_output_is_plain_ascii();
}

static bool has_printed(const char *expected_text) {
    return strstr(get_output(), expected_text) != nullptr;
}

static void test_watch_prints_changes_and_continues_after_outage(void **) {
    create_java_lock(server, "lock:first");
    pid_t watch = start_shell("exec lockedctl watch --json --interval 10");
    assert_becomes_true(has_printed("\"held\", \"key\": \"first\""));
    server_execute(server, "RPUSH redisson_lock_queue:{lock:first} " JAVA_CLIENT ":43");
    assert_becomes_true(has_printed("\"changed\", \"key\": \"first\""));
    server_execute(server, "PEXPIRE lock:first 1");
    assert_becomes_true(has_printed("\"freed\", \"key\": \"first\""));
    server_kill(server);
    assert_becomes_true(has_printed("lockedctl: "));
    server_restart(server);
    create_java_lock(server, "lock:second");
    assert_becomes_true(has_printed("\"held\", \"key\": \"second\""));
    process_kill(watch);
    assert_null(strstr(strstr(get_output(), "\"changed\"") + 1, "\"changed\""));
}

static int set_up_suite_with_client(void **state) {
    return set_up_suite(state) || locked_configure(server->url) != LOCKED_OK;
}

static int tear_down_suite_with_client(void **state) {
    return locked_shutdown(0) != LOCKED_OK || tear_down_suite(state);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CTL_TEST(test_list_identifies_c_and_java_holders),
        CTL_TEST(test_waiters_are_counted_in_each_mode),
        CTL_TEST(test_expired_reader_has_zero_ttl),
        CTL_TEST(test_reservation_names_its_waiter),
        CTL_TEST(test_costs_count_as_their_units),
        CTL_TEST(test_limits_show_their_usage),
        CTL_TEST(test_long_holds_show_their_descriptions),
        CTL_TEST(test_data_keys_are_not_listed_as_locks),
        CTL_TEST(test_prefix_is_not_interpreted_as_glob),
        CTL_TEST(test_list_is_sorted_and_has_no_duplicates),
        CTL_TEST(test_control_characters_are_escaped),
        CTL_TEST(test_watch_prints_changes_and_continues_after_outage),
    };
    return cmocka_run_group_tests(tests, set_up_suite_with_client, tear_down_suite_with_client);
}
