#include "sync/engine/attempt.h"

#include <assert.h>
#include <utlist.h>

#include "sync/engine/grant_command.h"
#include "sync/engine/grant_release.h"
#include "sync/engine/handoff.h"
#include "sync/engine/latch_loss.h"
#include "sync/engine/overload.h"
#include "sync/engine/release_race.h"
#include "sync/engine/request_grant.h"
#include "sync/engine/rollback.h"
#include "sync/table/key_subscription.h"
#include "sync/table/ordered_waiters.h"
#include "sync/table/wait_queue.h"
#include "sync/table/wakeup.h"

#define WITHHOLDING_PERIOD 5

/* False if memory ran out. */
static bool retain_lock_state(struct lock_request *request, struct shard *shard) {
    if (request->lock == nullptr)
        request->lock = locked_retain_lock_state(shard, request->key);
    return request->lock != nullptr;
}

/* While other processes wait, an attempt right behind the release would never let them in. */
static bool can_follow_release(const struct grant *grant) {
    return grant->is_release_posted && grant->lock->yield_state == YIELD_NOT_NEEDED;
}

/* A live or restored grant of this process that excludes the request, preferably one whose release
 * has not begun; or NULL. */
static struct grant *find_blocker(const struct lock_request *request, nanos now) {
    const struct kind *kind = request->call->kind;
    if (kind->sharing == SHARING_COUNTED)
        return nullptr;
    struct grant *blocker = nullptr;
    for (struct grant *grant = request->lock->grants;
         is_conflicting_grant(kind, grant) && (blocker == nullptr || has_release_begun(blocker));
         grant = grant->next)
        if (locked_grant_get_lease_end(grant, now) != 0 && !can_follow_release(grant))
            blocker = grant;
    return blocker;
}

/* The client's entry in the queue of a counted kind has the cost of the local head. That of an
 * attempt which precedes the local queue must not exceed it. */
static bool owns_client_entry(const struct lock_request *request) {
    const struct lock_request *head = request->lock->wait_queue;
    return request->call->kind->sharing != SHARING_COUNTED || head == request ||
           (head == nullptr && get_cost(request->call->kind, &request->call->options) == 1);
}

/* An uncontended attempt costs less without the queue. A last attempt may claim a reservation. */
static bool needs_client_queue(const struct lock_request *request, bool will_wait) {
    const struct lock_state *lock = request->lock;
    if (!locked_can_use_client_queue(request) || !owns_client_entry(request))
        return false;
    return request->history.may_be_in_client_queue ||
           (will_wait && (lock->is_contended || lock->queue_subscription != nullptr));
}

/* A local fair waiter takes the client out of the queue. One last attempt then claims a reservation
 * that was already made, which would otherwise keep the free lock idle until it expires. */
static bool begin_final_claim(struct lock_request *request) {
    struct lock_state *lock = request->lock;
    if (lock->ordered_waiters == nullptr || !is_queued_request(request))
        return false;
    locked_close_queue_subscription(lock);
    bool needs_final_claim = lock->needs_final_claim;
    lock->needs_final_claim = false;
    return needs_final_claim;
}

/* In a session-based store, the entry of a waiter that sends no attempts would block the head. */
static bool can_enqueue_in_store(const struct lock_request *request) {
    const struct call *call = request->call;
    return !call->session->store->is_session_based || call->is_ordered ||
           request->lock->wait_queue == request;
}

/* False if memory ran out. */
static bool begin_attempt(struct lock_request *request, bool will_wait, nanos now) {
    assert(request->state == REQUEST_PENDING);
    struct call *call = request->call;
    locked_call_apply_exit_lease(call); /* it may have begun to wait before exit() */
    /* An odd serial keeps a release from granting the default lease to this waiter. */
    if (request->serial == 0)
        request->serial = allocate_serial(call->session) + !call->has_default_lease;
    if (!locked_index_ordered_waiter(request))
        return false;
    request->seen_change_count = request->lock->change_count;
    request->is_notified = false;
    request->may_overtake_release = has_pending_async_release(request->lock, now);
    request->retry_at = request->yield_until = 0;
    request->command = locked_create_request_command(request, STORE_ACQUIRE, now);
    if (request->command == nullptr)
        return false;
    struct store_parameters *parameters = &request->command->request.parameters;
    bool is_final_claim = begin_final_claim(request);
    parameters->waiter_ttl_ms = will_wait && !is_final_claim && can_enqueue_in_store(request)
                                    ? get_waiter_ttl_ms(call->session)
                                    : 0;
    parameters->uses_client_queue = is_final_claim || needs_client_queue(request, will_wait);
    parameters->is_client_subscribed = locked_is_ordered_client_subscribed(request->lock);
    parameters->marker_serial = get_marker_serial(request);
    request->state = REQUEST_ATTEMPTING;
    if (exceeds_exit_lease(call))
        DL_APPEND2(request->lock->shard->long_lease_attempts, request, previous_attempt,
                   next_attempt);
    return true;
}

/* Hundreds of waiters still precede it. If those leave quickly, it needs neither a refresh of its
 * entry nor a subscription. */
static void postpone_activation(struct lock_request *request, nanos now) {
    int64_t ttl_ms = get_waiter_ttl_ms(request->call->session);
    nanos latest_refresh = add_ms(request->rejected_at, ttl_ms - ttl_ms / 8);
    request->retry_at =
        max_i64(request->retry_at, min_i64(add_ms(now, ttl_ms / 16), latest_refresh));
    if (request->subscription_time != 0)
        request->subscription_time = now + SUBSCRIPTION_DELAY;
}

/* For a waiter that sends attempts. Subscribes it once it has been rejected. */
static nanos get_next_attempt_time(struct lock_request *request, nanos now) {
    if (request->join_state == JOIN_DEFERRED)
        return NEVER;
    if (request->retry_at == 0)
        return 0;
    if (request->has_slept_dormant && !request->is_dormant)
        postpone_activation(request, now);
    request->has_slept_dormant = request->is_dormant;
    if (request->is_dormant)
        return request->is_notified ? 0 : NEVER;
    request->relies_on_succession =
        request->lock->has_local_successor && !locked_is_ordered_waiter_subscribed(request);
    nanos due = request->retry_at;
    if (request->subscription_time <= now)
        request->subscription_time = 0;
    else if (!request->lock->has_local_successor)
        due = min_i64(due, request->subscription_time);
    if (!locked_subscribe_waiter(request))
        due = min_i64(due, request->rejected_at + request->poll_interval);
    /* Where the store orders the waiters, a change concerns only the one that it names. */
    bool has_changed =
        !request->call->is_ordered && request->seen_change_count != request->lock->change_count;
    return request->is_notified || has_changed ? 0 : due;
}

/* A reader's last attempt bypasses the queue, so only the store can stop a stream of those. */
static bool has_overtaken_head(const struct grant *grant) {
    return grant->kind->sharing == SHARING_READERS && grant->granted_at > grant->lock->barging_end;
}

static nanos get_head_attempt_time(struct lock_request *request, const struct grant *blocker,
                                   nanos now) {
    /* The release or loss of the local grant wakes it. No attempt goes out before, because the
     * store may have lost that grant. */
    if (blocker != nullptr &&
        (has_release_begun(blocker) || blocker->kind->sharing == SHARING_NONE))
        return NEVER;
    nanos due = get_next_attempt_time(request, now);
    /* After a second it attempts in spite of a local reader, to block other processes' readers. */
    if (blocker != nullptr && !has_overtaken_head(blocker))
        return max_i64(due, blocker->granted_at + SECOND);
    nanos yield_end = get_yield_end(request->lock);
    if (due > now || now >= yield_end)
        return due;
    if (request->yield_until == 0)
        request->yield_until = now + request->lock->shard->yield_delay;
    return min_i64(request->yield_until, yield_end);
}

/* Whether the request gains nothing from waiting for the attempts of other calls. */
static bool can_skip_queue(const struct lock_request *request) {
    const struct call *call = request->call;
    enum sharing sharing = call->kind->sharing;
    return (sharing == SHARING_COUNTED || (sharing == SHARING_READERS && !can_share_grant(call))) &&
           !request->history.was_rejected && request->lock->wait_queue == nullptr;
}

/* Enqueues the request if it must, and returns when it may send an attempt. */
static nanos schedule_attempt(struct lock_request *request, const struct grant *blocker,
                              nanos now) {
    /* Permits that an unanswered attempt took may be what the head of the queue waits for, and can
     * be recovered only while the store's deduplication record lasts. */
    bool may_have_permits =
        request->call->kind->uses_deduplication && request->history.may_be_granted;
    if (may_have_permits || (blocker == nullptr && can_skip_queue(request)))
        return 0;
    locked_enqueue_waiter(request, now);
    if (request->call->is_ordered)
        return get_next_attempt_time(request, now);
    if (request->lock->wait_queue == request)
        return get_head_attempt_time(request, blocker, now);
    return request->is_notified ? 0 : NEVER;
}

/* Nothing monitors an inherited grant while its call sleeps through restart_grace, so the store may
 * have lost it long ago. The successor's next attempt finds the grant if it still exists. */
static void discard_inherited_grant(struct lock_request *request) {
    request->inherited = (struct grant_record){};
    locked_end_local_succession(request->lock);
}

/* Returns false if the process has no grant for the request. */
static bool take_local_grant(const struct acquisition *acquisition, struct lock_request *request,
                             nanos now) {
    if (request->inherited.lease_end != 0 && acquisition->outage.grace_end != 0)
        discard_inherited_grant(request);
    /* A successor still sends an attempt if that must unblock readers or replace its owner id. */
    if (request->inherited.lease_end != 0 && !request->history.blocks_readers &&
        is_owner_id_reliable(request)) {
        if (locked_request_create_grant(acquisition, request, request->inherited, now, now))
            locked_request_set_granted(acquisition, request, REQUEST_GRANTED, now);
        return true;
    }
    if (!locked_can_take_offer(request, now))
        return false;
    locked_request_take_offer(acquisition, request, now);
    return true;
}

/* Earlier waiters may need the permits that the owner has, so the request must not wait for them.
 */
static bool has_outer_permits(const struct acquisition *acquisition,
                              const struct lock_request *request) {
    const struct call *call = request->call;
    return acquisition->is_nested && call->kind->id == STORE_LIMIT &&
           locked_find_ref(request->lock->shard, request->key, call->owner, nullptr, nullptr) !=
               nullptr;
}

/* A client that cannot subscribe keeps no position, so it would never have a turn. */
static bool lacks_queue_position(const struct acquisition *acquisition,
                                 const struct lock_request *request, nanos now) {
    return request->call->kind->sharing == SHARING_COUNTED &&
           locked_has_inactive_queue_subscription(request->lock) &&
           now > add_ms(acquisition->start_time, STORE_RESERVATION_MS);
}

/* A semaphore's permits have no owner, so those that a large request needs may be released only
 * after a later call has had its own. The request therefore withholds free permits for only one of
 * every WITHHOLDING_PERIOD intervals between its attempts. */
static bool is_withholding_suspended(const struct acquisition *acquisition, const struct call *call,
                                     nanos now) {
    if (call->kind->id != STORE_SEMAPHORE || call->options.permits == 1)
        return false;
    nanos interval = get_waiter_ttl_ms(call->session) * MILLISECOND / 4;
    return (now - acquisition->start_time) / interval % WITHHOLDING_PERIOD != 0;
}

static nanos advance_request(const struct acquisition *acquisition, struct lock_request *request,
                             nanos now) {
    locked_release_unused_offer_later(request->lock, now);
    if (take_local_grant(acquisition, request, now))
        return now;
    const struct grant *blocker = find_blocker(request, now);
    nanos wait_end = get_wait_end(request, acquisition->wait_deadline);
    bool will_wait = now < wait_end;
    bool is_nested = has_outer_permits(acquisition, request);
    if (will_wait) {
        nanos due = schedule_attempt(request, blocker, now);
        if (is_nested) /* no release notifies it of permits that are withheld for others */
            due = min_i64(due, request->rejected_at + request->poll_interval);
        due = max_i64(due, acquisition->outage.retry_at);
        if (due > now)
            return min_i64(due, wait_end);
    } else if (is_awaiting_release(request)) {
        return now + RELEASE_POLL_INTERVAL;
    } else if (blocker != nullptr && !has_release_begun(blocker)) {
        if (is_async_release_pending(blocker) && begin_release_wait(request, now))
            return now + RELEASE_POLL_INTERVAL;
        locked_request_fail_busy(request);
        return now;
    } else if (is_far_from_head(request, now) && !acquisition->outage.is_ongoing) {
        locked_request_fail_busy(request);
        return now;
    }
    /* Only the store can tell a held lock from an outage, so the last attempt skips the queue. */
    if (!begin_attempt(request, will_wait, now)) {
        locked_fail_no_memory(&request->call->error);
        return now;
    }
    struct store_parameters *parameters = &request->command->request.parameters;
    parameters->overtakes_waiters = is_nested || lacks_queue_position(acquisition, request, now);
    parameters->withholds_nothing = is_withholding_suspended(acquisition, request->call, now);
    return now;
}

nanos locked_advance_request(const struct acquisition *acquisition, struct lock_request *request,
                             nanos now) {
    assert(request->state == REQUEST_PENDING);
    struct shard *shard = lock_request_shard(request);
    nanos due = now;
    if (retain_lock_state(request, shard))
        due = advance_request(acquisition, request, now);
    else
        locked_fail_no_memory(&request->call->error);
    locked_unlock_shard(shard);
    return due;
}

void locked_pipeline_request(struct lock_request *request, nanos now) {
    struct shard *shard = lock_request_shard(request);
    if (retain_lock_state(request, shard) && request->lock->wait_queue == nullptr &&
        get_yield_end(request->lock) <= now && find_blocker(request, now) == nullptr &&
        begin_attempt(request, false, now) && !can_skip_queue(request))
        locked_enqueue_waiter(request, now);
    locked_unlock_shard(shard);
}
