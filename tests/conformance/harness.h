/* Runs the conformance tests on one store, and supplies main():
 *
 *     test_conformance_STORE [VARIANT [PATTERN]]
 *
 * Every test runs twice: with requests sent by call(), and by submit(). It gets two newly opened
 * clients of the store and an unused name. Call all of this from the main thread. */
#ifndef LOCKED_CONFORMANCE_HARNESS_H
#define LOCKED_CONFORMANCE_HARNESS_H

#include "support/test_registration.h"

#include <stdatomic.h>

#include "conformance/store_fixture.h"

#define SKIP_IF(condition) \
    do {                   \
        if (condition)     \
            skip();        \
    } while (0)

/* For a condition that holds only during a waiter's turn, whose duration no request can set. Skips
 * the test if the condition is false and the turn, which began after `start_ms`, may have ended. */
#define assert_during_turn(condition, start_ms)                              \
    do {                                                                     \
        if (!(condition)) {                                                  \
            SKIP_IF(get_time_ms() - (start_ms) >= STORE_RESERVATION_MS - 1); \
            fail_msg("false during the turn: %s", #condition);               \
        }                                                                    \
    } while (0)

enum {
    LONG_TTL_MS = 600000, /* outlasts any test */
    SHORT_TTL_MS = 60
};

extern struct store_fixture fixture;
extern struct store *store_a, *store_b;

/* The name in every request. Changing it starts from an empty state. */
extern char name[128];
void change_name(void);

/* Closes store_a and opens another client in its place. */
void reopen_store_a(void);

/* An owner id, and what the store has returned for it. */
struct owner {
    struct store *store;
    enum store_kind kind;
    uint64_t serial; /* even, and above all earlier ones */
    uint64_t handle;
    uint64_t deduplication_id; /* unique, unless the test changes it */
};

/* Valid until the test ends. Skips the test if the store does not support `kind`. */
struct owner *create_owner(struct store *store, enum store_kind kind);

/* The request has exactly the scratch size that the store asks for. Its result is not zeroed. */
struct store_request *create_request(const struct owner *owner, enum store_operation operation,
                                     struct store_parameters parameters);
void free_request(struct store_request *request);

/* Runs a list of requests in the current mode, and returns when all are done. */
void run_requests(struct store *store, struct store_request *requests);

/* Makes the rest of the test use submit(). */
void use_submit(void);

struct store_result send_request(struct owner *owner, enum store_operation operation,
                                 struct store_parameters parameters);

/* The arguments after `operation` override these parameters. */
#pragma GCC diagnostic ignored "-Woverride-init"
#define PARAMETERS(...)         \
    ((struct store_parameters){ \
        .ttl_ms = LONG_TTL_MS, .limit = 1, .amount = 1, .window_ms = LONG_TTL_MS, __VA_ARGS__})
#define SEND(owner, operation, ...) send_request(owner, operation, PARAMETERS(__VA_ARGS__))

/* These evaluate to the result. */
#define assert_accepted(result) check_outcome(result, STORE_ACCEPTED, __FILE__, __LINE__)
#define assert_rejected(result) check_outcome(result, STORE_REJECTED, __FILE__, __LINE__)
struct store_result check_outcome(struct store_result result, enum store_outcome expected,
                                  const char *file, int line);

/* A new owner, whose ACQUIRE with the default parameters was accepted. */
struct owner *create_holder(struct store *store, enum store_kind kind);

/* Whether an ACQUIRE by a new owner of store_b is accepted. If so, it is rolled back. */
bool can_acquire(enum store_kind kind);

/* Iterates over the supported kinds from STORE_EXCLUSIVE to `last`, each with a new name. */
#define FOR_EACH_KIND_UP_TO(kind, last) \
    for (enum store_kind kind = 0; select_kind(&(kind), last); (kind)++)
#define FOR_EACH_LOCK_KIND(kind) FOR_EACH_KIND_UP_TO(kind, STORE_WRITE)
#define FOR_EACH_LEASED_KIND(kind) FOR_EACH_KIND_UP_TO(kind, STORE_LIMIT)
bool select_kind(enum store_kind *kind, enum store_kind last);

bool is_supported(enum store_kind kind);

/* A kind whose ACQUIRE is rejected while `kind` is held. */
static inline enum store_kind get_conflicting_kind(enum store_kind kind) {
    return kind == STORE_READ ? STORE_WRITE : kind;
}

/* A subscription that counts its events by type. */
struct event_counter {
    struct store_subscription subscription;
    struct store *store;
    char name[sizeof name];
    _Atomic uint64_t head_serial; /* of the latest event */
    atomic_int counts[STORE_EVENT_CLOSED + 1];
};

/* Returns once the subscription is active, unless the store lacks notifications. Valid until the
 * test ends. */
struct event_counter *subscribe(struct store *store, enum store_kind kind, uint64_t waiter_serial);

#endif
