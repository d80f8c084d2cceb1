/* The steps of the operations on an owner id's grant. */
#ifndef LOCKED_STORE_ZOOKEEPER_GRANT_H
#define LOCKED_STORE_ZOOKEEPER_GRANT_H

#include "store/zookeeper/state.h"

static inline bool ends_claim(enum store_operation operation) {
    return operation == STORE_RELEASE || operation == STORE_ROLL_BACK;
}

/* Finishes `operation`, the claim's first, or changes the claim's state, or begins a write. */
void locked_zookeeper_advance_grant_operation(struct claim *claim, struct operation *operation,
                                              nanos now);

/* Applies the `ttl_ms` of an operation whose write was committed, and sets its `lease_end`. */
void locked_zookeeper_extend_lease(struct claim *claim, struct operation *operation, nanos now);

#endif
