/* The state that the modules of the Redis store share. */
#ifndef LOCKED_STORE_REDIS_STORE_STATE_H
#define LOCKED_STORE_REDIS_STORE_STATE_H

#include "core/bytes.h"
#include "redis/monitor.h"
#include "store/redis/key_layout.h"
#include "store/store.h"

struct redis_store {
    struct store base;
    const struct settings *settings;
    struct client_id client_id;
    struct redis_monitor redis_monitor;
    struct store_monitor *monitor; /* NULL while disabled; event loop thread only */
};

static inline struct redis_store *to_redis_store(const struct store *store) {
    return CONTAINER_OF(store, struct redis_store, base);
}

#endif
