#include "redis/monitor/tracker.h"

#include <stdio.h>
#include <sys/epoll.h>

#include "redis/pipeline/key_tracking.h"

#define RETRY_DELAY (500 * MILLISECOND)

static void disconnect_tracker(struct tracker *tracker) {
    struct pipeline *pipeline = tracker->node->queues[IO_LOOP].pipeline;
    if (pipeline != nullptr)
        locked_pipeline_stop_tracking(pipeline);
    locked_loop_unwatch(&tracker->watch);
    locked_stream_close(tracker->stream);
    tracker->stream = nullptr;
}

void locked_tracker_close(struct tracker *tracker) {
    if (tracker->stream != nullptr)
        disconnect_tracker(tracker);
}

/* The payload is a list of keys, or nil after a flush. A callback may disable the monitor. */
static void report_invalidation(const struct monitor_state *state, const redisReply *payload) {
    if (payload->type == REDIS_REPLY_NIL && state->monitor != nullptr)
        state->monitor->verify_all_keys(state->monitor);
    for (size_t i = 0; state->monitor != nullptr && reply_element(payload, i) != nullptr; i++)
        state->monitor->verify_key(state->monitor, reply_bytes(reply_element(payload, i)));
}

static void receive_invalidations(struct loop_watch *watch, uint32_t) {
    struct tracker *tracker = CONTAINER_OF(watch, struct tracker, watch);
    struct client_context *context = tracker->node->context;
    struct error error;
    bool open = locked_stream_receive(tracker->stream, &error);
    tracker->active_at = read_clock();
    tracker->awaits_pong = false;
    redisReply *reply = nullptr;
    enum parse_result result;
    while ((result = locked_stream_parse_next(tracker->stream, &reply, &error)) == PARSE_DONE) {
        if (reply_element(reply, 2) != nullptr)
            report_invalidation(tracker->state, reply_element(reply, 2));
        freeReplyObject(reply);
    }
    if (!open || result == PARSE_FAILED) {
        locked_context_lock(context);
        disconnect_tracker(tracker);
        locked_context_unlock(context);
    }
}

static bool subscribe(struct connector *connector, struct deadline deadline) {
    struct tracker *tracker = CONTAINER_OF(connector, struct tracker, connector);
    int64_t unused;
    ENCODE_COMMAND(&connector->stream->out, "CLIENT", "ID");
    ENCODE_COMMAND(&connector->stream->out, "SUBSCRIBE", INVALIDATION_CHANNEL);
    return locked_connector_read_integer(connector, deadline, &tracker->client_id) &&
           locked_connector_read_integer(connector, deadline, &unused);
}

static void store_connection(struct connector *connector) {
    struct tracker *tracker = CONTAINER_OF(connector, struct tracker, connector);
    struct client_context *context = tracker->node->context;
    tracker->stream = connector->stream;
    tracker->active_at = read_clock();
    tracker->awaits_pong = false;
    if (connector->stream == nullptr)
        tracker->node->tracking_retry_at =
            read_clock() +
            (connector->error.transient ? RETRY_DELAY : REFUSED_TRACKING_RETRY_DELAY);
    tracker->state->next_check_at = 0;
    locked_context_schedule_tick(context, 0);
}

static void connect_tracker(struct tracker *tracker, const struct pipeline *pipeline) {
    tracker->pipeline_serial = pipeline->queue->pipeline_serial;
    tracker->watch.ready = receive_invalidations;
    tracker->connector.server = &tracker->node->server;
    tracker->connector.prepare = subscribe;
    tracker->connector.done = store_connection;
    tracker->connector.optional = true;
    locked_connector_start(&tracker->connector);
}

static bool keep_alive(struct tracker *tracker, nanos now) {
    const struct redis_node *node = tracker->node;
    struct error error;
    if (tracker->watch.events == 0 &&
        !locked_loop_watch(&tracker->watch, tracker->stream->fd, EPOLLIN, &error))
        return false;
    if (tracker->awaits_pong)
        return now - tracker->active_at < node->context->timeout;
    if (now - tracker->active_at < 2 * get_heartbeat_period(node->context))
        return true;
    tracker->awaits_pong = true;
    tracker->active_at = now;
    ENCODE_COMMAND(&tracker->stream->out, "PING");
    return locked_stream_send(tracker->stream, &error);
}

static void enable_tracking(struct pipeline *pipeline, int64_t client_id) {
    char digits[DECIMAL_SIZE + 1] = "";
    (void)snprintf(digits, sizeof digits, "%lld", (long long)client_id);
    const char *const arguments[] = {"CLIENT", "TRACKING", "ON",     "REDIRECT",
                                     digits,   "OPTIN",    "NOLOOP", nullptr};
    if (locked_pipeline_queue_command(pipeline, REPLY_TRACKING_ENABLED, arguments))
        pipeline->tracking = TRACKING_REQUESTED;
}

void locked_tracker_maintain(struct tracker *tracker, struct pipeline *pipeline, nanos now) {
    struct redis_node *node = pipeline->queue->node;
    if (lacks_capability(node, CAPABILITY_TRACKING)) {
        locked_tracker_close(tracker);
        return;
    }
    /* A client id from before `pipeline` was opened may belong to an earlier run of the server. */
    if (tracker->stream != nullptr &&
        (tracker->pipeline_serial != pipeline->queue->pipeline_serial ||
         is_stream_outdated(node, tracker->stream) || !keep_alive(tracker, now)))
        disconnect_tracker(tracker);
    if (!node->needs_tracking || tracker->connector.is_running ||
        now < tracker->node->tracking_retry_at)
        return;
    if (tracker->stream == nullptr)
        connect_tracker(tracker, pipeline);
    else if (pipeline->tracking == TRACKING_OFF)
        enable_tracking(pipeline, tracker->client_id);
}
