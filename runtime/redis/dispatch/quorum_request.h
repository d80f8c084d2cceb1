/* Redlock: sends a copy of a request, called a node request, to every server, and finishes the
 * request once the votes make its result certain. */
#ifndef LOCKED_REDIS_DISPATCH_QUORUM_REQUEST_H
#define LOCKED_REDIS_DISPATCH_QUORUM_REQUEST_H

#include "redis/dispatch/dispatcher.h"

/* These two require no mutex. */
void locked_quorum_init(struct quorum *quorum, struct dispatcher *dispatcher, size_t size);
void locked_quorum_destroy(struct quorum *quorum);

/* Takes a request in REQUEST_STATE_ROUTING. */
void locked_quorum_start(struct redis_request *request);

/* Finishes the request on the votes so far. */
void locked_quorum_expire(struct quorum_request *quorum_request);

/* Finishes the requests that wait only for unresponsive servers. */
void locked_quorum_check_undecided(struct quorum *quorum);

#endif
