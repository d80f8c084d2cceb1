/* A fixture: one server, a fault proxy before it, and a client that is connected through that. */
#ifndef LOCKED_TESTS_REDIS_PROXY_FIXTURE_H
#define LOCKED_TESTS_REDIS_PROXY_FIXTURE_H

#include "harness.h"

struct proxy_fixture {
    struct test_server *server;
    struct fault_proxy *proxy;
    struct client *client;
};

int set_up_proxy_fixture(void **state);
int tear_down_proxy_fixture(void **state);

#define PROXY_FIXTURE_TEST(test) \
    cmocka_unit_test_setup_teardown(test, set_up_proxy_fixture, tear_down_proxy_fixture)

#endif
