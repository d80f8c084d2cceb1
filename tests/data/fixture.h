/* What the suites of data objects share. */
#ifndef LOCKED_TESTS_DATA_FIXTURE_H
#define LOCKED_TESTS_DATA_FIXTURE_H

#include <locked/data.h>

#include "support/test.h"

extern struct deployment *deployment;

/* Returns `url` with `settings`, which may be NULL. Unless they set `timeout`, it is long enough
 * that a stalled machine fails no request. The caller frees the result. */
char *build_test_url(const char *url, const char *settings);

/* Sets LOCKED_URL, which children inherit, to build_test_url() of the deployment. */
void export_deployment_url(const char *settings);

/* Starts the deployment that the first argument names, or one server, and points LOCKED_URL at it.
 */
void fixture_start(int argc, char **argv, const struct deployment_options *options);

/* Shuts the client down, stops the deployment and returns `failures`. */
int fixture_stop(int failures);

/* Each test starts with empty servers. */
int flush_servers(void **state);
#define DATA_TEST(function) cmocka_unit_test_setup(function, flush_servers)

/* The server that has this key, which must exist unless there is only one. */
struct test_server *find_server_of_key(const char *key);
void execute_on_all_servers(const char *command);
long long sum_info_field(const char *info_field);

/* Shuts the process's client down, and configures it with build_test_url(). */
void reconfigure_client(const char *url, const char *settings);

/* Runs the function in a child that is forked without exec(), and returns its result. */
int run_forked(int (*function)(void *argument), void *argument);

/* ThreadSanitizer cannot follow the threads of such a child. */
void skip_unless_forkable(void);

/* Whether the value is this text, or absent for NULL. Frees the value. */
bool compare_and_free_value(struct locked_value *value, const char *text);

#define T(text) locked_text(text)

#define assert_status(call, expected)                                                              \
    do {                                                                                           \
        enum locked_status actual_status = (call);                                                 \
        if (actual_status != (expected))                                                           \
            fail_msg("%s: %s: %s", #call, locked_status_name(actual_status), locked_last_error()); \
    } while (0)

#define assert_ok(call) assert_status(call, LOCKED_OK)

#define assert_refused(call, cause)                  \
    do {                                             \
        assert_status(call, LOCKED_INVALID);         \
        assert_contains(locked_last_error(), cause); \
    } while (0)

/* These check a call that writes its result to `&value`, `&flag` or `&number`. */
#define assert_value(call, text)                           \
    do {                                                   \
        struct locked_value value;                         \
        assert_ok(call);                                   \
        assert_true(compare_and_free_value(&value, text)); \
    } while (0)

#define assert_flag(call, expected)       \
    do {                                  \
        bool flag = !(expected);          \
        assert_ok(call);                  \
        assert_int_equal(flag, expected); \
    } while (0)

#define assert_number(call, expected)          \
    do {                                       \
        int64_t number = ~(int64_t)(expected); \
        assert_ok(call);                       \
        assert_int_equal(number, expected);    \
    } while (0)

#define assert_stored(key, expected, ...) \
    assert_string_equal(server_get_text(find_server_of_key(key), __VA_ARGS__), expected)

#endif
