/* The choice of a server, and the client's socket. Each proxy stands for one server. */
#include "zookeeper_store/fixture.h"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

static struct fault_proxy *start_proxy(void) {
    return proxy_start_for_protocol(ensemble->servers[0].port, PROXY_ZOOKEEPER_CLIENT);
}

/* Opens a client with both addresses, and returns once it has a connection. */
static struct locked_client *connect_to_either(struct fault_proxy *other, const char *settings) {
    char *query = format_string("addr=127.0.0.1:%d&%s", proxy_get_port(other), settings);
    struct locked_client *client = open_client(proxy_get_port(proxy), "", query);
    free(query);
    assert_ok(locked_lock("k", OPTIONS(client)));
    return client;
}

static struct fault_proxy *get_used_proxy(struct fault_proxy *other) {
    assert_becomes_true(proxy_get_counts(proxy).open + proxy_get_counts(other).open == 1);
    return proxy_get_counts(proxy).open == 1 ? proxy : other;
}

static void force_failover(struct locked_client *client, struct fault_proxy *other) {
    struct fault_proxy *failed = get_used_proxy(other);
    proxy_refuse(failed);
    assert_ok(locked_lock("probe", OPTIONS(client, .wait = 0)));
    assert_ok(locked_unlock("probe", OPTIONS(client)));
    proxy_clear_faults(failed);
}

TEST(a_client_with_two_addresses_fails_over_in_both_directions) {
    struct fault_proxy *other = start_proxy();
    struct locked_client *client = connect_to_either(other, "timeout=20000");
    for (int i = 0; i < 3; i++)
        force_failover(client, other);
    assert_ok(locked_unlock("k", OPTIONS(client)));
    proxy_stop(other);
}

/* A server may be silent for 6 s, and the hold's lease has 11 s left when it stops answering. */
TEST(a_hold_survives_a_silent_server_that_the_client_tries_twice) {
    struct fault_proxy *other = start_proxy();
    struct locked_client *client = connect_to_either(other, "watchdog=24000&timeout=20000");
    /* The client's list repeats the last address. This stops at the first of its two turns. */
    for (int i = 0; i < 2 || get_used_proxy(other) != other; i++)
        force_failover(client, other);
    assert_ok(locked_lock("held", OPTIONS(client)));
    sleep_ms(4600);
    proxy_discard_traffic(other);
    assert_ok(locked_lock("probe", OPTIONS(client)));
    assert_ok(locked_unlock("probe", OPTIONS(client)));
    assert_ok(locked_unlock("held", OPTIONS(client)));
    assert_ok(locked_unlock("k", OPTIONS(client)));
    proxy_stop(other);
}

TEST(the_socket_is_closed_on_exec) {
    assert_ok(locked_lock("k", OPTIONS(client_b)));
    int socket_count = 0;
    for (int fd = 0; fd < 1024; fd++) {
        struct sockaddr_in peer = {};
        if (getpeername(fd, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}) != 0 ||
            peer.sin_family != AF_INET || ntohs(peer.sin_port) != ensemble->servers[0].port)
            continue;
        int flags = fcntl(fd, F_GETFD); /* -1 if a proxy has closed it meanwhile */
        assert_true((flags & FD_CLOEXEC) != 0);
        socket_count++;
    }
    assert_true(socket_count > 0);
}

static atomic_bool blocks_lookups, is_lookup_blocked;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*,readability-identifier-naming): for --wrap
typeof(getaddrinfo) __real_getaddrinfo, __wrap_getaddrinfo;

int __wrap_getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
                       struct addrinfo **answers) {
    is_lookup_blocked = blocks_lookups;
    WAIT_UNTIL(!blocks_lookups);
    return __real_getaddrinfo(host, service, hints, answers);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl*,readability-identifier-naming)

TEST(fork_waits_for_the_lookup_that_opens_a_session) {
    constexpr int64_t fork_timeout_ms = 250;
    int64_t start_ms = get_time_ms();
    blocks_lookups = true;
    struct locked_owner *owner = locked_owner_new();
    struct locked_pending *pending;
    assert_ok(locked_lock_async((const char *[]){"k"}, 1, OPTIONS(client_b, .owner = owner),
                                nullptr, nullptr, &pending));
    assert_becomes_true(is_lookup_blocked);
    pid_t child = process_fork();
    if (child == 0)
        _exit(0);
    int64_t elapsed_ms = get_time_ms() - start_ms;
    blocks_lookups = false;
    assert_int_equal(process_wait(child), 0);
    assert_ok(locked_finish(pending));
    assert_ok(locked_owner_free(owner));
    assert_true(elapsed_ms >= fork_timeout_ms);
}
