/* Decides when a grant is verified: once when it is no longer young, and then whenever the store
 * reports that it may have changed, or periodically where the store cannot report that. */
#ifndef LOCKED_SYNC_ENGINE_GRANT_MONITOR_H
#define LOCKED_SYNC_ENGINE_GRANT_MONITOR_H

#include "sync/table/grant.h"

/* One for each session. After its initialization, timer thread only. */
struct grant_monitor {
    struct store_monitor store_monitor;
    struct session *session;
    struct loop_task idle_check;
    bool is_enabled;
};

void locked_grant_monitor_init(struct grant_monitor *monitor, struct session *session);
void locked_grant_monitor_disable(struct grant_monitor *monitor);

/* It stays enabled while the session has monitored grants or kept keys. */
void locked_enable_monitor(struct session *session, nanos now);

/* Called before and after each background request about `grant`, with the shard's mutex. */
void locked_begin_verification(struct grant *grant, nanos now);
void locked_end_verification(struct grant *grant, const struct store_result *result, nanos now);

#endif
