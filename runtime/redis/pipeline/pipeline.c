#include "redis/pipeline/pipeline.h"

#include <stdlib.h>
#include <sys/epoll.h>
#include <utlist.h>

#define INITIAL_CAPACITY 128

/* The event refers to the send queue, which is never freed. The pipeline may be freed between
 * epoll_wait() and the handling of the event. */
static bool update_epoll(struct pipeline *pipeline, int operation, bool output) {
    struct io_context *io = pipeline->queue->io;
    struct epoll_event event = {.events = output ? EPOLLIN | EPOLLOUT : EPOLLIN,
                                .data.ptr = pipeline->queue};
    pipeline->wants_output = output;
    return epoll_ctl(io->epoll, operation, pipeline->stream->fd, &event) == 0;
}

bool locked_pipeline_open(struct send_queue *queue, struct stream *stream, struct error *error) {
    struct pipeline *pipeline = malloc(sizeof *pipeline);
    if (pipeline != nullptr)
        *pipeline = (struct pipeline){.queue = queue, .stream = stream, .active_at = read_clock()};
    if (pipeline == nullptr || !update_epoll(pipeline, EPOLL_CTL_ADD, false)) {
        locked_stream_close(stream);
        free(pipeline);
        return locked_fail_no_memory(error);
    }
    DL_APPEND(queue->pipelines, pipeline);
    queue->pipeline = pipeline;
    queue->pipeline_serial++;
    queue->fallback_at = 0;

    return true;
}

bool locked_pipeline_reserve(struct pipeline *pipeline, size_t count) {
    size_t capacity = pipeline->capacity > 0 ? pipeline->capacity : INITIAL_CAPACITY;
    while (capacity < pipeline->tail - pipeline->head + count)
        capacity *= 2;
    if (capacity == pipeline->capacity)
        return true;
    struct pending_reply *pending = calloc(capacity, sizeof *pending);
    if (pending == nullptr)
        return false;
    for (size_t position = pipeline->head; position != pipeline->tail; position++)
        pending[position & (capacity - 1)] = *get_pending_reply(pipeline, position);
    free(pipeline->replies);
    pipeline->replies = pending;
    pipeline->capacity = capacity;
    return true;
}

void locked_pipeline_expect(struct pipeline *pipeline, struct redis_request *request,
                            enum reply_kind kind, unsigned count) {
    assert(pipeline->tail - pipeline->head < pipeline->capacity);
    if (request != nullptr) {
        locked_request_set_state(request, REQUEST_STATE_SENT, nullptr);
        request->progress.pipeline = pipeline;
        request->progress.position = pipeline->tail;
        pipeline->request_count++;
    }
    *get_pending_reply(pipeline, pipeline->tail++) = (struct pending_reply){request, kind, count};
}

void locked_pipeline_expect_internal(struct pipeline *pipeline, enum reply_kind kind) {
    if (is_pipeline_idle(pipeline))
        pipeline->active_at = read_clock();
    locked_pipeline_expect(pipeline, nullptr, kind, 1);
    mark_queue_dirty(pipeline->queue);
}

bool locked_pipeline_queue_command(struct pipeline *pipeline, enum reply_kind kind,
                                   const char *const *arguments) {
    if (!locked_pipeline_reserve(pipeline, 1))
        return false;
    locked_encode_command(&pipeline->stream->out, arguments);
    locked_pipeline_expect_internal(pipeline, kind);
    return true;
}

void locked_pipeline_assign_next_reply(struct pipeline *pipeline, struct redis_request *request) {
    get_pending_reply(pipeline, pipeline->head)->request = request;
    request->progress.position = pipeline->head;
    pipeline->request_count++;
}

static struct redis_request *detach_request(struct pipeline *pipeline, size_t position) {
    struct redis_request *request = get_pending_reply(pipeline, position)->request;
    get_pending_reply(pipeline, position)->request = nullptr;
    pipeline->request_count -= request != nullptr;
    return request;
}

struct redis_request *locked_pipeline_pop_request(struct pipeline *pipeline) {
    assert(!is_pipeline_idle(pipeline));
    return detach_request(pipeline, pipeline->head++);
}

void locked_pipeline_stop_tracking(struct pipeline *pipeline) {
    struct node_pool *pool = pipeline->queue->io->pool;
    if (pipeline->tracking == TRACKING_ON)
        pool->observer->on_keys_unverified(pool);
    pipeline->tracking = TRACKING_OFF;
}

void locked_pipeline_retire(struct pipeline *pipeline) {
    struct send_queue *queue = pipeline->queue;
    if (queue->pipeline == pipeline) {
        queue->pipeline = nullptr;
        locked_pipeline_stop_tracking(pipeline);
        mark_queue_dirty(queue);
    }
}

void locked_pipeline_mark_stalled(struct pipeline *pipeline) {
    struct send_queue *queue = pipeline->queue;
    if (queue->pipeline != pipeline)
        return;
    queue->is_unhealthy = true;
    /* In a quorum, a late grant is followed by its release only if this connection stays open. */
    if (queue->node->context->ops->fans_out)
        pipeline->drain_deadline = NEVER;
    locked_pipeline_retire(pipeline);
    queue->node->pool->discovery->mark_unverified(queue->node);
}

static void resend_or_fail(struct redis_request *request, const struct error *cause) {
    if (!cause->transient || !locked_request_mark_resent(request) || !locked_request_retry(request))
        locked_request_fail_uncertain(request, cause);
}

static void close_pipeline(struct pipeline *pipeline) {
    assert(pipeline->request_count == 0 && pipeline->unacknowledged == nullptr);
    /* Closing alone would leave the socket in the epoll set while a forked child has it. */
    update_epoll(pipeline, EPOLL_CTL_DEL, false);
    DL_DELETE(pipeline->queue->pipelines, pipeline);
    locked_stream_close(pipeline->stream);
    free(pipeline->replies);
    free(pipeline);
}

void locked_pipeline_fail(struct pipeline *pipeline, const struct error *cause) {
    struct send_queue *queue = pipeline->queue;
    if (queue->pipeline == pipeline)
        queue->node->pool->discovery->mark_unverified(queue->node);
    locked_pipeline_retire(pipeline);
    /* Resent requests must stay ahead of those that were never sent. */
    struct redis_request *unsent = nullptr;
    while (queue->requests != nullptr)
        locked_request_set_state(queue->requests, REQUEST_STATE_QUEUED, &unsent);
    while (pipeline->unacknowledged != nullptr)
        resend_or_fail(pipeline->unacknowledged, cause);
    for (; !is_pipeline_idle(pipeline); pipeline->head++) {
        struct redis_request *request = detach_request(pipeline, pipeline->head);
        if (request != nullptr)
            resend_or_fail(request, cause);
    }
    close_pipeline(pipeline);
    locked_request_route_all(&unsent);
}

void locked_pipeline_fail_transient(struct pipeline *pipeline, struct error *cause) {
    cause->transient = cause->status == LOCKED_UNAVAILABLE;
    locked_pipeline_fail(pipeline, cause);
}

static bool is_drained(const struct pipeline *pipeline) {
    return pipeline->queue->pipeline != pipeline && pipeline->request_count == 0 &&
           pipeline->unacknowledged == nullptr &&
           (is_pipeline_idle(pipeline) || read_clock() >= pipeline->drain_deadline);
}

void locked_pipeline_expire_request(struct pipeline *pipeline, struct redis_request *request) {
    struct send_queue *queue = pipeline->queue;
    struct error timeout;
    if (request->progress.state == REQUEST_STATE_AWAITING_REPLICAS) {
        locked_fail_outage(&timeout, "the replicas of Redis at %s did not acknowledge in time",
                           queue->node->server.name);
    } else {
        locked_fail_timeout(&timeout, queue->node->server.name);
        detach_request(pipeline, request->progress.position);
    }
    locked_pipeline_mark_stalled(pipeline);
    locked_request_fail_uncertain(request, &timeout);
    if (is_drained(pipeline))
        close_pipeline(pipeline);
}

void locked_pipeline_send(struct pipeline *pipeline) {
    struct error cause;
    if (!locked_stream_send(pipeline->stream, &cause)) {
        locked_pipeline_fail_transient(pipeline, &cause);
        return;
    }
    bool output = locked_stream_get_unsent_size(pipeline->stream) > 0;
    if (output != pipeline->wants_output)
        update_epoll(pipeline, EPOLL_CTL_MOD, output);
    if (is_drained(pipeline))
        close_pipeline(pipeline);
}
