/* Results that are too large for the event loop's connection, and an outage after their body. */
#include <stdlib.h>

#include "suite.h"

constexpr size_t RESULT_SIZE = (size_t)1 << 20;

static struct fault_proxy *proxy;
static char text[RESULT_SIZE + 1];

static void begin_outage(void) {
    proxy_refuse(proxy);
}

static void assert_echo(const char *id, enum locked_status expected_status) {
    char *result = echo(id, text);
    assert_status(locked_last_status(), expected_status);
    assert_true(strcmp(result, text) == 0);
    free(result);
}

/* The body of "b" calls this, so that both records are claimed before the outage. */
static void echo_before_outage(void) {
    body_callback = begin_outage;
    assert_echo("a", LOCKED_LOST);
}

static void create_two_pending_results(void) {
    proxy_clear_faults(proxy);
    reconfigure_client(proxy_get_url(proxy), nullptr);
    body_callback = echo_before_outage;
    assert_echo("b", LOCKED_LOST);
}

static bool has_result(const char *id) {
    return server_get_integer(deployment->nodes[0], "HEXISTS lock:idempotent:charge:%s result", id);
}

static void large_results_are_stored_after_an_outage(void **) {
    create_two_pending_results();
    proxy_clear_faults(proxy);
    assert_becomes_true(has_result("a") && has_result("b"));
    assert_echo("a", LOCKED_OK);
    assert_echo("b", LOCKED_OK);
    assert_int_equal(ledger->run_count, 2);
}

static void a_shutdown_is_busy_until_the_results_are_stored(void **) {
    create_two_pending_results();
    assert_status(locked_shutdown(0), LOCKED_BUSY);
    assert_contains(locked_last_error(), "IDEMPOTENT");
    proxy_clear_faults(proxy);
    assert_ok(locked_shutdown(TEST_TIMEOUT_MS));
    assert_true(has_result("a") && has_result("b"));
}

static void a_reconfigured_client_stores_the_pending_results(void **) {
    create_two_pending_results();
    assert_ok(locked_configure(deployment->url));
    assert_becomes_true(has_result("a") && has_result("b"));
    proxy_clear_faults(proxy); /* the former URL has them pending too */
    assert_ok(locked_shutdown(TEST_TIMEOUT_MS));
}

static void the_former_store_gets_the_pending_results(void **) {
    create_two_pending_results();
    assert_ok(locked_configure("memory://"));
    proxy_clear_faults(proxy);
    assert_becomes_true(has_result("a") && has_result("b"));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        IDEMPOTENCY_TEST(large_results_are_stored_after_an_outage),
        IDEMPOTENCY_TEST(a_shutdown_is_busy_until_the_results_are_stored),
        IDEMPOTENCY_TEST(a_reconfigured_client_stores_the_pending_results),
        IDEMPOTENCY_TEST(the_former_store_gets_the_pending_results),
    };
    memset(text, 'x', RESULT_SIZE);
    start_suite(argc, argv);
    proxy = proxy_start(deployment->nodes[0]->port);
    int failure_count = cmocka_run_group_tests(tests, nullptr, nullptr);
    proxy_stop(proxy);
    return stop_suite(failure_count);
}
