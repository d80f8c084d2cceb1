/* topology=quorum: independent servers, of which a majority must agree. dispatch/quorum_request.h
 * counts the votes. */
#ifndef LOCKED_REDIS_TOPOLOGY_QUORUM_H
#define LOCKED_REDIS_TOPOLOGY_QUORUM_H

#include "core/error.h"

/* Refuses an operation that needs the data of one server. Returns false. */
bool locked_fail_in_quorum(struct error *error);

#endif
