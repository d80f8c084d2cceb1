#include "redis/pipeline/info_refresh.h"

#include "redis/pipeline/replica_count.h"

#define PROBE_PERIOD (2 * SECOND)

/* Without INFO, replicas are counted by a blocking WAIT, so discovery does it on its own
 * connection. */
static void count_without_info(struct redis_node *node, nanos now) {
    if (!node->context->ops->has_server_connections || node->context->settings->replicas >= 0 ||
        now - node->replicas.counted_at < PROBE_PERIOD)
        return;
    node->replicas.counted_at = now;
    node->pool->discovery->start(node->pool);
}

/* An INFO that is pending on another connection may be answered after this one's requests. */
static bool has_recent_info(const struct pipeline *pipeline, nanos now) {
    return now - pipeline->queue->node->replicas.counted_at < INFO_PERIOD ||
           (pipeline->pending_info_count > 0 && now - pipeline->info_sent_at < INFO_PERIOD);
}

void locked_encode_info_refresh(struct pipeline *pipeline) {
    struct redis_node *node = pipeline->queue->node;
    nanos now = read_clock(); /* `active_at` stays old while a reply is unread */
    if (!node->info.has_info) {
        count_without_info(node, now);
        return;
    }
    if (has_recent_info(pipeline, now))
        return;
    pipeline->pending_info_count++;
    pipeline->info_sent_at = now;
    /* Redis 6 takes one section in each INFO. */
    ENCODE_COMMAND(&pipeline->stream->out, "INFO", "replication");
    locked_pipeline_expect(pipeline, nullptr, REPLY_REPLICATION_INFO, 1);
    if (locked_replicas_needs_sync_count(node)) {
        ENCODE_COMMAND(&pipeline->stream->out, "INFO", "stats");
        locked_pipeline_expect(pipeline, nullptr, REPLY_STATS_INFO, 1);
    }
    ENCODE_COMMAND(&pipeline->stream->out, "INFO", "memory");
    locked_pipeline_expect(pipeline, nullptr, REPLY_MEMORY_INFO, 1);
}

static void apply_replication_info(struct redis_node *node, const char *text) {
    struct server_info info = {};
    locked_info_read(text, &info);
    if (!info.has_info)
        return;
    if (!info.has_replica_count && !info.is_replica) {
        /* Only a handshake can count the replicas that INFO does not list, and it misses one
         * that acknowledges late. */
        if (node->context->settings->replicas < 0 &&
            (info.connected_replicas < 0 || node->replicas.online < info.connected_replicas ||
             info.connected_replicas != node->info.connected_replicas))
            node->pool->discovery->start(node->pool);
        return;
    }
    bool changed = info.replicas != node->replicas.online;
    locked_replicas_observe(node, &info, false);
    if (read_clock() < node->replicas.verify_until)
        node->pool->discovery->start(node->pool);
    if (info.is_replica) {
        node->pool->discovery->retire_connections(node);
    } else if (changed || info.replicas > node->replicas.needed) {
        /* A replica was promoted, or one that was declared down may be back. */
        node->pool->discovery->request_refresh(node->pool);
    }
}

/* The count is as old as its request: the reply may have been delayed, or the process paused. */
static void finish_refresh(struct pipeline *pipeline) {
    pipeline->queue->node->replicas.counted_at =
        --pipeline->pending_info_count == 0 ? pipeline->info_sent_at : 0;
}

/* Other connections must not rely on the count before "stats" has shown whether a replica left. */
void locked_handle_replication_info(struct pipeline *pipeline, const char *text) {
    apply_replication_info(pipeline->queue->node, text);
    if (is_pipeline_idle(pipeline) ||
        get_pending_reply(pipeline, pipeline->head)->kind != REPLY_STATS_INFO)
        finish_refresh(pipeline);
}

void locked_handle_stats_info(struct pipeline *pipeline, const char *text) {
    locked_replicas_observe_sync_count(pipeline->queue->node, locked_info_get_sync_count(text));
    finish_refresh(pipeline);
}

void locked_handle_memory_info(struct pipeline *pipeline, const char *text) {
    struct server_info current = {};
    struct server_info *info = &pipeline->queue->node->info;
    locked_info_read(text, &current);
    if (current.eviction == EVICTION_UNKNOWN)
        return;
    info->eviction = current.eviction;
    memcpy(info->policy, current.policy, sizeof info->policy);
}

bool locked_check_write_eviction(const struct redis_node *node, const struct server_info *info,
                                 unsigned flags, struct error *error) {
    if ((flags & REQUEST_NEW_RECORD) && info->eviction == EVICTION_POSSIBLE)
        return locked_fail(error, LOCKED_UNAVAILABLE,
                           "Redis at %s may evict IDEMPOTENT records (maxmemory-policy %s); set "
                           "its maxmemory-policy to noeviction, or use a client of another server",
                           node->server.name, info->policy);
    return !(flags & (REQUEST_NEW_GRANT | REQUEST_NEW_RECORD | REQUEST_NEW_DATA)) ||
           locked_check_eviction(&node->server, info, error);
}
