/* Queues requests for one server, connects to it, and moves the requests to its pipeline. */
#ifndef LOCKED_REDIS_PIPELINE_SEND_QUEUE_H
#define LOCKED_REDIS_PIPELINE_SEND_QUEUE_H

#include "redis/pipeline/pipeline.h"

void locked_send_queue_push(struct send_queue *queue, struct redis_request *request);

/* Starts to connect, unless `queue` has a connection or is connecting. */
void locked_send_queue_connect(struct send_queue *queue);

/* Takes ownership of the connection that `connector` opened, or handles its failure. */
void locked_send_queue_adopt(struct send_queue *queue, struct connector *connector);

/* Sends a copy of `request` on the newest connection, even a stalled one, and ignores the reply.
 * Returns false if there is no connection. */
bool locked_send_queue_send_and_ignore(struct send_queue *queue, struct redis_request *request);

/* Fails all connections of `queue`, and reroutes its requests. */
void locked_send_queue_disconnect(struct send_queue *queue, const struct error *cause);

/* Detects that the server closed an idle connection, before a request is sent on it and becomes
 * uncertain. */
void locked_send_queue_check_idle(struct send_queue *queue);

/* Sends the queued requests in one write, or starts to connect. */
void locked_send_queue_flush(struct send_queue *queue);

#endif
