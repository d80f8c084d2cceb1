/* The steps of STORE_ACQUIRE. */
#ifndef LOCKED_STORE_ZOOKEEPER_ACQUISITION_H
#define LOCKED_STORE_ZOOKEEPER_ACQUISITION_H

#include "store/zookeeper/state.h"

/* Finishes `operation`, the claim's first, or changes the claim's state, or begins a request. */
void locked_zookeeper_advance_acquisition(struct claim *claim, struct operation *operation,
                                          nanos now);

#endif
