#include "redis/dispatch/router.h"

#include "redis/dispatch/caller.h"
#include "redis/dispatch/quorum_request.h"
#include "redis/pipeline/fallback.h"
#include "redis/pipeline/grace.h"
#include "redis/pipeline/send_queue.h"
#include "redis/protocol/error_reply.h"
#include "redis/protocol/hash_slot.h"
#include "redis/topology/cluster.h"
#include "redis/topology/discovery.h"

static struct redis_node *find_node(const struct dispatcher *dispatcher,
                                    struct redis_request *request) {
    struct request_progress *progress = &request->progress;
    if (progress->target != nullptr)
        return progress->target;
    if (dispatcher->context->ops->routes_by_slot && progress->slot == SLOT_COUNT)
        progress->slot =
            (uint16_t)(request->key_count > 0 ? locked_redis_get_slot(request->keys[0]) : 0);
    return get_slot_owner(&dispatcher->topology, progress->slot);
}

/* An unverified node gets requests only on a connection that is already open. */
static bool is_routable(struct redis_node *node, const struct redis_request *request) {
    return node != nullptr &&
           (!is_node_unverified(node) || get_request_queue(node, request)->pipeline != nullptr ||
            locked_fallback_is_active(get_request_queue(node, request)));
}

static void park_request(struct redis_request *request) {
    struct dispatcher *dispatcher = get_dispatcher(request->progress.io->pool);
    locked_request_clear_attempt(request);
    locked_request_set_state(request, REQUEST_STATE_AWAITING_DISCOVERY, &dispatcher->parked);
    locked_discovery_start(&dispatcher->topology);
}

static void route_request(struct redis_request *request) {
    struct io_context *io = request->progress.io;
    struct dispatcher *dispatcher = get_dispatcher(io->pool);
    if (atomic_load_explicit(&dispatcher->context->closing, memory_order_relaxed)) {
        locked_fail_closed(&request->error);
        locked_request_finish(request);
        return;
    }
    /* In a quorum, requests are parked until the first discovery has connected to the servers. */
    if (dispatcher->context->ops->fans_out && !request->progress.is_node_request &&
        dispatcher->topology.discovery.finished_count > 0) {
        locked_quorum_start(request);
        return;
    }
    struct redis_node *node = find_node(dispatcher, request);
    if (is_routable(node, request))
        locked_caller_set_batch(
            request, locked_dispatcher_enqueue(get_request_queue(node, request), request));
    else
        park_request(request);
}

static bool validate_request(struct redis_request *request) {
    const struct topology_ops *ops = request->progress.io->pool->context->ops;
    if (request->script == nullptr && request->arg_count == 0)
        return locked_fail(&request->error, LOCKED_INVALID, "a command needs a name");
    return ops->check_request == nullptr || ops->check_request(request);
}

void locked_request_start(struct redis_request *request) {
    if (validate_request(request))
        route_request(request);
    else
        locked_request_finish(request);
}

void locked_router_unpark_all(struct dispatcher *dispatcher) {
    for (struct redis_request *request; (request = dispatcher->parked) != nullptr;) {
        if (dispatcher->context->ops->fans_out ||
            is_routable(find_node(dispatcher, request), request)) {
            locked_request_reroute(request);
        } else {
            locked_topology_fail_unserved(&dispatcher->topology, &request->error);
            locked_request_finish(request);
        }
    }
}

/* Sets the error of a request that timed out before it was sent. */
static void set_unsent_timeout_error(struct dispatcher *dispatcher, struct redis_request *request) {
    struct redis_node *node = find_node(dispatcher, request);
    if (node != nullptr && request->progress.state == REQUEST_STATE_QUEUED) {
        locked_fail_outage(&request->error, "connecting to Redis at %s timed out",
                           node->server.name);
        if (get_request_queue(node, request)->pipeline == nullptr)
            locked_discovery_mark_unverified(node);
    } else if (dispatcher->topology.discovery.error.status != LOCKED_OK) {
        request->error = dispatcher->topology.discovery.error;
    } else {
        locked_fail_outage(&request->error, "looking for the servers behind %s timed out",
                           dispatcher->topology.pool.nodes->server.name);
    }
}

void locked_request_expire(struct redis_request *request) {
    struct request_progress *progress = &request->progress;
    switch (progress->state) {
    case REQUEST_STATE_AWAITING_QUORUM:
        locked_quorum_expire(progress->quorum_request);
        break;
    case REQUEST_STATE_SENT:
    case REQUEST_STATE_AWAITING_REPLICAS:
        locked_pipeline_expire_request(progress->pipeline, request);
        break;
    case REQUEST_STATE_ROUTING:
    case REQUEST_STATE_AWAITING_DISCOVERY:
    case REQUEST_STATE_QUEUED:
        set_unsent_timeout_error(get_dispatcher(progress->io->pool), request);
        locked_request_finish(request);
        break;
    case REQUEST_STATE_FINISHED:
        break;
    }
}

/* Prepares `request` for a retry after the error reply `text`. Returns false if a retry cannot
 * help. */
static bool prepare_recovery(struct redis_request *request, struct redis_node *node,
                             const char *text, enum recovery_action action, bool merged) {
    struct request_progress *progress = &request->progress;

    switch (action) {
    case RECOVERY_SEND_SCRIPT_TEXT:
        progress->needs_script_text = true;
        return request->script != nullptr;
    case RECOVERY_RESEND:
        return locked_request_mark_resent(request);
    case RECOVERY_FOLLOW_MOVED:
        if (!locked_cluster_apply_moved(node, text))
            return false;
        progress->target = nullptr;
        return true;
    case RECOVERY_FOLLOW_ASK:
        progress->is_unmergeable = true;
        if (!node->context->ops->routes_by_slot)
            return false;
        /* The answer to a merged call need not hold for each of its keys. */
        return merged ||
               (progress->target = locked_cluster_parse_redirection(node, text)) != nullptr;
    case RECOVERY_SEND_UNMERGED:
        progress->is_unmergeable = true;
        /* A cluster's calls are merged by slot, so there the request itself is at fault. */
        if (merged && request->error.code == ERROR_CROSS_SLOT &&
            !node->context->ops->routes_by_slot)
            node->rejected_capabilities |= CAPABILITY_CROSS_SLOT_SCRIPTS;
        return merged;
    case RECOVERY_FIND_PRIMARY:
        locked_discovery_retire_connections(node);
        return can_fail_over(node->context) && progress->retries == 0;
    case RECOVERY_NONE:
        break;
    }
    return false;
}

static void handle_error_reply(struct redis_request *request, struct redis_node *node,
                               const char *text, bool merged) {
    if (locked_grace_apply_error(request, node, text))
        return;
    struct error_handling handling =
        locked_parse_error_reply(node->server.name, text, &request->error);
    if (prepare_recovery(request, node, text, handling.action, merged) &&
        locked_request_retry(request))
        return;
    /* A plain command that fails has no effect, unless a proxy lost its connection. */
    request->uncertain =
        !handling.wrote_nothing && (request->script != nullptr || request->error.transient);
    locked_request_finish(request);
}

/* While a slot migrates, sharded subscribers stay on its owner, which does not get the message that
 * the script published on the importing node. */
static void publish_on_slot_owner(const struct redis_request *request) {
    const struct fast_path *fast_path = request->fast_path;
    const struct io_context *io = request->progress.io;
    struct redis_node *owner =
        get_slot_owner(&get_dispatcher(io->pool)->topology, request->progress.slot);
    if (!io->pool->uses_sharded_pubsub || owner == nullptr)
        return;
    struct locked_bytes arguments[] = {to_bytes("SPUBLISH"), fast_path->channel,
                                       fast_path->message};
    locked_send_queue_send_and_ignore(
        &owner->queues[io->kind],
        &(struct redis_request){.args = arguments, .arg_count = COUNT_OF(arguments)});
}

const struct router_callbacks *locked_router_get_callbacks(void) {
    static const struct router_callbacks callbacks = {.route = route_request,
                                                      .park = park_request,
                                                      .handle_error = handle_error_reply,
                                                      .on_redirected_result =
                                                          publish_on_slot_owner};
    return &callbacks;
}
