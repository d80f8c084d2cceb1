/* A password_file that changes while the client runs. */
#include <unistd.h>

#include "harness.h"

static struct fixture {
    struct test_server *server;
    char *path;
    struct client *client;
} fixture;

static void write_password(const char *password) {
    FILE *file = fopen(fixture.path, "we");
    REQUIRE(file != nullptr && fputs(password, file) >= 0 && fclose(file) == 0);
}

/* The path is relative, and the process then changes its directory, as a daemon does. */
static int set_up(void **) {
    fixture.server =
        server_start(&(struct test_server_options){.config = "user app on >first ~* &* +@all"});
    fixture.path = format_string("%s/password", fixture.server->directory);
    write_password("first\n");
    REQUIRE(chdir(fixture.server->directory) == 0);
    fixture.client = client_open(fixture.server->url, "user=app&password_file=password");
    REQUIRE(chdir("/") == 0);
    return succeeded(add(fixture.client, "n", "1", 0)) ? 0 : -1;
}

static int tear_down(void **) {
    client_close(fixture.client);
    server_stop(fixture.server);
    free(fixture.path);
    return 0;
}

static void assert_reconnects(int64_t expected) {
    server_execute(fixture.server, "CLIENT KILL USER app");
    assert_result(add(fixture.client, "n", "1", REQUEST_IDEMPOTENT), expected);
}

static void each_login_reads_the_file(void **) {
    server_execute(fixture.server, "ACL SETUSER app resetpass >second");
    write_password("second");
    assert_reconnects(2);
}

static void the_file_may_change_before_the_server(void **) {
    write_password("");
    assert_reconnects(2);
    write_password("second");
    assert_reconnects(3);
    server_execute(fixture.server, "ACL LOG RESET");
    assert_becomes_true(server_get_integer(fixture.server, "ACL LOG") >
                        0); /* an AUTH on the open connection */
    assert_result(add(fixture.client, "n", "1", 0), 4);
    server_execute(fixture.server, "ACL SETUSER app resetpass >second");
    assert_reconnects(5);
}

static void open_connections_log_in_again(void **) {
    struct error error;
    struct test_listener subscriber;
    init_listener(&subscriber, "news", "hello");
    start_listener(fixture.client, &subscriber);
    struct redis_node *node =
        locked_redis_find_node(fixture.client->redis, to_bytes("n"), NEVER, &error);
    struct redis_connection *connection = locked_connection_open(node, NEVER, &error);
    assert_true(locked_connection_is_usable(connection));
    struct test_request call;
    init_command_request(&call, 0, ARGUMENTS("CLIENT", "ID"));
    assert_true(run_request(fixture.client, &call));
    int64_t client_id = call.request.integer;

    server_execute(fixture.server, "ACL SETUSER app resetpass >second");
    write_password("second");
    assert_becomes_true(subscriber.event_counts[LISTEN_ACTIVE] == 2);
    assert_int_equal(server_get_integer(fixture.server, "PUBLISH news hello"), 1);
    assert_false(locked_connection_is_usable(connection));
    assert_becomes_true(strstr(
        server_get_text(fixture.server, "CLIENT LIST ID %lld", (long long)client_id), "cmd=auth"));
    locked_connection_close(connection);
    close_listener(fixture.client, &subscriber);
}

static void the_sentinels_file_is_read_again(void **) {
    struct deployment *deployment = deployment_start(DEPLOY_SENTINEL, nullptr);
    struct test_server *sentinel = deployment->sentinels[0];
    char *settings = format_string("topology=sentinel&master_name=" SENTINEL_MASTER_NAME
                                   "&sentinel_user=app&sentinel_password_file=%s",
                                   fixture.path);
    struct client *client = client_open(sentinel->url, settings);
    server_execute(sentinel, "ACL SETUSER app on >second +@all");
    assert_refused(add(client, "n", "1", 0).error, "WRONGPASS");
    write_password("second");
    assert_result(add(client, "n", "1", 0), 1);
    client_close(client);
    free(settings);
    deployment_stop(deployment);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(each_login_reads_the_file),
        TEST(the_file_may_change_before_the_server),
        TEST(open_connections_log_in_again),
        TEST(the_sentinels_file_is_read_again),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
