/* locked_set_credentials_provider(), against a server whose ACL user gets one token at a time. */
#include <stdio.h>

#include "topology/fixture.h"

#define TOKEN_PREFIX "hunter2-"
static constexpr int LIFETIME_MS = 900;

enum provider_mode {
    PROVIDER_WORKS,
    PROVIDER_FAILS,
    PROVIDER_BLOCKS,
    PROVIDER_BLOCKS_FIRST_CALL,
    PROVIDER_BLOCKS_LATER_CALLS,
    PROVIDER_GIVES_WRONG_TOKEN,
    PROVIDER_DECLINES
};

static struct provider {
    _Atomic enum provider_mode mode;
    _Atomic int64_t lifetime_ms;
    atomic_int call_count, running_count;
    pthread_mutex_t mutex; /* keeps `server` valid during a call */
    struct test_server *server;
} provider = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static bool is_call_blocked(enum provider_mode mode, int serial) {
    return mode == PROVIDER_BLOCKS ||
           mode == (serial == 1 ? PROVIDER_BLOCKS_FIRST_CALL : PROVIDER_BLOCKS_LATER_CALLS);
}

static bool issue_token(struct locked_credentials *credentials, struct provider *state) {
    int serial = ++state->call_count;
    WAIT_UNTIL(!is_call_blocked(state->mode, serial));
    enum provider_mode mode = state->mode;
    if (mode == PROVIDER_DECLINES)
        return true;
    REQUIRE(strcmp(credentials->host, "127.0.0.1") == 0);
    snprintf(credentials->user, sizeof credentials->user, "app");
    snprintf(credentials->password, sizeof credentials->password, TOKEN_PREFIX "%d", serial);
    credentials->expires_in_ms = state->lifetime_ms;
    pthread_mutex_lock(&state->mutex);
    if (mode != PROVIDER_FAILS && mode != PROVIDER_GIVES_WRONG_TOKEN && state->server != nullptr)
        server_execute(state->server, "ACL SETUSER app resetpass >%s", credentials->password);
    pthread_mutex_unlock(&state->mutex);
    return mode != PROVIDER_FAILS;
}

static bool provide_token(struct locked_credentials *credentials, void *context) {
    struct provider *state = context;
    state->running_count++;
    bool succeeded = issue_token(credentials, state);
    state->running_count--;
    return succeeded;
}

static void set_provider_server(struct test_server *target) {
    pthread_mutex_lock(&provider.mutex);
    provider.server = target;
    pthread_mutex_unlock(&provider.mutex);
}

static void start_provider(enum provider_mode mode, int64_t lifetime_ms, const char *settings) {
    server_execute(server, "ACL SETUSER app on ~* &* +@all");
    set_provider_server(server);
    provider.mode = mode;
    provider.lifetime_ms = lifetime_ms;
    provider.call_count = 0;
    locked_set_credentials_provider(provide_token, &provider);
    reconfigure(server->url, settings);
}

static void stop_provider(void) {
    locked_set_credentials_provider(nullptr, nullptr);
    set_provider_server(nullptr);
    provider.mode = PROVIDER_FAILS;
    /* A call that is still blocked would otherwise change the next test's password. */
    assert_becomes_true(provider.running_count == 0);
}

TEST(open_connections_log_in_with_each_token_and_keep_their_holds) {
    start_provider(PROVIDER_WORKS, LIFETIME_MS, LONG_WATCHDOG);
    assert_ok(locked_lock("key", WITH()));
    assert_contains(server_get_text(server, "CLIENT LIST"), "user=app");
    /* Only a new login puts AUTH last on a connection that has run a script. */
    assert_becomes_true(provider.call_count >= 4 &&
                        strstr(server_get_text(server, "CLIENT LIST"), "cmd=auth") != nullptr);
    server_execute(server, "CLIENT KILL USER app");
    wait_for_renewal("lock:key");
    assert_ok(locked_unlock("key", nullptr));
    assert_int_equal(count_losses(), 0);
    stop_provider();
}

static void assert_renewals_continue(enum provider_mode mode) {
    start_provider(PROVIDER_WORKS, LIFETIME_MS, LONG_WATCHDOG);
    assert_ok(locked_lock("key", WITH()));
    provider.mode = mode;
    for (int i = 0; i < 3; i++)
        wait_for_renewal("lock:key");
    assert_true(provider.call_count > 1);
    assert_ok(locked_unlock("key", nullptr));
    assert_ok(locked_shutdown(LONG_WAIT_MS));
    stop_provider();
}

TEST(a_blocked_provider_delays_neither_renewals_nor_a_shutdown) {
    assert_renewals_continue(PROVIDER_BLOCKS);
}

TEST(a_call_that_never_returns_is_replaced) {
    start_provider(PROVIDER_BLOCKS_FIRST_CALL, 0, "timeout=1000");
    assert_ok(locked_lock("key", WITH()));
    assert_true(was_logged("has not returned within 1000 ms"));
    assert_ok(locked_unlock("key", nullptr));
    stop_provider();
}

TEST(the_result_of_a_replaced_call_is_used) {
    start_provider(PROVIDER_BLOCKS, 0, "timeout=1000");
    struct attempt *waiter = start_attempt(locked_lock, "key", AS(local_peer));
    assert_becomes_true(provider.call_count >= 2);
    provider.mode = PROVIDER_BLOCKS_LATER_CALLS;
    assert_ok(join_attempt(waiter));
    assert_ok(locked_unlock("key", AS(local_peer)));
    stop_provider();
}

/* The second call is due after 2 s, and without the rejection the third would be after an hour. */
TEST(a_token_that_an_open_connection_cannot_log_in_with_is_replaced) {
    start_provider(PROVIDER_WORKS, 6000, nullptr);
    assert_ok(locked_lock("key", WITH()));
    provider.lifetime_ms = 3 * 3600 * 1000;
    provider.mode = PROVIDER_GIVES_WRONG_TOKEN;
    int call_count = provider.call_count;
    assert_becomes_true(provider.call_count >= call_count + 2);
    assert_ok(locked_unlock("key", nullptr));
    stop_provider();
}

TEST(an_empty_password_after_a_token_restores_the_login_of_the_url) {
    server_execute(server, "ACL SETUSER other on >secret ~* &* +@all");
    start_provider(PROVIDER_WORKS, LIFETIME_MS, "user=other&password=secret");
    assert_ok(locked_lock("key", WITH()));
    provider.mode = PROVIDER_DECLINES;
    assert_becomes_true(strstr(server_get_text(server, "CLIENT LIST"), "user=other") != nullptr);
    assert_ok(locked_unlock("key", nullptr));
    stop_provider();
}

TEST(a_failing_provider_is_logged_and_delays_no_renewal) {
    assert_renewals_continue(PROVIDER_FAILS);
    assert_true(was_logged("credentials provider returned false"));
    assert_false(was_logged(TOKEN_PREFIX));
}

TEST(a_failing_provider_is_an_outage) {
    start_provider(PROVIDER_FAILS, 0, nullptr);
    assert_status(locked_try_lock("key", WITH()), LOCKED_UNAVAILABLE);
    assert_contains(locked_last_error(), "credentials provider failed");
    provider.mode = PROVIDER_WORKS;
    assert_ok(locked_lock("key", WITH()));
    assert_ok(locked_unlock("key", nullptr));
    stop_provider();
}

TEST(a_rejected_token_is_never_shown_and_is_replaced) {
    start_provider(PROVIDER_GIVES_WRONG_TOKEN, 0, nullptr);
    assert_status(locked_try_lock("key", WITH()), LOCKED_UNAVAILABLE);
    assert_contains(locked_last_error(), "WRONGPASS");
    assert_null(strstr(locked_last_error(), TOKEN_PREFIX));
    provider.mode = PROVIDER_WORKS;
    assert_becomes_true(locked_try_lock("key", WITH()) == LOCKED_OK);
    assert_ok(locked_unlock("key", nullptr));
    assert_false(was_logged(TOKEN_PREFIX));
    stop_provider();
}

TEST(an_empty_password_keeps_the_login_of_the_url) {
    server_execute(server, "ACL SETUSER other on >secret ~* &* +@all");
    start_provider(PROVIDER_DECLINES, 0, "user=other&password=secret");
    assert_ok(locked_lock("key", WITH()));
    assert_contains(server_get_text(server, "CLIENT LIST"), "user=other");
    assert_int_equal(provider.call_count, 1);
    assert_ok(locked_unlock("key", nullptr));
    stop_provider();
}

/* A call outlives its client. The count exceeds the number of threads that open connections. */
TEST(blocked_calls_of_closed_clients_do_not_prevent_connections) {
    constexpr int CLIENT_COUNT = 70;
    start_provider(PROVIDER_BLOCKS, 0, nullptr);
    char *url = format_string("redis://127.0.0.1:%d?timeout=10", server->port);
    for (int i = 0; i < CLIENT_COUNT; i++) {
        struct locked_client *client;
        assert_ok(locked_client_open(url, &client));
        assert_status(locked_try_lock("key", WITH(.client = client)), LOCKED_UNAVAILABLE);
        assert_ok(locked_client_close(client, 0));
    }
    free(url);
    locked_set_credentials_provider(nullptr, nullptr);
    assert_ok(locked_lock("key", WITH()));
    assert_ok(locked_unlock("key", nullptr));
    stop_provider();
}
