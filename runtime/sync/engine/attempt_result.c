#include "sync/engine/attempt_result.h"

#include <assert.h>
#include <utlist.h>

#include "core/backoff.h"
#include "sync/engine/grant_command.h"
#include "sync/engine/grant_release.h"
#include "sync/engine/handoff.h"
#include "sync/engine/latch_loss.h"
#include "sync/engine/overload.h"
#include "sync/engine/release_race.h"
#include "sync/engine/renewal_schedule.h"
#include "sync/engine/request_grant.h"
#include "sync/table/ordered_waiters.h"
#include "sync/table/wakeup.h"

static constexpr struct backoff_policy poll_backoff = {4 * MILLISECOND, 100 * MILLISECOND};

/* The store would not have accepted the attempt if it still had these grants. */
static void mark_superseded_grants(const struct lock_request *request, nanos sent_at) {
    for (struct grant *grant = request->lock->grants;
         is_conflicting_grant(request->call->kind, grant); grant = grant->next)
        if (!has_release_begun(grant) && grant->lease_state != LEASE_GONE &&
            grant->granted_at < sent_at)
            locked_grant_mark_lost(grant, LOSS_REMOVED);
}

/* An accepted attempt removed the client's entry from the store's queue. Other waiters share it. */
static void end_client_turn(const struct lock_request *request, nanos sent_at) {
    if (request->lock->client_enqueued_at <= sent_at)
        request->lock->client_enqueued_at = 0;
    if (request->call->kind->sharing == SHARING_COUNTED)
        locked_notify_change(request->lock);
}

static void handle_acceptance(const struct acquisition *acquisition, struct lock_request *request,
                              const struct command *command, nanos now) {
    const struct store_result *result = &command->request.result;
    const struct kind *kind = request->call->kind;
    struct lock_state *lock = request->lock;
    struct grant_record record = {
        get_granted_lease_end(command, command->request.parameters.ttl_ms), result->server_run_id,
        result->handle};
    if (command->request.parameters.uses_client_queue)
        end_client_turn(request, command->created_at);
    if (kind->sharing != SHARING_COUNTED)
        mark_superseded_grants(request, command->created_at);
    bool is_recorded = !kind->has_lease || locked_request_create_grant(acquisition, request, record,
                                                                       command->created_at, now);
    if (is_recorded && kind->has_lease && get_session_end(command) != 0) {
        apply_session_lease(request->ref->grant, command);
        locked_schedule_renewal(request->ref->grant, 0);
    }
    request->history.may_be_granted = !is_recorded;
    lock->shard->round_trip = now - command->created_at;
    if (is_recorded)
        locked_request_set_granted(acquisition, request, REQUEST_GRANTED, now);
    /* `lock` is still valid: an unused lock state stays among the shard's recent ones. */
    int64_t unit_count = kind->id == STORE_RATE ? request->call->options.cost : 1;
    if (now >= get_yield_end(lock))
        locked_notify_first_waiters(lock, result->available_count / unit_count);
    locked_release_unused_offer_later(lock, now);
}

/* When a rejected waiter retries although no subscription has reported a change. */
static nanos get_retry_time(const struct lock_request *request, int64_t retry_after_ms, nanos now) {
    const struct call *call = request->call;
    enum store_kind kind = call->kind->id;
    if (kind == STORE_LATCH && request->lock->latch.marker_end != 0) /* refreshes the marker */
        return add_ms(now, get_deduplication_ttl_ms(call->session->settings) / 3);
    /* These can proceed only once the name is absent, which their subscription reports. */
    if (!has_own_queue_entry(call) && !request->history.may_be_in_client_queue &&
        (call->kind->sharing == SHARING_NONE || kind == STORE_LATCH))
        return add_ms(now, retry_after_ms);
    /* At least 4 attempts per waiter TTL, so that the waiter's queue entry does not expire. */
    return add_ms(now, min_i64(retry_after_ms, get_waiter_ttl_ms(call->session) / 4));
}

/* If not, the request attempts again as soon as it is the head of the local queue. */
static bool has_enqueued(const struct lock_request *request,
                         const struct store_parameters *attempt) {
    bool needs_entry = request->call->kind->sharing == SHARING_COUNTED &&
                       request->lock->queue_subscription != nullptr;
    return attempt->waiter_ttl_ms != 0 && (attempt->uses_client_queue || !needs_entry);
}

static void handle_rejection(struct acquisition *acquisition, struct lock_request *request,
                             const struct command *command, nanos now) {
    struct call *call = request->call;
    int64_t retry_after_ms = command->request.result.retry_after_ms;
    acquisition->was_contended = true;
    request->history.was_rejected = true;
    request->history.blocks_readers |= command->request.result.is_blocked_by_readers;
    request->rejected_at = request->lock->seen_busy_at = now;
    if (command->request.result.follows_subscribed_waiter)
        request->subscription_time = now + SUBSCRIPTION_DELAY;
    if (command->request.parameters.uses_client_queue)
        request->lock->client_enqueued_at = now;
    if (call->kind->id == STORE_LATCH)
        record_latch_rejection(request->lock, command);
    locked_finish_joining(request);
    if (has_enqueued(request, &command->request.parameters))
        request->retry_at = get_retry_time(request, retry_after_ms, now);
    request->poll_interval = get_backoff_delay(poll_backoff, request->poll_interval);
    locked_reset_contention(request->lock, &command->request);
    bool is_too_late =
        now >= get_wait_end(request, acquisition->wait_deadline) ||
        (call->kind->id == STORE_RATE && add_ms(now, retry_after_ms) > acquisition->wait_deadline);
    if (is_too_late && request->may_overtake_release && begin_release_wait(request, now))
        return;
    if (is_too_late && call->error.status == LOCKED_OK) {
        acquisition->retry_after_ms = retry_after_ms;
        locked_request_fail_busy(request);
    }
}

static void update_history(struct lock_request *request, const struct store_request *attempt) {
    const struct store_result *result = &attempt->result;
    struct attempt_history *history = &request->history;
    history->may_be_enqueued |= result->outcome != STORE_NOT_APPLIED &&
                                attempt->parameters.waiter_ttl_ms != 0 &&
                                (history->blocks_readers || has_own_queue_entry(request->call));
    history->may_be_in_client_queue |=
        result->outcome != STORE_NOT_APPLIED && attempt->parameters.uses_client_queue;
    history->has_stray_request |= result->was_resent || result->outcome == STORE_UNKNOWN;
    history->may_be_granted |= result->is_partial || result->outcome == STORE_UNKNOWN;
    history->was_repeated = result->was_resent || history->may_be_granted;
}

/* After its grant is recorded, so that exit() finds the owner id in one of the two. */
static void remove_long_lease_attempt(struct shard *shard, struct lock_request *request) {
    if (request->previous_attempt == nullptr)
        return;
    atomic_signal_fence(memory_order_release);
    DL_DELETE2(shard->long_lease_attempts, request, previous_attempt, next_attempt);
    request->previous_attempt = request->next_attempt = nullptr;
}

void locked_finish_attempt(struct acquisition *acquisition, struct lock_request *request,
                           nanos now) {
    assert(request->state == REQUEST_ATTEMPTING);
    struct command *command = request->command;
    request->command = nullptr;
    update_history(request, &command->request);
    struct shard *shard = lock_request_shard(request);
    request->state = REQUEST_PENDING;
    if (command->request.result.outcome == STORE_ACCEPTED && !is_owner_id_reliable(request)) {
        /* As after a partial grant, the acquisition rolls back and attempts under a new owner id.
         */
        command->request.result.outcome = STORE_REJECTED;
        command->request.result.is_partial = true;
    } else if (has_failed(&command->request.result)) {
        request->lock->seen_busy_at = 0;
    } else if (command->request.result.outcome == STORE_REJECTED) {
        handle_rejection(acquisition, request, command, now);
    } else if (is_latch_lost(request->lock, &command->request, now)) {
        locked_fail(&request->call->error, LOCKED_LOST,
                    "the latch %s may not have reached zero: the store lost data during the wait",
                    locked_quote_key(get_user_key(request->key)).text);
    } else {
        handle_acceptance(acquisition, request, command, now);
    }
    remove_long_lease_attempt(shard, request);
    locked_unlock_shard(shard);
}
