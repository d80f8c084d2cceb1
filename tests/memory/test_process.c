/* What shares the store of memory://, and what it refuses. */
#include "memory/subjects.h"

#include <locked/data.h>

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

TEST(a_prefix_separates_clients_and_the_store_outlives_them) {
    struct locked_client *client;
    assert_ok(locked_client_open("memory://?prefix=other:", &client));
    assert_ok(locked_lock("key", nullptr));
    assert_ok(locked_try_lock("key", WITH(.client = client, .at_least = HOUR_MS)));
    assert_ok(locked_unlock("key", WITH(.client = client)));
    assert_ok(locked_client_close(client, TEST_TIMEOUT_MS));
    assert_ok(locked_client_open("memory://?prefix=other:", &client));
    assert_busy(locked_try_lock("key", WITH(.client = client)));
    assert_ok(locked_client_close(client, TEST_TIMEOUT_MS));
}

static bool is_refused_as_child(enum locked_status status) {
    return status == LOCKED_INVALID && strstr(locked_last_error(), "forked child");
}

static bool is_every_call_refused(void) {
    struct locked_client *client;
    return !locked_still_held() && lock_order(1, nullptr) == -1 &&
           is_refused_as_child(locked_last_status()) && throttle_or_run(nullptr) == -1 &&
           is_refused_as_child(locked_test_reset()) && locked_configure("memory://") == LOCKED_OK &&
           is_refused_as_child(locked_try_lock("key", nullptr)) &&
           locked_client_open("memory://", &client) == LOCKED_OK &&
           is_refused_as_child(locked_try_lock("key", WITH(.client = client)));
}

static int check_forked_child(void *, int) {
    pid_t child = fork();
    if (child == 0)
        _exit(is_every_call_refused() ? 0 : 1);
    int status;
    REQUIRE(waitpid(child, &status, 0) == child);
    return status != 0;
}

TEST(a_forked_child_is_refused_and_its_parent_keeps_its_hold) {
    assert_ok(locked_lock("key", nullptr));
    assert_int_equal(check_forked_child(nullptr, 0), 0);
    assert_ok(locked_unlock("key", nullptr));
}

TEST(a_forked_child_is_refused_if_its_parent_never_used_the_store) {
    assert_int_equal(process_wait(child_start(check_forked_child, nullptr, 0)), 0);
}

TEST(data_objects_are_refused_by_name) {
    int64_t value;
    assert_status(locked_atomic_get((struct locked_object){.name = "counter"}, &value),
                  LOCKED_INVALID);
    assert_contains(locked_last_error(), "memory://");
}

TEST(lockedctl_refuses_the_store) {
    const char *const commands[] = {"list", "run key -- true", "doctor"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        char *command = format_string("'%s' %s 2>&1", LOCKEDCTL, commands[i]);
        FILE *output = popen(command, "re"); // NOLINT(bugprone-command-processor,cert-env33-c)
        char line[256] = "";
        assert_non_null(fgets(line, sizeof line, output));
        assert_int_not_equal(pclose(output), 0);
        assert_contains(line, "private to one process");
        free(command);
    }
}

TEST(a_redis_client_is_not_affected_by_the_testing_calls) {
    struct deployment *redis = deployment_start(DEPLOY_SINGLE, nullptr);
    struct locked_client *client;
    assert_ok(locked_client_open(redis->url, &client));
    assert_ok(locked_test_inject_status("*", LOCKED_BUSY, 1));
    assert_ok(locked_lock("key", WITH(.client = client, .lease = HOUR_MS)));
    assert_ok(locked_test_advance_clock(YEAR_MS));
    assert_status(locked_test_lose_lock("key"), LOCKED_NOT_OWNER);
    assert_true(locked_still_held());
    assert_ok(locked_unlock("key", WITH(.client = client)));
    assert_ok(locked_client_close(client, TEST_TIMEOUT_MS));

    size_t count;
    assert_ok(locked_configure(redis->url));
    assert_status(locked_test_inject_status("*", LOCKED_BUSY, 1), LOCKED_INVALID);
    assert_status(locked_test_lose_lock("key"), LOCKED_INVALID);
    assert_status(locked_test_advance_clock(1), LOCKED_INVALID);
    assert_status(locked_test_get_history(nullptr, 0, &count), LOCKED_INVALID);
    assert_status(locked_test_reset(), LOCKED_INVALID);
    assert_contains(locked_last_error(), "memory://");
    assert_ok(locked_shutdown(TEST_TIMEOUT_MS));
    deployment_stop(redis);
}
