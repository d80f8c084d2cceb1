/* Runs requests on the event loop, and does the work that no blocked caller does. Loop thread only.
 * */
#ifndef LOCKED_REDIS_DISPATCH_ASYNC_CALL_H
#define LOCKED_REDIS_DISPATCH_ASYNC_CALL_H

#include "redis/dispatch/dispatcher.h"

/* Implements locked_redis_submit(). Call it without the mutex. */
void locked_dispatcher_submit(struct dispatcher *dispatcher, struct redis_request *request,
                              nanos deadline);

/* Implements locked_redis_post(). Call it without the mutex, on any thread. */
void locked_dispatcher_post(struct dispatcher *dispatcher, struct redis_request *request,
                            nanos deadline);

/* Makes input on the loop's connections run the tick. Requires no mutex. */
bool locked_dispatcher_watch(struct dispatcher *dispatcher, struct error *error);

/* The first step of a tick: reads replies, and expires the requests that are due. */
void locked_dispatcher_poll(struct dispatcher *dispatcher);

/* The second step: sends the loop's requests, and schedules the next tick. */
void locked_dispatcher_reschedule(struct dispatcher *dispatcher);

/* The last step: unlocks the mutex, and calls `done` of each finished request. Returns whether
 * there was any. */
bool locked_dispatcher_deliver_and_unlock(struct dispatcher *dispatcher);

#endif
