#include "sync/engine/acquisition.h"

#include <assert.h>

#include "core/backoff.h"
#include "sync/context/call_span.h"
#include "sync/context/interrupt.h"
#include "sync/context/options.h"
#include "sync/engine/attempt.h"
#include "sync/engine/attempt_result.h"
#include "sync/engine/call_telemetry.h"
#include "sync/engine/commit.h"
#include "sync/engine/fence.h"
#include "sync/engine/reentry.h"
#include "sync/engine/release.h"
#include "sync/engine/retry_queue.h"
#include "sync/engine/rollback.h"
#include "sync/testing/hooks.h"
#include "telemetry/log.h"

static constexpr struct backoff_policy outage_backoff = {4 * MILLISECOND, 200 * MILLISECOND};

static bool reserve_requests(struct call *call) {
    if (call->keys.count <= call->request_capacity)
        return true;
    struct lock_request *requests =
        reallocarray(call->requests, call->keys.count, sizeof *requests);
    if (requests == nullptr)
        return locked_fail_no_memory(&call->error);
    call->requests = requests;
    call->request_capacity = call->keys.count;
    return true;
}

bool locked_acquisition_init(struct acquisition *acquisition, struct call *call,
                             struct waker *waker, nanos now) {
    const struct locked_options *options = &call->options;
    memset(acquisition, 0, offsetof(struct acquisition, rollback));
    if (call->metrics == nullptr)
        call->metrics = locked_get_site_metrics(nullptr);
    if (call->error.status != LOCKED_OK || !locked_keys_finish(&call->keys, &call->error) ||
        (call->kind->validate != nullptr && !call->kind->validate(options, &call->error)) ||
        !reserve_requests(call)) {
        locked_record_refusal(call->metrics, to_bytes(""), 0, call->error.status);
        return false;
    }
    for (size_t i = 0; i < call->keys.count; i++)
        call->requests[i] = (struct lock_request){.call = call, .key = &call->keys.ids[i]};
    call->has_default_lease = has_default_lease(options);
    call->waker = waker;
    acquisition->call = call;
    acquisition->span = begin_call_span(call->metrics, get_call_annotation(call), &call->keys);
    acquisition->call_number = ++call->owner->last_call_number;
    acquisition->is_nested = call->owner->refs != nullptr;
    acquisition->start_time = now;
    acquisition->wait_deadline = add_ms(now, options->wait);
    acquisition->interrupt_count = locked_get_interrupt_count();
    if (!acquisition->is_nested)
        call->owner->interrupt_count = acquisition->interrupt_count;
    if (call->session->is_testable) {
        acquisition->injected_loss = locked_apply_injection(call);
        acquisition->retry_after_ms = call->error.status == LOCKED_BUSY ? options->per : 0;
    }
    return true;
}

/* Requests time out early enough for the whole call to end within `wait` plus `timeout`. */
static nanos get_deadline(const struct acquisition *acquisition, nanos now) {
    return get_timeout_deadline(acquisition->call->session,
                                min_i64(now, acquisition->wait_deadline));
}

static bool is_outage(const struct error *error) {
    return error->status == LOCKED_UNAVAILABLE && error->transient;
}

/* Rolls back the requests from `first_index` on. Re-entries stay unless it is aborting: they block
 * nobody, and without them the owner would wait for itself. */
static void begin_rollback(struct acquisition *acquisition, enum acquisition_state state,
                           size_t first_index, nanos now) {
    struct call *call = acquisition->call;
    /* A server that is not answering gets no more of the caller's time. */
    nanos deadline = acquisition->outage.is_ongoing ? 0 : get_deadline(acquisition, now);
    if (state == ACQUISITION_ABORTING)
        locked_record_refused_key(call);
    acquisition->rollback_error.status = LOCKED_OK;
    locked_release_init(&acquisition->rollback, call->session, &acquisition->rollback_error,
                        deadline, now);
    for (size_t i = call->keys.count; i-- > first_index;)
        if (state == ACQUISITION_ABORTING || call->requests[i].state != REQUEST_REENTERED)
            locked_release_add_request(&acquisition->rollback, &call->requests[i]);
    if (first_index < acquisition->next_index)
        acquisition->next_index = first_index;
    acquisition->state = state;
}

static void back_off(struct outage_state *outage, nanos now) {
    outage->backoff_delay = get_backoff_delay(outage_backoff, outage->backoff_delay);
    outage->retry_at = now + apply_jitter(outage->backoff_delay, (uint64_t)now);
}

static bool can_retry_outage(const struct acquisition *acquisition, nanos now) {
    const struct call *call = acquisition->call;
    const struct outage_state *outage = &acquisition->outage;
    /* Without a lease to find again, a retry is safe only while the store remembers the first. */
    if (!call->kind->has_lease && call->kind->id != STORE_LATCH && outage->first_unknown != 0 &&
        now > add_ms(outage->first_unknown, get_deduplication_ttl_ms(call->session->settings) / 2))
        return false;
    /* A restarted server's grace period is waited out within `timeout`, even with wait=0. */
    if (outage->grace_end != 0)
        return max_i64(now, outage->grace_end) <
               get_timeout_deadline(call->session, acquisition->wait_deadline);
    return now < acquisition->wait_deadline;
}

/* Clears the call's error if it is an outage that there is time to wait out. True if the call has
 * no error afterwards. */
static bool try_recover(struct acquisition *acquisition, nanos now) {
    struct call *call = acquisition->call;
    if (!is_outage(&call->error) || !can_retry_outage(acquisition, now))
        return call->error.status == LOCKED_OK;
    if (acquisition->outage.backoff_delay == 0)
        locked_log(LOG_RETRY, "waiting for %s: %s", call->session->store->name, call->error.text);
    call->error.status = LOCKED_OK;
    back_off(&acquisition->outage, now);
    return true;
}

static void restart_or_abort(struct acquisition *acquisition, nanos now) {
    bool can_restart = try_recover(acquisition, now);
    begin_rollback(acquisition, can_restart ? ACQUISITION_ROLLING_BACK : ACQUISITION_ABORTING, 0,
                   now);
}

/* With NULL `requests`, the step goes straight on to handle the empty result. */
static void begin_sending(struct acquisition *acquisition, enum acquisition_state state,
                          struct store_request *requests) {
    acquisition->state = state;
    acquisition->in_flight = requests;
}

/* Sends the attempt of the first key without a grant, and those of the keys that can follow it. */
static void begin_attempts(struct acquisition *acquisition, nanos now) {
    struct call *call = acquisition->call;
    struct store_request *requests = nullptr;
    struct store_request **tail = &requests;
    for (size_t i = acquisition->next_index; i < call->keys.count; i++) {
        struct lock_request *request = &call->requests[i];
        if (has_grant(request))
            continue;
        if (request->state == REQUEST_PENDING)
            locked_pipeline_request(request, now);
        if (request->state != REQUEST_ATTEMPTING)
            break;
        *tail = &request->command->request;
        tail = &(*tail)->next;
    }
    struct command *draw = locked_create_pipelined_draw(call, now);
    *tail = draw != nullptr ? &draw->request : nullptr;
    acquisition->round++;
    acquisition->outage.is_ongoing = false;
    acquisition->outage.grace_end = 0;
    begin_sending(acquisition, ACQUISITION_ATTEMPTING, requests);
}

static void record_failure(struct acquisition *acquisition, const struct command *command) {
    const struct store_result *result = &command->request.result;
    struct outage_state *outage = &acquisition->outage;
    struct error *error = &acquisition->call->error;
    if (error->status == LOCKED_OK || is_outage(error))
        *error = result->error;
    outage->is_ongoing |= result->error.transient;
    outage->grace_end = max_i64(outage->grace_end, result->grace_end);
    if (result->outcome == STORE_UNKNOWN && outage->first_unknown == 0)
        outage->first_unknown = command->created_at;
}

/* A rejection leaves the owner id unusable after a partial grant, or where its deduplication record
 * may be that of a grant which has expired since. */
static bool needs_new_owner_id(const struct lock_request *request,
                               const struct store_result *result) {
    return result->outcome == STORE_REJECTED &&
           (result->is_partial ||
            (request->call->kind->uses_deduplication && request->history.was_repeated));
}

/* Afterwards the call keeps only the keys before the first one that it did not get. */
static void finish_attempts(struct acquisition *acquisition, struct store_request *requests,
                            nanos now) {
    struct call *call = acquisition->call;
    size_t missed_index = SIZE_MAX;
    bool replaces_owner_id = false;
    for (size_t i = acquisition->next_index; i < call->keys.count && requests != nullptr; i++) {
        struct lock_request *request = &call->requests[i];
        if (request->state != REQUEST_ATTEMPTING)
            continue;
        struct command *command = pop_command(&requests);
        assert(command == request->command);
        locked_finish_attempt(acquisition, request, now);
        if (has_failed(&command->request.result))
            record_failure(acquisition, command);
        else if (call->kind->id == STORE_RATE)
            request->remaining = command->request.result.available_count;
        if (!has_grant(request) && missed_index == SIZE_MAX) {
            missed_index = i;
            replaces_owner_id = needs_new_owner_id(request, &command->request.result);
        }
        locked_command_free(command);
    }
    if (requests != nullptr)
        locked_apply_pipelined_draw(call, get_command(requests));
    acquisition->state = ACQUISITION_READY;
    if (missed_index == SIZE_MAX || !try_recover(acquisition, now))
        return;
    if (replaces_owner_id)
        back_off(&acquisition->outage, now);
    begin_rollback(acquisition, ACQUISITION_ROLLING_BACK,
                   replaces_owner_id ? missed_index : missed_index + 1, now);
}

static const char *get_interruption_cause(const struct acquisition *acquisition) {
    if (locked_get_interrupt_count() != acquisition->interrupt_count)
        return "locked_interrupt()";
    if (atomic_load(&acquisition->is_cancelled))
        return "cancellation";
    if (!acquisition->is_nested && atomic_load(&acquisition->call->session->usage->is_closing))
        return "a shutdown";
    return nullptr;
}

/* Registers the call first, so that any later interruption wakes it. */
static bool check_not_interrupted(struct acquisition *acquisition) {
    struct call *call = acquisition->call;
    if (!acquisition->is_registered) {
        acquisition->is_registered = true;
        locked_register_blocked_call(call->waker);
        locked_add_to_counter(call->metrics, GAUGE_WAITING, 1);
    }
    const char *cause = get_interruption_cause(acquisition);
    return cause == nullptr ||
           locked_fail(&call->error, LOCKED_INTERRUPTED, "%s ended the wait for %s", cause,
                       locked_quote_key(get_user_key(call->keys.ids)).text);
}

static void finish(struct acquisition *acquisition) {
    if (acquisition->is_registered) {
        locked_unregister_blocked_call(acquisition->call->waker);
        locked_add_to_counter(acquisition->call->metrics, GAUGE_WAITING, -1);
    }
    acquisition->state = ACQUISITION_DONE;
}

static void finish_with_success(struct acquisition *acquisition, nanos now) {
    struct call *call = acquisition->call;
    finish(acquisition);
    for (size_t i = 0; acquisition->round != 0 && i < call->keys.count; i++) {
        if (call->requests[i].state != REQUEST_HANDED_OFF)
            continue;
        struct command *rollback = locked_create_rollback(&call->requests[i], now);
        if (rollback != nullptr)
            locked_add_retry(rollback);
    }
    locked_record_entry(acquisition, now);
    if (call->session->is_testable)
        locked_record_test_acquisition(call, acquisition->injected_loss);
}

static void finish_with_failure(struct acquisition *acquisition, nanos now) {
    struct call *call = acquisition->call;
    struct locked_bytes key = get_user_key(call->keys.ids);
    finish(acquisition);
    bool is_admitted = is_outage(&call->error) && call->kind->id == STORE_RATE &&
                       call->options.on_outage == LOCKED_OUTAGE_RUN;
    locked_record_failure(acquisition, is_admitted, now);
    if (call->error.status == LOCKED_UNAVAILABLE)
        locked_log(LOG_OUTAGE, "cannot acquire %s: %s", locked_quote_key(key).text,
                   call->error.text);
    if (is_admitted)
        call->error.status = LOCKED_OK;
}

static void commit(struct acquisition *acquisition, nanos now) {
    if (locked_commit(acquisition->call, now))
        finish_with_success(acquisition, now);
    else
        restart_or_abort(acquisition, now);
}

/* For the states between the last grant and the commit, and for ACQUISITION_EXTENDING_EARLIER. */
static void finish_preparation(struct acquisition *acquisition, struct store_request *requests,
                               nanos now) {
    struct call *call = acquisition->call;
    enum acquisition_state state = acquisition->state;
    bool has_all_keys = true;
    if (state == ACQUISITION_EXTENDING_EARLIER || state == ACQUISITION_EXTENDING_ALL)
        has_all_keys = locked_apply_extensions(call, requests, now);
    else
        locked_apply_token_commands(call, requests, now);
    acquisition->outage.is_ongoing = is_outage(&call->error);
    if (!has_all_keys || call->error.status != LOCKED_OK)
        restart_or_abort(acquisition, now);
    else if (state == ACQUISITION_EXTENDING_EARLIER)
        acquisition->state = ACQUISITION_READY;
    else if (state == ACQUISITION_EXTENDING_ALL && call->options.fenced)
        begin_sending(acquisition, ACQUISITION_DRAWING_TOKENS,
                      locked_create_token_commands(call, STORE_DRAW_TOKEN, now));
    else if (state == ACQUISITION_DRAWING_TOKENS)
        begin_sending(acquisition, ACQUISITION_RAISING_TOKENS,
                      locked_create_token_commands(call, STORE_RAISE_TOKEN, now));
    else
        commit(acquisition, now);
}

/* The next three are for ACQUISITION_READY. Each returns until when to wait, or at most `now`. */

static nanos begin_commit(struct acquisition *acquisition, nanos now) {
    /* A call that only re-entered has no lock request that would back off after an outage. */
    nanos retry_at = min_i64(acquisition->outage.retry_at, acquisition->wait_deadline);
    if (acquisition->outage.is_ongoing && retry_at > now)
        return retry_at;
    if (acquisition->call->keys.count == 1 && acquisition->call->requests[0].needs_no_extension)
        commit(acquisition, now);
    else
        begin_sending(acquisition, ACQUISITION_EXTENDING_ALL,
                      locked_create_extensions(acquisition, now));
    return now;
}

static nanos advance_next_request(struct acquisition *acquisition, nanos now) {
    if ((acquisition->is_registered || acquisition->round != 0) &&
        !check_not_interrupted(acquisition))
        return now;
    if (now < acquisition->outage.grace_end)
        return acquisition->outage.grace_end;
    struct lock_request *request = &acquisition->call->requests[acquisition->next_index];
    nanos due = locked_advance_request(acquisition, request, now);
    if (request->state == REQUEST_ATTEMPTING)
        begin_attempts(acquisition, now);
    if (due <= now)
        return now;
    acquisition->was_contended |= !acquisition->outage.is_ongoing;
    /* If the fixed lease of an earlier key expired, the call would restart, and lose its position
     * in the queue of this key every time. */
    nanos extension_time = locked_get_extension_time(acquisition, now);
    if (extension_time <= now) {
        acquisition->round++;
        begin_sending(acquisition, ACQUISITION_EXTENDING_EARLIER,
                      locked_create_extensions(acquisition, now));
    }
    return min_i64(due, extension_time);
}

static nanos advance(struct acquisition *acquisition, nanos now) {
    const struct call *call = acquisition->call;
    if (call->error.status != LOCKED_OK) {
        begin_rollback(acquisition, ACQUISITION_ABORTING, 0, now);
        return now;
    }
    while (acquisition->next_index < call->keys.count &&
           has_grant(&call->requests[acquisition->next_index]))
        acquisition->next_index++;
    return acquisition->next_index == call->keys.count ? begin_commit(acquisition, now)
                                                       : advance_next_request(acquisition, now);
}

static void reenter_held_keys(struct acquisition *acquisition, nanos now) {
    struct call *call = acquisition->call;
    acquisition->state = ACQUISITION_READY;
    if (acquisition->is_nested && call->kind->sharing != SHARING_COUNTED &&
        call->error.status == LOCKED_OK)
        for (size_t i = 0; i < call->keys.count; i++)
            if (!locked_try_reentry(acquisition, &call->requests[i], now)) {
                call->refused_key = call->requests[i].key;
                return;
            }
}

struct step locked_acquisition_step(struct acquisition *acquisition, nanos now) {
    assert(acquisition->state != ACQUISITION_DONE);
    do {
        struct store_request *answered = acquisition->in_flight;
        acquisition->in_flight = nullptr;
        switch (acquisition->state) {
        case ACQUISITION_STARTING:
            reenter_held_keys(acquisition, now);
            break;
        case ACQUISITION_READY:
            nanos wait_end = advance(acquisition, now);
            if (wait_end > now && check_not_interrupted(acquisition))
                return (struct step){STEP_WAIT, nullptr, wait_end};
            break;
        case ACQUISITION_ATTEMPTING:
            finish_attempts(acquisition, answered, now);
            break;
        case ACQUISITION_EXTENDING_EARLIER:
        case ACQUISITION_EXTENDING_ALL:
        case ACQUISITION_DRAWING_TOKENS:
        case ACQUISITION_RAISING_TOKENS:
            finish_preparation(acquisition, answered, now);
            break;
        case ACQUISITION_ROLLING_BACK:
        case ACQUISITION_ABORTING:
            struct step step = locked_release_step(&acquisition->rollback, now);
            if (step.action != STEP_DONE)
                return step;
            if (acquisition->state == ACQUISITION_ABORTING)
                finish_with_failure(acquisition, now);
            else
                acquisition->state = ACQUISITION_READY;
            break;
        case ACQUISITION_DONE:
            return (struct step){.action = STEP_DONE};
        }
    } while (acquisition->in_flight == nullptr);
    return (struct step){STEP_SEND, acquisition->in_flight, get_deadline(acquisition, now)};
}
