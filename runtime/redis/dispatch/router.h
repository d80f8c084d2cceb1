/* Chooses the server for each request, and recovers from error replies. */
#ifndef LOCKED_REDIS_DISPATCH_ROUTER_H
#define LOCKED_REDIS_DISPATCH_ROUTER_H

#include "redis/dispatch/dispatcher.h"

const struct router_callbacks *locked_router_get_callbacks(void);

/* Validates and routes a prepared request. */
void locked_request_start(struct redis_request *request);

/* Finishes a request whose deadline has passed, in any state. */
void locked_request_expire(struct redis_request *request);

/* After discovery: routes the parked requests that have a server, and fails the others. */
void locked_router_unpark_all(struct dispatcher *dispatcher);

#endif
