/* One client's end of the network. Shared by network.c, exchange.c and subscription.c. */
#ifndef LOCKED_SIMULATION_ENDPOINT_H
#define LOCKED_SIMULATION_ENDPOINT_H

#include "simulation/network.h"

struct endpoint {
    struct store store;
    struct process *process; /* nullptr unless the store is open */
    const struct network_config *config;
    int index;
    nanos timeout;
    enum link_state link_state;
    nanos next_request_delay; /* see delay_next_request(); or 0 */
    struct exchange *exchanges;
    struct subscription *subscriptions;

    struct store_monitor *monitor;
    struct loop_task invalidation;
    unsigned tracked_names, invalidated_names; /* bits by get_name_index() */
    bool is_all_invalidated;
};

nanos draw_latency(const struct endpoint *endpoint);

/* Whether messages from the server can reach the client. */
bool is_connected(const struct endpoint *endpoint);

/* exchange.c */
void call_requests(struct store *store, struct store_request *requests, nanos deadline);
void submit_request(struct store *store, struct store_request *request, nanos deadline);
void fail_exchanges(struct endpoint *endpoint);

/* subscription.c */
bool open_subscription(struct store *store, struct store_subscription *subscriber);
void close_subscription(struct store *store, struct store_subscription *subscriber);
void reset_subscriptions(struct endpoint *endpoint);
void free_subscriptions(struct endpoint *endpoint);

/* Returns whether any subscription matches. */
bool notify_subscriptions(struct endpoint *endpoint, int name_index,
                          const struct memory_notification *notification);

#endif
