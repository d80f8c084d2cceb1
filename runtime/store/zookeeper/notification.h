/* Events for subscriptions and for the monitor, which the event loop delivers. */
#ifndef LOCKED_STORE_ZOOKEEPER_NOTIFICATION_H
#define LOCKED_STORE_ZOOKEEPER_NOTIFICATION_H

#include "store/zookeeper/state.h"

/* False if memory ran out. */
bool locked_zookeeper_add_subscriber(struct zookeeper_store *store,
                                     struct store_subscription *subscription);
void locked_zookeeper_close_subscriber(struct subscriber *subscriber);
void locked_zookeeper_close_all_subscribers(struct zookeeper_store *store);

/* The claim's next attempt may have another result. */
void locked_zookeeper_notify_waiter(const struct claim *claim);

/* The connection has changed. */
void locked_zookeeper_notify_all_subscribers(struct zookeeper_store *store);

/* Ends the key's tracking, if it has any. */
void locked_zookeeper_notify_monitor(struct key *key);

static inline bool has_notifications(const struct zookeeper_store *store) {
    return store->notified_subscribers != nullptr || store->changed_names != nullptr ||
           store->needs_full_verification;
}

/* Releases the mutex around each callback. */
void locked_zookeeper_deliver_notifications(struct zookeeper_store *store);

#endif
