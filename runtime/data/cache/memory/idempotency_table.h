/* The idempotency records of memory://. Unlike cache entries, they are never evicted. */
#ifndef LOCKED_DATA_CACHE_MEMORY_IDEMPOTENCY_TABLE_H
#define LOCKED_DATA_CACHE_MEMORY_IDEMPOTENCY_TABLE_H

#include "data/cache/idempotency_store.h"

extern const struct idempotency_operations locked_memory_idempotency_operations;

#endif
