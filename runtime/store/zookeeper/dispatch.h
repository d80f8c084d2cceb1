/* Does the work that a change of state leaves: sending, timers, and results for callers. */
#ifndef LOCKED_STORE_ZOOKEEPER_DISPATCH_H
#define LOCKED_STORE_ZOOKEEPER_DISPATCH_H

#include "store/zookeeper/state.h"

/* Sends what is due, releases the mutex, and wakes the callers that are finished. */
void locked_zookeeper_unlock_store(struct zookeeper_store *store);

/* The store's `task`: runs the timers and all callbacks. Without the mutex. */
void locked_zookeeper_run_task(struct loop_task *task);

#endif
