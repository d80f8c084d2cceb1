/* The connection that receives the invalidations of one server. RESP2 delivers them only as pub/sub
 * messages, so the loop's pipeline redirects them here. Loop thread only. */
#ifndef LOCKED_REDIS_MONITOR_TRACKER_H
#define LOCKED_REDIS_MONITOR_TRACKER_H

#include "redis/monitor/monitor_state.h"
#include "redis/pipeline/pipeline.h"

/* Zero it and set the first two members. */
struct tracker {
    struct monitor_state *state;
    struct redis_node *node;
    struct connector connector;
    struct stream *stream;
    struct loop_watch watch;
    int64_t client_id;
    uint64_t pipeline_serial; /* of the loop's pipeline that it serves */
    nanos active_at;
    bool awaits_pong;
};

/* For the loop's `pipeline`: enables tracking if it is needed, and checks that it still works. */
void locked_tracker_maintain(struct tracker *tracker, struct pipeline *pipeline, nanos now);

/* No job may be running. */
void locked_tracker_close(struct tracker *tracker);

#endif
