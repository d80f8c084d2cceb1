#include "redis/pipeline/reply_handler.h"

#include "redis/pipeline/fast_path.h"
#include "redis/pipeline/info_refresh.h"
#include "redis/pipeline/key_tracking.h"
#include "redis/pipeline/proxy_check.h"
#include "redis/pipeline/replica_ack.h"

static void set_server_results(struct pipeline *pipeline, struct redis_request *request) {
    if (!is_identified_by_script(pipeline->queue->node) || (request->flags & REQUEST_RAW_REPLY))
        request->server_run_id = pipeline->stream->run_id;
    if (pipeline->active_at < pipeline->exclusive_until)
        request->not_before = pipeline->exclusive_until;
    if (request->flags & (REQUEST_NEW_GRANT | REQUEST_REPLICATED | REQUEST_TRACKED))
        pipeline->queue->node->has_granted = true;
    request->tracked = request->progress.tracking_requested && request->integer >= 0 &&
                       pipeline->tracking == TRACKING_ON;
    pipeline->tracked_key_count += request->tracked;
}

/* The eviction policy and the replicas may have changed since the handshake. Behind a proxy,
 * proxy_check.c has already set the error. */
static bool check_write_is_retained(const struct redis_node *node, struct redis_request *request) {
    if (!node->context->ops->has_server_connections)
        return request->error.status == LOCKED_OK;
    return (!(request->flags & REQUEST_REPLICATED) ||
            locked_replicas_check_limit(node, &request->error)) &&
           locked_check_write_eviction(node, &node->info, request->flags, &request->error);
}

static void handle_success(struct pipeline *pipeline, struct redis_request *request) {
    struct redis_node *node = pipeline->queue->node;
    set_server_results(pipeline, request);
    if (request->fast_path != nullptr && request_was_redirected(request) &&
        !request->progress.is_node_request)
        node->pool->router->on_redirected_result(request);
    if (request->integer < 0 && !(request->flags & REQUEST_SIGNED_RESULT)) {
        request->error.status = LOCKED_OK; /* it wrote nothing, so a failed check does not apply */
    } else if (!check_write_is_retained(node, request)) {
        request->uncertain = true; /* the caller rolls the write back, or reports it */
    } else if ((request->flags & REQUEST_REPLICATED) && locked_replicas_get_required(node) > 0) {
        locked_request_set_state(request, REQUEST_STATE_AWAITING_REPLICAS,
                                 &pipeline->unacknowledged);
        return;
    }
    locked_request_finish(request);
}

static void handle_unexpected_reply(const struct pipeline *pipeline,
                                    struct redis_request *request) {
    locked_fail(&request->error, LOCKED_UNAVAILABLE, "Redis at %s gave %s no integer",
                pipeline->queue->node->server.name,
                request->script != nullptr ? request->script->name : "a command");
    request->uncertain = true;
    locked_request_finish(request);
}

/* Takes ownership of `reply`. `request` is nullptr after a timeout. */
static void handle_raw_reply(struct pipeline *pipeline, struct redis_request *request,
                             redisReply *reply) {
    if (request != nullptr && reply->type != REDIS_REPLY_ERROR) {
        const struct redis_node *node = pipeline->queue->node;
        request->is_server_hidden = !node->context->ops->has_server_connections ||
                                    (node->info.has_info && !node->info.is_plain_server);
        request->reply = reply;
        request->integer = reply_integer(reply, request->flags & REQUEST_NEW_RECORD ? -1 : 0);
        handle_success(pipeline, request);
        return;
    }
    if (request != nullptr)
        request->progress.io->pool->router->handle_error(request, pipeline->queue->node, reply->str,
                                                         false);
    freeReplyObject(reply);
}

/* Returns nullptr unless the array `reply` has a string at `index`. */
static const char *get_item_text(const struct flat_reply *reply, int index) {
    return index < reply->top.value && scalar_is_text(reply->items[index])
               ? scalar_text(reply, reply->items[index])
               : nullptr;
}

static void handle_flat_reply(struct pipeline *pipeline, struct redis_request *request,
                              struct pending_reply pending, unsigned index) {
    const struct flat_reply *reply = &pipeline->stream->parser.flat;
    struct scalar result = reply->top;
    bool merged = pending.kind == REPLY_MERGED && result.type == REDIS_REPLY_ARRAY;
    /* Behind a proxy or endpoint, batch.lua appends the run_id to the one result, and at times a
     * report. */
    bool has_run_id = merged && pending.count == 1 && get_item_text(reply, 1) != nullptr;
    bool has_own_result = has_run_id || (merged && result.value == pending.count);
    if (merged && !has_run_id) /* an endpoint whose scripts cannot read it may have its own */
        request->server_run_id = pipeline->stream->run_id;
    if (has_run_id) {
        request->server_run_id = locked_info_hash_run_id(scalar_text(reply, reply->items[1]));
        if (get_item_text(reply, 2) != nullptr)
            locked_proxy_check_handle_report(pipeline->queue->node, request,
                                             get_item_text(reply, 2), get_item_text(reply, 3));
    }
    if (has_own_result)
        result = reply->items[index];
    if (has_own_result ? scalar_is_text(result) : result.type == REDIS_REPLY_ERROR) {
        request->progress.io->pool->router->handle_error(request, pipeline->queue->node,
                                                         scalar_text(reply, result),
                                                         !has_own_result && pending.count > 1);
    } else if (result.type == REDIS_REPLY_INTEGER) {
        request->integer = result.value;
        handle_success(pipeline, request);
    } else {
        handle_unexpected_reply(pipeline, request);
    }
}

static void handle_login_reply(struct pipeline *pipeline) {
    struct redis_node *node = pipeline->queue->node;
    if (pipeline->stream->parser.flat.top.type == REDIS_REPLY_STATUS) {
        pipeline->stream->login_version = pipeline->pending_login_version;
        locked_credentials_mark_accepted(&node->pool->transport->credentials,
                                         pipeline->stream->login_version);
        locked_node_record_login(node, pipeline->stream);
    } else {
        locked_credentials_mark_rejected(&node->pool->transport->credentials);
    }
    pipeline->pending_login_version = 0;
}

/* Handles the reply to a command that the client added itself. */
static void handle_internal_reply(struct pipeline *pipeline, enum reply_kind kind,
                                  redisReply *raw) {
    switch (kind) {
    case REPLY_WAIT:
        locked_replicas_handle_wait(pipeline);
        break;
    case REPLY_REPLICATION_INFO:
        locked_handle_replication_info(pipeline, reply_text(raw));
        freeReplyObject(raw);
        break;
    case REPLY_STATS_INFO:
        locked_handle_stats_info(pipeline, reply_text(raw));
        freeReplyObject(raw);
        break;
    case REPLY_MEMORY_INFO:
        locked_handle_memory_info(pipeline, reply_text(raw));
        freeReplyObject(raw);
        break;
    case REPLY_PROXY_CHECK:
        locked_proxy_check_handle_reply(pipeline, raw);
        freeReplyObject(raw);
        break;
    case REPLY_LOGIN:
        handle_login_reply(pipeline);
        break;
    case REPLY_TRACKING_ENABLED:
    case REPLY_TRACKING_OPT_IN:
    case REPLY_TRACKED_KEYS:
        locked_tracking_handle_reply(pipeline, kind);
        break;
    default:
        break;
    }
}

static enum parse_result handle_next_reply(struct pipeline *pipeline, struct error *error) {
    struct pending_reply pending = *get_pending_reply(pipeline, pipeline->head);
    redisReply *raw = nullptr;
    bool is_raw = pending.kind == REPLY_RAW || pending.kind == REPLY_REPLICATION_INFO ||
                  pending.kind == REPLY_STATS_INFO || pending.kind == REPLY_MEMORY_INFO ||
                  pending.kind == REPLY_PROXY_CHECK;
    enum parse_result result =
        locked_stream_parse_next(pipeline->stream, is_raw ? &raw : nullptr, error);
    if (result != PARSE_DONE)
        return result;
    for (unsigned i = 0; i < pending.count; i++) {
        struct redis_request *request = locked_pipeline_pop_request(pipeline);
        if (pending.kind == REPLY_RAW && raw != nullptr)
            handle_raw_reply(pipeline, request, raw);
        else if (request == nullptr)
            continue;
        else if (pending.kind == REPLY_FAST_PATH)
            locked_fast_path_handle_result(pipeline, request);
        else if (pending.kind == REPLY_SPUBLISH || pending.kind == REPLY_PUBLISH)
            locked_fast_path_handle_publish(pipeline, request, pending.kind == REPLY_PUBLISH);
        else
            handle_flat_reply(pipeline, request, pending, i);
    }
    handle_internal_reply(pipeline, pending.kind, raw);
    return PARSE_DONE;
}

static bool handle_replies(struct pipeline *pipeline, struct error *error) {
    const struct parser *parser = &pipeline->stream->parser;
    if (!locked_parser_has_input(parser))
        return true;
    pipeline->active_at = read_clock();
    enum parse_result result = PARSE_DONE;
    while (result == PARSE_DONE && !is_pipeline_idle(pipeline))
        result = handle_next_reply(pipeline, error);
    if (result == PARSE_DONE && locked_parser_has_input(parser))
        return locked_fail_unexpected(error, pipeline->stream->server, "no request");
    return result != PARSE_FAILED;
}

void locked_pipeline_receive(struct pipeline *pipeline) {
    struct error cause;
    /* With TLS, one read can return both the last replies and the end of the stream. */
    bool open = locked_stream_receive(pipeline->stream, &cause);
    if (!handle_replies(pipeline, &cause) || !open ||
        (pipeline->unacknowledged != nullptr && pipeline->pending_wait_count == 0 &&
         !locked_replicas_encode_wait(pipeline, pipeline->unacknowledged->progress.timer.due,
                                      &cause)))
        locked_pipeline_fail_transient(pipeline, &cause);
    else
        locked_pipeline_send(pipeline);
}
