#include "support/key_audit.h"

#include "support/require.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Returns the next quoted argument of a MONITOR line, still escaped, and terminates it in place.
 * NULL at the end of the line. */
static char *read_argument(char **cursor) {
    char *start = strchr(*cursor, '"');
    if (start == nullptr)
        return nullptr;
    char *end = ++start;
    while (*end != '"')
        end += *end == '\\' ? 2 : 1;
    *end = '\0';
    *cursor = end + 1;
    return start;
}

static bool is_listed(const char *command, const char *list) {
    char *word = format_string(" %s ", command);
    bool found = strcasestr(list, word) != nullptr;
    free(word);
    return found;
}

/* Returns the keys of a script call, each between newlines, for free(). */
static char *read_declared_keys(char *cursor) {
    char *keys;
    size_t size;
    FILE *out = open_memstream(&keys, &size);
    REQUIRE(out && read_argument(&cursor));
    for (long count = strtol(read_argument(&cursor), nullptr, 10); count > 0; count--)
        fprintf(out, "\n%s\n", read_argument(&cursor));
    REQUIRE(fclose(out) == 0);
    return keys;
}

static void check_command(const char *command, char *cursor, const char *declared_keys) {
    if (is_listed(command, " info ping publish pubsub scan spublish time "))
        return;
    bool has_only_keys = is_listed(command, " del exists mget rename renamenx unlink ");
    int key_count = is_listed(command, " copy lmove rpoplpush smove zrangestore ") ? 2 : 1;
    for (const char *key; (key = read_argument(&cursor)) != nullptr;) {
        char *line = format_string("\n%s\n", key);
        if (strstr(declared_keys, line) == nullptr)
            exit_with_error("a script ran %s on the undeclared key %s; it declared:%s", command,
                            key, declared_keys);
        free(line);
        if (!has_only_keys && --key_count == 0)
            return;
    }
}

static void *audit_commands(void *connection) {
    char *declared_keys = allocate_zeroed(1);
    for (void *reply; redisGetReply(connection, &reply) == REDIS_OK; freeReplyObject(reply)) {
        char *line = ((redisReply *)reply)->str;
        char *cursor = line;
        const char *command = read_argument(&cursor);
        if (strstr(line, " lua] ") != nullptr) {
            check_command(command, cursor, declared_keys);
        } else if (is_listed(command, " eval evalsha eval_ro evalsha_ro ")) {
            free(declared_keys);
            declared_keys = read_declared_keys(cursor);
        }
    }
    free(declared_keys);
    redisFree(connection);
    return nullptr;
}

void start_key_audit(const struct test_server *server) {
    redisContext *connection = redisConnectUnix(server->socket_path);
    REQUIRE(connection && !connection->err);
    REQUIRE(fcntl(connection->fd, F_SETFD, FD_CLOEXEC) == 0);
    if (server->password)
        freeReplyObject(redisCommand(connection, "AUTH %s", server->password));
    redisReply *reply = redisCommand(connection, "MONITOR");
    REQUIRE(reply && reply->type == REDIS_REPLY_STATUS);
    freeReplyObject(reply);
    pthread_t thread;
    REQUIRE(pthread_create(&thread, nullptr, audit_commands, connection) == 0);
    pthread_detach(thread);
}
