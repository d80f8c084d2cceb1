/* Sends writes. Those that are queued together share one transaction, and so one entry in the
 * servers' logs. */
#ifndef LOCKED_STORE_ZOOKEEPER_BATCH_H
#define LOCKED_STORE_ZOOKEEPER_BATCH_H

#include "store/zookeeper/state.h"

/* The store is connected. */
void locked_zookeeper_send_writes(struct zookeeper_store *store);

#endif
