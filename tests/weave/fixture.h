/* What the bodies in fixtures/ saw of the suite's server while they ran. */
#ifndef LOCKED_WEAVE_FIXTURE_H
#define LOCKED_WEAVE_FIXTURE_H

#include "support/test.h"

#include "fixtures/subjects.h"

struct fixture {
    struct test_server *server;
    int bodies_run;
    char keys[256]; /* in Redis during the latest observe() */
    long long ttl;
    char trace[32];
};

extern struct fixture fixture;

/* For cmocka. Every test starts with an empty server. */
int reset_fixture(void **state);
#define WOVEN_TEST(test) cmocka_unit_test_setup(test, reset_fixture)

int run_key_tests(void);
int run_shape_tests(void);

#endif
