/* lockedctl unlock. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ctl_test.h"

static void test_unlock_requires_confirmation(void **) {
    create_java_lock(server, "lock:job");
    assert_shell("lockedctl unlock job", 1, "--yes");
    assert_shell("echo | lockedctl unlock job", 1, "thread 42");
    assert_shell("echo yesterday | lockedctl unlock job --json", 1, "\"unlocked\": false");
    assert_int_equal(server_get_integer(server, "EXISTS lock:job"), 1);
    assert_shell("printf 'Y\\r\\n' | lockedctl unlock job", 0, "unlocked \"job\"");
    assert_int_equal(server_get_integer(server, "EXISTS lock:job"), 0);
    assert_shell("lockedctl unlock job --yes", 1, "is not locked");
}

static void test_unlock_notifies_waiters(void **) {
    create_java_lock(server, "lock:job");
    redisContext *waiter = redisConnectUnix(server->socket_path);
    redisSetTimeout(waiter, (struct timeval){.tv_sec = TEST_TIMEOUT_MS / 1000});
    freeReplyObject(redisCommand(waiter, "SUBSCRIBE redisson_lock__channel:{lock:job}"));
    assert_int_equal(run_shell("lockedctl unlock -y job --json"), 0);
    assert_members(get_json_output(), "{\"key\": \"job\", \"unlocked\": true, \"waiters\": 1}");
    void *message = nullptr;
    assert_int_equal(redisGetReply(waiter, &message), REDIS_OK);
    assert_string_equal(((redisReply *)message)->element[2]->str, "0");
    freeReplyObject(message);
    redisFree(waiter);
}

static void test_holder_change_during_prompt_cancels_unlock(void **) {
    create_java_lock(server, "lock:job");
    assert_int_equal(mkfifo("answer", 0600), 0);
    int answer = open("answer", O_RDWR | O_CLOEXEC);
    pid_t unlock = start_shell("exec lockedctl unlock job <answer");
    assert_becomes_true(strstr(get_output(), "[y/N]") != nullptr);
    server_execute(server, "DEL lock:job");
    server_execute(server, "HSET lock:job " JAVA_CLIENT ":43 1");
    assert_int_equal(write(answer, "y\n", 2), 2);
    assert_int_equal(process_wait(unlock), 1);
    assert_contains(get_output(), "holder has changed");
    assert_int_equal(server_get_integer(server, "EXISTS lock:job"), 1);
    close(answer);
}

static void test_unlock_rejects_data_keys(void **) {
    set_locked_url(server->url, "prefix=");
    server_execute(server, "SET number 3");
    server_execute(server, "HSET user name ann age 30");
    server_execute(server, "HSET views count 3");
    server_execute(server, "PEXPIRE views 600000");
    server_execute(server, "HSET config mode write path /data");
    assert_shell("for key in number user views config; do"
                 "  lockedctl unlock --yes $key; [ $? = 2 ] || exit 1;"
                 "done",
                 0, "is not a lock");
    assert_int_equal(server_get_integer(server, "DBSIZE"), 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CTL_TEST(test_unlock_requires_confirmation),
        CTL_TEST(test_unlock_notifies_waiters),
        CTL_TEST(test_holder_change_during_prompt_cancels_unlock),
        CTL_TEST(test_unlock_rejects_data_keys),
    };
    return cmocka_run_group_tests(tests, set_up_suite, tear_down_suite);
}
