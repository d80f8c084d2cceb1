#include "redis/pubsub/channel_registry.h"

#include <stdlib.h>
#include <utlist.h>

#include "redis/protocol/hash_slot.h"
#include "redis/pubsub/pubsub_connection.h"
#include "redis/topology/discovery.h"

#define POLL_PERIOD SECOND

enum {
    PLAIN_INDEX,
    SHARDED_INDEX,
    SUBSCRIPTION_KIND_COUNT
};

void locked_registry_queue_change(struct channel_registry *registry,
                                  struct redis_listener *listener, bool is_requested) {
    pthread_mutex_lock(&registry->mutex);
    /* A listener that is being removed is about to get LISTEN_CLOSED, and must not be queued again.
     */
    bool differs = listener->progress.is_requested != is_requested;
    listener->progress.is_requested = is_requested;
    if (differs && !listener->progress.is_queued) {
        listener->progress.is_queued = true;
        listener->progress.next_changed = nullptr;
        *registry->changed_end = listener;
        registry->changed_end = &listener->progress.next_changed;
    }
    pthread_mutex_unlock(&registry->mutex);
    locked_loop_schedule(&registry->task, 0);
}

static struct redis_listener *pop_change(struct channel_registry *registry, bool *is_requested) {
    pthread_mutex_lock(&registry->mutex);
    struct redis_listener *listener = registry->changed;
    if (listener != nullptr) {
        listener->progress.is_requested &= !atomic_load(&registry->context->closing);
        *is_requested = listener->progress.is_requested;
        listener->progress.is_queued = false;
        registry->changed = listener->progress.next_changed;
        if (registry->changed == nullptr)
            registry->changed_end = &registry->changed;
    }
    pthread_mutex_unlock(&registry->mutex);
    return listener;
}

/* In a cluster even the plain subscription goes to the slot's owner, because a publisher there
 * counts only its own subscribers. */
static struct redis_node *find_channel_node(struct topology_state *topology,
                                            struct channel *channel, bool may_discover,
                                            bool *sharded) {
    unsigned slot = locked_redis_get_slot(channel->name);
    locked_context_lock(topology->pool.context);
    bool has_pubsub = topology->pool.context->ops->has_pubsub;
    struct redis_node *node = has_pubsub ? get_slot_owner(topology, slot) : nullptr;
    if (node != nullptr &&
        lacks_capability(node, channel->tracks_key ? CAPABILITY_TRACKING : CAPABILITY_PUBSUB)) {
        has_pubsub = false;
        node = nullptr;
    }
    *sharded =
        topology->pool.uses_sharded_pubsub && channel->includes_sharded > 0 && !channel->tracks_key;
    channel->unreachable =
        !has_pubsub || (node == nullptr && topology->discovery.finished_count > 0);
    if (node == nullptr && has_pubsub && may_discover)
        locked_discovery_start(topology);
    locked_context_unlock(topology->pool.context);
    return node;
}

static void assign_subscriptions(struct channel_registry *registry, struct channel *channel,
                                 bool may_discover) {
    struct topology_state *topology = registry->topology;
    if (registry->context->ops->fans_out) {
        struct redis_node *node = topology->pool.nodes;
        for (size_t i = 0; i < channel->subscription_count; i++, node = node->next)
            locked_subscription_assign(registry, &channel->subscriptions[i], node);
        return;
    }
    bool sharded = false;
    struct redis_node *node = find_channel_node(topology, channel, may_discover, &sharded);
    locked_subscription_assign(registry, &channel->subscriptions[PLAIN_INDEX], node);
    locked_subscription_assign(registry, &channel->subscriptions[SHARDED_INDEX],
                               sharded ? node : nullptr);
}

static struct channel *open_channel(struct channel_registry *registry,
                                    const struct redis_listener *listener) {
    struct channel **table = &registry->channels[listener->tracks_key];
    struct channel *channel =
        locked_channel_find(registry, listener->channel, listener->tracks_key);
    if (channel != nullptr)
        return channel->tracked_prefix_size == listener->tracked_prefix_size ? channel : nullptr;
    bool quorum = registry->context->ops->fans_out;
    size_t subscriptions =
        quorum ? registry->context->settings->address_count : SUBSCRIPTION_KIND_COUNT;
    size_t size = listener->channel.size;
    channel = calloc(1, sizeof *channel + subscriptions * sizeof *channel->subscriptions + size);
    if (channel == nullptr)
        return nullptr;
    channel->name = (struct locked_bytes){&channel->subscriptions[subscriptions], size};
    if (size > 0)
        memcpy(&channel->subscriptions[subscriptions], listener->channel.data, size);
    channel->registry = registry;
    channel->tracks_key = listener->tracks_key;
    channel->tracked_prefix_size = listener->tracked_prefix_size;
    channel->subscription_count = subscriptions;
    for (size_t i = 0; i < subscriptions; i++)
        channel->subscriptions[i] =
            (struct subscription){.channel = channel, .sharded = !quorum && i == SHARDED_INDEX};
    HASH_ADD_KEYPTR(hh, *table, channel->name.data, (unsigned)size, channel);
    if (channel->hh.tbl != nullptr)
        return channel;
    free(channel);
    return nullptr;
}

/* False if memory ran out, or if the key is being tracked with another prefix. */
static bool attach_listener(struct channel_registry *registry, struct redis_listener *listener) {
    struct channel *channel = open_channel(registry, listener);
    if (channel == nullptr)
        return false;
    listener->progress.channel = channel;
    DL_APPEND2(channel->listeners, listener, progress.prev, progress.next);
    channel->includes_sharded += listener->includes_sharded;
    assign_subscriptions(registry, channel, true);
    locked_channel_report_listener(listener);
    return true;
}

static void detach_listener(struct channel_registry *registry, struct redis_listener *listener) {
    struct channel *channel = listener->progress.channel;
    struct redis_listener **list = channel != nullptr ? &channel->listeners : &registry->unattached;
    if (listener->progress.prev != nullptr)
        DL_DELETE2(*list, listener, progress.prev, progress.next);
    listener->progress.channel = nullptr;
    listener->progress.prev = nullptr;
    if (channel == nullptr)
        return;
    channel->includes_sharded -= listener->includes_sharded;
    if (channel->listeners != nullptr)
        return;
    for (size_t i = 0; i < channel->subscription_count; i++)
        locked_subscription_assign(registry, &channel->subscriptions[i], nullptr);
    HASH_DELETE(hh, registry->channels[channel->tracks_key], channel);
    free(channel);
}

static void add_listener(struct channel_registry *registry, struct redis_listener *listener) {
    detach_listener(registry, listener);
    if (attach_listener(registry, listener))
        return;
    DL_APPEND2(registry->unattached, listener, progress.prev, progress.next);
    locked_listener_set_state(listener, LISTENER_INACTIVE);
}

static void close_listener(struct channel_registry *registry, struct redis_listener *listener) {
    detach_listener(registry, listener);
    locked_listener_set_state(listener, LISTENER_UNREPORTED);
}

static void apply_changes(struct channel_registry *registry) {
    bool is_requested = false;
    for (struct redis_listener *listener;
         (listener = pop_change(registry, &is_requested)) != nullptr;)
        if (!is_requested)
            close_listener(registry, listener);
        else if (listener->progress.channel == nullptr)
            add_listener(registry, listener);
}

static void refresh_channels(struct channel_registry *registry, bool is_poll_due) {
    for (size_t i = 0; i < COUNT_OF(registry->channels); i++)
        for (struct channel *channel = registry->channels[i]; channel; channel = channel->hh.next) {
            for (size_t subscription = 0; is_poll_due && subscription < channel->subscription_count;
                 subscription++)
                if (channel->subscriptions[subscription].state == SUBSCRIPTION_REFUSED)
                    channel->subscriptions[subscription].state = SUBSCRIPTION_NONE;
            assign_subscriptions(registry, channel, is_poll_due);
            locked_channel_report_state(channel);
        }
}

static void run_periodic_checks(struct channel_registry *registry) {
    struct topology_state *topology = registry->topology;
    if (registry->unattached != nullptr)
        add_listener(registry, registry->unattached);
    /* The server sends no invalidation when the slot of an absent key moves. */
    locked_context_lock(topology->pool.context);
    if (registry->channels[true] != nullptr && registry->context->ops->routes_by_slot)
        locked_discovery_request_refresh(topology);
    locked_context_unlock(topology->pool.context);
}

static void run_task(struct loop_task *task) {
    struct channel_registry *registry = CONTAINER_OF(task, struct channel_registry, task);
    nanos now = read_clock();
    bool is_poll_due = now >= registry->next_poll_at;
    if (is_poll_due) {
        registry->next_poll_at = now + POLL_PERIOD;
        run_periodic_checks(registry);
    }
    bool is_refresh_due = atomic_exchange(&registry->is_refresh_due, false);
    if (is_refresh_due)
        locked_pubsub_adopt_connections(registry);
    apply_changes(registry);
    if (is_refresh_due || is_poll_due)
        refresh_channels(registry, is_poll_due);
    locked_pubsub_flush_connections(registry, now);
    if (registry->channels[false] || registry->channels[true] || registry->unattached)
        locked_loop_schedule(task, registry->next_poll_at);
}

static struct redis_listener *find_any_listener(const struct channel_registry *registry) {
    for (size_t i = 0; i < COUNT_OF(registry->channels); i++)
        if (registry->channels[i] != nullptr)
            return registry->channels[i]->listeners;
    return registry->unattached;
}

void locked_registry_close_listeners(struct channel_registry *registry) {
    apply_changes(registry);
    for (struct redis_listener *listener; (listener = find_any_listener(registry)) != nullptr;) {
        locked_registry_queue_change(registry, listener, false);
        apply_changes(registry);
    }
}

void locked_registry_close(struct channel_registry *registry) {
    locked_registry_close_listeners(registry);
    locked_pubsub_close_connections(registry);
    locked_loop_cancel(&registry->task);
}

void locked_registry_init(struct channel_registry *registry, struct topology_state *topology) {
    *registry = (struct channel_registry){.context = topology->pool.context,
                                          .topology = topology,
                                          .task.run = run_task,
                                          .changed_end = &registry->changed};
    pthread_mutex_init(&registry->mutex, nullptr);
}

void locked_registry_destroy(struct channel_registry *registry) {
    pthread_mutex_destroy(&registry->mutex);
}
