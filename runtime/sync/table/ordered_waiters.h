/* Bounds the load of a process's waiters in a store's queue, however many there are.
 *
 * Only a few send their first attempt at once, in order of arrival, so that a burst does not delay
 * the holder's release. Only the first few hundred refresh their entries and subscribe. The rest
 * are dormant, and one that becomes active has that many grants' time to refresh its entry.
 *
 * All of these need the shard's mutex. */
#ifndef LOCKED_SYNC_TABLE_ORDERED_WAITERS_H
#define LOCKED_SYNC_TABLE_ORDERED_WAITERS_H

#include "sync/table/lock_request.h"

/* After `request` was appended to `ordered_waiters`, and before it is removed. */
void locked_admit_ordered_waiter(struct lock_request *request);
void locked_remove_ordered_waiter(struct lock_request *request);

/* After `request` got its serial. Does nothing for a waiter near the head, or one that is not
 * ordered. False if memory ran out. */
bool locked_index_ordered_waiter(struct lock_request *request);

/* NULL if it has left. Takes constant time. */
struct lock_request *locked_find_ordered_waiter(const struct lock_state *lock, uint64_t serial);

/* The store has answered `request`, so another waiter may send its first attempt. Does nothing if
 * repeated, or for a waiter that is not ordered. */
void locked_finish_joining(struct lock_request *request);

#endif
