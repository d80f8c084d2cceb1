/* Runs the tests on one ZooKeeper server, and supplies main():
 *
 *     test_zookeeper_store [PATTERN]
 *
 * Each test has a chroot of its own, and two clients. `client_a` connects through the proxy. */
#ifndef LOCKED_ZOOKEEPER_STORE_FIXTURE_H
#define LOCKED_ZOOKEEPER_STORE_FIXTURE_H

#include "support/test_registration.h"

#include <stdatomic.h>
#include <stdlib.h>

#include <locked/locked.h>

#include "support/zookeeper.h"

extern struct zookeeper_ensemble *ensemble;
extern struct fault_proxy *proxy;
extern struct locked_client *client_a, *client_b;
extern char chroot_path[32];

/* `credentials` is "" or "user:password@". Free the text. */
char *format_url(int port, const char *credentials, const char *settings);

/* The fixture closes it after the test. */
struct locked_client *open_client(int port, const char *credentials, const char *settings);

/* Of the keys and their children. */
int count_nodes(void);
int count_children(const char *key);

/* The defaults, with a wait that outlasts any delay. Later arguments override members. */
#pragma GCC diagnostic ignored "-Woverride-init"
#define OPTIONS(test_client, ...)                                    \
    (&(struct locked_options){.size = sizeof(struct locked_options), \
                              .wait = TEST_TIMEOUT_MS,               \
                              .lease = LOCKED_RENEWED,               \
                              .reentrant = true,                     \
                              .cost = 1,                             \
                              .client = (test_client),               \
                              __VA_ARGS__})

#define assert_status(call, expected) check_status(call, expected, __FILE__, __LINE__)
#define assert_ok(call) assert_status(call, LOCKED_OK)
void check_status(enum locked_status status, enum locked_status expected, const char *file,
                  int line);

#endif
