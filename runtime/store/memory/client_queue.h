/* The queue of the clients that wait for a name; see `uses_client_queue` in store.h. */
#ifndef LOCKED_STORE_MEMORY_CLIENT_QUEUE_H
#define LOCKED_STORE_MEMORY_CLIENT_QUEUE_H

#include "store/memory/transition.h"

/* After a rejected ACQUIRE. If it waits, enqueues its client, or else the entry that stands for the
 * waiters which do not use the queue. Returns the request's outcome. */
enum store_outcome locked_memory_enqueue_client(const struct transition *transition);

/* Removes the requester's reservation, and returns whether there was one. */
bool locked_memory_remove_reservation(const struct transition *transition);

/* After a release. Reserves a lock or permit that `is_free` for the next client, if the request
 * uses the queue and it is the turn of one. Otherwise notifies the name's subscribers. */
void locked_memory_notify_release(const struct transition *transition, bool is_free);

/* If the request leaves the queue, removes its client's entry and reservation. */
void locked_memory_leave_client_queue(const struct transition *transition);

/* For an ACQUIRE that finds the lock or a permit free: whether it may take it. If not, sets
 * `retry_after_ms`, and may have reserved it for another client. */
bool locked_memory_take_turn(const struct transition *transition);

#endif
