/* Which waiters of a lock state an event wakes. Everything here needs the shard's mutex. */
#ifndef LOCKED_SYNC_TABLE_WAKEUP_H
#define LOCKED_SYNC_TABLE_WAKEUP_H

#include "sync/table/lock_request.h"
#include "sync/table/lock_table.h"

/* The store may give another answer than before: wakes the waiters that send the next attempts. */
void locked_notify_change(struct lock_state *lock);

/* Makes one waiter send an attempt, whatever its position. */
void locked_notify_waiter(struct lock_request *request);

/* Makes the first `count` waiters send their attempts together, not one after another. */
void locked_notify_first_waiters(struct lock_state *lock, int64_t count);

/* A release granted the key to the ordered waiter `serial`, which may have left since. */
void locked_notify_successor(struct lock_state *lock, uint64_t serial, struct grant_record record);

/* No release by this process will grant to the next ordered waiter, so each must subscribe or
 * poll. */
void locked_end_local_succession(struct lock_state *lock);

/* The store reported that the ordered waiter with `serial` is the head of its queue. */
void locked_notify_head(struct lock_state *lock, uint64_t serial);

#endif
