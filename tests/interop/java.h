/* Test fixture: a Redis deployment, and a JVM with a Redisson client connected to it. */
#ifndef INTEROP_JAVA_H
#define INTEROP_JAVA_H

#include <locked/locked.h>

#include "peers/redisson.h"
#include "support/test.h"

#define assert_status(call, expected) \
    assert_string_equal(locked_status_name(call), locked_status_name(expected))
#define assert_ok(call) assert_string_equal((call) == LOCKED_OK ? "" : locked_last_error(), "")

extern struct deployment *deployment;
extern char *java_config;
extern bool java_is_sharded;
extern bool java_is_previous_version; /* Redisson 4.8 */

/* Starts peers/java/Remote.java, and waits until it is connected. */
struct peer start_jvm(const char *config);

void java_start(void);
void java_stop(void);

/* Sends a request to peers/java/Remote.java without waiting. It starts with the name of the Java
 * thread that runs it. */
[[gnu::format(printf, 1, 2)]] void java_begin(const char *format, ...);

/* Waits for the next result, which is valid until the next call. Stores the time at which Java got
 * it in `at_us`, unless that is nullptr. */
const char *java_finish(int64_t *at_us);

/* Sends a request and returns its result. */
#define java_call(...) (java_begin(__VA_ARGS__), java_finish(nullptr))

/* Counts the subscribed channels whose name contains `name`. `subcommand` is CHANNELS or
 * SHARDCHANNELS. */
long long count_channels(const char *subcommand, const char *name);

/* Waits until a channel whose name contains `name` has a subscriber, and then 100 ms more for the
 * waiter to block. Returns the number of scripts that ran in those 100 ms. */
long long wait_for_blocked_waiter(const char *name);

/* Asserts that in most handoffs a pub/sub message woke the waiter. Infrequent polling would exceed
 * the delay limit, and frequent polling the script limit. */
#define HANDOFF_COUNT 7
struct handoff {
    int64_t delay_us;
    long long scripts_while_blocked;
};
void assert_woken_by_message(const struct handoff handoffs[HANDOFF_COUNT]);

/* Returns a key name that no test has used. It is never freed. */
const char *make_unique_name(void);

/* Returns LOCKED_DEFAULTS with `wait` set to the test timeout. */
struct locked_options make_waiting_options(void);

/* Each runs one group of tests, and returns the number of failures. */
int run_exclusion_tests(void);
int run_lock_tests(void);
int run_fair_lock_tests(void);
int run_synchronizer_tests(void);
int run_data_tests(void);
int run_contention_tests(void);

#endif
