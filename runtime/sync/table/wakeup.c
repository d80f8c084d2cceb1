#include "sync/table/wakeup.h"

#include "sync/table/ordered_waiters.h"

/* Each notified waiter notifies more, so this bounds only the time under the mutex. */
#define MAX_NOTIFIED_WAITERS 64

void locked_notify_waiter(struct lock_request *request) {
    request->is_notified = true;
    wake(request->call->waker);
}

void locked_notify_first_waiters(struct lock_state *lock, int64_t count) {
    count = min_i64(count, MAX_NOTIFIED_WAITERS);
    for (struct lock_request *request = lock->wait_queue; request != nullptr && count-- > 0;
         request = request->next)
        locked_notify_waiter(request);
}

void locked_notify_change(struct lock_state *lock) {
    lock->change_count++;
    if (lock->wait_queue != nullptr)
        wake(lock->wait_queue->call->waker);
    /* One is enough: if it is not the head of the store's queue, its attempt notifies the head. */
    if (lock->ordered_waiters != nullptr && !lock->has_local_successor)
        locked_notify_waiter(lock->ordered_waiters);
}

void locked_notify_head(struct lock_state *lock, uint64_t serial) {
    struct lock_request *head = locked_find_ordered_waiter(lock, serial);
    if (head != nullptr)
        locked_notify_waiter(head);
}

void locked_notify_successor(struct lock_state *lock, uint64_t serial, struct grant_record record) {
    struct lock_request *successor = locked_find_ordered_waiter(lock, serial);
    if (successor == nullptr) {
        locked_end_local_succession(lock);
        return;
    }
    lock->has_local_successor = true;
    successor->inherited = record;
    locked_notify_waiter(successor);
}

void locked_end_local_succession(struct lock_state *lock) {
    if (!lock->has_local_successor)
        return;
    lock->has_local_successor = false;
    for (struct lock_request *request = lock->ordered_waiters;
         request != nullptr && request != lock->first_dormant_waiter; request = request->next)
        if (request->relies_on_succession)
            wake(request->call->waker);
}
