/* What the cache suites share. */
#ifndef LOCKED_TESTS_CACHE_SUITE_H
#define LOCKED_TESTS_CACHE_SUITE_H

#include "../data/fixture.h"
#include "cached_functions.h"

/* Each test begins with an empty store and a price of 10. */
#define CACHE_TEST(function) cmocka_unit_test_setup(function, suite_reset)
int suite_reset(void **state);

#define MEMORY_URL "memory://"

/* The first and the last call of main(). The program's argument is a deployment, or "memory". */
void suite_start(int argc, char **argv);
int suite_stop(int failures);

/* Replaces suite_start() in a suite that runs only on memory://. */
void start_memory_suite(void);

/* False on memory://, where `deployment` is NULL. */
bool is_on_redis(void);

/* Shuts the process's client down, and configures it with the suite's URL. */
void restart_client(void);

/* price(1), with the signature of a task or a child. */
int call_price(void *argument, int index);

/* Whether a caller has seen another one's computation of `key`. */
bool is_ticket_contended(const char *key);

#endif
