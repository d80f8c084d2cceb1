/* The cache of memory://. Like the locks of that store, its entries are shared by all clients of
 * the process, and outlive them. */
#ifndef LOCKED_DATA_CACHE_MEMORY_MEMORY_BACKEND_H
#define LOCKED_DATA_CACHE_MEMORY_MEMORY_BACKEND_H

#include "data/cache/backend.h"

/* Returns nullptr if allocation fails. */
struct cache_backend *locked_memory_cache_open(struct clock *clock, struct error *error);

#endif
