#include "redis/pipeline/command_encoder.h"

#include <inttypes.h>
#include <stdio.h>

#include "redis/pipeline/fast_path.h"
#include "redis/pipeline/grace.h"
#include "redis/pipeline/info_refresh.h"
#include "redis/pipeline/key_tracking.h"
#include "redis/pipeline/proxy_check.h"
#include "redis/pipeline/replica_ack.h"
#include "redis/transport/handshake.h"

#define UNSENT_LIMIT ((size_t)256 << 10)
#define MERGED_SIZE_LIMIT ((size_t)128 << 10)
#define MAX_IGNORED_REPLIES 32768
#define MERGE_WINDOW 128 /* how many queued requests are examined for one merged call */

struct group {
    struct redis_request *members[MERGE_LIMIT];
    unsigned count;
};

static bool can_merge(const struct redis_request *request) {
    return request->script != nullptr && request->script->merges &&
           !request->progress.is_unmergeable && !(request->flags & REQUEST_RAW_REPLY) &&
           !locked_fast_path_is_usable(request);
}

static bool have_same_shape(const struct redis_request *a, const struct redis_request *b) {
    return a->script == b->script && a->progress.slot == b->progress.slot &&
           a->key_count == b->key_count && a->arg_count == b->arg_count && can_merge(b);
}

static void collect_group(const struct send_queue *queue, struct group *group) {
    struct redis_request *first = queue->requests;
    group->members[0] = first;
    group->count = 1;
    if (!can_merge(first) || !queue->node->context->ops->merges_scripts ||
        lacks_capability(queue->node, CAPABILITY_CROSS_SLOT_SCRIPTS) ||
        queue->node->info.checks_uptime_per_grant)
        return;
    size_t size = get_payload_size(first);
    struct redis_request *other = first->progress.next;
    for (size_t seen = 0; other != nullptr && seen < MERGE_WINDOW && group->count < MERGE_LIMIT;
         seen++, other = other->progress.next) {
        if (have_same_shape(first, other) && (size += get_payload_size(other)) <= MERGED_SIZE_LIMIT)
            group->members[group->count++] = other;
        else if (other->progress.is_late)
            break; /* a later request may be its release, which must not overtake it */
    }
}

/* The first call of a script on a connection sends its text. That avoids a NOSCRIPT retry, which
 * would reorder requests. */
static bool needs_script_text(struct pipeline *pipeline, const struct group *group) {
    const struct redis_script *script = group->members[0]->script;
    bool needed = false;
    for (unsigned i = 0; i < group->count; i++)
        needed |= group->members[i]->progress.needs_script_text;
    size_t start = (size_t)(script->sha1[0] * 31 + script->sha1[1]);
    for (size_t i = 0; i < COUNT_OF(pipeline->scripts); i++) {
        const struct redis_script **known =
            &pipeline->scripts[(start + i) % COUNT_OF(pipeline->scripts)];
        if (*known == nullptr) {
            *known = script;
            return true;
        }
        if (*known == script)
            break;
    }
    return needed;
}

/* Encodes the second argument of batch.lua. */
static void encode_mode(struct pipeline *pipeline, const struct redis_request *request) {
    const struct client_context *context = pipeline->queue->io->pool->context;
    bool is_grant = request->flags & REQUEST_NEW_GRANT;
    bool uses_sharded_pubsub = pipeline->queue->io->pool->uses_sharded_pubsub;
    bool reads_server_info = is_identified_by_script(pipeline->queue->node) &&
                             (is_grant || request->progress.io->kind == IO_LOOP);
    if (!reads_server_info || (request->flags & REQUEST_RAW_REPLY)) {
        locked_encode_integer(&pipeline->stream->out, uses_sharded_pubsub);
        return;
    }
    const struct settings *settings = context->settings;
    bool needs_report = is_grant && !context->ops->has_server_connections;
    char prefix[sizeof "p,r" + DECIMAL_SIZE + DECIMAL_SIZE];
    (void)snprintf(prefix, sizeof prefix, "%c%" PRId64 ",%" PRId64 "%s",
                   uses_sharded_pubsub ? 's' : 'p', is_grant ? settings->restart_grace_ms : 0,
                   locked_get_recent_start_ms(settings), needs_report ? "r" : "");
    struct locked_bytes mode =
        is_grant ? locked_tokens_format(&pipeline->queue->node->check_tokens, prefix)
                 : to_bytes(prefix);
    locked_encode_arguments(&pipeline->stream->out, &mode, 1);
}

static void encode_script(struct pipeline *pipeline, const struct group *group) {
    struct buffer *out = &pipeline->stream->out;
    const struct redis_request *first = group->members[0];
    const struct redis_script *script = first->script;
    bool text = needs_script_text(pipeline, group);
    struct locked_bytes call[] = {to_bytes(text ? "EVAL" : "EVALSHA"),
                                  text ? script->text : to_bytes(script->sha1)};
    size_t own_arguments = script->merges ? 5 : 3;
    locked_encode_start(out, own_arguments + group->count * (first->key_count + first->arg_count));
    locked_encode_arguments(out, call, COUNT_OF(call));
    locked_encode_integer(out, (int64_t)(group->count * first->key_count));
    for (unsigned i = 0; i < group->count; i++)
        locked_encode_arguments(out, group->members[i]->keys, first->key_count);
    if (script->merges) {
        locked_encode_integer(out, group->count);
        encode_mode(pipeline, first);
    }
    for (unsigned i = 0; i < group->count; i++)
        locked_encode_arguments(out, group->members[i]->args, first->arg_count);
}

static void encode_command(struct pipeline *pipeline, const struct group *group) {
    const struct redis_request *first = group->members[0];
    if (first->script != nullptr) {
        encode_script(pipeline, group);
    } else {
        locked_encode_start(&pipeline->stream->out, first->arg_count);
        locked_encode_arguments(&pipeline->stream->out, first->args, first->arg_count);
    }
}

void locked_encode_ignored_request(struct pipeline *pipeline, struct redis_request *request) {
    if (locked_stream_get_unsent_size(pipeline->stream) >= 2 * UNSENT_LIMIT ||
        pipeline->tail - pipeline->head >= MAX_IGNORED_REPLIES ||
        !locked_pipeline_reserve(pipeline, 1))
        return;
    encode_command(pipeline, &(struct group){.members = {request}, .count = 1});
    locked_pipeline_expect(pipeline, nullptr, REPLY_IGNORED, 1);
}

static void encode_group(struct pipeline *pipeline, const struct group *group) {
    struct redis_request *first = group->members[0];
    if (locked_fast_path_is_usable(first)) {
        locked_fast_path_encode(pipeline, first);
        return;
    }
    if (first->progress.target != nullptr && !first->progress.is_node_request) {
        ENCODE_COMMAND(&pipeline->stream->out, "ASKING");
        locked_pipeline_expect(pipeline, nullptr, REPLY_IGNORED, 1);
    }
    encode_command(pipeline, group);
    enum reply_kind kind = first->flags & REQUEST_RAW_REPLY                    ? REPLY_RAW
                           : first->script != nullptr && first->script->merges ? REPLY_MERGED
                                                                               : REPLY_SINGLE;
    locked_pipeline_expect(pipeline, first, kind, group->count);
    for (unsigned i = 1; i < group->count; i++)
        locked_pipeline_expect(pipeline, group->members[i], REPLY_SHARED, 1);
    locked_tracking_encode(pipeline, group->members, group->count);
}

/* Whether a request in `group` needs the replicas. Lowers `*deadline` to the earliest deadline of
 * those. */
static bool needs_replicas(const struct group *group, nanos *deadline) {
    bool needs = false;
    for (unsigned i = 0; i < group->count; i++)
        if (group->members[i]->flags & REQUEST_REPLICATED) {
            needs = true;
            *deadline = min_i64(*deadline, group->members[i]->progress.timer.due);
        }
    return needs;
}

bool locked_encode_queued_requests(struct pipeline *pipeline, struct error *error) {
    struct send_queue *queue = pipeline->queue;
    bool replicated = false;
    nanos deadline = NEVER;
    if (pipeline->grants_from != 0)
        locked_grace_filter_queue(pipeline);
    if (lacks_capability(queue->node, CAPABILITY_WAIT))
        locked_replicas_filter_queue(pipeline);
    while (queue->requests != nullptr &&
           locked_stream_get_unsent_size(pipeline->stream) < UNSENT_LIMIT) {
        struct group group;
        collect_group(queue, &group);
        /* The fast path's share also covers an ASKING, and that of INFO a proxy's check. */
        if (!locked_pipeline_reserve(pipeline, group.count + MAX_INFO_REPLIES +
                                                   MAX_FAST_PATH_REPLIES + MAX_TRACKING_REPLIES))
            return locked_fail_no_memory(error);
        if (!locked_proxy_check_encode(pipeline, group.members[0]))
            continue;
        if (needs_replicas(&group, &deadline) && !replicated) {
            replicated = true;
            locked_encode_info_refresh(pipeline);
        }
        encode_group(pipeline, &group);
    }
    return !replicated || locked_replicas_get_required(queue->node) == 0 ||
           locked_replicas_encode_wait(pipeline, deadline, error);
}
