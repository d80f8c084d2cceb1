/* The lock store on Redis, in Redisson's layout. */
#ifndef LOCKED_STORE_REDIS_REDIS_STORE_H
#define LOCKED_STORE_REDIS_REDIS_STORE_H

#include "store/store.h"

/* The `open` function of struct store_driver. */
struct store *locked_redis_store_open(const struct settings *settings, struct error *error);

#endif
