/* Adds and removes listeners, and assigns their subscriptions to servers. */
#ifndef LOCKED_REDIS_PUBSUB_CHANNEL_REGISTRY_H
#define LOCKED_REDIS_PUBSUB_CHANNEL_REGISTRY_H

#include "redis/pubsub/channel.h"

/* Any thread. */
void locked_registry_init(struct channel_registry *registry, struct topology_state *topology);
void locked_registry_destroy(struct channel_registry *registry);

/* Makes the loop add or remove `listener`. Any thread, with or without the mutex. */
void locked_registry_queue_change(struct channel_registry *registry,
                                  struct redis_listener *listener, bool is_requested);

void locked_registry_close_listeners(struct channel_registry *registry);

/* Closes every listener and connection. */
void locked_registry_close(struct channel_registry *registry);

#endif
