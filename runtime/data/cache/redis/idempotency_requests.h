/* The idempotency records of a Redis cache backend. A claim's lease is the `watchdog` setting. */
#ifndef LOCKED_DATA_CACHE_REDIS_IDEMPOTENCY_REQUESTS_H
#define LOCKED_DATA_CACHE_REDIS_IDEMPOTENCY_REQUESTS_H

#include "data/cache/idempotency_store.h"

extern const struct idempotency_operations locked_redis_idempotency_operations;

#endif
