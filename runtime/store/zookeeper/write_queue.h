/* The writes that are yet to be sent. */
#ifndef LOCKED_STORE_ZOOKEEPER_WRITE_QUEUE_H
#define LOCKED_STORE_ZOOKEEPER_WRITE_QUEUE_H

#include "store/zookeeper/state.h"

/* `write` is idle. */
void locked_zookeeper_queue_write(struct write *write, enum write_type type,
                                  struct operation *operation);

/* Puts a write of a failed batch at the front. */
void locked_zookeeper_requeue_unbatched(struct write *write);

/* `write` is queued. */
void locked_zookeeper_dequeue_write(struct write *write);

/* For a session that has ended. The owners of the writes reset them. */
void locked_zookeeper_clear_writes(struct zookeeper_store *store);

#endif
