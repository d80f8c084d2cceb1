/* Reads the replies on a pipeline and completes their requests. */
#ifndef LOCKED_REDIS_PIPELINE_REPLY_HANDLER_H
#define LOCKED_REDIS_PIPELINE_REPLY_HANDLER_H

#include "redis/pipeline/pipeline.h"

/* Handles the available input without blocking. May free `pipeline`. */
void locked_pipeline_receive(struct pipeline *pipeline);

#endif
