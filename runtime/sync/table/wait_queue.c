#include "sync/table/wait_queue.h"

#include <utlist.h>

#include "sync/table/key_subscription.h"
#include "sync/table/lock_table.h"
#include "sync/table/ordered_waiters.h"

/* Waking a thread costs far more than a short body, so running threads may overtake a new head of
 * the queue for this long. */
#define BARGING_DURATION (250 * MICROSECOND)

static struct lock_request **get_queue(const struct lock_request *request) {
    return request->call->is_ordered ? &request->lock->ordered_waiters : &request->lock->wait_queue;
}

void locked_enqueue_waiter(struct lock_request *request, nanos now) {
    if (is_enqueued(request))
        return;
    DL_APPEND(*get_queue(request), request);
    request->lock->waiter_count++;
    if (request->call->is_ordered)
        locked_admit_ordered_waiter(request);
    if (request->lock->wait_queue == request)
        request->lock->barging_end = now + BARGING_DURATION;
}

void locked_dequeue_waiter(struct lock_request *request, nanos now) {
    if (!is_enqueued(request))
        return;
    struct lock_state *lock = request->lock;
    bool was_head = lock->wait_queue == request;
    if (request->call->is_ordered)
        locked_remove_ordered_waiter(request);
    DL_DELETE(*get_queue(request), request);
    request->prev = nullptr;
    lock->waiter_count--;
    locked_close_subscription(&request->subscription);
    if (lock->wait_queue == nullptr && lock->ordered_waiters == nullptr)
        locked_close_idle_subscriptions(lock, now);
    if (was_head && lock->wait_queue != nullptr) {
        lock->barging_end = now + BARGING_DURATION;
        /* The client's entry in the store's queue has the cost of the previous head. */
        const struct call *head = lock->wait_queue->call;
        lock->wait_queue->is_notified |= get_cost(head->kind, &head->options) !=
                                         get_cost(request->call->kind, &request->call->options);
        wake(head->waker);
    }
}
