/* Annotated functions and helpers for the outcome suite. Each function calls `body`, which may be
 * NULL, and returns 0, or -1 if it was refused. No lock waits, and each rate is 2 an hour. */
#ifndef LOCKED_OUTCOME_SUBJECTS_H
#define LOCKED_OUTCOME_SUBJECTS_H

#include "integration/fixture/actors.h"

#include <locked/testing.h>

static constexpr int64_t HOUR_MS = INT64_C(3600) * 1000;

typedef void test_body(void);

int lock_order(long id, test_body *body);               /* "order:%ld" */
int lock_accounts(long from, long to, test_body *body); /* "account:%ld" twice */
int lock_name(const char *name, test_body *body);       /* "%s" */
int throttle_then_lock(long id, test_body *body);       /* "api:%ld", "order:%ld" */
int lock_then_throttle(long id, test_body *body);       /* "order:%ld", "api:%ld" */
int evict_then_lock(long id, test_body *body);          /* "price:%ld", "order:%ld" */

/* CACHED takes no function pointer. */
struct cached_body {
    test_body *body;
};
int cache_then_lock(long id, const struct cached_body *cached); /* "price:%ld", "order:%ld" */

/* "order:%ld". Its `fail` expression is refused a lock of "other". */
int lock_with_nested_failure(long id);

/* "api", and "api" again with a rate of 1. */
int throttle_twice(void);

/* Frees `key` from another client, so that the holder's engine has to detect the loss. */
void remove_lock(const char *key);

/* A test_body after which the thread has lost "order:1". */
void lose_order(void);

/* Waits for at most `timeout_ms`. */
bool is_readable(int fd, int timeout_ms);

#endif
