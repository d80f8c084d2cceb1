/* A list used at its ends (Redisson's RQueue, RDeque and RBlockingQueue). An element that has
 * been removed is gone even if its consumer dies; delayed.h has a queue that delivers again. */
#ifndef LOCKED_DATA_QUEUE_H
#define LOCKED_DATA_QUEUE_H

#include <locked/data/object.h>

LOCKED_BEGIN_DECLS

/* Adds at the back. */
LOCKED_API enum locked_status locked_queue_offer(struct locked_object queue,
                                                 struct locked_bytes element);

/* Remove or read the front element, which is absent if the queue is empty. */
LOCKED_API enum locked_status locked_queue_poll(struct locked_object queue,
                                                struct locked_value *element);
LOCKED_API enum locked_status locked_queue_peek(struct locked_object queue,
                                                struct locked_value *element);

/* Removes the front element, waiting up to `wait_ms` (-1: no timeout) for one, on a dedicated
 * connection. LOCKED_BUSY on timeout; LOCKED_INTERRUPTED after locked_interrupt() or a shutdown. It
 * retries during an outage, but fails if a connection breaks while an element may be in transit. */
LOCKED_API LOCKED_MUST_CHECK enum locked_status
locked_queue_take(struct locked_object queue, int64_t wait_ms, struct locked_value *element);

/* The same at the other end. */
LOCKED_API enum locked_status locked_deque_offer_first(struct locked_object deque,
                                                       struct locked_bytes element);
LOCKED_API enum locked_status locked_deque_poll_last(struct locked_object deque,
                                                     struct locked_value *element);
LOCKED_API enum locked_status locked_deque_peek_last(struct locked_object deque,
                                                     struct locked_value *element);
LOCKED_API LOCKED_MUST_CHECK enum locked_status
locked_deque_take_last(struct locked_object deque, int64_t wait_ms, struct locked_value *element);

LOCKED_END_DECLS

#endif
