#include "redis/monitor/heartbeat.h"

#include <stdlib.h>
#include <utlist.h>

#include "redis/monitor/tracker.h"
#include "redis/pipeline/replica_ack.h"
#include "redis/pipeline/send_queue.h"
#include "redis/topology/discovery.h"

struct node_monitor {
    struct node_monitor *next;
    struct connector probe; /* opens the replacement for a silent connection */
    struct tracker tracker;
};

/* How long a connection to `node` may be silent while a reply is pending. */
static nanos get_silence_timeout(const struct redis_node *node) {
    return min_i64(2 * get_heartbeat_period(node->context) + 2 * node->connect_duration,
                   node->context->timeout);
}

void locked_monitor_request_verification(struct monitor_state *state) {
    if (state->monitor == nullptr)
        return;
    state->is_verification_due = true;
    locked_context_schedule_tick(state->pool->context, 0);
}

static bool is_silent(const struct pipeline *pipeline, nanos now) {
    const struct redis_node *node = pipeline->queue->node;
    nanos blocked =
        pipeline->pending_wait_count > 0 ? locked_replicas_get_wait_timeout(node->context) : 0;
    return !is_pipeline_idle(pipeline) &&
           now - pipeline->active_at > get_silence_timeout(node) + blocked;
}

/* A slow connection to the same server process may still answer, so it is left to drain. If the
 * process is unknown, its requests are resent. */
static void replace_pipeline(struct pipeline *pipeline, const struct stream *replacement) {
    struct error cause;
    locked_fail_timeout(&cause, pipeline->queue->node->server.name);
    locked_pipeline_retire(pipeline);
    if (replacement->run_id == 0 || pipeline->request_count == 0)
        locked_pipeline_fail(pipeline, &cause);
}

static void adopt_probe(struct connector *probe) {
    struct send_queue *queue = &get_connector_node(probe)->queues[IO_LOOP];
    if (probe->stream == nullptr)
        return;
    if (queue->pipeline != nullptr && !is_silent(queue->pipeline, read_clock())) {
        locked_stream_close(probe->stream);
        return;
    }
    if (queue->pipeline != nullptr)
        replace_pipeline(queue->pipeline, probe->stream);
    locked_send_queue_adopt(queue, probe);
}

/* The timeout is short, because TCP retransmits a lost SYN only after a second or more. The send
 * queue's own attempt has the full timeout, so a slow server is still reached. */
static void start_probe(struct connector *probe) {
    if (probe->is_running)
        return;
    probe->timeout = get_silence_timeout(get_connector_node(probe));
    locked_connector_start(probe);
}

static void reconnect(struct send_queue *queue, struct connector *probe, nanos now) {
    if (is_node_unverified(queue->node))
        locked_discovery_start(get_topology(queue->node));
    else if (!queue->connector.is_running)
        locked_send_queue_connect(queue);
    else if (now - queue->connector.started > get_silence_timeout(queue->node))
        start_probe(probe);
}

/* Finds or adds the state for `node`. Returns nullptr if memory ran out. */
static struct node_monitor *get_node_monitor(struct monitor_state *state, struct redis_node *node) {
    struct node_monitor *entry;
    LL_SEARCH_SCALAR(state->nodes, entry, tracker.node, node);
    if (entry != nullptr || (entry = malloc(sizeof *entry)) == nullptr)
        return entry;
    *entry = (struct node_monitor){.probe = {.server = &node->server, .done = adopt_probe},
                                   .tracker = {.state = state, .node = node}};
    LL_PREPEND(state->nodes, entry);
    return entry;
}

static void check_server(struct monitor_state *state, struct redis_node *node, nanos now) {
    struct node_monitor *entry = get_node_monitor(state, node);
    if (entry == nullptr)
        return; /* the next check tries again */
    struct send_queue *queue = &node->queues[IO_LOOP];
    struct pipeline *pipeline = queue->pipeline;
    if (pipeline == nullptr) {
        reconnect(queue, &entry->probe, now);
        return;
    }
    if (is_silent(pipeline, now)) {
        start_probe(&entry->probe);
    } else if (is_pipeline_idle(pipeline) &&
               now - pipeline->active_at >= get_heartbeat_period(node->context)) {
        locked_pipeline_queue_command(pipeline, REPLY_IGNORED,
                                      (const char *const[]){"PING", nullptr});
    }
    locked_tracker_maintain(&entry->tracker, pipeline, now);
}

void locked_monitor_check_servers(struct monitor_state *state) {
    struct client_context *context = state->pool->context;
    /* In a quorum a restarted server has no vote for a whole lease, so renewals suffice. */
    if (state->monitor == nullptr || context->ops->fans_out)
        return;
    nanos now = read_clock();
    if (now >= state->next_check_at) {
        state->next_check_at = now + get_heartbeat_period(context) / 2;
        struct redis_node *node;
        LL_FOREACH(state->pool->nodes, node)
            if (is_node_primary(node) && (node->has_granted || node == get_topology(node)->primary))
                check_server(state, node, now);
    }
    locked_context_schedule_tick(context, state->next_check_at);
}

void locked_monitor_close(struct monitor_state *state) {
    state->monitor = nullptr;
    struct node_monitor *entry, *next_item;
    LL_FOREACH_SAFE(state->nodes, entry, next_item) {
        locked_tracker_close(&entry->tracker);
        free(entry);
    }
    state->nodes = nullptr;
}
