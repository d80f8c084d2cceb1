/* A key is tracked by an EXISTS after the script, and not by the script's own reads: the script's
 * write would end that tracking again, and before Redis 7.2 each read would track every key of a
 * merged call. */
#include "redis/pipeline/key_tracking.h"

#include "redis/protocol/error_reply.h"

void locked_tracking_encode(struct pipeline *pipeline, struct redis_request *const *requests,
                            unsigned count) {
    struct redis_node *node = pipeline->queue->node;
    if (pipeline->queue->io->kind != IO_LOOP || requests[0]->progress.target != nullptr ||
        !node->context->ops->has_server_connections)
        return;
    struct locked_bytes arguments[1 + MERGE_LIMIT] = {to_bytes("EXISTS")};
    size_t argument_count = 1;
    for (unsigned i = 0; i < count; i++) {
        if (!(requests[i]->flags & REQUEST_TRACKED) || requests[i]->key_count == 0)
            continue;
        node->needs_tracking = true;
        requests[i]->progress.tracking_requested = pipeline->tracking == TRACKING_ON;
        arguments[argument_count++] = requests[i]->keys[0];
    }
    if (argument_count == 1 || pipeline->tracking != TRACKING_ON)
        return;
    ENCODE_COMMAND(&pipeline->stream->out, "CLIENT", "CACHING", "YES");
    locked_pipeline_expect(pipeline, nullptr, REPLY_TRACKING_OPT_IN, 1);
    locked_encode_start(&pipeline->stream->out, argument_count);
    locked_encode_arguments(&pipeline->stream->out, arguments, argument_count);
    locked_pipeline_expect(pipeline, nullptr, REPLY_TRACKED_KEYS, 1);
}

void locked_tracking_handle_reply(struct pipeline *pipeline, enum reply_kind kind) {
    struct scalar reply = pipeline->stream->parser.flat.top;
    bool failed = reply.type == REDIS_REPLY_ERROR;
    if (failed && kind != REPLY_TRACKED_KEYS &&
        locked_get_error_meaning(scalar_text(&pipeline->stream->parser.flat, reply)) ==
            MEANING_UNSUPPORTED)
        pipeline->queue->node->rejected_capabilities |= CAPABILITY_TRACKING;
    if (kind == REPLY_TRACKED_KEYS) {
        /* A key that vanished between the script and EXISTS is never reported. */
        failed = pipeline->tracked_key_count > 0 &&
                 (failed || reply.value < pipeline->tracked_key_count);
        pipeline->tracked_key_count = 0;
    }
    if (failed) {
        locked_pipeline_stop_tracking(pipeline);
        pipeline->queue->node->tracking_retry_at = read_clock() + REFUSED_TRACKING_RETRY_DELAY;
    } else if (kind == REPLY_TRACKING_ENABLED && pipeline->tracking == TRACKING_REQUESTED) {
        pipeline->tracking = TRACKING_ON;
    }
}
