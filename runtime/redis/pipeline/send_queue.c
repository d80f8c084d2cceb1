#include "redis/pipeline/send_queue.h"

#include <utlist.h>

#include "redis/pipeline/command_encoder.h"
#include "redis/pipeline/fallback.h"
#include "redis/pipeline/grace.h"

/* A connection that was idle this long is checked before a request is sent on it. */
#define IDLE_TIME (20 * MICROSECOND)

void locked_send_queue_push(struct send_queue *queue, struct redis_request *request) {

    if (queue->requests == nullptr)
        queue->batch = queue->io->batches++;
    locked_request_set_state(request, REQUEST_STATE_QUEUED, &queue->requests);
    mark_queue_dirty(queue);
    queue->io->queued++;
}

/* After a failure to connect. No request was sent, so each is retried once if discovery may find
 * another server. */
static void fail_queue(struct send_queue *queue, const struct error *error) {
    bool may_retry = error->transient && can_fail_over(queue->io->pool->context);
    while (queue->requests != nullptr) {
        struct redis_request *request = queue->requests;
        if (!may_retry || request->progress.retries > request->resent ||
            !locked_request_retry(request))
            locked_request_fail(request, error);
    }
}

void locked_send_queue_adopt(struct send_queue *queue, struct connector *connector) {
    struct client_context *context = queue->io->pool->context;
    bool is_reconnection = queue->pipeline_serial > 0 || queue->is_unhealthy;
    queue->is_unhealthy = connector->stream == nullptr ||
                          !locked_pipeline_open(queue, connector->stream, &connector->error);
    if (queue->is_unhealthy && locked_fallback_activate(queue)) {
        locked_request_route_all(&queue->requests);
    } else if (queue->is_unhealthy) {
        fail_queue(queue, &connector->error);
    } else {
        locked_grace_start(queue->pipeline);
        if (queue->io->kind == IO_LOOP && is_reconnection)
            queue->io->pool->observer->on_keys_unverified(queue->io->pool);
        struct pipeline *pipeline;
        DL_FOREACH(queue->pipelines, pipeline)
            pipeline->drain_deadline =
                min_i64(pipeline->drain_deadline, read_clock() + context->timeout);
        /* The server may have turned out to be part of a cluster. */
        if (context->ops->routes_by_slot)
            locked_request_route_all(&queue->requests);
        mark_queue_dirty(queue);
    }
}

static void on_connect_finished(struct connector *connector) {
    struct send_queue *queue = CONTAINER_OF(connector, struct send_queue, connector);
    if (queue->pipeline == nullptr)
        locked_send_queue_adopt(queue, connector);
    else
        locked_stream_close(connector->stream); /* the monitor's probe was faster */
}

void locked_send_queue_connect(struct send_queue *queue) {
    if (queue->pipeline != nullptr || queue->connector.is_running)
        return;
    queue->connector.server = &queue->node->server;
    queue->connector.done = on_connect_finished;
    locked_connector_start(&queue->connector);
}

bool locked_send_queue_send_and_ignore(struct send_queue *queue, struct redis_request *request) {
    if (queue->pipelines == nullptr)
        return false;
    locked_encode_ignored_request(queue->pipelines->prev, request);
    mark_queue_dirty(queue);
    return true;
}

void locked_send_queue_disconnect(struct send_queue *queue, const struct error *cause) {
    while (queue->pipelines != nullptr)
        locked_pipeline_fail(queue->pipelines, cause);
    locked_request_route_all(&queue->requests);
}

void locked_send_queue_check_idle(struct send_queue *queue) {
    struct pipeline *pipeline = queue->pipeline;
    if (pipeline == nullptr || !is_pipeline_idle(pipeline))
        return;
    nanos now = read_clock();
    bool quiet =
        now - pipeline->active_at < IDLE_TIME || locked_stream_check_idle(pipeline->stream);
    pipeline->active_at = now;
    if (!quiet) {
        struct error cause;
        locked_fail_outage(&cause, "Redis at %s closed the connection", queue->node->server.name);
        locked_pipeline_fail(pipeline, &cause);
    }
}

static void write_queue(struct pipeline *pipeline) {
    struct error cause;
    if (locked_encode_queued_requests(pipeline, &cause)) {
        locked_pipeline_send(pipeline);
    } else {
        locked_request_fail_all(&pipeline->queue->requests, &cause);
        locked_pipeline_fail(pipeline, &cause);
    }
}

void locked_send_queue_flush(struct send_queue *queue) {
    if (queue->pipelines != nullptr && (queue->pipeline == nullptr || queue->requests == nullptr))
        locked_pipeline_send(queue->pipelines->prev);
    if (queue->requests != nullptr)
        locked_send_queue_check_idle(queue);
    while (queue->requests != nullptr && queue->pipeline != nullptr) {
        write_queue(queue->pipeline);
        if (queue->pipeline != nullptr && queue->pipeline->wants_output)
            break;
    }
    if (queue->requests == nullptr || queue->pipeline != nullptr)
        return;
    if (is_node_unverified(queue->node) || atomic_load(&queue->io->pool->context->closing) ||
        locked_fallback_is_active(queue))
        locked_request_route_all(&queue->requests);
    else
        locked_send_queue_connect(queue);
}
