/* Client tracking for REQUEST_TRACKED: the commands on the loop's pipeline that opt in key by key.
 * redis/monitor enables tracking and receives the invalidations. */
#ifndef LOCKED_REDIS_PIPELINE_KEY_TRACKING_H
#define LOCKED_REDIS_PIPELINE_KEY_TRACKING_H

#include "redis/pipeline/pipeline.h"

#define MAX_TRACKING_REPLIES 2

/* How long to wait after the server has refused tracking. */
#define REFUSED_TRACKING_RETRY_DELAY (10 * SECOND)

/* Follows a script call with the commands that track the keys of its `requests`. */
void locked_tracking_encode(struct pipeline *pipeline, struct redis_request *const *requests,
                            unsigned count);

/* Handles the reply of that `kind` in the parser of `pipeline`. */
void locked_tracking_handle_reply(struct pipeline *pipeline, enum reply_kind kind);

#endif
