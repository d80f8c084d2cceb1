#include "store/zookeeper/handle.h"

#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/bytes.h"
#include "core/clock.h"
#include "core/lookup_guard.h"

static void add_server(struct server_list *servers, const struct addrinfo *answer) {
    if (servers->count < COUNT_OF(servers->addresses) &&
        answer->ai_addrlen <= sizeof(struct server_address))
        memcpy(servers->addresses[servers->count++].bytes, answer->ai_addr, answer->ai_addrlen);
}

/* Resolves `address` as the client does, adds the results to `servers`, and returns their number.
 * If there is one, `numeric_host` is the first. */
static size_t resolve_host(const struct address *address, struct server_list *servers,
                           char numeric_host[NI_MAXHOST]) {
    char service[DECIMAL_SIZE];
    (void)snprintf(service, sizeof service, "%d", address->port);
    struct addrinfo hints = {.ai_flags = AI_ADDRCONFIG, .ai_socktype = SOCK_STREAM}, *answers;
    locked_begin_lookup();
    int code = getaddrinfo(address->host, service, &hints, &answers);
    locked_end_lookup();
    if (code != 0)
        return 0;
    size_t count = 0;
    const struct addrinfo *answer = answers;
    do {
        add_server(servers, answer);
        count++;
    } while ((answer = answer->ai_next) != nullptr);
    code = getnameinfo(answers->ai_addr, answers->ai_addrlen, numeric_host, NI_MAXHOST, nullptr, 0,
                       NI_NUMERICHOST);
    freeaddrinfo(answers);
    return code == 0 ? count : 0;
}

/* After each failure the client advances by two addresses, so of an even number it would try only
 * half. This repeats one of those: by its name if that adds an odd number, since a name is resolved
 * again for each connection. Returns whether it did. */
static bool make_address_count_odd(const struct settings *settings, struct server_list *servers,
                                   FILE *stream) {
    char numeric_host[NI_MAXHOST];
    const struct address *last_odd = nullptr, *last_resolved = nullptr;
    size_t total_count = 0;
    for (size_t i = 0; i < settings->address_count; i++) {
        const struct address *address = &settings->addresses[i];
        size_t count = resolve_host(address, servers, numeric_host);
        total_count += count;
        last_odd = count % 2 == 1 ? address : last_odd;
        last_resolved = count > 0 ? address : last_resolved;
    }
    if (total_count % 2 == 1 || last_resolved == nullptr)
        return false;
    if (last_odd != nullptr)
        (void)fprintf(stream, ",%s:%d", last_odd->host, last_odd->port);
    else
        (void)fprintf(stream, ",%s:%d", numeric_host, last_resolved->port);
    return true;
}

/* Starts at an arbitrary address, which spreads the clients over the servers. NULL if memory ran
 * out. */
static char *format_hosts(const struct settings *settings, struct server_list *servers) {
    char *hosts = nullptr;
    size_t size;
    FILE *stream = open_memstream(&hosts, &size);
    if (stream == nullptr)
        return nullptr;
    size_t offset = (size_t)(read_clock() / MICROSECOND);
    for (size_t i = 0; i < settings->address_count; i++) {
        const struct address *address =
            &settings->addresses[(offset + i) % settings->address_count];
        (void)fprintf(stream, "%s%s:%d", i > 0 ? "," : "", address->host, address->port);
    }
    servers->has_repeated_address = make_address_count_odd(settings, servers, stream);
    if (fclose(stream) == 0)
        return hosts;
    free(hosts);
    return nullptr;
}

/* The client would write to stderr. Its failures reach the caller as errors. */
static void discard_log_message(const char *) {
}

/* Otherwise the client shuffles the hosts, for which it reseeds the program's rand(). */
[[gnu::constructor(101)]] static void disable_host_shuffle(void) {
    zoo_deterministic_conn_order(1);
}

zhandle_t *locked_zookeeper_open_handle(const struct settings *settings, watcher_fn watcher,
                                        void *context, struct server_list *servers,
                                        struct error *error) {
    char *hosts = format_hosts(settings, servers);
    if (hosts == nullptr) {
        locked_fail_no_memory(error);
        return nullptr;
    }
    locked_begin_lookup();
    zhandle_t *handle = zookeeper_init2(hosts, watcher, (int)settings->watchdog_ms, nullptr,
                                        context, ZOO_NO_LOG_CLIENTENV, discard_log_message);
    locked_end_lookup();
    if (handle == nullptr)
        locked_fail_outage(error, "cannot resolve or open ZooKeeper at %s", hosts);
    else /* By default it resolves the names for every packet, not only to connect. */
        zoo_set_servers_resolution_delay(handle, -1);
    free(hosts);
    return handle;
}

bool locked_zookeeper_authenticate(zhandle_t *handle, const char *user, const char *password) {
    if (user == nullptr)
        return true;
    char *credentials;
    int size = asprintf(&credentials, "%s:%s", user, password);
    if (size < 0)
        return false;
    int code = zoo_add_auth(handle, "digest", credentials, size, nullptr, nullptr);
    explicit_bzero(credentials, (size_t)size);
    free(credentials);
    return code == ZOK;
}

bool locked_zookeeper_fail(struct error *error, int code, const char *path) {
    struct quoted_key node = locked_quote_key(to_bytes(path));
    if (is_connection_error(code) || code == ZTHROTTLEDOP)
        return locked_fail_outage(error, "ZooKeeper did not complete a request for %s: %s",
                                  node.text, zerror(code));
    if (code != ZNOAUTH && code != ZAUTHFAILED && code != ZSESSIONCLOSEDREQUIRESASLAUTH)
        return locked_fail(error, LOCKED_UNAVAILABLE,
                           "ZooKeeper refused a request for %s: %s (code %d)", node.text,
                           zerror(code), code);
    locked_fail(error, LOCKED_UNAVAILABLE,
                "ZooKeeper denied access to %s: the user name or password is wrong or missing, or "
                "the ACL lacks a permission",
                node.text);
    error->code = ERROR_NO_PERMISSION;
    return false;
}
