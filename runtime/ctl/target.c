#include "ctl/target.h"

#include <stdarg.h>
#include <stdlib.h>

#include <locked/client.h>

#include "core/bytes.h"
#include "ctl/output.h"

static constexpr int MAX_COMMAND_ARGUMENTS = 8;

int configure_default_client(const struct arguments *arguments) {
    return locked_configure(arguments->url) == LOCKED_OK ? EXIT_OK : report_last_error();
}

nanos get_request_deadline(const struct target *target) {
    return add_ms(read_clock(), target->settings.timeout_ms);
}

char *add_prefix(const struct target *target, const char *key) {
    return format_string("%s%s", target->settings.prefix, key);
}

char *make_redis_glob(const struct target *target, const char *pattern) {
    const char *prefix = target->settings.prefix;
    char *glob = check_allocation(malloc(2 * strlen(prefix) + strlen(pattern) + 1));
    char *end = glob;
    for (; *prefix != '\0'; prefix++) {
        if (strchr(GLOB_CHARACTERS, *prefix) != nullptr)
            *end++ = '\\';
        *end++ = *prefix;
    }
    memcpy(end, pattern, strlen(pattern) + 1);
    return glob;
}

redisReply *execute_command(const struct target *target, struct redis_connection *connection,
                            struct error *error, ...) {
    struct locked_bytes argv[MAX_COMMAND_ARGUMENTS];
    size_t count = 0;
    va_list list;
    va_start(list, error);
    for (const char *argument;
         count < MAX_COMMAND_ARGUMENTS && (argument = va_arg(list, const char *)) != nullptr;)
        argv[count++] = to_bytes(argument);
    va_end(list);
    return locked_connection_call(connection, argv, count, get_request_deadline(target), error);
}

bool fail_unexpected_reply(const char *command, struct error *error) {
    return locked_fail(error, LOCKED_UNAVAILABLE, "the reply to %s has an unexpected format",
                       command);
}

void print_prefix_hint(const struct target *target, const char *key) {
    const char *prefix = target->settings.prefix;
    if (key != nullptr && prefix[0] != '\0' && strncmp(key, prefix, strlen(prefix)) == 0)
        print_error(0, "keys are written without the prefix: did you mean %s?",
                    locked_quote_key(to_bytes(key + strlen(prefix))).text);
}

bool open_primary_connections(const struct target *target, struct primary_connections *primaries,
                              struct error *error) {
    *primaries = (struct primary_connections){};
    if (target->settings.topology == TOPOLOGY_PROXY)
        return true;
    struct redis_node **nodes =
        locked_redis_list_primaries(target->redis, get_request_deadline(target), error);
    if (nodes == nullptr)
        return false;
    size_t node_count = 0;
    while (nodes[node_count] != nullptr)
        node_count++;
    primaries->connections =
        check_allocation(calloc(node_count + 1, sizeof *primaries->connections));
    for (size_t i = 0; i < node_count; i++) {
        struct redis_connection *connection =
            locked_connection_open(nodes[i], get_request_deadline(target), error);
        if (connection != nullptr)
            primaries->connections[primaries->count++] = connection;
    }
    free(nodes);
    return target->settings.topology == TOPOLOGY_QUORUM ? primaries->count > node_count / 2
                                                        : primaries->count == node_count;
}

void close_primary_connections(struct primary_connections *primaries) {
    for (size_t i = 0; i < primaries->count; i++)
        locked_connection_close(primaries->connections[i]);
    free(primaries->connections);
}
