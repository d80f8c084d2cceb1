/* Creates the layers, connects their callbacks, and forwards the public functions to them. */
#include "redis/client.h"

#include <stdlib.h>
#include <utlist.h>

#include "core/abandoned_mutex.h"
#include "redis/client_private.h"
#include "redis/connection_cache.h"
#include "redis/dispatch/async_call.h"
#include "redis/dispatch/blocking_call.h"
#include "redis/dispatch/quorum_request.h"
#include "redis/dispatch/router.h"
#include "redis/monitor/heartbeat.h"
#include "redis/pipeline/send_queue.h"
#include "redis/pubsub/channel_registry.h"
#include "redis/replacement.h"
#include "redis/topology/ops_tables.h"

static struct redis *get_client(struct client_context *context) {
    return CONTAINER_OF(context, struct redis, context);
}

static void on_attempt_finished(struct connector *connector, const struct server_info *info) {
    struct redis_node *node = get_connector_node(connector);
    if (connector->stream != nullptr) {
        node->connect_duration = connector->duration;
        locked_topology_record_info(node, info);
        locked_node_record_login(node, connector->stream);
        locked_rotation_start(&get_client(node->context)->rotation);
    } else if (connector->is_unsupported) {
        node->rejected_capabilities |= CAPABILITY_TRACKING; /* only tracking has a `prepare` */
    } else if (!connector->optional) {
        locked_discovery_mark_unverified(node);
    }
    connector->done(connector);
    locked_dispatcher_flush(get_dispatcher(node->pool));
}

static void on_discovery_finished(struct topology_state *topology) {
    struct redis *redis = get_client(topology->pool.context);
    locked_router_unpark_all(&redis->dispatcher);
    locked_dispatcher_flush(&redis->dispatcher);
    locked_registry_request_refresh(&redis->registry);
}

static void on_keys_unverified(struct node_pool *pool) {
    locked_monitor_request_verification(&get_client(pool->context)->monitor);
}

static void on_connections_outdated(struct redis_node *node) {
    locked_node_close_idle_connections(node);
    locked_registry_request_refresh(&get_client(node->context)->registry);
}

static void run_tick(struct redis *redis) {
    struct monitor_state *state = &redis->monitor;
    struct error ignored; /* the next tick tries again, and every tick polls */
    if (state->monitor != nullptr)
        locked_dispatcher_watch(&redis->dispatcher, &ignored);
    locked_context_lock(&redis->context);
    redis->context.tick.due = 0; /* the rest of this tick does what the poll would schedule */
    locked_dispatcher_poll(&redis->dispatcher);
    redis->context.tick.due = NEVER;
    locked_monitor_check_servers(state);
    locked_dispatcher_reschedule(&redis->dispatcher);
    bool is_verification_due = state->is_verification_due;
    state->is_verification_due = false;
    locked_dispatcher_deliver_and_unlock(&redis->dispatcher);
    if (is_verification_due && state->monitor != nullptr)
        state->monitor->verify_all_keys(state->monitor);
}

static void on_tick_due(struct loop_task *task) {
    run_tick(CONTAINER_OF(task, struct redis, context.tick.task));
}

static void on_loop_input(struct loop_watch *watch, uint32_t) {
    run_tick(CONTAINER_OF(watch, struct redis, context.tick.watch));
}

static void set_callbacks(struct redis *redis) {
    static const struct observer_callbacks observer = {.on_keys_unverified = on_keys_unverified,
                                                       .on_connections_outdated =
                                                           on_connections_outdated};
    struct topology_state *topology = &redis->dispatcher.topology;
    redis->context.tick.task.run = on_tick_due;
    redis->context.tick.watch.ready = on_loop_input;
    redis->transport.on_attempt_finished = on_attempt_finished;
    topology->pool.router = locked_router_get_callbacks();
    topology->pool.discovery = locked_discovery_get_callbacks();
    topology->pool.observer = &observer;
    topology->discovery.on_finished = on_discovery_finished;
}

static const struct topology_ops *get_topology_ops(enum topology topology) {
    static const struct topology_ops *(*const getters[])(void) = {
        [TOPOLOGY_SINGLE] = locked_single_get_ops,
        [TOPOLOGY_REPLICATED] = locked_replicated_get_ops,
        [TOPOLOGY_SENTINEL] = locked_sentinel_get_ops,
        [TOPOLOGY_CLUSTER] = locked_cluster_get_ops,
        [TOPOLOGY_PROXY] = locked_proxy_get_ops,
        [TOPOLOGY_QUORUM] = locked_quorum_get_ops,
    };
    return getters[topology]();
}

/* Leaves `redis` fit for free_client(), also after a failure. */
static bool init_layers(struct redis *redis, const struct settings *settings, struct error *error) {
    const struct topology_ops *ops = get_topology_ops(settings->topology);
    struct dispatcher *dispatcher = &redis->dispatcher;
    struct topology_state *topology = &dispatcher->topology;
    locked_context_init(&redis->context, settings, ops);
    set_callbacks(redis);
    bool has_transport =
        locked_transport_init(&redis->transport, &redis->context) || locked_fail_no_memory(error);
    bool has_pool = locked_pool_init(&topology->pool, &redis->transport, error);
    dispatcher->context = &redis->context;
    dispatcher->group.wakeup_fd = -1;
    locked_quorum_init(&dispatcher->quorum, dispatcher, settings->address_count);
    locked_registry_init(&redis->registry, topology);
    redis->monitor.pool = &topology->pool;
    return has_transport && has_pool && locked_caller_group_init(dispatcher, error) &&
           (ops->init == nullptr || ops->init(topology, error));
}

static void free_client(struct redis *redis) {
    locked_registry_destroy(&redis->registry);
    locked_quorum_destroy(&redis->dispatcher.quorum);
    locked_caller_group_destroy(&redis->dispatcher);
    free((void *)redis->dispatcher.topology.slots);
    locked_pool_destroy(&redis->dispatcher.topology.pool);
    locked_transport_destroy(&redis->transport);
    locked_context_destroy(&redis->context);
    free(redis);
}

static struct redis *create_client(const struct settings *settings, struct error *error) {
    struct redis *redis = calloc(1, sizeof *redis);
    if (redis == nullptr) {
        locked_fail_no_memory(error);
        return nullptr;
    }
    if (!init_layers(redis, settings, error)) {
        free_client(redis);
        return nullptr;
    }
    locked_rotation_init(&redis->rotation, &redis->dispatcher);
    return redis;
}

struct redis *locked_redis_open(const struct settings *settings, struct error *error) {
    struct redis *redis = create_client(settings, error);
    if (redis == nullptr || locked_loop_retain(error))
        return redis;
    free_client(redis);
    return nullptr;
}

bool locked_redis_replace_if_abandoned(struct redis *redis) {
    if (redis->replacement != nullptr)
        return true;
    if (!is_mutex_abandoned(&redis->context.mutex))
        return false;
    redis->replacement = create_client(redis->context.settings, &(struct error){});
    return true;
}

/* Fails the parked requests, and calls each `done` that is due. Returns whether there was any. */
static bool finish_remaining_requests(struct redis *redis) {
    locked_context_lock(&redis->context);
    locked_request_route_all(&redis->dispatcher.parked);
    return locked_dispatcher_deliver_and_unlock(&redis->dispatcher);
}

static void close_on_loop(void *argument) {
    struct redis *redis = argument;
    struct error closed;
    locked_fail_closed(&closed);
    locked_context_lock(&redis->context);
    locked_monitor_close(&redis->monitor);
    locked_loop_cancel(&redis->rotation.task);
    struct redis_node *node;
    LL_FOREACH(redis->dispatcher.topology.pool.nodes, node) {
        for (size_t i = 0; i < QUEUE_COUNT; i++)
            locked_send_queue_disconnect(&node->queues[i], &closed);
        locked_node_close_idle_connections(node);
    }
    locked_context_unlock(&redis->context);
    /* The callback of a listener may submit a request, and that of a request may add a listener. */
    do
        locked_registry_close(&redis->registry);
    while (finish_remaining_requests(redis));
    locked_loop_cancel(&redis->context.tick.task);
    locked_loop_unwatch(&redis->context.tick.watch);
}

static void close_client(struct redis *redis) {
    struct client_context *context = &redis->context;
    locked_context_lock(context);
    atomic_store(&context->closing, true);
    pthread_cond_broadcast(&context->job_ended);
    while (context->job_count > 0)
        locked_context_wait(context, NEVER);
    locked_context_unlock(context);
    locked_loop_call(close_on_loop, redis);
    free_client(redis);
}

void locked_redis_close(struct redis *redis) {
    struct redis *replacement = redis->replacement;
    close_client(redis);
    if (replacement != nullptr)
        close_client(replacement);
    locked_loop_release();
}

static void close_listeners_on_loop(void *registry) {
    locked_registry_close_listeners(registry);
}

void locked_redis_close_listeners(struct redis *redis) {
    locked_loop_call(close_listeners_on_loop, &redis->registry);
}

bool locked_redis_call(struct redis *redis, struct redis_request *const *requests, size_t count,
                       nanos deadline) {
    return locked_dispatcher_call(&get_callers_client(redis)->dispatcher, requests, count,
                                  deadline);
}

void locked_redis_submit(struct redis *redis, struct redis_request *request, nanos deadline) {
    locked_dispatcher_submit(&redis->dispatcher, request, deadline);
}

void locked_redis_verify_primary(struct redis *redis) {
    locked_context_lock(&redis->context);
    locked_discovery_verify_primary(&redis->dispatcher.topology);
    locked_context_unlock(&redis->context);
}

void locked_redis_listen(struct redis *redis, struct redis_listener *listener) {
    locked_registry_queue_change(&redis->registry, listener, true);
}

void locked_redis_unlisten(struct redis *redis, struct redis_listener *listener) {
    locked_registry_queue_change(&redis->registry, listener, false);
}

void locked_redis_enable_monitor(struct redis *redis, struct redis_monitor *monitor) {
    locked_context_lock(&redis->context);
    if (!atomic_load(&redis->context.closing)) {
        redis->monitor.monitor = monitor;
        locked_context_schedule_tick(&redis->context, 0);
    }
    locked_context_unlock(&redis->context);
}

void locked_redis_disable_monitor(struct redis *redis) {
    locked_context_lock(&redis->context);
    redis->monitor.monitor = nullptr;
    redis->monitor.is_verification_due = false;
    locked_context_unlock(&redis->context);
}
