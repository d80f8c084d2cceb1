/* The subscribe and unsubscribe operations of the Redis store: pub/sub, and a periodic probe for
 * keys that are deleted without a message. */
#ifndef LOCKED_STORE_REDIS_SUBSCRIPTION_H
#define LOCKED_STORE_REDIS_SUBSCRIPTION_H

#include "store/store.h"

bool locked_redis_store_subscribe(struct store *store, struct store_subscription *subscription);
void locked_redis_store_unsubscribe(struct store *store, struct store_subscription *subscription);

#endif
