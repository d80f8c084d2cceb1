/* Defines tests that register themselves before main(). */
#ifndef LOCKED_SUPPORT_TEST_REGISTRATION_H
#define LOCKED_SUPPORT_TEST_REGISTRATION_H

#include "support/test.h"

#define TEST(test_name)                                           \
    static void test_name(void **);                               \
    [[gnu::constructor]] static void register_##test_name(void) { \
        register_test(#test_name, test_name);                     \
    }                                                             \
    static void test_name(void **)

/* Each harness defines it, to add its own setup and teardown. */
void register_test(const char *test_name, CMUnitTestFunction test);

#endif
