/* A queue whose items become due on the server's clock, and are delivered until a consumer
 * acknowledges them. Redisson's RDelayedQueue has another layout. */
#ifndef LOCKED_DATA_DELAYED_H
#define LOCKED_DATA_DELAYED_H

#include <locked/data/object.h>

LOCKED_BEGIN_DECLS

/* Unique to one item. It is plain text, so it can be stored for another process. */
struct locked_delayed_id {
    char text[33];
};

struct locked_delivery {
    struct locked_delayed_id id;
    struct locked_value payload; /* the caller frees it */
    int64_t attempt;             /* 1 the first time that the item is taken */
};

/* Adds an item that is due in `delay_ms` (0: now). `id` may be NULL. It is also set when
 * locked_write_uncertain(), so that the item can be cancelled. */
LOCKED_API enum locked_status locked_delayed_offer(struct locked_object queue,
                                                   struct locked_bytes payload, int64_t delay_ms,
                                                   struct locked_delayed_id *id);

/* Takes the item that has been due for longest, waiting up to `wait_ms` (-1: no timeout) for one,
 * and retrying during outages. Unless it is acknowledged, it is due again in `redeliver_ms`.
 * LOCKED_BUSY on timeout; LOCKED_INTERRUPTED after locked_interrupt() or a shutdown. */
LOCKED_API LOCKED_MUST_CHECK enum locked_status
locked_delayed_take(struct locked_object queue, int64_t wait_ms, int64_t redeliver_ms,
                    struct locked_delivery *delivery);

/* Postpones the redelivery of a taken item until `redeliver_ms` from now, unless it is due later.
 * LOCKED_LOST, with nothing changed, if it was acknowledged, cancelled or delivered again. That is
 * relative to this thread's latest delivery of the item, else this process's, else the first. */
LOCKED_API enum locked_status locked_delayed_extend(struct locked_object queue, const char *id,
                                                    int64_t redeliver_ms);

/* Removes an item whose work is done. Succeeds also if it is already gone. */
LOCKED_API enum locked_status locked_delayed_ack(struct locked_object queue, const char *id);

/* Removes an item, so that it is not delivered from now on. A consumer may have taken it already.
 */
LOCKED_API enum locked_status locked_delayed_cancel(struct locked_object queue, const char *id,
                                                    bool *removed);

/* Items not yet acknowledged, due or not. */
LOCKED_API enum locked_status locked_delayed_size(struct locked_object queue, int64_t *size);

/* As locked_object_delete() and locked_object_expire(), for both of the queue's keys. A queue
 * exists while it has items. */
LOCKED_API enum locked_status locked_delayed_delete(struct locked_object queue, bool *existed);
LOCKED_API enum locked_status locked_delayed_expire(struct locked_object queue, int64_t ttl_ms,
                                                    bool *exists);

LOCKED_END_DECLS

#endif
