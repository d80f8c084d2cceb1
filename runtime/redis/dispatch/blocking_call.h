/* Runs requests on the calling thread, with the leader/followers pattern. These functions require
 * no mutex. */
#ifndef LOCKED_REDIS_DISPATCH_BLOCKING_CALL_H
#define LOCKED_REDIS_DISPATCH_BLOCKING_CALL_H

#include "redis/dispatch/dispatcher.h"

/* Call the destroy function also after a failure, once `wakeup_fd` is -1 or set. */
bool locked_caller_group_init(struct dispatcher *dispatcher, struct error *error);
void locked_caller_group_destroy(struct dispatcher *dispatcher);

/* Implements locked_redis_call(). */
bool locked_dispatcher_call(struct dispatcher *dispatcher, struct redis_request *const *requests,
                            size_t count, nanos deadline);

#endif
