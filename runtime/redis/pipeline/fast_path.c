#include "redis/pipeline/fast_path.h"

#include "redis/protocol/error_reply.h"

/* A request with a target needs the script: in a quorum for its vote, and after ASK because ASKING
 * covers only one command. */
bool locked_fast_path_is_usable(const struct redis_request *request) {
    const struct request_progress *progress = &request->progress;
    return request->fast_path != nullptr && !progress->needs_script &&
           progress->target == nullptr && progress->io->pool->context->ops->has_pubsub;
}

static void encode_publish(struct pipeline *pipeline, const char *command,
                           const struct fast_path *fast_path, enum reply_kind kind) {
    struct locked_bytes arguments[] = {to_bytes(command), fast_path->channel, fast_path->message};
    locked_encode_start(&pipeline->stream->out, COUNT_OF(arguments));
    locked_encode_arguments(&pipeline->stream->out, arguments, COUNT_OF(arguments));
    locked_pipeline_expect(pipeline, nullptr, kind, 1);
}

void locked_fast_path_encode(struct pipeline *pipeline, struct redis_request *request) {
    const struct fast_path *fast_path = request->fast_path;
    locked_encode_start(&pipeline->stream->out, COUNT_OF(fast_path->command));
    locked_encode_arguments(&pipeline->stream->out, fast_path->command,
                            COUNT_OF(fast_path->command));
    locked_pipeline_expect(pipeline, request, REPLY_FAST_PATH, 1);
    if (pipeline->queue->io->pool->uses_sharded_pubsub)
        encode_publish(pipeline, "SPUBLISH", fast_path, REPLY_SPUBLISH);
    encode_publish(pipeline, "PUBLISH", fast_path, REPLY_PUBLISH);
}

/* After these errors the script must not run on the same node: a former primary would answer from
 * stale data. */
static bool is_redirection(const struct redis_node *node, const char *error_text) {
    struct error unused;
    enum recovery_action action =
        locked_parse_error_reply(node->server.name, error_text, &unused).action;
    return action == RECOVERY_FOLLOW_MOVED || action == RECOVERY_FOLLOW_ASK ||
           action == RECOVERY_FIND_PRIMARY;
}

void locked_fast_path_handle_result(struct pipeline *pipeline, struct redis_request *request) {
    const struct flat_reply *flat = &pipeline->stream->parser.flat;
    struct scalar reply = flat->top;
    struct redis_node *node = pipeline->queue->node;
    if (!is_identified_by_script(node))
        request->server_run_id = pipeline->stream->run_id;
    if (reply.type == REDIS_REPLY_INTEGER && reply.value == 1) {
        request->integer = 0;
        locked_pipeline_assign_next_reply(pipeline, request);
    } else if (reply.type == REDIS_REPLY_INTEGER && reply.value == 0) {
        request->integer = -1;
        locked_request_finish(request);
    } else if (reply.type == REDIS_REPLY_ERROR && is_redirection(node, scalar_text(flat, reply))) {
        request->progress.io->pool->router->handle_error(request, node, scalar_text(flat, reply),
                                                         false);
    } else {
        request->progress.needs_script = true;

        locked_request_reroute(request);
    }
}

/* An error counts as 0 subscribers, so that a user without channel permissions can still release.
 */
void locked_fast_path_handle_publish(struct pipeline *pipeline, struct redis_request *request,
                                     bool last) {
    struct scalar reply = pipeline->stream->parser.flat.top;
    if (reply.type == REDIS_REPLY_INTEGER)
        request->integer = max_i64(request->integer, reply.value);
    if (last)
        locked_request_finish(request);
    else
        locked_pipeline_assign_next_reply(pipeline, request);
}
