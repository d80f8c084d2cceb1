#include "support/server.h"

#include "support/key_audit.h"
#include "support/process.h"
#include "support/wait.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

enum {
    CLUSTER_BUS_OFFSET = 10000,
    TEXT_CAPACITY = 64 * 1024
};

static void disconnect_side(struct test_server *server) {
    redisFree(server->side);
    server->side = nullptr;
}

static void connect_side(struct test_server *server) {
    const struct timeval timeout = {.tv_sec = TEST_TIMEOUT_MS / 1000};
    server->side = redisConnectUnixWithTimeout(server->socket_path, timeout);
    REQUIRE(server->side);
    if (server->side->err) {
        disconnect_side(server);
        return;
    }
    fcntl(server->side->fd, F_SETFD, FD_CLOEXEC);
    redisSetTimeout(server->side, timeout);
    if (server->password)
        freeReplyObject(redisCommand(server->side, "AUTH %s", server->password));
}

static redisReply *call(struct test_server *server, const char *format, va_list arguments) {
    pthread_mutex_lock(&server->side_mutex);
    /* hiredis raises SIGPIPE on a closed connection, and tests must not have to ignore it. */
    if (server->side && poll(&(struct pollfd){server->side->fd, POLLIN, 0}, 1, 0) != 0)
        disconnect_side(server);
    if (!server->side)
        connect_side(server);
    redisReply *reply = server->side ? redisvCommand(server->side, format, arguments) : nullptr;
    if (!reply)
        disconnect_side(server);
    pthread_mutex_unlock(&server->side_mutex);
    return reply;
}

static redisReply *call_or_exit(struct test_server *server, const char *format, va_list arguments) {
    redisReply *reply = call(server, format, arguments);
    if (!reply)
        exit_with_error("%s on port %d: no answer. The log:\n%s", format, server->port,
                        file_read(server->log_path));
    if (reply->type == REDIS_REPLY_ERROR)
        exit_with_error("%s on port %d: %s", format, server->port, reply->str);
    return reply;
}

redisReply *server_call(struct test_server *server, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    redisReply *reply = call(server, format, arguments);
    va_end(arguments);
    return reply;
}

void server_execute(struct test_server *server, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    freeReplyObject(call_or_exit(server, format, arguments));
    va_end(arguments);
}

long long server_get_integer(struct test_server *server, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    redisReply *reply = call_or_exit(server, format, arguments);
    va_end(arguments);
    long long number = reply->integer;
    if (reply->type == REDIS_REPLY_STRING)
        number = strtoll(reply->str, nullptr, 10);
    else if (reply->type == REDIS_REPLY_ARRAY)
        number = (long long)reply->elements;
    freeReplyObject(reply);
    return number;
}

long long server_count_keys(struct test_server *server) {
    redisReply *keys = server_call(server, "KEYS *");
    REQUIRE(keys != nullptr && keys->type == REDIS_REPLY_ARRAY);
    long long key_count = 0;
    for (size_t i = 0; i < keys->elements; i++)
        key_count += fnmatch("*:*_records", keys->element[i]->str, 0) != 0;
    freeReplyObject(keys);
    return key_count;
}

long long server_count_channels(struct test_server *server) {
    return server_get_integer(server, "PUBSUB CHANNELS [^_]*"); /* not __redis__:invalidate */
}

static void print_reply(FILE *out, const redisReply *reply) {
    if (reply->type == REDIS_REPLY_INTEGER)
        fprintf(out, "%lld", reply->integer);
    else if (reply->str)
        fwrite(reply->str, 1, reply->len, out);
    for (size_t i = 0; i < reply->elements; i++) {
        fputs(i ? " " : "", out);
        print_reply(out, reply->element[i]);
    }
}

/* On the heap, because every thread of a benchmark would pay for a thread-local array. */
static pthread_key_t text_key;

static void create_text_key(void) {
    REQUIRE(pthread_key_create(&text_key, free) == 0);
}

static char *get_thread_text_buffer(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_text_key);
    if (!pthread_getspecific(text_key))
        pthread_setspecific(text_key, allocate_zeroed(TEXT_CAPACITY));
    return pthread_getspecific(text_key);
}

const char *server_get_text(struct test_server *server, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    redisReply *reply = call_or_exit(server, format, arguments);
    va_end(arguments);
    char *text = get_thread_text_buffer();
    FILE *out = fmemopen(text, TEXT_CAPACITY, "w");
    REQUIRE(out);
    print_reply(out, reply);
    fputc('\0', out);
    REQUIRE(!ferror(out) && fclose(out) == 0);
    freeReplyObject(reply);
    return text;
}

const char *server_get_info(struct test_server *server, const char *field) {
    char *label = format_string("\n%s:", field);
    server_get_text(server, "INFO all");
    char *value = strstr(get_thread_text_buffer(), label);
    if (value) {
        value += strlen(label);
        value[strcspn(value, "\r")] = '\0';
    }
    free(label);
    return value ? value : "";
}

long long server_get_info_integer(struct test_server *server, const char *field) {
    return strtoll(server_get_info(server, field), nullptr, 10);
}

long long server_count_commands(struct test_server *server, const char *command) {
    char *field = format_string("cmdstat_%s", command);
    const char *calls = strchr(server_get_info(server, field), '=');
    free(field);
    return calls ? strtoll(calls + 1, nullptr, 10) : 0;
}

long long server_count_scripts(struct test_server *server) {
    return server_count_commands(server, "eval") + server_count_commands(server, "evalsha");
}

static bool is_responding(struct test_server *server) {
    if (waitpid(server->pid, nullptr, WNOHANG) != 0)
        exit_with_error("the server did not start:\n%s", file_read(server->log_path));
    redisReply *reply = server_call(server, "PING");
    bool ready = reply && strncmp(reply->str, "LOADING", strlen("LOADING")) != 0;
    freeReplyObject(reply);
    return ready;
}

static char *get_config_path(const struct test_server *server) {
    return format_string("%s/redis.conf", server->directory);
}

void server_restart(struct test_server *server) {
    server_kill(server);
    const char *binary = getenv("LOCKED_TEST_SERVER");
    char *config = get_config_path(server);
    const char *argv[] = {binary && *binary ? binary : "redis-server", config,
                          server->sentinel ? "--sentinel" : nullptr, nullptr};
    server->pid = process_start(argv, server->log_path);
    WAIT_UNTIL(is_responding(server));
    if (getenv(KEY_AUDIT_VARIABLE) && !server->sentinel)
        start_key_audit(server);
    free(config);
}

static void reserve_ports(struct test_server *server, bool cluster) {
    server->reserved = port_reserve();
    while (cluster && !port_reserve_number(server->reserved.number + CLUSTER_BUS_OFFSET,
                                           &server->reserved_bus)) {
        struct reserved_port unusable_port = server->reserved;
        server->reserved = port_reserve();
        port_release(unusable_port);
    }
    server->port = server->reserved.number;
}

static void write_config(const struct test_server *server,
                         const struct test_server_options *options) {
    char *path = get_config_path(server);
    FILE *file = fopen(path, "we");
    REQUIRE(file);
    fprintf(file, "bind 127.0.0.1\n%s %d\nunixsocket %s\ndir %s\n",
            options->tls ? "port 0\ntls-port" : "port", server->port, server->socket_path,
            server->directory);
    if (!options->sentinel)
        fputs("save \"\"\nrepl-diskless-sync yes\nrepl-diskless-sync-delay 0\n", file);
    if (options->cluster)
        fputs("cluster-enabled yes\n", file);
    if (options->password)
        fprintf(file, "requirepass %s\n", options->password);
    if (options->password && !options->sentinel)
        fprintf(file, "masterauth %s\n", options->password);
    fprintf(file, "%s\n", options->config ? options->config : "");
    REQUIRE(fclose(file) == 0);
    free(path);
}

struct test_server *server_start(const struct test_server_options *options) {
    static const struct test_server_options defaults;
    options = options ? options : &defaults;
    struct test_server *server = allocate_zeroed(sizeof *server);
    pthread_mutex_init(&server->side_mutex, nullptr);
    reserve_ports(server, options->cluster);
    server->sentinel = options->sentinel;
    server->directory = create_temporary_directory();
    server->socket_path = format_string("%s/redis.sock", server->directory);
    server->log_path = format_string("%s/log", server->directory);
    server->password = options->password ? format_string("%s", options->password) : nullptr;

    char *login = options->password ? format_string(":%s@", options->password) : allocate_zeroed(1);
    server->url = format_string("%s://%s127.0.0.1:%d?" NO_RESTART_GRACE,
                                options->tls ? "rediss" : "redis", login, server->port);
    server->unix_url = format_string("unix://%s%s?" NO_RESTART_GRACE, login, server->socket_path);
    free(login);

    write_config(server, options);
    server_restart(server);
    return server;
}

void server_kill(struct test_server *server) {
    if (server->pid)
        process_kill(server->pid);
    server->pid = 0;
}

void server_pause(struct test_server *server) {
    process_pause(server->pid);
}

void server_resume(struct test_server *server) {
    process_resume(server->pid);
}

void server_stop(struct test_server *server) {
    server_kill(server);
    disconnect_side(server);
    port_release(server->reserved);
    port_release(server->reserved_bus);
    pthread_mutex_destroy(&server->side_mutex);
    free(server->password);
    free(server->unix_url);
    free(server->url);
    free(server->socket_path);
    free(server->log_path);
    free(server->directory);
    free(server);
}

static char *append_settings(const char *url, const char *settings) {
    if (!*settings)
        return format_string("%s", url);
    return format_string("%s%c%s", url, strchr(url, '?') ? '&' : '?', settings);
}

char *add_url_settings(const char *url, const char *settings) {
    char *whole = append_settings(url, settings ? settings : "");
    if (strstr(url, "zookeeper://") == url)
        return whole;
    char *first = strstr(whole, "restart_grace=");
    if (!first) {
        char *completed = append_settings(whole, NO_RESTART_GRACE);
        free(whole);
        return completed;
    }
    if (strstr(first + 1, "restart_grace=")) {
        const char *rest = strchr(first, '&') + 1;
        memmove(first, rest, strlen(rest) + 1);
    }
    return whole;
}

void set_locked_url(const char *url, const char *settings) {
    char *whole = add_url_settings(url, settings);
    REQUIRE(setenv("LOCKED_URL", whole, 1) == 0);
    free(whole);
}
