#include "sync/engine/handoff.h"

#define TIME_SLICE (3 * MILLISECOND)

/* The yield delay lets other processes receive the notification and send an attempt. A process
 * keeps yielding until each of them has had time for a slice, so the longest waiter goes next. */
#define MIN_YIELD_DELAY (400 * MICROSECOND)
#define MAX_YIELD_DELAY (20 * MILLISECOND)
#define MAX_YIELDED_SLICES 16

static bool is_within_time_slice(const struct grant *grant, nanos now) {
    return now < grant->granted_at + TIME_SLICE;
}

/* Whether the grant is exactly what `call` would acquire. */
static bool is_compatible(const struct grant *grant, const struct call *call) {
    return grant->is_shareable && can_share_grant(call) && call->kind == grant->kind &&
           (grant->kind->id != STORE_LIMIT ||
            (grant->limit == call->options.permits && grant->cost == call->options.cost));
}

/* Calls that wait for their confirmation often acquire the key again as soon as they have it, so a
 * grant stays for them. The last of them releases it otherwise. */
static bool has_next_user(struct grant *grant, uint32_t own_count, nanos now) {
    const struct lock_request *head = grant->lock->wait_queue;
    if (head != nullptr)
        return is_compatible(grant, head->call) && is_grant_live(grant, now);
    return grant->confirmation.pending_count > own_count && grant->is_shareable &&
           is_within_time_slice(grant, now) && is_grant_live(grant, now);
}

bool locked_offer_grant(struct grant *grant, nanos now) {
    struct lock_state *lock = grant->lock;
    if (!is_within_time_slice(grant, now) || !has_next_user(grant, 0, now) ||
        (lock->offered_grant != nullptr && lock->offered_grant != grant))
        return false;
    lock->offered_grant = grant;
    if (lock->wait_queue != nullptr)
        wake(lock->wait_queue->call->waker);
    return true;
}

bool locked_can_take_offer(const struct lock_request *request, nanos now) {
    const struct lock_state *lock = request->lock;
    struct grant *grant = lock->offered_grant;
    if (grant == nullptr || !is_compatible(grant, request->call) || !is_grant_live(grant, now))
        return false;
    const struct lock_request *head = lock->wait_queue;
    if (head == request && grant->refs == nullptr)
        return true; /* it was offered within its time slice, however late the head wakes */
    if (!is_within_time_slice(grant, now))
        return false;
    bool may_barge = !is_enqueued(request) && now < lock->barging_end;
    return head == request || head == nullptr || (may_barge && is_compatible(grant, head->call));
}

bool locked_has_unused_offer(const struct lock_state *lock, uint32_t own_count, nanos now) {
    struct grant *grant = lock->offered_grant;
    return grant != nullptr && grant->refs == nullptr && !has_next_user(grant, own_count, now);
}

void locked_update_yield(const struct command *release, nanos now) {
    struct lock_state *lock = release->grant->lock;
    int64_t other_count =
        release->request.result.subscriber_count - (lock->subscription != nullptr ? 1 : 0);
    nanos contended_since =
        lock->yield_state == YIELD_PENDING ? lock->contended_since : release->grant->granted_at;
    lock->is_contended = other_count > 0 || release->request.result.is_reserved;
    if (other_count <= 0) {
        lock->yield_state = YIELD_NOT_NEEDED;
    } else if (now - contended_since < TIME_SLICE) {
        lock->yield_state = YIELD_PENDING;
        lock->contended_since = contended_since;
    } else {
        nanos delay = min_i64(MIN_YIELD_DELAY + 2 * (now - release->created_at), MAX_YIELD_DELAY);
        int64_t slice_count = min_i64(other_count, MAX_YIELDED_SLICES) - 1;
        lock->shard->yield_delay = delay;
        lock->yield_state = YIELD_ACTIVE;
        lock->yield_end = now + delay + slice_count * (TIME_SLICE + delay / 2);
    }
}

void locked_reset_contention(struct lock_state *lock, const struct store_request *attempt) {
    lock->is_contended |= attempt->parameters.waiter_ttl_ms != 0;
    /* The store's queue gives the other processes their turns. */
    if (lock->yield_state == YIELD_PENDING || attempt->parameters.uses_client_queue)
        lock->yield_state = YIELD_NOT_NEEDED;
}
