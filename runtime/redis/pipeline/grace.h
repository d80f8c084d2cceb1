/* restart_grace: a server that has just started gets no REQUEST_NEW_GRANT request, so that holders
 * can restore their keys first. */
#ifndef LOCKED_REDIS_PIPELINE_GRACE_H
#define LOCKED_REDIS_PIPELINE_GRACE_H

#include "redis/pipeline/pipeline.h"

/* For a new pipeline, after the handshake has updated its node. */
void locked_grace_start(struct pipeline *pipeline);

/* While `pipeline->grants_from` is set: fails the queued new grants, or ends the period. */
void locked_grace_filter_queue(struct pipeline *pipeline);

/* Handles an error reply that concerns the grace period. Returns true if it failed or retried
 * `request`. */
bool locked_grace_apply_error(struct redis_request *request, struct redis_node *node,
                              const char *error_text);

#endif
