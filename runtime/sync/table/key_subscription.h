/* The store subscriptions that wake a lock state's waiters. Everything here needs the shard's
 * mutex. */
#ifndef LOCKED_SYNC_TABLE_KEY_SUBSCRIPTION_H
#define LOCKED_SYNC_TABLE_KEY_SUBSCRIPTION_H

#include "sync/table/lock_request.h"

/* Opens the subscriptions that the waiter needs: one for its lock state and, if the store orders
 * the waiters, one of its own. Returns false if it could miss a change, and so must poll. */
bool locked_subscribe_waiter(struct lock_request *request);

/* For store_parameters.is_client_subscribed. */
bool locked_is_ordered_client_subscribed(const struct lock_state *lock);

/* Whether every subscription that an ordered waiter needs is active. An open one may not be. */
bool locked_is_ordered_waiter_subscribed(const struct lock_request *request);

/* Closes `*subscription` unless it is NULL, and sets it to NULL. */
void locked_close_subscription(struct key_subscription **subscription);

/* Whether the request's client should wait in the store's queue of clients. */
bool locked_can_use_client_queue(const struct lock_request *request);

/* If so, the store takes the client for dead, and removes it from its queue. */
bool locked_has_inactive_queue_subscription(const struct lock_state *lock);

/* Makes the store count the client among the waiters that do not use its queue. That discards the
 * notification of a reservation that is in flight, so the local head is notified instead. */
void locked_close_queue_subscription(struct lock_state *lock);

/* Closes the subscriptions that serve all waiters of `lock`. */
void locked_close_lock_subscriptions(struct lock_state *lock);

/* The same once `lock` has no waiters. A client that was in the store's queue is likely to wait
 * again soon, so its subscriptions stay until no waiter has used them for 100 ms. */
void locked_close_idle_subscriptions(struct lock_state *lock, nanos now);

/* Closes the idle subscriptions of a session that has no calls. Locks the mutex itself. */
void locked_close_shard_subscriptions(struct shard *shard);

#endif
