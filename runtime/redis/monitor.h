/* Detects that a server may have lost keys: a restart, a failover, a flush or a deleted key. */
#ifndef LOCKED_REDIS_MONITOR_H
#define LOCKED_REDIS_MONITOR_H

#include "redis/client.h"

/* Embedded in its owner, who keeps it valid while it is enabled. Both callbacks run on the loop
 * thread with no mutex of this layer held, and may submit requests or disable the monitor. */
struct redis_monitor {
    /* Any key may be gone, and tracking may have ended for all of them: a connection was replaced,
     * another server became the primary, or a database was flushed. */
    void (*verify_all_keys)(struct redis_monitor *monitor);
    /* A key of a REQUEST_TRACKED request changed or expired, and is not tracked any more. The
     * change may be harmless, such as another reader's renewal or, before Redis 7, this client's
     * own. So verify it with a request that writes nothing, or two clients notify each other
     * without end. `key` is valid during the call. */
    void (*verify_key)(struct redis_monitor *monitor, struct locked_bytes key);
};

/* While enabled, sends heartbeats to each server that has granted something, and replaces a broken
 * or silent connection well within restart_grace. Events from before the call are not reported.
 * Behind a proxy a restart is not detected: poll keys whose request did not report `tracked`.
 * Loop thread only. Neither function blocks or calls back, and both may be repeated. Closing the
 * client disables the monitor. */
void locked_redis_enable_monitor(struct redis *redis, struct redis_monitor *monitor);
void locked_redis_disable_monitor(struct redis *redis);

#endif
