#include "redis/pipeline/replica_ack.h"

#include <utlist.h>

#include "redis/protocol/error_reply.h"

/* A WAIT blocks the commands behind it. With these limits, all pending ones fit within one timeout.
 */
#define WAIT_LIMIT 4
#define WAITS_PER_TIMEOUT (WAIT_LIMIT + 2)

/* While `replica_count.is_unverified`, WAIT is repeated with this timeout. */
#define SHORT_WAIT_TIMEOUT (5 * MILLISECOND)

nanos locked_replicas_get_wait_timeout(const struct client_context *context) {
    return context->timeout / WAITS_PER_TIMEOUT;
}

bool locked_replicas_encode_wait(struct pipeline *pipeline, nanos deadline, struct error *error) {
    struct redis_node *node = pipeline->queue->node;
    if (pipeline->pending_wait_count >= WAIT_LIMIT)
        return true;
    if (!locked_pipeline_reserve(pipeline, 1))
        return locked_fail_no_memory(error);
    nanos timeout =
        min_i64(locked_replicas_get_wait_timeout(node->context), (deadline - read_clock()) / 2);
    if (node->replicas.is_unverified) {
        timeout = SHORT_WAIT_TIMEOUT;
        pipeline->polling_wait_count = pipeline->pending_wait_count + 1;
    }
    locked_encode_start(&pipeline->stream->out, 3);
    locked_encode_text(&pipeline->stream->out, "WAIT");
    locked_encode_integer(&pipeline->stream->out, locked_replicas_get_required(node));
    locked_encode_integer(&pipeline->stream->out, max_i64(timeout / MILLISECOND, 1));
    locked_pipeline_expect(pipeline, nullptr, REPLY_WAIT, 1);
    pipeline->pending_wait_count++;
    return true;
}

static void set_no_wait_error(const struct redis_node *node, struct error *error) {
    locked_fail(error, LOCKED_UNAVAILABLE,
                "Redis at %s has %s, and %s; set replicas=0 to accept that a failover may lose a "
                "lock",
                node->server.name,
                node->info.has_replica_count || node->replicas.needed > 0
                    ? "replicas"
                    : "an unknown number of replicas",
                node->info.is_wait_denied ? "denies WAIT (NOPERM) until the user has +wait"
                                          : "no WAIT command");
}

void locked_replicas_filter_queue(struct pipeline *pipeline) {
    struct send_queue *queue = pipeline->queue;
    struct redis_node *node = queue->node;
    if (locked_replicas_get_required(node) == 0)
        return;
    struct redis_request *request, *next_item;
    DL_FOREACH_SAFE2(queue->requests, request, next_item, progress.next) {
        if (request->flags & REQUEST_REPLICATED) {
            set_no_wait_error(node, &request->error);
            locked_request_finish(request);
        }
    }
    /* The handshake of the next connection notices a corrected ACL. */
    if (node->info.is_wait_denied && queue->requests == nullptr &&
        read_clock() - node->replicas.counted_at > SECOND)
        locked_pipeline_retire(pipeline);
}

static void set_wait_error(struct redis_node *node, const struct flat_reply *reply,
                           struct error *error) {
    if (reply->top.type == REDIS_REPLY_ERROR) {
        if (locked_parse_error_reply(node->server.name, scalar_text(reply, reply->top), error)
                .meaning != MEANING_UNSUPPORTED)
            return;
        node->rejected_capabilities |= CAPABILITY_WAIT;
        set_no_wait_error(node, error);
    } else if (reply->top.type != REDIS_REPLY_INTEGER)
        locked_fail_unexpected(error, node->server.name, "WAIT");
    else
        locked_fail_outage(error,
                           "only %lld of %lld replicas of Redis at %s acknowledged the write; if "
                           "one is gone for good, lower the setting replicas",
                           (long long)reply->top.value,
                           (long long)locked_replicas_get_required(node), node->server.name);
}

void locked_replicas_handle_wait(struct pipeline *pipeline) {
    struct redis_node *node = pipeline->queue->node;
    const struct flat_reply *reply = &pipeline->stream->parser.flat;
    bool was_polling = pipeline->polling_wait_count > 0;
    pipeline->polling_wait_count -= was_polling;
    pipeline->pending_wait_count--;
    if (reply->top.type == REDIS_REPLY_INTEGER &&
        reply->top.value >= locked_replicas_get_required(node)) {
        if (reply->top.value >= node->replicas.needed)
            locked_replicas_mark_present(node);
        while (pipeline->unacknowledged != nullptr)
            locked_request_finish(pipeline->unacknowledged);
        return;
    }
    if (reply->top.type == REDIS_REPLY_INTEGER && (was_polling || node->replicas.is_unverified)) {
        /* locked_pipeline_receive() sends the next WAIT. */
        if (node->replicas.is_unverified)
            node->pool->discovery->start(node->pool);
        return;
    }
    struct error error;
    set_wait_error(node, reply, &error);
    bool may_recover = node->context->settings->replicas < 0 && locked_replicas_can_shrink(node);
    for (struct redis_request *request; (request = pipeline->unacknowledged) != nullptr;) {
        if (may_recover && locked_request_mark_resent(request)) {
            node->pool->router->park(request);
        } else {
            locked_request_fail_uncertain(request, &error);
        }
    }
    node->replicas.counted_at = 0;
    locked_replicas_request_recount(node);
}
