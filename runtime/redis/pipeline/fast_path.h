/* Sends the `fast_path` of a request instead of its script, and handles the replies. */
#ifndef LOCKED_REDIS_PIPELINE_FAST_PATH_H
#define LOCKED_REDIS_PIPELINE_FAST_PATH_H

#include "redis/pipeline/pipeline.h"

#define MAX_FAST_PATH_REPLIES 3

bool locked_fast_path_is_usable(const struct redis_request *request);
void locked_fast_path_encode(struct pipeline *pipeline, struct redis_request *request);

/* These handle the reply in the parser of `pipeline`: to the command, and to PUBLISH or SPUBLISH.
 */
void locked_fast_path_handle_result(struct pipeline *pipeline, struct redis_request *request);
void locked_fast_path_handle_publish(struct pipeline *pipeline, struct redis_request *request,
                                     bool last);

#endif
