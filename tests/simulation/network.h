/* The `struct store` of each simulated client. It carries requests and notifications to and from
 * server.h, with every misbehavior that the contract of store.h allows. */
#ifndef LOCKED_SIMULATION_NETWORK_H
#define LOCKED_SIMULATION_NETWORK_H

#include "simulation/scheduler.h"
#include "store/memory/context.h"

enum {
    MAX_CLIENTS = 4,
    MAX_DELAY_IN_TIMEOUTS = 3 /* of a message on a lossy link */
};

enum link_state {
    LINK_UP,
    LINK_LOSSY, /* drops, delays and repeats single messages */
    LINK_DROPS_ALL,
    LINK_DROPS_REPLIES,
    LINK_REFUSES,
    LINK_CLOSED /* the client was killed; requests fail permanently */
};

struct network_config {
    nanos min_latency, max_latency; /* one way; drawn for each message, which reorders them */
    bool has_tracking;
    bool has_notifications;
    bool has_records; /* of holders and waits */
};

void start_network(struct network_config config);

enum link_state get_link_state(int client);

/* Setting LINK_UP replaces the client's connections. */
void set_link_state(int client, enum link_state state);

/* The next request of `client` is resent at once, and its first copy arrives after `delay`. */
void delay_next_request(int client, nanos delay);

/* Replaces every connection, after the server stopped or started. */
void reset_connections(void);

/* Notifies the subscriptions that `notification` addresses, of `client` or if that is -1 of
 * every client. Returns how many clients listen. */
int publish_change(const struct memory_notification *notification, int client);

/* Reports `name`, or with a size of 0 every name, to the clients that track it. */
void invalidate_name(struct locked_bytes name);

#endif
