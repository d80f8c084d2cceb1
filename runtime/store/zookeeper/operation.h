/* Hands the result of a store request to its caller. */
#ifndef LOCKED_STORE_ZOOKEEPER_OPERATION_H
#define LOCKED_STORE_ZOOKEEPER_OPERATION_H

#include "store/zookeeper/state.h"

/* Sets the outcome, and detaches the operation from its claim. The second is for one whose
 * `result.error` is set. */
void locked_zookeeper_finish_operation(struct zookeeper_store *store, struct operation *operation,
                                       enum store_outcome outcome);
void locked_zookeeper_fail_operation(struct zookeeper_store *store, struct operation *operation);

static inline struct error *get_operation_error(const struct operation *operation) {
    return &operation->request->result.error;
}

#endif
