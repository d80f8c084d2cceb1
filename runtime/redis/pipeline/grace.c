/* A connection ends when its server restarts, so the uptime is read once, in the handshake. Only a
 * connection to a proxy or to a service's endpoint outlives the server; there batch.lua checks the
 * uptime with each grant. */
#include "redis/pipeline/grace.h"

#include <inttypes.h>
#include <stdlib.h>
#include <utlist.h>

#include "redis/protocol/error_reply.h"
#include "redis/transport/handshake.h"
#include "redis/transport/marker.h"

/* Returns when the period of a run ends: in `remaining_ms`, unless the client already times it.
 * batch.lua requires the run's token for `token_ms`, which it measures in whole seconds. */
static nanos time_run(struct redis_node *node, const char *run_id, int64_t remaining_ms,
                      int64_t token_ms) {
    nanos grace_end = add_ms(read_clock(), remaining_ms);
    return locked_tokens_add(&node->check_tokens, run_id, grace_end,
                             add_ms(add_ms(grace_end, token_ms), 1000));
}

void locked_grace_start(struct pipeline *pipeline) {
    struct redis_node *node = pipeline->queue->node;
    int64_t grace_ms = node->context->settings->restart_grace_ms;
    /* An endpoint's two periods, that of the connection and that of batch.lua, run concurrently. */
    if (node->info.checks_uptime_per_grant && node->info.needs_uptime_marker &&
        node->info.run_id[0] != '\0')
        time_run(node, node->info.run_id, grace_ms,
                 locked_get_recent_start_ms(node->context->settings));
    if (grace_ms == 0 || !node->context->ops->has_server_connections ||
        node->info.has_uptime_marker)
        return;
    pipeline->grants_from = add_ms(node->info.serving_since, grace_ms);
    if (node->info.has_uptime)
        pipeline->exclusive_until = add_ms(node->info.started_earliest, grace_ms);
}

static void set_grace_error(struct redis_request *request, const struct redis_node *node,
                            nanos not_before) {
    request->not_before = not_before;
    request->progress.refused_by_grace = true;
    locked_fail_outage(&request->error,
                       "Redis at %s has just started, and grants nothing for restart_grace "
                       "(%" PRId64 " ms)",
                       node->server.name, node->context->settings->restart_grace_ms);
}

static void end_grace(struct pipeline *pipeline) {
    const struct redis_node *node = pipeline->queue->node;
    pipeline->grants_from = 0;
    if (node->info.needs_uptime_marker && locked_pipeline_reserve(pipeline, 1)) {
        struct marker marker = locked_marker_format_uptime(node->context->settings);
        locked_marker_encode_set(pipeline->stream, &marker);
        locked_pipeline_expect(pipeline, nullptr, REPLY_IGNORED, 1);
    }
}

void locked_grace_filter_queue(struct pipeline *pipeline) {
    if (read_clock() >= pipeline->grants_from) {
        end_grace(pipeline);
        return;
    }
    struct redis_request *request, *next_item;
    DL_FOREACH_SAFE2(pipeline->queue->requests, request, next_item, progress.next) {
        if (request->flags & REQUEST_NEW_GRANT) {
            set_grace_error(request, pipeline->queue->node, pipeline->grants_from);
            locked_request_finish(request);
        }
    }
}

bool locked_grace_apply_error(struct redis_request *request, struct redis_node *node,
                              const char *error_text) {
    static const char code[] = "GRACE ";
    if (locked_get_error_meaning(error_text) == MEANING_LOADING &&
        node->context->ops->has_server_connections) {
        /* The period starts again with the first connection that finds the server serving. */
        node->info.is_loading = true;
        node->pool->discovery->retire_connections(node);
    }
    if (strncmp(error_text, code, strlen(code)) != 0)
        return false;
    char *suffix;
    int64_t remaining_ms = max_i64(strtoll(error_text + strlen(code), &suffix, 10), 0);
    nanos now = read_clock();
    int64_t token_ms = strtoll(suffix, &suffix, 10);
    bool has_run_id = suffix[0] == ' ';
    nanos grace_end =
        has_run_id ? time_run(node, suffix + 1, remaining_ms, token_ms) : add_ms(now, remaining_ms);
    /* If the period has ended, the request only lacked the run's token. */
    if (!has_run_id || read_clock() < grace_end || !locked_request_retry(request)) {
        set_grace_error(request, node, max_i64(grace_end, now + MILLISECOND));
        locked_request_finish(request);
    }
    return true;
}
