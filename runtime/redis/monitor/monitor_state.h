/* The state behind redis/monitor.h. */
#ifndef LOCKED_REDIS_MONITOR_MONITOR_STATE_H
#define LOCKED_REDIS_MONITOR_MONITOR_STATE_H

#include "redis/monitor.h"
#include "redis/pipeline/node.h"

struct monitor_state {
    struct node_pool *pool;
    struct redis_monitor
        *monitor; /* nullptr while disabled; the loop thread reads it without the mutex */
    struct node_monitor *nodes;
    nanos next_check_at;
    bool is_verification_due; /* the tick is to call `verify_all_keys` */
};

/* How long a connection may be idle before it gets a PING. */
static inline nanos get_heartbeat_period(const struct client_context *context) {
    constexpr nanos min_period = 25 * MILLISECOND;
    constexpr nanos max_period = 250 * MILLISECOND;
    constexpr int heartbeats_per_grace = 8;
    nanos period = context->settings->restart_grace_ms * MILLISECOND / heartbeats_per_grace;
    return period == 0 ? max_period : max_i64(min_i64(period, max_period), min_period);
}

#endif
