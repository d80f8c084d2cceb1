/* Test fixture that runs lockedctl from a shell, in a scratch directory. */
#ifndef LOCKED_TESTS_CTL_TEST_H
#define LOCKED_TESTS_CTL_TEST_H

#include <jansson.h>

#include "support/test.h"

/* At the start of each CTL_TEST(), this server is empty and LOCKED_URL points to it. */
extern struct test_server *server;

int set_up_suite(void **state);
int tear_down_suite(void **state);
int set_up_test(void **state);
#define CTL_TEST(test) cmocka_unit_test_setup(test, set_up_test)

/* A URL setting for a cluster, Sentinel or a replicated pair. Discovery gives each server a quarter
 * of `timeout`, and a command that inspects keys does not repeat a failed discovery. */
#define LONG_TIMEOUT "timeout=9000"

/* Runs `script` with sh in the background. Its stdout and stderr go to the file "output". */
pid_t start_shell(const char *script);

/* Runs `script` as start_shell() does, waits for it, and returns its exit status. */
int run_shell(const char *script);

/* The stdout and stderr of the latest script. Valid until the next call. */
const char *get_output(void);

/* The same output parsed as JSON. Valid until the next call. */
json_t *get_json_output(void);

/* Checks that `value` has the members that the JSON object `expected` lists. */
void assert_members(json_t *value, const char *expected);

/* Runs `script`, and asserts its exit status and that its output contains `expected_text`. */
void assert_shell(const char *script, int status, const char *expected_text);

#define JAVA_CLIENT "0b9d6c1e-52f7-4a38-9c41-7e3d2a5f8b60"
#define JAVA_OWNER JAVA_CLIENT ":42"

/* Writes the Redis key `name` as Redisson does for an RLock held by JAVA_OWNER. */
void create_java_lock(struct test_server *target_server, const char *name);

json_t *get_first_holder(json_t *entry);

/* Waits until a script has written a process id to `path`, and returns it. */
pid_t wait_for_pid_file(const char *path);
bool is_running(pid_t pid);

#endif
