#include "redis/pubsub/pubsub_connection.h"

#include <stdlib.h>
#include <sys/epoll.h>
#include <utlist.h>

#include "redis/protocol/error_reply.h"
#include "redis/topology/discovery.h"

#define PING_PERIOD (2 * SECOND)
#define RECONNECT_DELAY (100 * MILLISECOND)
#define REFUSED_RECONNECT_DELAY SECOND

static void set_connection_state(struct pubsub_connection *connection,
                                 enum pubsub_connection_state state) {
    /* Any state leads to PUBSUB_DISCONNECTED, and otherwise only to the next one. */
    assert(state == PUBSUB_DISCONNECTED || state == connection->state + 1);
    assert((state == PUBSUB_CONNECTED) == (connection->stream != nullptr));
    connection->state = state;
}

static void encode_subscription_command(const struct subscription *subscription, const char *plain,
                                        const char *sharded) {
    struct buffer *out = &subscription->connection->stream->out;
    struct locked_bytes arguments[] = {to_bytes(subscription->sharded ? sharded : plain),
                                       subscription->channel->tracks_key
                                           ? to_bytes(INVALIDATION_CHANNEL)
                                           : subscription->channel->name};
    locked_encode_start(out, COUNT_OF(arguments));
    locked_encode_arguments(out, arguments, COUNT_OF(arguments));
}

static void send_subscribe(struct subscription *subscription) {
    struct pubsub_connection *connection = subscription->connection;
    encode_subscription_command(subscription, "SUBSCRIBE", "SSUBSCRIBE");
    subscription->state = SUBSCRIPTION_PENDING;
    subscription->acknowledged = false;
    subscription->ping_number = connection->ping_count + 1;
    connection->needs_ping = true;
    DL_APPEND(connection->pending, subscription);
}

static void set_subscription_state(struct subscription *subscription,
                                   enum subscription_state state) {
    if (subscription->state == SUBSCRIPTION_PENDING)
        DL_DELETE(subscription->connection->pending, subscription);
    subscription->state = state;
}

static void detach_subscription(struct subscription *subscription) {
    struct pubsub_connection *connection = subscription->connection;
    if (subscription->state == SUBSCRIPTION_PENDING || subscription->state == SUBSCRIPTION_ACTIVE)
        encode_subscription_command(subscription, "UNSUBSCRIBE", "SUNSUBSCRIBE");
    set_subscription_state(subscription, SUBSCRIPTION_NONE);
    connection->subscription_count--;
    connection->tracked_subscription = nullptr;
    subscription->connection = nullptr;
}

/* RESP2 has invalidations only as messages, so the connection redirects them to itself. */
static bool start_tracking(struct connector *connector, struct deadline deadline) {
    const struct pubsub_connection *connection =
        CONTAINER_OF(connector, struct pubsub_connection, connector);
    int64_t id = 0;
    char digits[DECIMAL_SIZE];
    ENCODE_COMMAND(&connector->stream->out, "CLIENT", "ID");
    if (!locked_connector_read_integer(connector, deadline, &id))
        return false;
    struct locked_bytes arguments[] = {to_bytes("CLIENT"),
                                       to_bytes("TRACKING"),
                                       to_bytes("ON"),
                                       to_bytes("REDIRECT"),
                                       format_signed(id, digits),
                                       to_bytes("BCAST"),
                                       to_bytes("PREFIX"),
                                       {connection->key, connection->key_size}};
    locked_encode_start(&connector->stream->out, COUNT_OF(arguments));
    locked_encode_arguments(&connector->stream->out, arguments, COUNT_OF(arguments));
    return locked_connector_read_integer(connector, deadline, &id);
}

static void on_connect_finished(struct connector *connector) {
    locked_registry_request_refresh(
        CONTAINER_OF(connector, struct pubsub_connection, connector)->registry);
}

static void handle_events(struct loop_watch *watch, uint32_t events);

static struct pubsub_connection *get_connection(struct channel_registry *registry,
                                                struct subscription *subscription,
                                                struct redis_node *node) {
    const struct channel *channel = subscription->channel;
    struct pubsub_connection *connection;
    DL_FOREACH(registry->connections, connection)
        if (connection->node == node && !connection->tracks_key && !channel->tracks_key)
            return connection;
    size_t key_size = channel->tracks_key ? channel->name.size : 0;
    if (channel->tracked_prefix_size != 0)
        key_size = channel->tracked_prefix_size;
    connection = calloc(1, sizeof *connection + key_size);
    if (connection == nullptr)
        return nullptr;
    connection->registry = registry;
    connection->watch.ready = handle_events;
    connection->node = node;
    connection->connector.server = &node->server;
    connection->connector.done = on_connect_finished;
    if (channel->tracks_key) {
        connection->tracks_key = true;
        connection->tracked_subscription = subscription;
        connection->connector.prepare = start_tracking;
        connection->key_size = key_size;
        memcpy(connection->key, channel->name.data, key_size);
    }
    DL_APPEND(registry->connections, connection);
    return connection;
}

void locked_subscription_assign(struct channel_registry *registry,
                                struct subscription *subscription, struct redis_node *node) {
    if (subscription->connection != nullptr && subscription->connection->node != node)
        detach_subscription(subscription);
    if (subscription->connection == nullptr && node != nullptr &&
        (subscription->connection = get_connection(registry, subscription, node)) != nullptr)
        subscription->connection->subscription_count++;
    if (subscription->connection != nullptr && subscription->connection->stream != nullptr &&
        subscription->state == SUBSCRIPTION_NONE)
        send_subscribe(subscription);
}

static void close_stream(struct pubsub_connection *connection) {
    locked_loop_unwatch(&connection->watch);
    locked_stream_close(connection->stream);
    connection->stream = nullptr;
    set_connection_state(connection, PUBSUB_DISCONNECTED);
    connection->ping_count = connection->pong_count = 0;
    connection->needs_ping = false;
}

static void fail_connection(struct pubsub_connection *connection) {
    struct channel_registry *registry = connection->registry;
    close_stream(connection);
    for (struct channel *channel = registry->channels[connection->tracks_key]; channel != nullptr;
         channel = channel->hh.next) {
        for (size_t i = 0; i < channel->subscription_count; i++)
            if (channel->subscriptions[i].connection == connection)
                set_subscription_state(&channel->subscriptions[i], SUBSCRIPTION_NONE);
        locked_channel_report_state(channel);
    }
    locked_context_lock(registry->context);
    if (connection->subscription_count > 0)
        locked_discovery_mark_unverified(connection->node);
    locked_context_unlock(registry->context);
    locked_registry_request_refresh(registry);
}

static void request_refresh(const struct pubsub_connection *connection) {
    struct topology_state *topology = connection->registry->topology;
    locked_context_lock(topology->pool.context);
    locked_discovery_request_refresh(topology);
    locked_context_unlock(topology->pool.context);
}

static struct subscription *find_subscription(const struct pubsub_connection *connection,
                                              const redisReply *name, bool sharded) {
    if (connection->tracks_key)
        return connection->tracked_subscription;
    struct channel *channel = locked_channel_find(connection->registry, reply_bytes(name), false);
    for (size_t i = 0; channel != nullptr && i < channel->subscription_count; i++)
        if (channel->subscriptions[i].connection == connection &&
            channel->subscriptions[i].sharded == sharded)
            return &channel->subscriptions[i];
    return nullptr;
}

static void handle_pong(struct pubsub_connection *connection) {
    connection->pong_count += connection->pong_count < connection->ping_count;
    for (struct subscription *subscription; (subscription = connection->pending) != nullptr &&
                                            subscription->ping_number <= connection->pong_count;) {
        set_subscription_state(subscription, subscription->acknowledged ? SUBSCRIPTION_ACTIVE
                                                                        : SUBSCRIPTION_REFUSED);
        locked_channel_report_state(subscription->channel);
    }
}

/* An invalidation has a list of keys, or nothing after a flush. */
static void handle_message(const struct subscription *subscription, const redisReply *payload) {
    if (payload == nullptr)
        return;
    if (payload->type == REDIS_REPLY_STRING)
        locked_channel_deliver(subscription, LISTEN_MESSAGE, reply_bytes(payload));
    else if (payload->type == REDIS_REPLY_NIL && subscription->state == SUBSCRIPTION_ACTIVE)
        locked_channel_deliver(subscription, LISTEN_ACTIVE, to_bytes(""));
    for (size_t i = 0; reply_element(payload, i) != nullptr; i++)
        locked_channel_deliver(subscription, LISTEN_MESSAGE,
                               reply_bytes(reply_element(payload, i)));
}

/* A server ends a sharded subscription by itself when its slot moves. */
static void handle_unsubscribe(struct subscription *subscription) {
    subscription->acknowledged = false;
    if (subscription->state == SUBSCRIPTION_ACTIVE) {
        set_subscription_state(subscription, SUBSCRIPTION_REFUSED);
        locked_channel_report_state(subscription->channel);
        request_refresh(subscription->connection);
    }
}

static void handle_push(struct pubsub_connection *connection, const redisReply *reply) {
    const char *kind = reply_text(reply_element(reply, 0));
    bool sharded = kind[0] == 's' && strcmp(kind, "subscribe") != 0;
    struct subscription *subscription =
        find_subscription(connection, reply_element(reply, 1), sharded);
    kind += sharded;
    if (strcmp(kind, "pong") == 0)
        handle_pong(connection);
    else if (subscription != nullptr && strcmp(kind, "message") == 0)
        handle_message(subscription, reply_element(reply, 2));
    else if (subscription != nullptr && strcmp(kind, "subscribe") == 0)
        subscription->acknowledged = true;
    else if (subscription != nullptr && strcmp(kind, "unsubscribe") == 0)
        handle_unsubscribe(subscription);
}

static void record_missing_pubsub(const struct pubsub_connection *connection) {
    locked_context_lock(connection->registry->context);
    connection->node->rejected_capabilities |= CAPABILITY_PUBSUB;
    locked_context_unlock(connection->registry->context);
}

/* Returns false if a PING may have been rejected, so that pongs cannot be matched to subscriptions.
 */
static bool handle_reply(struct pubsub_connection *connection, const redisReply *reply) {
    enum error_meaning meaning = get_reply_meaning(reply);
    if (reply->type == REDIS_REPLY_ARRAY)
        handle_push(connection, reply);
    else if (reply->type == REDIS_REPLY_STATUS ||
             locked_error_names_command(reply_text(reply), "ping"))
        handle_pong(connection);
    else if (meaning == MEANING_MOVED)
        request_refresh(connection);
    else if (meaning == MEANING_UNSUPPORTED &&
             locked_error_names_command(reply_text(reply), "subscribe"))
        record_missing_pubsub(connection);
    return meaning != MEANING_BUSY && meaning != MEANING_LOADING;
}

static bool send_queued(struct pubsub_connection *connection) {
    struct error error;
    struct stream *stream = connection->stream;
    if (!locked_stream_send(stream, &error))
        return false;
    uint32_t events = locked_stream_get_unsent_size(stream) > 0 ? EPOLLIN | EPOLLOUT : EPOLLIN;
    return events == connection->watch.events ||
           locked_loop_watch(&connection->watch, stream->fd, events, &error);
}

static void handle_events(struct loop_watch *watch, uint32_t events) {
    struct pubsub_connection *connection = CONTAINER_OF(watch, struct pubsub_connection, watch);
    struct error error;
    bool open = locked_stream_receive(connection->stream, &error);
    if (events & EPOLLIN)
        connection->active_at = read_clock();
    redisReply *reply = nullptr;
    enum parse_result result;
    while ((result = locked_stream_parse_next(connection->stream, &reply, &error)) == PARSE_DONE) {
        open &= handle_reply(connection, reply);
        freeReplyObject(reply);
    }
    if (!open || result == PARSE_FAILED || !send_queued(connection))
        fail_connection(connection);
}

void locked_pubsub_adopt_connections(struct channel_registry *registry) {
    struct pubsub_connection *connection;
    locked_context_lock(registry->context);
    DL_FOREACH(registry->connections, connection) {
        struct connector *connector = &connection->connector;
        if (connection->state != PUBSUB_CONNECTING || connector->is_running)
            continue;

        connection->stream = connector->stream;
        connector->stream = nullptr;
        connection->has_failed = connection->stream == nullptr;
        set_connection_state(connection,
                             connection->has_failed ? PUBSUB_DISCONNECTED : PUBSUB_CONNECTED);
        bool refused = connection->has_failed && !connector->error.transient;
        connection->active_at = read_clock();
        connection->reconnect_at =
            connection->active_at + (refused ? REFUSED_RECONNECT_DELAY : RECONNECT_DELAY);
    }
    locked_context_unlock(registry->context);
}

static void reconnect(struct pubsub_connection *connection, nanos now) {
    struct topology_state *topology = connection->registry->topology;
    if (now < connection->reconnect_at) {
        locked_loop_schedule(&connection->registry->task, connection->reconnect_at);
        return;
    }
    locked_context_lock(topology->pool.context);
    if (is_node_unverified(connection->node)) {
        locked_discovery_start(topology);
    } else {
        locked_connector_start(&connection->connector);
        if (connection->connector.is_running)
            set_connection_state(connection, PUBSUB_CONNECTING);
    }
    locked_context_unlock(topology->pool.context);
}

static void keep_alive(struct pubsub_connection *connection, nanos now) {
    bool awaits_pong = connection->pong_count < connection->ping_count;
    nanos silence = now - connection->active_at;
    if (connection->needs_ping ||
        (!awaits_pong && connection->subscription_count > 0 && silence >= PING_PERIOD)) {
        ENCODE_COMMAND(&connection->stream->out, "PING");
        connection->ping_count++;
        connection->needs_ping = false;
        if (!awaits_pong)
            connection->active_at = now;
    }
    if ((awaits_pong && silence >= connection->registry->context->timeout) ||
        !send_queued(connection))
        fail_connection(connection);
}

static void free_connection(struct pubsub_connection *connection) {
    close_stream(connection);
    locked_stream_close(connection->connector.stream);
    DL_DELETE(connection->registry->connections, connection);
    free(connection);
}

void locked_pubsub_flush_connections(struct channel_registry *registry, nanos now) {
    struct pubsub_connection *connection, *next_item;
    DL_FOREACH_SAFE(registry->connections, connection, next_item) {
        if (connection->state == PUBSUB_CONNECTING)
            continue;
        /* A shared connection stays open, because new waiters are likely. */
        if (connection->subscription_count == 0 &&
            (connection->tracks_key || connection->stream == nullptr))
            free_connection(connection);
        else if (connection->state == PUBSUB_DISCONNECTED)
            reconnect(connection, now);
        else if (is_stream_outdated(connection->node, connection->stream))
            fail_connection(connection);
        else
            keep_alive(connection, now);
    }
}

void locked_pubsub_close_connections(struct channel_registry *registry) {
    struct pubsub_connection *connection, *next_item;
    DL_FOREACH_SAFE(registry->connections, connection, next_item)
        free_connection(connection);
}
