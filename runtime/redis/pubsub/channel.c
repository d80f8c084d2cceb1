#include "redis/pubsub/channel.h"

#include <utlist.h>

void locked_registry_request_refresh(struct channel_registry *registry) {
    atomic_store(&registry->is_refresh_due, true);
    locked_loop_schedule(&registry->task, 0);
}

struct channel *locked_channel_find(const struct channel_registry *registry,
                                    struct locked_bytes name, bool tracks_key) {
    struct channel *channel;
    HASH_FIND(hh, registry->channels[tracks_key], name.size > 0 ? name.data : "",
              (unsigned)name.size, channel);
    return channel;
}

void locked_listener_set_state(struct redis_listener *listener, enum listener_state state) {
    static const enum listen_event events[] = {[LISTENER_UNREPORTED] = LISTEN_CLOSED,
                                               [LISTENER_ACTIVE] = LISTEN_ACTIVE,
                                               [LISTENER_INACTIVE] = LISTEN_INACTIVE};
    if (state == listener->progress.state && state != LISTENER_UNREPORTED)
        return;
    listener->progress.state = state;
    listener->on_event(listener, events[state], to_bytes(""));
}

void locked_channel_deliver(const struct subscription *subscription, enum listen_event event,
                            struct locked_bytes message) {
    struct redis_listener *listener;
    DL_FOREACH2(subscription->channel->listeners, listener, progress.next)
        if (!subscription->sharded || listener->includes_sharded)
            listener->on_event(listener, event, message);
}

enum coverage {
    COVERAGE_PENDING,
    COVERAGE_COMPLETE,
    COVERAGE_FAILED
};

/* In a quorum, a message is published on a majority, so subscriptions on any majority receive it.
 * */
static enum coverage get_coverage(const struct channel *channel, bool quorum,
                                  bool includes_sharded) {
    size_t total = 0, active_count = 0, failed_count = 0;
    for (size_t i = 0; i < channel->subscription_count; i++) {
        const struct subscription *subscription = &channel->subscriptions[i];
        if (subscription->sharded && (!includes_sharded || subscription->connection == nullptr))
            continue;
        total++;
        active_count += subscription->state == SUBSCRIPTION_ACTIVE;
        failed_count += subscription->state == SUBSCRIPTION_REFUSED ||
                        (subscription->connection != nullptr ? subscription->connection->has_failed
                                                             : channel->unreachable);
    }
    size_t needed = quorum ? total / 2 + 1 : total;
    if (active_count >= needed)
        return COVERAGE_COMPLETE;
    return total - failed_count < needed ? COVERAGE_FAILED : COVERAGE_PENDING;
}

void locked_channel_report_listener(struct redis_listener *listener) {
    const struct channel *channel = listener->progress.channel;
    enum coverage coverage = get_coverage(channel, channel->registry->context->ops->fans_out,
                                          listener->includes_sharded);
    if (coverage == COVERAGE_COMPLETE && channel->tracks_key)
        listener->server_run_id = channel->subscriptions[0].connection->stream->run_id;
    if (coverage != COVERAGE_PENDING || listener->progress.state != LISTENER_UNREPORTED)
        locked_listener_set_state(listener, coverage == COVERAGE_COMPLETE ? LISTENER_ACTIVE
                                                                          : LISTENER_INACTIVE);
}

void locked_channel_report_state(struct channel *channel) {
    struct redis_listener *listener;
    DL_FOREACH2(channel->listeners, listener, progress.next)
        locked_channel_report_listener(listener);
}
