#include "sync/engine/release.h"

#include <assert.h>
#include <stdlib.h>
#include <utlist.h>

#include "sync/engine/call_telemetry.h"
#include "sync/engine/confirmation.h"
#include "sync/engine/grant_command.h"
#include "sync/engine/grant_release.h"
#include "sync/engine/holder_publication.h"
#include "sync/engine/retry_queue.h"
#include "sync/engine/rollback.h"
#include "sync/table/key_subscription.h"
#include "sync/table/wait_queue.h"
#include "sync/table/wakeup.h"
#include "sync/testing/history.h"
#include "telemetry/log.h"

/* How long a call postpones its verification for other calls that have yet to resume. One of those
 * may be blocked, so a waiting call also checks its confirmation at doubling intervals. */
#define MAX_VERIFICATION_DELAY (10 * MILLISECOND)

void locked_release_init(struct release *release, struct session *session, struct error *error,
                         nanos deadline, nanos now) {
    memset(release, 0, offsetof(struct release, confirmation_error));
    release->confirmation_error.status = LOCKED_OK;
    release->session = session;
    release->error = error;
    release->start_time = now;
    release->deadline = min_i64(deadline, get_timeout_deadline(session, now));
}

/* Needs the shard's mutex. If memory runs out, the hold of `ref` is not recorded. */
static void add_metrics(struct release *release, const struct grant_ref *ref) {
    struct release_metrics *later = nullptr;
    if (release->metrics.site != nullptr) {
        later = malloc(sizeof *later);
        if (later == nullptr)
            return;
        *later = release->metrics;
    }
    release->metrics = (struct release_metrics){ref->metrics, ref->entered_at, nullptr, later};
    if (locked_has_event_hook()) {
        release->metrics.lock = ref->grant->lock;
        ref->grant->lock->reference_count++;
        retain_session(release->session);
        release->session_reference_count++;
    }
}

void locked_release_add_ref(struct release *release, struct grant_ref *ref) {
    struct lock_state *lock = ref->grant->lock;
    struct shard *shard = lock->shard;
    assert(shard->session == release->session);
    if (release->session->is_testable)
        locked_add_history_event(LOCKED_TEST_RELEASED, ref->mode, get_lock_key(lock));
    locked_record_key_release(release, ref);
    DL_DELETE(ref->owner->refs, ref);
    lock_shard(shard);
    bool is_async = ref->has_async_release || release->requests_async;
    ref->grant->has_async_release |= is_async;
    release->has_async_ref |= is_async;
    release->has_sync_ref |= !is_async;
    if (ref->is_first_key && ref->metrics != nullptr)
        add_metrics(release, ref);
    locked_leave_grant(release, ref, true);
    locked_unlock_shard(shard);
}

size_t locked_release_add_call(struct release *release, struct grant_ref *ref) {
    size_t count = 0;
    for (uint64_t number = ref->call_number; ref != nullptr && ref->call_number == number;
         count++) {
        struct grant_ref *older = get_older_ref(ref);
        locked_release_add_ref(release, ref);
        ref = older;
    }
    return count;
}

static void withdraw_request(struct release *release, struct lock_request *request) {
    struct lock_state *lock = request->lock;
    struct shard *shard = lock->shard;
    lock_shard(shard);
    locked_dequeue_waiter(request, release->start_time);
    /* The next waiter inherits the client's position in the store's queue. */
    if (lock->wait_queue != nullptr && locked_can_use_client_queue(lock->wait_queue)) {
        request->history.may_be_in_client_queue = false;
    } else if (lock->client_enqueued_at != 0 && locked_can_use_client_queue(request)) {
        request->history.may_be_in_client_queue |= request->serial != 0;
        lock->client_enqueued_at = 0;
    }
    if (lock->wait_queue == nullptr && lock->ordered_waiters == nullptr)
        locked_close_lock_subscriptions(lock);
    if (request->inherited.lease_end != 0) /* its rollback grants to no successor */
        locked_end_local_succession(lock);
    locked_release_unused_offer(release, lock, 0, release->start_time);
    locked_release_lock_state(lock);
    locked_unlock_shard(shard);
}

void locked_release_add_request(struct release *release, struct lock_request *request) {
    assert(request->state != REQUEST_ATTEMPTING);
    if (request->lock != nullptr)
        withdraw_request(release, request);
    struct command *rollback = locked_create_rollback(request, release->start_time);
    if (rollback != nullptr)
        push_command(&release->commands, rollback);
    if (request->ref != nullptr) {
        struct shard *shard = request->ref->grant->lock->shard;
        lock_shard(shard);
        locked_leave_grant(release, request->ref, false);
        locked_unlock_shard(shard);
    }
    *request = (struct lock_request){.call = request->call, .key = request->key};
}

static void handle_failure(struct release *release, struct command *command) {
    const struct error *error = &command->request.result.error;
    if (release->error->status == LOCKED_OK)
        *release->error = *error;
    release->has_outage |= error->transient;
    if (command->request.operation != STORE_ROLL_BACK)
        locked_log(LOG_OUTAGE, "cannot release %s: %s",
                   locked_quote_key(command->request.name).text, error->text);
    if (error->transient)
        locked_add_retry(command);
    else
        locked_command_free(command);
}

static void finish_releases(struct release *release, nanos now) {
    for (struct command *command; (command = pop_command(&release->in_flight)) != nullptr;) {
        if (command->grant != nullptr) {
            struct shard *shard = command->grant->lock->shard;
            lock_shard(shard);
            locked_finish_grant_command(release, command, now);
            locked_unlock_shard(shard);
        }
        if (is_record_operation(command->request.operation))
            locked_finish_holder_update(command);
        else if (has_failed(&command->request.result))
            handle_failure(release, command);
        else if (command->retry.sweep_start != 0)
            locked_add_sweep(command, now);
        else
            locked_command_free(command);
    }
}

static void finish_verifications(struct release *release, nanos now) {
    bool is_early = release->state == RELEASE_VERIFYING_EARLY;
    for (struct command *command; (command = pop_command(&release->in_flight)) != nullptr;) {
        struct shard *shard = command->grant->lock->shard;
        lock_shard(shard);
        locked_apply_verification(command, is_early, now);
        locked_unlock_shard(shard);
        const struct store_result *result = &command->request.result;
        if (has_failed(result) && !is_early) {
            release->confirmation_error = result->error;
            release->has_outage |= result->error.transient;
        }
        locked_command_free(command);
    }
}

/* Adds a request whose result will decide the confirmation of `grant`, unless it should wait. */
static void request_confirmation(struct release *release, struct grant *grant,
                                 struct store_request **verifications, nanos now) {
    if (grant->lock->offered_grant == grant &&
        locked_release_unused_offer(release, grant->lock, 1, now))
        return;
    if (grant->confirmation.resuming_count > 0 &&
        now < release->start_time + MAX_VERIFICATION_DELAY)
        return;
    struct command *command = locked_create_grant_command(grant, STORE_VERIFY, now);
    if (command == nullptr) {
        locked_fail_no_memory(&release->confirmation_error);
        return;
    }
    grant->has_confirming_request = true;
    push_command(verifications, command);
}

/* Needs the shard's mutex. True if `ref` has its status and was freed. */
static bool advance_confirmation(struct release *release, struct grant_ref *ref,
                                 struct store_request **verifications, nanos now) {
    struct grant *grant = ref->grant;
    const struct error *error = &release->confirmation_error;
    uint32_t exit_number = ref->confirmation.exit_number;
    ref->confirmation.waker = release->waker;
    if (error->status == LOCKED_OK &&
        locked_get_confirmation(grant, exit_number) == CONFIRMATION_NEEDS_REQUEST)
        request_confirmation(release, grant, verifications, now);
    if (error->status == LOCKED_OK &&
        locked_get_confirmation(grant, exit_number) >= CONFIRMATION_IN_FLIGHT)
        return false;
    locked_report_confirmation(release, grant, exit_number, ref->metrics,
                               error->status != LOCKED_OK ? error : nullptr);
    locked_end_confirmation(ref);
    if (grant->lock->offered_grant == grant)
        locked_release_unused_offer(release, grant->lock, 0, now);
    locked_grant_unreference(grant);
    return true;
}

/* Returns the verifications to send. */
static struct store_request *advance_confirmations(struct release *release, nanos now) {
    if (release->confirmation_error.status == LOCKED_OK &&
        (release->has_outage || now >= release->deadline)) {
        release->has_outage = true;
        locked_fail_outage(&release->confirmation_error, "%s did not answer within the timeout",
                           release->session->store->name);
    }
    struct store_request *verifications = nullptr;
    for (struct grant_ref **link = &release->unconfirmed; *link != nullptr;) {
        struct grant_ref *ref = *link;
        struct grant_ref *next = ref->sibling;
        struct shard *shard = ref->grant->lock->shard;
        lock_shard(shard);
        bool is_finished = advance_confirmation(release, ref, &verifications, now);
        locked_unlock_shard(shard);
        if (is_finished)
            *link = next;
        else
            link = &ref->sibling;
    }
    return verifications;
}

static void record_hold(const struct release *release, const struct release_metrics *metrics) {
    struct lock_state *lock = metrics->lock;
    locked_record_hold_end(metrics->site, lock != nullptr ? get_lock_key(lock) : to_bytes(""),
                           release->start_time - metrics->entered_at, release->error->status);
    if (lock != nullptr) {
        struct shard *shard = lock->shard;
        lock_shard(shard);
        locked_release_lock_state(lock);
        locked_unlock_shard(shard);
    }
}

static void record_metrics(const struct release *release) {
    record_hold(release, &release->metrics);
    struct release_metrics *metrics, *next;
    LL_FOREACH_SAFE(release->metrics.next, metrics, next) {
        record_hold(release, metrics);
        free(metrics);
    }
}

static struct step finish(struct release *release) {
    release->state = RELEASE_DONE;
    if (release->is_unconfirmed)
        locked_log(LOG_LOSS, "%s", release->error->text);
    if (release->metrics.site != nullptr)
        record_metrics(release);
    if (release->spans != nullptr)
        locked_end_release_spans(release);
    for (; release->session_reference_count > 0; release->session_reference_count--)
        locked_session_release(release->session);
    return (struct step){.action = STEP_DONE};
}

/* Empties `*requests`. */
static void begin_sending(struct release *release, enum release_state state,
                          struct store_request **requests) {
    release->state = state;
    release->in_flight = *requests;
    *requests = nullptr;
}

/* Leaves RELEASE_READY if there is anything to send. */
static void choose_requests(struct release *release, nanos now) {
    struct store_request *verifications = nullptr;
    if (release->early_verifications != nullptr) {
        begin_sending(release, RELEASE_VERIFYING_EARLY, &release->early_verifications);
        return;
    }
    if (release->commands == nullptr && release->unconfirmed != nullptr)
        verifications = advance_confirmations(release, now);
    if (verifications != nullptr)
        begin_sending(release, RELEASE_VERIFYING, &verifications);
    else if (release->commands != nullptr)
        begin_sending(release, RELEASE_RELEASING, &release->commands);
}

static void apply_results(struct release *release, nanos now) {
    if (release->state == RELEASE_RELEASING)
        finish_releases(release, now);
    else if (release->state != RELEASE_READY)
        finish_verifications(release, now);
    release->state = RELEASE_READY;
}

static void fail_unsent_requests(struct release *release) {
    for (struct store_request *request = release->in_flight; request != nullptr;
         request = request->next) {
        locked_fail_outage(&request->result.error, "%s is not answering",
                           release->session->store->name);
        mark_not_applied(&request->result);
    }
}

struct step locked_release_step(struct release *release, nanos now) {
    assert(release->state != RELEASE_DONE);
    for (;;) {
        apply_results(release, now);
        choose_requests(release, now);
        if (release->state == RELEASE_READY)
            break;
        if (now < release->deadline && !release->has_outage)
            return (struct step){STEP_SEND, release->in_flight, release->deadline};
        fail_unsent_requests(release);
    }
    if (release->unconfirmed == nullptr)
        return finish(release);
    nanos interval = max_i64(now - release->start_time, MAX_VERIFICATION_DELAY);
    return (struct step){STEP_WAIT, nullptr, min_i64(now + interval, release->deadline)};
}
