/* The Redis layer on its own, without locks on top. */
#ifndef LOCKED_TESTS_REDIS_HARNESS_H
#define LOCKED_TESTS_REDIS_HARNESS_H

#include "support/test.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/bytes.h"
#include "core/event_loop.h"
#include "redis/dedicated_connection.h"
#include "redis/pubsub/pubsub.h"
#include "test_lua.h"

struct client {
    struct settings settings;
    struct redis *redis;
};

/* `settings` may be NULL; the timeout is long unless they give one. Ends the process if the client
 * cannot be opened. */
struct client *client_open(const char *url, const char *settings);
void client_close(struct client *client);

/* The error from opening a client, which must fail. */
struct error get_open_error(const char *url, const char *settings);

/* A request with storage for its keys and arguments. It must not move. */
struct test_request {
    struct redis_request request;
    struct locked_bytes arguments[8];
    char key[64];
    struct client *client;
    atomic_bool done;
};

void init_script_request(struct test_request *call, const struct redis_script *script,
                         const char *key, const char *argument, unsigned flags);
/* The second argument, if any, is the key. */
void init_command_request(struct test_request *call, unsigned flags, const char *const *arguments);
#define ARGUMENTS(...) ((const char *const[]){__VA_ARGS__, nullptr})

/* With the client's timeout. */
bool run_request(struct client *client, struct test_request *call);
bool run_request_within(struct client *client, struct test_request *call, int64_t ms);
void submit_requests(struct client *client, struct test_request *calls, size_t count);

/* Runs add.lua, and gives the request with its results alone. */
struct redis_request add(struct client *client, const char *key, const char *amount,
                         unsigned flags);
bool succeeded(struct redis_request request);

#define assert_result(call, expected)                  \
    do {                                               \
        struct redis_request result = (call);          \
        if (!succeeded(result))                        \
            fail_msg("failed: %s", result.error.text); \
        assert_int_equal(result.integer, expected);    \
    } while (0)

#define assert_failure(outcome, expected_status, expected_transient, part) \
    do {                                                                   \
        struct error seen = (outcome);                                     \
        assert_int_equal(seen.status, expected_status);                    \
        assert_contains(seen.text, part);                                  \
        assert_int_equal(seen.transient, expected_transient);              \
    } while (0)

#define assert_outage(error, part) assert_failure(error, LOCKED_UNAVAILABLE, true, part)
#define assert_refused(error, part) assert_failure(error, LOCKED_UNAVAILABLE, false, part)
#define assert_invalid(error, part) assert_failure(error, LOCKED_INVALID, false, part)

/* A listener that counts its events. */
struct test_listener {
    struct redis_listener listener;
    const char *expected; /* other messages are not counted */
    atomic_int event_counts[LISTEN_CLOSED + 1];
    atomic_bool active;
};

void init_listener(struct test_listener *subscriber, const char *channel, const char *expected);
void start_listener(struct client *client,
                    struct test_listener *subscriber); /* and waits until it is active */
void close_listener(struct client *client, struct test_listener *subscriber);

#endif
