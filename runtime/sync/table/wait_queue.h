/* The queues of a lock state's waiters. Everything here needs the shard's mutex. */
#ifndef LOCKED_SYNC_TABLE_WAIT_QUEUE_H
#define LOCKED_SYNC_TABLE_WAIT_QUEUE_H

#include "sync/table/lock_request.h"

/* Appends the request to a queue of `request->lock`, unless it is in one. */
void locked_enqueue_waiter(struct lock_request *request, nanos now);

/* Removes the request if it is in a queue, closes the subscriptions that no waiter needs any more,
 * and wakes a new head. */
void locked_dequeue_waiter(struct lock_request *request, nanos now);

#endif
