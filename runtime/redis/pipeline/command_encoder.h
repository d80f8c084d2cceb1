/* Encodes queued requests as commands, and merges calls of the same script. */
#ifndef LOCKED_REDIS_PIPELINE_COMMAND_ENCODER_H
#define LOCKED_REDIS_PIPELINE_COMMAND_ENCODER_H

#include "redis/pipeline/pipeline.h"

/* Moves requests from the send queue to `pipeline`, until too much output is unsent. */
bool locked_encode_queued_requests(struct pipeline *pipeline, struct error *error);

/* Encodes a copy of `request` whose reply is ignored, unless the backlog of `pipeline` is too long.
 */
void locked_encode_ignored_request(struct pipeline *pipeline, struct redis_request *request);

#endif
