/* The queue of the clients that wait for permits or for units of a rate; see `uses_client_queue` in
 * store.h. `free_count` is what the request would find free if there were no waiters. */
#ifndef LOCKED_STORE_MEMORY_COUNTED_QUEUE_H
#define LOCKED_STORE_MEMORY_COUNTED_QUEUE_H

#include "store/memory/transition.h"

/* Decides an acquisition, and enqueues the client of a rejected one that waits. Returns what is
 * left for later requests. That is negative for a rejection, which also sets `retry_after_ms` to
 * the first expiry of a waiter before it. */
int64_t locked_memory_admit_request(const struct transition *transition, int64_t free_count);

/* After a release. Notifies the waiters that fit, or without any the name's subscribers. */
void locked_memory_announce_permits(const struct transition *transition, int64_t free_count);

/* If the request leaves the queue, removes its client's entry and notifies the next waiter. */
void locked_memory_leave_counted_queue(const struct transition *transition);

#endif
