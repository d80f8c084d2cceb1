#include "managed/mock.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/socket.h>
#include <unistd.h>

#include "redis/protocol/hash_slot.h"
#include "support/resp.h"
#include "support/support.h"

static constexpr size_t BUFFER_SIZE = 1 << 20;

struct peer {
    int fd;
    size_t size;
    char data[BUFFER_SIZE];
};

struct connection {
    struct mock_service *mock;
    struct peer client, backend;
    bool is_subscribed; /* replies are forwarded as they arrive */
};

static bool send_bytes(const struct peer *peer, const char *data, size_t size) {
    return send(peer->fd, data, size, MSG_NOSIGNAL) == (ssize_t)size;
}

static bool receive_bytes(struct peer *peer) {
    ssize_t size = recv(peer->fd, peer->data + peer->size, BUFFER_SIZE - peer->size, 0);
    peer->size += size > 0 ? (size_t)size : 0;
    return size > 0;
}

static void consume_bytes(struct peer *peer, size_t size) {
    peer->size -= size;
    memmove(peer->data, peer->data + size, peer->size);
}

static redisReply *parse_message(const char *data, size_t size) {
    redisReader *reader = redisReaderCreate();
    void *message = nullptr;
    REQUIRE(redisReaderFeed(reader, data, size) == REDIS_OK &&
            redisReaderGetReply(reader, &message) == REDIS_OK && message != nullptr);
    redisReaderFree(reader);
    return message;
}

static bool is_listed(const char *list, const char *word, size_t size) {
    char *spaced = format_string(" %.*s ", (int)size, word);
    bool found = list != nullptr && strcasestr(list, spaced) != nullptr;
    free(spaced);
    return found;
}

static bool has_argument(const redisReply *command, size_t index, const char *text) {
    return index < command->elements && strcasecmp(command->element[index]->str, text) == 0;
}

static unsigned get_key_slot(const struct service_profile *profile, const redisReply *key) {
    const char *end = profile->uses_last_hash_tag ? memrchr(key->str, '}', key->len) : nullptr;
    const char *start = end != nullptr ? memrchr(key->str, '{', (size_t)(end - key->str)) : nullptr;
    return locked_redis_get_slot(start != nullptr
                                     ? (struct locked_bytes){start + 1, (size_t)(end - start - 1)}
                                     : (struct locked_bytes){key->str, key->len});
}

static bool crosses_slots(const struct service_profile *profile, const redisReply *script_call) {
    redisReply *const *keys = script_call->element + 3;
    for (long i = 1; i < strtol(script_call->element[2]->str, nullptr, 10); i++)
        if (get_key_slot(profile, keys[i]) != get_key_slot(profile, keys[0]))
            return true;
    return false;
}

static char *format_bulk_string(const char *text) {
    return format_string("$%zu\r\n%s\r\n", strlen(text), text);
}

static char *answer_cluster(const struct mock_service *mock, const redisReply *command) {
    if (!has_argument(command, 1, "slots"))
        return format_bulk_string(has_argument(command, 1, "info") ? "cluster_state:ok\r\n" : "");
    bool has_replica = mock->profile.announces_replica;
    char *replica = format_string("*2\r\n+127.0.0.1\r\n:%d\r\n", mock->replica_port.number);
    char *reply = format_string("*1\r\n*%d\r\n:0\r\n:16383\r\n*2\r\n+127.0.0.1\r\n:%d\r\n%s",
                                3 + has_replica, mock->port.number, has_replica ? replica : "");
    free(replica);
    return reply;
}

static char *answer_sentinel(const struct mock_service *mock, const redisReply *command) {
    if (has_argument(command, 1, "get-master-addr-by-name"))
        return format_string("*2\r\n+127.0.0.1\r\n+%d\r\n", mock->backend_port);
    if (has_argument(command, 1, "master"))
        return strdup("*2\r\n+flags\r\n+master\r\n");
    return strdup(has_argument(command, 1, "slaves") ? "*0\r\n"
                                                     : "-ERR sentinel unknown command\r\n");
}

static bool take_script_error(struct mock_service *mock) {
    int count = mock->script_error_count;
    while (count > 0 && !atomic_compare_exchange_weak(&mock->script_error_count, &count, count - 1))
        continue;
    return count > 0;
}

static char *reject_command(struct mock_service *mock, const redisReply *command) {
    const struct service_profile *profile = &mock->profile;
    const redisReply *name = command->element[0];
    bool is_script = has_argument(command, 0, "eval") || has_argument(command, 0, "evalsha");
    if (is_listed(profile->unknown_commands, name->str, name->len))
        return format_string("-ERR unknown command '%s'\r\n", name->str);
    if (is_script && profile->cross_slot_error != nullptr && crosses_slots(profile, command))
        return strdup(profile->cross_slot_error);
    if (is_script && take_script_error(mock))
        return strdup(mock->script_error);
    if (profile->tracking_error != nullptr && has_argument(command, 1, "tracking"))
        return strdup(profile->tracking_error);
    return nullptr;
}

/* Returns the service's own reply, to free, or nullptr to forward the command. */
static char *answer_command(struct mock_service *mock, const redisReply *command) {
    if (mock->profile.is_cluster && has_argument(command, 0, "cluster"))
        return answer_cluster(mock, command);
    if (mock->profile.is_sentinel)
        return answer_sentinel(mock, command);
    char *rejection = reject_command(mock, command);
    mock->rejection_count += rejection != nullptr;
    return rejection;
}

static char *rewrite_info(const struct service_profile *profile, const char *info) {
    char *text = nullptr;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    REQUIRE(out != nullptr);
    for (const char *end; (end = strchr(info, '\n')) != nullptr; info = end + 1)
        if (!is_listed(profile->hidden_fields, info, strcspn(info, ":\n")))
            fwrite(info, 1, (size_t)(end + 1 - info), out);
    fputs(profile->added_info != nullptr ? profile->added_info : "", out);
    fputs(profile->is_cluster ? "cluster_enabled:1\r\n" : "", out);
    REQUIRE(fclose(out) == 0);
    char *reply = format_bulk_string(text);
    free(text);
    return reply;
}

static bool send_and_free(const struct peer *peer, char *text) {
    bool sent = send_bytes(peer, text, strlen(text));
    free(text);
    return sent;
}

static bool forward_reply(struct connection *connection, bool is_info) {
    struct peer *backend = &connection->backend;
    ssize_t size;
    while ((size = resp_message_size(backend->data, backend->size)) <= 0)
        if (!receive_bytes(backend))
            return false;
    redisReply *info =
        is_info && backend->data[0] == '$' ? parse_message(backend->data, (size_t)size) : nullptr;
    bool sent = info != nullptr ? send_and_free(&connection->client,
                                                rewrite_info(&connection->mock->profile, info->str))
                                : send_bytes(&connection->client, backend->data, (size_t)size);
    freeReplyObject(info);
    consume_bytes(backend, (size_t)size);
    return sent;
}

/* Forwards the script with the profile's `script_info`. Its SHA-1 changes, so each EVALSHA gets
 * NOSCRIPT and the client sends the text again. */
static bool forward_rewritten_script(struct connection *connection, const redisReply *command) {
    static const char info_call[] = "redis.pcall('info', 'server')";
    const char *text = command->element[1]->str, *match = strstr(text, info_call);
    char *script = match == nullptr ? strdup(text)
                                    : format_string("%.*s%s%s", (int)(match - text), text,
                                                    connection->mock->profile.script_info,
                                                    match + strlen(info_call));
    bool sent = send_and_free(&connection->backend, format_string("*%zu\r\n", command->elements));
    for (size_t i = 0; sent && i < command->elements; i++) {
        const char *data = i == 1 ? script : command->element[i]->str;
        size_t size = i == 1 ? strlen(script) : command->element[i]->len;
        sent = send_and_free(&connection->backend, format_string("$%zu\r\n", size)) &&
               send_bytes(&connection->backend, data, size) &&
               send_bytes(&connection->backend, "\r\n", 2);
    }
    free(script);
    return sent;
}

static bool forward_command(struct connection *connection, const redisReply *command, size_t size) {
    bool sent = connection->mock->profile.script_info != nullptr && has_argument(command, 0, "eval")
                    ? forward_rewritten_script(connection, command)
                    : send_bytes(&connection->backend, connection->client.data, size);
    connection->is_subscribed |=
        has_argument(command, 0, "subscribe") || has_argument(command, 0, "ssubscribe");
    return sent && (connection->is_subscribed ||
                    forward_reply(connection, has_argument(command, 0, "info")));
}

static bool handle_command(struct connection *connection, size_t size) {
    redisReply *command = parse_message(connection->client.data, size);
    const redisReply *name = command->element[0];
    if (is_listed(connection->mock->profile.closing_commands, name->str, name->len)) {
        freeReplyObject(command);
        return false;
    }
    char *answer = answer_command(connection->mock, command);
    bool sent = answer != nullptr ? send_and_free(&connection->client, answer)
                                  : forward_command(connection, command, size);
    freeReplyObject(command);
    return sent;
}

static bool handle_input(struct connection *connection) {
    struct peer *client = &connection->client, *backend = &connection->backend;
    struct pollfd sockets[] = {{client->fd, POLLIN, 0}, {backend->fd, POLLIN, 0}};
    poll(sockets, COUNT_OF(sockets), -1);
    if (sockets[1].revents != 0) {
        if (!receive_bytes(backend) || !send_bytes(client, backend->data, backend->size))
            return false;
        backend->size = 0;
    }
    if (sockets[0].revents != 0 && !receive_bytes(client))
        return false;
    for (ssize_t size; (size = resp_message_size(client->data, client->size)) > 0;
         consume_bytes(client, (size_t)size))
        if (!handle_command(connection, (size_t)size))
            return false;
    return true;
}

static void *serve_connection(void *argument) {
    struct connection *connection = argument;
    connection->backend.fd = port_connect(connection->mock->backend_port);
    if (connection->backend.fd >= 0) {
        setsockopt(connection->backend.fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        while (handle_input(connection))
            continue;
        close(connection->backend.fd);
    }
    close(connection->client.fd);
    free(connection);
    return nullptr;
}

static void start_detached_thread(void *(*run)(void *argument), void *argument) {
    pthread_t thread;
    REQUIRE(pthread_create(&thread, nullptr, run, argument) == 0 && pthread_detach(thread) == 0);
}

static void *accept_connections(void *argument) {
    struct mock_service *mock = argument;
    for (int fd; (fd = accept4(mock->listener, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        struct connection *connection = allocate_zeroed(sizeof *connection);
        connection->mock = mock;
        connection->client.fd = fd;
        start_detached_thread(serve_connection, connection);
    }
    return nullptr;
}

struct mock_service *start_mock_service(const struct service_profile *profile, int backend_port) {
    struct mock_service *mock = allocate_zeroed(sizeof *mock);
    mock->profile = *profile;
    mock->backend_port = backend_port;
    mock->port = port_reserve();
    mock->replica_port = port_reserve();
    mock->listener = port_listen(mock->port);
    mock->url = format_string("redis://127.0.0.1:%d", mock->port.number);
    start_detached_thread(accept_connections, mock);
    return mock;
}
