/* Listeners grouped by channel, and the subscriptions that each channel needs. This state belongs
 * to the loop thread, and the functions of this directory are called without the client's mutex. */
#ifndef LOCKED_REDIS_PUBSUB_CHANNEL_H
#define LOCKED_REDIS_PUBSUB_CHANNEL_H

#include <uthash.h>

#include "redis/pubsub/pubsub.h"
#include "redis/topology/topology.h"

enum subscription_state {
    SUBSCRIPTION_NONE,
    SUBSCRIPTION_PENDING,
    SUBSCRIPTION_ACTIVE,
    SUBSCRIPTION_REFUSED
};

/* One SUBSCRIBE or SSUBSCRIBE of a channel, on one server. */
struct subscription {
    struct channel *channel;
    struct pubsub_connection
        *connection; /* nullptr if it is not needed, or its server is unknown */
    enum subscription_state state;
    bool sharded;
    bool acknowledged;
    uint64_t ping_number;             /* its result is known once this PING is answered */
    struct subscription *prev, *next; /* in `connection->pending` */
};

struct channel {
    UT_hash_handle hh;
    struct channel_registry *registry;
    struct locked_bytes name;
    size_t tracked_prefix_size; /* that of its listeners */
    bool tracks_key;
    bool unreachable;        /* no server is known, and looking for one has failed */
    size_t includes_sharded; /* how many listeners have that flag */
    struct redis_listener *listeners;
    size_t subscription_count;
    struct subscription
        subscriptions[]; /* one for each server of a quorum; otherwise plain, then sharded */
};

struct channel_registry {
    struct client_context *context;
    struct topology_state *topology;
    struct channel *channels[2]; /* by `tracks_key` */
    struct redis_listener
        *unattached; /* listeners without a channel, after an allocation failure */
    struct pubsub_connection *connections;
    struct loop_task task;
    nanos next_poll_at;
    atomic_bool is_refresh_due;

    pthread_mutex_t
        mutex; /* guards these two, and `is_requested` and `is_queued` of each listener */
    struct redis_listener *changed, **changed_end;
};

/* See set_connection_state() for the transitions. */
enum pubsub_connection_state {
    PUBSUB_DISCONNECTED,
    PUBSUB_CONNECTING,
    PUBSUB_CONNECTED
};

struct pubsub_connection {
    struct channel_registry *registry;
    struct pubsub_connection *prev, *next;
    size_t subscription_count;
    struct subscription *tracked_subscription; /* with `tracks_key`, its only subscription */

    struct redis_node *node;
    enum pubsub_connection_state state;
    struct connector connector;
    bool has_failed; /* the last attempt to connect */
    nanos reconnect_at;

    struct stream *stream;
    struct loop_watch watch;
    struct subscription *pending;
    /* A PING follows each group of subscriptions, because an error reply does not name its channel.
     */
    uint64_t ping_count, pong_count;
    bool needs_ping;
    nanos active_at; /* when it last received, or began to expect a pong */

    bool tracks_key;
    size_t key_size;
    char key[];
};

/* Makes the loop check every subscription against the topology. Any thread, with or without the
 * mutex. */
void locked_registry_request_refresh(struct channel_registry *registry);

/* Returns nullptr if there is none. */
struct channel *locked_channel_find(const struct channel_registry *registry,
                                    struct locked_bytes name, bool tracks_key);

/* Sends LISTEN_ACTIVE or LISTEN_INACTIVE to each listener whose state has changed. */
void locked_channel_report_state(struct channel *channel);

/* The same for one attached listener. */
void locked_channel_report_listener(struct redis_listener *listener);

/* Sends `event` to the listeners that `subscription` serves. */
void locked_channel_deliver(const struct subscription *subscription, enum listen_event event,
                            struct locked_bytes message);

/* The only place where a listener changes state. Sends the event for a new `state`, and
 * LISTEN_CLOSED for LISTENER_UNREPORTED, after which `listener` must not be accessed. */
void locked_listener_set_state(struct redis_listener *listener, enum listener_state state);

#endif
