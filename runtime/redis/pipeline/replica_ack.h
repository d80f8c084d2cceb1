/* Completes REQUEST_REPLICATED requests with WAIT. */
#ifndef LOCKED_REDIS_PIPELINE_REPLICA_ACK_H
#define LOCKED_REDIS_PIPELINE_REPLICA_ACK_H

#include "redis/pipeline/pipeline.h"
#include "redis/pipeline/replica_count.h"

/* How long one WAIT may block its connection. */
nanos locked_replicas_get_wait_timeout(const struct client_context *context);

/* Encodes a WAIT for all earlier commands on `pipeline`, which times out before `deadline`. */
bool locked_replicas_encode_wait(struct pipeline *pipeline, nanos deadline, struct error *error);

/* For a server without WAIT: fails the queued requests that would need one. */
void locked_replicas_filter_queue(struct pipeline *pipeline);

/* Handles the reply in the parser of `pipeline`. */
void locked_replicas_handle_wait(struct pipeline *pipeline);

#endif
