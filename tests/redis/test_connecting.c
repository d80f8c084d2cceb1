/* Addresses, logins, TLS, and the checks on a server. */
#include "harness.h"

#include <dlfcn.h>
#include <netdb.h>
#include <unistd.h>

#define PASSWORD "0pensesame"

static atomic_bool lookups_hang;

/* As libc's own locks, which a lookup holds for a moment and fork() copies as they are. */
static atomic_bool holds_libc_lock;
static atomic_bool lookup_began;

static void hold_libc_lock(void) {
    holds_libc_lock = true;
    lookup_began = true;
    sleep_ms(10);
    holds_libc_lock = false;
}

/* The only name service that this suite has: one name for loopback, which can be made to hang. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
                struct addrinfo **answers) {
    __typeof__(getaddrinfo) *real;
    *(void **)&real = dlsym(RTLD_NEXT, "getaddrinfo");
    struct addrinfo numeric = *hints;
    numeric.ai_flags |= AI_NUMERICHOST;
    if (hints->ai_flags & AI_NUMERICHOST)
        return real(host, service, hints, answers);
    hold_libc_lock();
    while (lookups_hang && strcmp(host, "redis.test") == 0)
        sleep_ms(5);
    return real(strcmp(host, "redis.test") == 0 ? "127.0.0.1" : host, service, &numeric, answers);
}

static const char *format_url(const char *start, int port, const char *end) {
    static char url[256];
    (void)snprintf(url, sizeof url, "%s:%d%s", start, port, end);
    return url;
}

static struct redis_request add_once(const char *url, const char *settings) {
    struct client *client = client_open(url, settings);
    struct redis_request request = add(client, "n", "1", REQUEST_REPLICATED);
    client_close(client);
    return request;
}

static void every_kind_of_address_works(void **) {
    struct test_server *server = server_start(nullptr);
    assert_result(add_once(server->url, nullptr), 1);
    assert_result(add_once(server->unix_url, nullptr), 2);
    assert_result(add_once(format_url("redis://redis.test", server->port, ""), nullptr), 3);
    assert_result(add_once(format_url("redis://[::ffff:127.0.0.1]", server->port, ""), nullptr), 4);
    assert_result(add_once(format_url("redis://127.0.0.1", server->port, "/3"), nullptr), 1);
    assert_invalid(add_once(format_url("redis://127.0.0.1", server->port, "/99"), nullptr).error,
                   "DB index");
    assert_outage(add_once(format_url("redis://unknown.test", server->port, ""), nullptr).error,
                  "cannot resolve unknown.test");
    server_kill(server);
    struct redis_request refused = add_once(server->url, nullptr);
    assert_outage(refused.error, "refused");
    assert_false(refused.uncertain);
    server_stop(server);
}

static void a_hanging_lookup_breaks_no_deadline_and_no_reconnect(void **) {
    struct test_server *server = server_start(nullptr);
    const char *url = format_url("redis://redis.test", server->port, "");
    struct client *known = client_open(url, nullptr);
    assert_result(add(known, "n", "1", 0), 1);
    lookups_hang = true;
    assert_outage(add_once(url, "timeout=200").error, "timed out");
    server_execute(server, "CLIENT KILL TYPE normal");
    assert_result(add(known, "n", "1", 0), 2);
    client_close(known);
    lookups_hang = false;
    server_stop(server);
}

static int connect_by_name(void *server, int index) {
    (void)index;
    char *url = format_string("redis://redis.test:%d", ((struct test_server *)server)->port);
    bool connected = succeeded(add_once(url, nullptr));
    free(url);
    return !connected;
}

static void a_fork_waits_for_a_lookup_but_not_for_a_name_server(void **) {
    constexpr int64_t FORK_WAIT_MS = 250; /* FORK_WAIT in resolver.c */
    struct test_server *server = server_start(nullptr);
    lookups_hang = true;
    lookup_began = false;
    int64_t started_ms = get_time_ms();
    struct task *dialer = task_start(connect_by_name, server, 0);
    assert_becomes_true(lookup_began);
    pid_t child = process_fork();
    if (child == 0)
        _exit(holds_libc_lock);
    int64_t forked_ms = get_time_ms();
    bool inherited = process_wait(child) != 0;
    lookups_hang = false;
    assert_int_equal(task_join(dialer), 0);
    /* A lookup that is preempted for all of the fork's wait still holds the lock. */
    assert_true(!inherited || forked_ms - started_ms >= FORK_WAIT_MS);
    server_stop(server);
}

static void a_bad_login_is_permanent_and_shows_no_password(void **) {
    struct test_server *server = server_start(&(struct test_server_options){.password = PASSWORD});
    server_execute(server, "ACL SETUSER app on >%s ~n +@all", PASSWORD "2");
    assert_result(
        add_once(format_url("redis://app:" PASSWORD "2@127.0.0.1", server->port, ""), nullptr), 1);
    assert_refused(add_once(format_url("redis://127.0.0.1", server->port, ""), nullptr).error,
                   "needs a password");
    struct error wrong =
        add_once(format_url("redis://app:" PASSWORD "@127.0.0.1", server->port, ""), nullptr).error;
    assert_refused(wrong, "wrong user name or password");
    assert_null(strstr(wrong.text, PASSWORD));
    server_stop(server);

    /* This server's error quotes the command. */
    server = server_start(&(struct test_server_options){.config = "rename-command AUTH \"\""});
    wrong =
        add_once(format_url("redis://:" PASSWORD "@127.0.0.1", server->port, ""), nullptr).error;
    assert_refused(wrong, "authentication failed");
    assert_null(strstr(wrong.text, PASSWORD));
    server_stop(server);
}

static void one_forbidden_key_does_not_fail_a_merged_call(void **) {
    struct test_server *server = server_start(nullptr);
    server_execute(server, "ACL SETUSER app on >pw ~ok:* +@all -@dangerous");
    struct client *client = client_open(format_url("redis://app:pw@127.0.0.1", server->port, ""),
                                        "allow_eviction=true");
    struct test_request allowed, forbidden;
    init_script_request(&allowed, &locked_add_lua, "ok:1", "1", 0);
    init_script_request(&forbidden, &locked_add_lua, "other", "1", 0);
    struct redis_request *requests[] = {&allowed.request, &forbidden.request};
    assert_false(locked_redis_call(client->redis, requests, 2, NEVER));
    assert_result(allowed.request, 1);
    assert_refused(forbidden.request.error, "NOPERM");
    assert_false(forbidden.request.uncertain);
    client_close(client);
    server_stop(server);
}

#define EVICTING "maxmemory 100mb\nmaxmemory-policy volatile-lru"

static void an_evicting_server_is_refused_with_a_hint(void **) {
    struct test_server *server = server_start(&(struct test_server_options){.config = EVICTING});
    assert_refused(add_once(server->url, nullptr).error, "allow_eviction=true");
    assert_result(add_once(server->url, "allow_eviction=true"), 1);
    server_execute(server, "CONFIG SET maxmemory 0");
    assert_result(add_once(server->url, nullptr), 2);
    server_stop(server);
}

static void eviction_enabled_on_an_open_connection_refuses_new_grants(void **) {
    constexpr unsigned grant_flags = REQUEST_NEW_GRANT | REQUEST_REPLICATED;
    struct test_server *server = server_start(nullptr);
    struct client *client = client_open(server->url, "restart_grace=0");
    assert_result(add(client, "n", "1", grant_flags), 1);
    server_execute(server, "CONFIG SET maxmemory-policy allkeys-lru");
    server_execute(server, "CONFIG SET maxmemory 100mb");
    struct redis_request grant;
    assert_becomes_true(!succeeded(grant = add(client, "n", "1", grant_flags)));
    assert_refused(grant.error, "allow_eviction=true");
    assert_true(grant.uncertain); /* it ran, so the caller must roll it back */
    assert_result(add(client, "renewal", "1", REQUEST_REPLICATED), 1);
    server_execute(server, "CONFIG SET maxmemory 0");
    assert_becomes_true(succeeded(add(client, "n", "1", grant_flags)));
    client_close(client);
    server_stop(server);
}

static void a_denied_info_leaves_no_error_after_connecting(void **) {
    struct test_server *server = server_start(
        &(struct test_server_options){.config = "user app on >pw ~* +@all -@dangerous"});
    struct client *client = client_open(server->url, "user=app&password=pw&allow_eviction=true");
    struct error error = {};
    struct redis_node *node = locked_redis_find_node(client->redis, to_bytes("n"), NEVER, &error);
    assert_non_null(node);
    struct redis_connection *connection = locked_connection_open(node, NEVER, &error);
    assert_non_null(connection);
    assert_int_equal(error.status, LOCKED_OK);
    locked_connection_close(connection);
    client_close(client);
    server_stop(server);
}

static void a_proxy_refuses_by_name_what_it_cannot_give(void **) {
    struct deployment *deployment = deployment_start(DEPLOY_NUTCRACKER, nullptr);
    assert_invalid(get_open_error(format_url("redis://app:pw@127.0.0.1",
                                             deployment->nutcracker_port.number, ""),
                                  "topology=proxy"),
                   "user");
    struct client *client = client_open(deployment->url, nullptr);
    struct test_request call;
    init_command_request(&call, 0, ARGUMENTS("publish", "news", "hello"));
    assert_false(run_request(client, &call));
    assert_invalid(call.request.error, "topology=proxy cannot run \"publish\"");
    struct error error;
    struct redis_node *node = locked_redis_find_node(client->redis, to_bytes("n"), NEVER, &error);
    assert_null(locked_connection_open(node, NEVER, &error));
    assert_invalid(error, "topology=proxy");
    client_close(client);

    for (int i = 0; i < deployment->node_count; i++) {
        server_execute(deployment->nodes[i], "CONFIG SET maxmemory 100mb");
        server_execute(deployment->nodes[i], "CONFIG SET maxmemory-policy allkeys-lru");
        assert_refused(add_once(deployment->url, nullptr).error, "allkeys-lru");
        server_execute(deployment->nodes[i], "CONFIG SET maxmemory 0");
    }
    deployment_stop(deployment);
}

/* twemproxy queues the requests of closed connections too, so retries could outpace its servers. */
static void connecting_adds_few_requests_to_a_stalled_proxy(void **) {
    struct deployment *deployment =
        deployment_start(DEPLOY_NUTCRACKER, &(struct deployment_options){.node_count = 1});
    struct test_server *server = deployment->nodes[0];
    struct client *client = client_open(deployment->url, "timeout=300");
    server_pause(server);
    assert_false(succeeded(add(client, "n", "1", 0)));
    client_close(client);
    server_resume(server);
    redisContext *connection = redisConnect("127.0.0.1", deployment->nutcracker_port.number);
    redisReply *reply = redisCommand(connection, "GET n"); /* it follows the queued requests */
    assert_non_null(reply);
    assert_in_range(server_count_scripts(server), 0, 64);
    freeReplyObject(reply);
    redisFree(connection);
    deployment_stop(deployment);
}

static void reconnecting_to_a_proxy_checks_every_server_with_fewer_samples(void **) {
    struct deployment *deployment = deployment_start(DEPLOY_NUTCRACKER, nullptr);
    struct fault_proxy *link = proxy_start(deployment->nutcracker_port.number);
    struct client *client = client_open(proxy_get_url(link), "topology=proxy");
    assert_result(add(client, "n", "1", 0), 1);
    for (int i = 0; i < deployment->node_count; i++) {
        struct test_server *server = deployment->nodes[i];
        long long initial_count = server_count_scripts(server);
        server_execute(server, "CONFIG SET maxmemory 100mb");
        server_execute(server, "CONFIG SET maxmemory-policy allkeys-lru");
        proxy_drop_request(link, "");
        assert_refused(add(client, "n", "0", REQUEST_IDEMPOTENT).error, "allkeys-lru");
        assert_in_range(server_count_scripts(server) - initial_count, 1, 32);
        server_execute(server, "CONFIG SET maxmemory 0");
        assert_becomes_true(succeeded(add(client, "n", "0", 0)));
    }
    client_close(client);
    proxy_stop(link);
    deployment_stop(deployment);
}

static void a_second_proxy_takes_over(void **) {
    struct deployment *deployment = deployment_start(DEPLOY_NUTCRACKER, nullptr);
    struct fault_proxy *first = proxy_start(deployment->nutcracker_port.number);
    struct client *client =
        client_open(proxy_get_url(first), format_url("topology=proxy&addr=127.0.0.1",
                                                     deployment->nutcracker_port.number, ""));
    assert_result(add(client, "n", "1", 0), 1);
    assert_int_equal(proxy_get_counts(first).open, 1);
    proxy_refuse(first);
    assert_result(add(client, "n", "1", 0), 2);
    client_close(client);
    proxy_stop(first);
    deployment_stop(deployment);
}

static struct error get_tls_error(const char *start, const struct test_server *server,
                                  const char *ca, const struct certificates *own,
                                  const char *more) {
    char settings[2048];
    int size = snprintf(settings, sizeof settings, "tls_ca=%s%s", ca, more);
    if (own != nullptr)
        (void)snprintf(settings + size, sizeof settings - (size_t)size, "&tls_cert=%s&tls_key=%s",
                       own->client, own->client_key);
    return add_once(format_url(start, server->port, ""), settings).error;
}

static void tls_verifies_the_chain_and_the_name(void **) {
    struct certificates ours = certificates_create("DNS:redis.test");
    struct certificates theirs = certificates_create("DNS:redis.test");
    char *config = certificates_config(&ours);
    struct test_server *server =
        server_start(&(struct test_server_options){.config = config, .tls = true});
    const char *by_name = "rediss://redis.test", *by_number = "rediss://127.0.0.1";

    assert_int_equal(get_tls_error(by_name, server, ours.ca, &ours, "").status, LOCKED_OK);
    assert_refused(get_tls_error(by_number, server, ours.ca, &ours, ""), "IP address mismatch");
    assert_int_equal(
        get_tls_error(by_number, server, ours.ca, &ours, "&tls_server_name=redis.test").status,
        LOCKED_OK);
    assert_refused(get_tls_error(by_name, server, ours.ca, &ours, "&tls_server_name=other.test"),
                   "hostname mismatch");
    assert_refused(get_tls_error(by_name, server, theirs.ca, &ours, ""), "not trusted");
    assert_refused(add_once(format_url(by_name, server->port, ""), nullptr).error, "not trusted");
    assert_refused(get_tls_error(by_name, server, ours.ca, nullptr, ""), "certificate required");
    assert_refused(get_tls_error(by_name, server, ours.ca, &theirs, ""), "alert");
    assert_invalid(get_tls_error(by_name, server, ours.client_key, &ours, ""), "tls_ca");
    assert_int_equal(server_get_integer(server, "GET n"), 2);

    server_stop(server);
    free(config);
    certificates_free(&ours);
    certificates_free(&theirs);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_address_works),
        cmocka_unit_test(a_hanging_lookup_breaks_no_deadline_and_no_reconnect),
        cmocka_unit_test(a_fork_waits_for_a_lookup_but_not_for_a_name_server),
        cmocka_unit_test(a_bad_login_is_permanent_and_shows_no_password),
        cmocka_unit_test(one_forbidden_key_does_not_fail_a_merged_call),
        cmocka_unit_test(an_evicting_server_is_refused_with_a_hint),
        cmocka_unit_test(a_proxy_refuses_by_name_what_it_cannot_give),
        cmocka_unit_test(eviction_enabled_on_an_open_connection_refuses_new_grants),
        cmocka_unit_test(a_denied_info_leaves_no_error_after_connecting),
        cmocka_unit_test(connecting_adds_few_requests_to_a_stalled_proxy),
        cmocka_unit_test(reconnecting_to_a_proxy_checks_every_server_with_fewer_samples),
        cmocka_unit_test(a_second_proxy_takes_over),
        cmocka_unit_test(tls_verifies_the_chain_and_the_name),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
