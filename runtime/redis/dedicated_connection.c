#include "redis/dedicated_connection.h"

#include <stdlib.h>

#include "core/bytes.h"
#include "redis/client_private.h"
#include "redis/connection_cache.h"
#include "redis/dispatch/dispatcher.h"
#include "redis/pipeline/replica_ack.h"
#include "redis/pipeline/replica_count.h"
#include "redis/protocol/error_reply.h"
#include "redis/topology/cluster.h"
#include "redis/topology/discovery.h"

static void mark_unverified(struct redis_node *node) {
    locked_context_lock(node->context);
    locked_discovery_mark_unverified(node);
    locked_context_unlock(node->context);
}

static struct redis_connection *pop_idle_connection(struct redis_node *node) {
    locked_context_lock(node->context);
    struct redis_connection *connection = locked_node_pop_idle_connection(node);
    locked_context_unlock(node->context);
    return connection;
}

void locked_connection_release(struct redis_connection *connection) {
    if (connection == nullptr)
        return;
    struct redis_node *node = connection->node;
    locked_context_lock(node->context);
    bool kept = connection->error.status == LOCKED_OK && !connection->is_redirected &&
                connection->pending_count == 0 && locked_node_push_idle_connection(connection);
    locked_context_unlock(node->context);
    if (!kept)
        locked_connection_close(connection);
}

bool locked_connection_has_answered(const struct redis_connection *connection) {
    return connection->error.status == LOCKED_OK;
}

/* Takes ownership of `stream`. */
static struct redis_connection *create_connection(struct redis_node *node, struct stream *stream,
                                                  struct error *error) {
    struct redis_connection *connection = malloc(sizeof *connection);
    if (connection == nullptr) {
        locked_stream_close(stream);
        locked_fail_no_memory(error);
        return nullptr;
    }
    *connection = (struct redis_connection){.node = node, .stream = stream};
    return connection;
}

static struct redis_connection *connect_to_primary(struct redis_node *node, nanos deadline,
                                                   struct error *error) {
    struct client_context *context = node->context;
    if (!context->ops->has_server_connections) {
        locked_fail(error, LOCKED_INVALID,
                    "topology=proxy cannot block, run a transaction or address one server");
        return nullptr;
    }
    struct server_info info;
    deadline = min_i64(deadline, read_clock() + context->timeout);
    struct stream *stream =
        locked_connect_primary(&node->server, &info, make_deadline(context, deadline), error);
    if (stream == nullptr) {
        mark_unverified(node);
        return nullptr;
    }
    locked_context_lock(context);
    locked_topology_record_info(node, &info);
    locked_node_record_login(node, stream);
    locked_rotation_start(&CONTAINER_OF(context, struct redis, context)->rotation);
    locked_dispatcher_flush(get_dispatcher(node->pool));
    locked_context_unlock(context);
    return create_connection(node, stream, error);
}

struct redis_connection *locked_connection_open(struct redis_node *node, nanos deadline,
                                                struct error *error) {
    for (struct redis_connection *idle; (idle = pop_idle_connection(node)) != nullptr;) {
        if (locked_connection_is_usable(idle))
            return idle;
        locked_connection_close(idle);
    }
    return connect_to_primary(node, deadline, error);
}

struct redis_connection *locked_connection_open_new(struct redis_node *node, nanos deadline,
                                                    struct error *error) {
    if (node->is_preconnected)
        return locked_connection_open(node, deadline, error);
    struct redis_connection *connection = connect_to_primary(node, deadline, error);
    if (connection != nullptr) /* so that releasing it does not enlarge the cache */
        locked_connection_close(pop_idle_connection(node));
    return connection;
}

struct redis_connection *locked_connection_open_standby(struct redis *redis,
                                                        const struct address *address,
                                                        struct error *error) {
    struct client_context *context = &redis->context;
    locked_context_lock(context);
    struct redis_node *node = locked_pool_get_node(&redis->dispatcher.topology.pool,
                                                   to_bytes(address->host), address->port);
    locked_context_unlock(context);
    if (node == nullptr) {
        locked_fail_no_memory(error);
        return nullptr;
    }
    struct server_info info;
    struct stream *stream = locked_connect_server(
        &node->server, &info, make_deadline(context, read_clock() + context->timeout), error);
    return stream != nullptr ? create_connection(node, stream, error) : nullptr;
}

void locked_connection_close(struct redis_connection *connection) {
    if (connection != nullptr)
        locked_connection_free(connection);
}

bool locked_connection_is_usable(struct redis_connection *connection) {
    if (connection->error.status == LOCKED_OK && connection->pending_count == 0 &&
        !locked_stream_check_idle(connection->stream)) {
        locked_fail_outage(&connection->error, "Redis at %s closed the connection",
                           connection->node->server.name);
        mark_unverified(connection->node);
    }
    return connection->error.status == LOCKED_OK && !connection->is_redirected &&
           !is_stream_outdated(connection->node, connection->stream);
}

void locked_connection_send(struct redis_connection *connection, const struct locked_bytes *args,
                            size_t count) {
    locked_encode_start(&connection->stream->out, count);
    locked_encode_arguments(&connection->stream->out, args, count);
    connection->pending_count++;
}

bool locked_connection_wait(struct redis_connection *connection, nanos until) {
    if (connection->received != nullptr || connection->error.status != LOCKED_OK)
        return true;
    enum parse_result result = locked_stream_wait_for_reply(
        connection->stream, &connection->received, make_deadline(connection->node->context, until),
        &connection->error);
    if (result == PARSE_FAILED)
        mark_unverified(connection->node);
    return result != PARSE_INCOMPLETE;
}

static void handle_error_reply(struct redis_connection *connection, const char *text,
                               struct error *error) {
    struct redis_node *node = connection->node;
    enum recovery_action action = locked_parse_error_reply(node->server.name, text, error).action;
    if (action != RECOVERY_FOLLOW_MOVED && action != RECOVERY_FIND_PRIMARY)
        return;
    connection->is_redirected = true;
    locked_context_lock(node->context);
    if (action != RECOVERY_FOLLOW_MOVED || !locked_cluster_apply_moved(node, text))
        locked_discovery_mark_unverified(node);
    locked_context_unlock(node->context);
}

struct redisReply *locked_connection_receive(struct redis_connection *connection, nanos deadline,
                                             struct error *error) {
    if (!locked_connection_wait(connection, deadline)) {
        locked_fail_timeout(&connection->error, connection->node->server.name);
        mark_unverified(connection->node);
    }
    redisReply *reply = connection->received;
    connection->received = nullptr;
    if (reply == nullptr) {
        *error = connection->error;
        return nullptr;
    }
    connection->pending_count -= connection->pending_count > 0;
    if (reply->type != REDIS_REPLY_ERROR)
        return reply;
    handle_error_reply(connection, reply->str, error);
    freeReplyObject(reply);
    return nullptr;
}

struct redisReply *locked_connection_call(struct redis_connection *connection,
                                          const struct locked_bytes *args, size_t count,
                                          nanos deadline, struct error *error) {
    locked_connection_send(connection, args, count);
    return locked_connection_receive(connection, deadline, error);
}

uint64_t locked_connection_get_run_id(const struct redis_connection *connection) {
    return connection->stream->run_id;
}

/* The number of replicas that acknowledged, or -1 with `error` set. */
static int64_t count_acknowledgements(struct redis_connection *connection, int64_t required_count,
                                      nanos deadline, struct error *error) {
    nanos timeout = locked_replicas_get_wait_timeout(connection->node->context);
    struct locked_bytes wait[] = {
        to_bytes("WAIT"), format_signed(required_count, (char[DECIMAL_SIZE]){}),
        format_signed(max_i64(timeout / MILLISECOND, 1), (char[DECIMAL_SIZE]){})};
    redisReply *reply = locked_connection_call(connection, wait, COUNT_OF(wait), deadline, error);
    int64_t count = reply != nullptr ? reply_integer(reply, 0) : -1;
    freeReplyObject(reply);
    return count;
}

bool locked_connection_wait_for_replicas(struct redis_connection *connection, nanos deadline,
                                         struct error *error) {
    struct redis_node *node = connection->node;
    locked_context_lock(node->context);
    int64_t required_count = locked_replicas_get_required(node);
    bool is_replaced = node->run_id != connection->stream->run_id;
    locked_context_unlock(node->context);
    if (is_replaced)
        return locked_fail_outage(error, "another server has replaced Redis at %s",
                                  node->server.name);
    int64_t count = required_count > 0
                        ? count_acknowledgements(connection, required_count, deadline, error)
                        : 0;
    if (count >= 0 && count < required_count)
        locked_fail_outage(error,
                           "only %lld of %lld replicas of Redis at %s acknowledged the write",
                           (long long)count, (long long)required_count, node->server.name);
    return count >= required_count;
}
