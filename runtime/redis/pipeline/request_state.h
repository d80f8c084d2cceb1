/* The state machine of a request. */
#ifndef LOCKED_REDIS_PIPELINE_REQUEST_STATE_H
#define LOCKED_REDIS_PIPELINE_REQUEST_STATE_H

#include "redis/pipeline/node.h"

/* Clears the results and the progress of `request`. Requires no mutex. */
void locked_request_prepare(struct redis_request *request, struct io_context *io, nanos deadline,
                            void (*on_finished)(struct redis_request *request));

/* The only place where a request changes state. Unlinks it from its list, and appends it to `list`
 * unless that is nullptr. */
void locked_request_set_state(struct redis_request *request, enum request_state state,
                              struct redis_request **list);

/* Discards the results of the last attempt. */
void locked_request_clear_attempt(struct redis_request *request);

/* Chooses a server again, without counting a retry. */
void locked_request_reroute(struct redis_request *request);
void locked_request_route_all(struct redis_request **list);

/* Starts another attempt. Returns false if the retry limit is reached. */
bool locked_request_retry(struct redis_request *request);

/* For a request that may have run although no reply arrived. Returns whether to send it again. */
bool locked_request_mark_resent(struct redis_request *request);

/* These notify the owner of the request, after which it must not be accessed. */
void locked_request_finish(struct redis_request *request);
void locked_request_fail(struct redis_request *request, const struct error *error);
void locked_request_fail_all(struct redis_request **list, const struct error *error);

/* Fails a request that the server may have run. */
void locked_request_fail_uncertain(struct redis_request *request, const struct error *error);

#endif
