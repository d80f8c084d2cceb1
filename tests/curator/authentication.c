/* With digest authentication and creator-only ACLs, the same credentials share locks across the
 * languages, and other credentials get an error. */
#include "curator/fixture.h"

#include <stdlib.h>

#define CREDENTIALS "shop:secret"
#define WRONG_CREDENTIALS "shop:wrong"

static struct locked_options open_client(const char *credentials) {
    struct locked_options options = make_options(LOCKED_EXCLUSIVE, 0);
    char *url = format_url(credentials);
    assert_ok(locked_client_open(url, &options.client));
    free(url);
    return options;
}

static void test_same_credentials_exclude_each_other(void **) {
    const char *key = make_unique_key();
    struct locked_options options = open_client(CREDENTIALS);
    connect_java(&jvm, TEST_TIMEOUT_MS, CREDENTIALS);
    assert_ok(locked_lock(key, &options));
    assert_string_equal(acquire_in_java("lock", key, 0), "false");
    assert_ok(locked_unlock(key, &options));
    assert_string_equal(acquire_in_java("lock", key, 0), "true");
    assert_status(locked_lock(key, &options), LOCKED_BUSY);
    release_in_java("lock", key);
    assert_ok(locked_client_close(options.client, TEST_TIMEOUT_MS));
}

static void test_java_with_other_credentials_is_refused(void **) {
    const char *key = make_unique_key();
    struct locked_options options = open_client(CREDENTIALS);
    assert_ok(locked_lock(key, &options));
    for (int i = 0; i < 2; i++) {
        connect_java(&jvm, TEST_TIMEOUT_MS, i == 0 ? WRONG_CREDENTIALS : "");
        assert_string_equal(acquire_in_java("lock", key, 0), "NoAuthException");
    }
    assert_ok(locked_unlock(key, &options));
    assert_ok(locked_client_close(options.client, TEST_TIMEOUT_MS));
}

static void test_c_with_other_credentials_is_refused(void **) {
    const char *key = make_unique_key();
    connect_java(&jvm, TEST_TIMEOUT_MS, CREDENTIALS);
    assert_string_equal(acquire_in_java("lock", key, 0), "true");
    for (int i = 0; i < 2; i++) {
        struct locked_options options = open_client(i == 0 ? WRONG_CREDENTIALS : "");
        enum locked_status status = locked_lock(key, &options);
        assert_true(status != LOCKED_OK && status != LOCKED_BUSY);
        assert_contains(locked_last_error(), "password");
        assert_ok(locked_client_close(options.client, TEST_TIMEOUT_MS));
    }
    release_in_java("lock", key);
}

int run_authentication_tests(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_same_credentials_exclude_each_other),
        cmocka_unit_test(test_java_with_other_credentials_is_refused),
        cmocka_unit_test(test_c_with_other_credentials_is_refused),
    };
    return cmocka_run_group_tests_name("authentication", tests, nullptr, nullptr);
}
