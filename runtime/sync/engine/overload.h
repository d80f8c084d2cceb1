/* How calls time out while hundreds of them wait for one name. Thousands of last attempts at once
 * would delay the holder's release until they all timed out. Everything here needs the shard's
 * mutex. */
#ifndef LOCKED_SYNC_ENGINE_OVERLOAD_H
#define LOCKED_SYNC_ENGINE_OVERLOAD_H

#include "sync/table/lock_request.h"
#include "sync/table/lock_table.h"

#define OVERLOAD_WAITER_COUNT 256
#define MAX_HEAD_EXTENSION_MS 50

static inline bool is_overloaded(const struct lock_state *lock) {
    return lock->waiter_count > OVERLOAD_WAITER_COUNT;
}

static inline bool is_local_head(const struct lock_request *request) {
    return request == request->lock->wait_queue || request == request->lock->ordered_waiters;
}

/* Such a grant leaves the name open to the other waiters. */
static inline void record_grant(const struct lock_request *request, nanos now) {
    const struct kind *kind = request->call->kind;
    bool is_open = kind->id == STORE_LATCH || kind->sharing == SHARING_READERS;
    request->lock->seen_busy_at = is_open ? 0 : now;
}

/* The oldest waiter is always about to time out, so each release would grant to one that has left.
 * The head of an overloaded fair lock therefore uses a part of `timeout` to stay in the queue. */
static inline nanos get_wait_end(const struct lock_request *request, nanos wait_deadline) {
    if (request != request->lock->ordered_waiters || !is_overloaded(request->lock))
        return wait_deadline;
    int64_t timeout_ms = request->call->session->settings->timeout_ms;
    return add_ms(wait_deadline, min_i64(timeout_ms / 4, MAX_HEAD_EXTENSION_MS));
}

/* Whether a waiter that has timed out is refused without a last attempt: others precede it, and the
 * store has answered recently. A rate needs the attempt for its retry delay. */
static inline bool is_far_from_head(const struct lock_request *request, nanos now) {
    const struct lock_state *lock = request->lock;
    if (!is_enqueued(request) || is_local_head(request) || request->is_notified)
        return false;
    if (request->is_dormant && request->history.was_rejected)
        return true;
    return is_overloaded(lock) && request->call->kind->id != STORE_RATE &&
           lock->seen_busy_at != 0 &&
           now < add_ms(lock->seen_busy_at, get_waiter_ttl_ms(request->call->session) / 2);
}

#endif
