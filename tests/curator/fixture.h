/* Test fixture: a ZooKeeper server, and a JVM with a Curator client connected to it. */
#ifndef CURATOR_FIXTURE_H
#define CURATOR_FIXTURE_H

#include <locked/locked.h>
#include <stdatomic.h>

#include "peers/peer.h"
#include "support/test.h"
#include "support/zookeeper.h"

#define CHROOT "/app"
#define PREFIX "lock:" /* the default */

#define assert_status(call, expected) \
    assert_string_equal(locked_status_name(call), locked_status_name(expected))
#define assert_ok(call) assert_string_equal((call) == LOCKED_OK ? "" : locked_last_error(), "")

extern struct zookeeper_ensemble *ensemble;
extern struct peer jvm; /* runs peers/java/CuratorRemote.java */

/* Replaces the client of `peer`. `credentials` is "user:password", or "". */
void connect_java(struct peer *peer, int session_timeout_ms, const char *credentials);

/* The URL of the same server and chroot. Free it. */
char *format_url(const char *credentials);

/* Sends a request to the Java thread `thread`. `kind` is "lock", "read" or "write". */
void begin_java_acquire(struct peer *peer, const char *thread, const char *kind, const char *key,
                        int wait_ms);

/* Whether a reply has arrived since the last peer_receive(). */
bool has_reply(const struct peer *peer);

/* These run on the Java thread "main". The result is "true", "false" or an exception's name. */
const char *acquire_in_java(const char *kind, const char *key, int wait_ms);
void release_in_java(const char *kind, const char *key);

struct locked_options make_options(enum locked_mode mode, int64_t wait_ms);

/* A C thread that waits for a lock, and releases it at once. Its task's result is the status. */
struct c_waiter {
    const char *key;
    struct locked_options options;
    atomic_bool has_entered;
};
struct task *start_c_waiter(struct c_waiter *waiter);

/* The holders and waiters of `key`. */
int count_queue_nodes(const char *key);

/* Whether a client watches a node whose path contains `text`. */
bool is_watched(const char *text);

/* Waits until `key` has `node_count` holders and waiters, and a watch shows that one is blocked. */
void wait_for_queue(const char *key, int node_count);

/* Returns a key that no test has used. It is never freed. */
const char *make_unique_key(void);

/* Each runs one group of tests, and returns the number of failures. */
int run_exclusion_tests(void);
int run_queue_tests(void);
int run_authentication_tests(void);
int run_contention_tests(void);

#endif
