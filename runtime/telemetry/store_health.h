/* The gauge that says whether a client's store answers. */
#ifndef LOCKED_TELEMETRY_STORE_HEALTH_H
#define LOCKED_TELEMETRY_STORE_HEALTH_H

#include <stdatomic.h>
#include <stdint.h>

#include "core/export.h"

enum reachability : uint8_t {
    REACHABILITY_UNKNOWN, /* no request has ended, so the store is not reported */
    REACHABILITY_DOWN,
    REACHABILITY_UP
};

/* Embedded in a client. Starts zeroed. */
struct store_health {
    _Atomic enum reachability reachability;
    const char *host; /* NULL unless it is registered */
    int port;
    unsigned fork_generation;
    struct store_health *prev, *next;
};

/* Thread-safe. `host` must be valid until the second, which ignores an unregistered `health`. */
LOCKED_FOR_DATA void locked_register_store_health(struct store_health *health, const char *host,
                                                  int port);
LOCKED_FOR_DATA void locked_unregister_store_health(struct store_health *health);

/* Thread-safe. It writes only a change, so that requests can share the cache line. */
static inline void set_store_reachable(struct store_health *health, bool is_reachable) {
    enum reachability value = is_reachable ? REACHABILITY_UP : REACHABILITY_DOWN;
    if (atomic_load_explicit(&health->reachability, memory_order_relaxed) != value)
        atomic_store_explicit(&health->reachability, value, memory_order_relaxed);
}

#endif
