/* The connections that carry subscriptions: one for each server, and one for each tracked key. Loop
 * thread only, without the mutex. */
#ifndef LOCKED_REDIS_PUBSUB_PUBSUB_CONNECTION_H
#define LOCKED_REDIS_PUBSUB_PUBSUB_CONNECTION_H

#include "redis/pubsub/channel.h"

/* Moves `subscription` to `node`, or detaches it if `node` is nullptr. Subscribes once connected.
 */
void locked_subscription_assign(struct channel_registry *registry,
                                struct subscription *subscription, struct redis_node *node);

/* Takes the results of the finished attempts to connect. */
void locked_pubsub_adopt_connections(struct channel_registry *registry);

/* Connects, writes and sends PING as needed, and closes unused connections. */
void locked_pubsub_flush_connections(struct channel_registry *registry, nanos now);

/* No subscription may be attached, and no job running. */
void locked_pubsub_close_connections(struct channel_registry *registry);

#endif
