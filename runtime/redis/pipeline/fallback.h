/* While the loop's send queue for a server has no connection, its requests use the callers'
 * connection, so that lease renewal needs no new connection, descriptor or thread. */
#ifndef LOCKED_REDIS_PIPELINE_FALLBACK_H
#define LOCKED_REDIS_PIPELINE_FALLBACK_H

#include "redis/pipeline/node.h"

/* For a queue with no connection: whether to use the callers' connection. The first call starts a
 * short delay, in which `queue` may still connect. */
bool locked_fallback_is_active(struct send_queue *queue);

/* Ends that delay after a failure to connect. Returns whether the callers have a connection. */
bool locked_fallback_activate(struct send_queue *queue);

#endif
