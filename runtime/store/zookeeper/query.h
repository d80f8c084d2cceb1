/* The operations on any owner's nodes. Each lists the key, and then reads or deletes holders. */
#ifndef LOCKED_STORE_ZOOKEEPER_QUERY_H
#define LOCKED_STORE_ZOOKEEPER_QUERY_H

#include "store/zookeeper/state.h"

static inline bool is_query(enum store_operation operation) {
    return operation == STORE_GET_REMAINING || operation == STORE_FORCE_UNLOCK ||
           operation == STORE_GET_HOLDER || operation == STORE_LIST_WAITS;
}

/* False if memory ran out. */
bool locked_zookeeper_add_query(struct zookeeper_store *store, struct operation *operation);

/* For an operation that times out. */
void locked_zookeeper_remove_from_query(struct operation *operation);

/* The store is connected. */
void locked_zookeeper_send_queries(struct zookeeper_store *store);

/* Fails those that a session had when it ended. */
void locked_zookeeper_reset_queries(struct zookeeper_store *store);

#endif
