/* Starts a store request, and ends one that times out. */
#ifndef LOCKED_STORE_ZOOKEEPER_REQUEST_H
#define LOCKED_STORE_ZOOKEEPER_REQUEST_H

#include "store/zookeeper/state.h"

/* `caller` is NULL if the request's `done` is to be called. */
void locked_zookeeper_start_operation(struct zookeeper_store *store, struct store_request *request,
                                      struct caller *caller, nanos deadline);

/* For an operation whose timer is due, or any while the store closes. */
void locked_zookeeper_handle_timeout(struct zookeeper_store *store, struct operation *operation,
                                     nanos now);

#endif
