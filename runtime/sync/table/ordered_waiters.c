#include "sync/table/ordered_waiters.h"

#include "sync/table/lock_table.h"

#define MAX_JOINING_WAITER_COUNT 64
#define MAX_ACTIVE_WAITER_COUNT 256

/* A search covers this many, so a short queue allocates no index. */
#define MAX_UNINDEXED_WAITER_COUNT 16

void locked_admit_ordered_waiter(struct lock_request *request) {
    struct lock_state *lock = request->lock;
    request->needs_index = lock->waiter_count > MAX_UNINDEXED_WAITER_COUNT;
    request->join_state =
        lock->joining_waiter_count < MAX_JOINING_WAITER_COUNT ? JOIN_STARTED : JOIN_DEFERRED;
    if (request->join_state == JOIN_STARTED)
        lock->joining_waiter_count++;
    else if (lock->first_deferred_waiter == nullptr)
        lock->first_deferred_waiter = request;

    request->is_dormant = lock->active_waiter_count >= MAX_ACTIVE_WAITER_COUNT &&
                          request->call->session->store->expires_only_queue_head;
    if (!request->is_dormant)
        lock->active_waiter_count++;
    else if (lock->first_dormant_waiter == nullptr)
        lock->first_dormant_waiter = request;
}

bool locked_index_ordered_waiter(struct lock_request *request) {
    if (!request->needs_index || request->hh.tbl != nullptr)
        return true;
    HASH_ADD(hh, request->lock->shard->indexed_waiters, serial, sizeof request->serial, request);
    return request->hh.tbl != nullptr;
}

struct lock_request *locked_find_ordered_waiter(const struct lock_state *lock, uint64_t serial) {
    struct lock_request *request = lock->ordered_waiters;
    for (int i = 0; i < MAX_UNINDEXED_WAITER_COUNT && request != nullptr;
         i++, request = request->next)
        if (request->serial == serial)
            return request;
    HASH_FIND(hh, lock->shard->indexed_waiters, &serial, sizeof serial, request);
    return request != nullptr && request->lock == lock ? request : nullptr;
}

void locked_finish_joining(struct lock_request *request) {
    struct lock_state *lock = request->lock;
    struct lock_request *next = lock->first_deferred_waiter;
    if (request->join_state == JOIN_STARTED && next == nullptr) {
        lock->joining_waiter_count--;
    } else if (request->join_state == JOIN_STARTED) {
        next->join_state = JOIN_STARTED;
        wake(next->call->waker);
    }
    request->join_state = JOIN_DONE;
    while (next != nullptr && next->join_state != JOIN_DEFERRED)
        next = next->next;
    lock->first_deferred_waiter = next;
}

void locked_remove_ordered_waiter(struct lock_request *request) {
    locked_finish_joining(request);
    struct lock_state *lock = request->lock;
    if (request->hh.tbl != nullptr)
        HASH_DELETE(hh, lock->shard->indexed_waiters, request);
    struct lock_request *next = lock->first_dormant_waiter;
    if (next == nullptr) {
        lock->active_waiter_count--;
    } else if (next == request || !request->is_dormant) {
        lock->first_dormant_waiter = next->next;
        next->is_dormant = false;
        if (next != request)
            wake(next->call->waker);
    }
}
