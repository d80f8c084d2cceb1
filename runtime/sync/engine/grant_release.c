#include "sync/engine/grant_release.h"

#include <assert.h>

#include "sync/engine/confirmation.h"
#include "sync/engine/grant_command.h"
#include "sync/engine/handoff.h"
#include "sync/engine/holder_publication.h"
#include "sync/engine/kept_keys.h"
#include "sync/engine/renewal_schedule.h"
#include "sync/engine/retry_queue.h"
#include "sync/engine/rollback.h"
#include "sync/table/wakeup.h"

static void fail_lost(struct release *release, const struct grant *grant) {
    locked_fail(release->error, LOCKED_LOST, LOST_BEFORE_RELEASE_FORMAT,
                locked_quote_key(get_lock_key(grant->lock)).text);
}

/* The command has a reference to the grant. NULL if memory ran out. */
static struct command *create_command(struct grant *grant, enum store_operation operation,
                                      nanos now) {
    struct command *command = locked_create_grant_command(grant, operation, now);
    if (command == nullptr)
        return nullptr;
    grant->reference_count++;
    command->retry.expires_at = get_removal_deadline(grant, now);
    return command;
}

static void fail_no_memory(struct release *release) {
    if (release->error->status == LOCKED_OK)
        locked_fail_no_memory(release->error);
}

/* The client's entry has no waiter left if the last one took a local grant. */
static void set_client_queue_parameters(const struct grant *grant,
                                        struct store_parameters *parameters) {
    struct lock_state *lock = grant->lock;
    parameters->leaves_client_queue = lock->client_enqueued_at != 0 && lock->wait_queue == nullptr;
    parameters->uses_client_queue = lock->is_contended || parameters->leaves_client_queue;
    if (parameters->leaves_client_queue)
        lock->client_enqueued_at = 0;
}

/* Returns the command that releases `grant`. If memory ran out, the grant is left to expire. */
static struct command *begin_release(struct grant *grant, nanos now) {
    locked_grant_set_phase(grant, PHASE_RELEASING);
    /* A restoration or a copy in flight may arrive after the release. */
    grant->has_stray_request |=
        grant->has_background_request &&
        (grant->lease_state != LEASE_INTACT || grant->copies.unconfirmed_servers != 0);
    struct command *command = create_command(grant, STORE_RELEASE, now);
    if (command == nullptr) {
        locked_apply_release(grant, nullptr);
        locked_end_local_succession(grant->lock);
        return nullptr;
    }
    struct store_parameters *parameters = &command->request.parameters;
    if (grant->lock->ordered_waiters != nullptr &&
        is_ordered_kind(command->session, grant->kind->id))
        parameters->successor_ttl_ms = command->session->settings->watchdog_ms;
    if (is_queued_kind(command->session->store, grant->kind->id))
        set_client_queue_parameters(grant, parameters);
    if (grant->keep_until > now) {
        parameters->keep_ms = get_keep_ms(grant->keep_until, now);
        locked_add_kept_key(grant, now);
    }
    return command;
}

static void remove_grant(struct grant *grant) {
    locked_notify_change(grant->lock);
    locked_grant_remove(grant);
}

/* `metrics` is that of the call whose status depends on the result, or NULL. */
static void end_grant(struct release *release, struct grant *grant, struct site_metrics *metrics,
                      nanos now) {
    struct command *command = begin_release(grant, now);
    release->session_reference_count++; /* takes over the grant's */
    if (command != nullptr) {
        command->metrics = metrics;
        if (metrics != nullptr && !release->has_async_ref)
            locked_add_early_verification(release, grant);
        push_command(&release->commands, command);
        return;
    }
    fail_no_memory(release);
    if (metrics != nullptr)
        locked_report_confirmation(release, grant, grant->confirmation.exit_count, metrics,
                                   nullptr);
    remove_grant(grant);
}

static void downgrade_grant(struct release *release, struct grant *grant) {
    struct command *command = create_command(grant, STORE_DOWNGRADE, release->start_time);
    if (command == nullptr) {
        fail_no_memory(release);
        return;
    }
    command->request.kind = STORE_READ;
    push_command(&release->commands, command);
    locked_grant_downgrade(grant);
    grant->is_shareable = false;
    locked_grant_set_phase(grant, PHASE_DOWNGRADING);
}

static bool has_only_readers(const struct grant *grant) {
    const struct grant_ref *ref = grant->refs;
    while (ref != nullptr && ref->mode == LOCKED_READ)
        ref = ref->sibling;
    return ref == nullptr;
}

static bool is_reentry(const struct grant_ref *ref) {
    const struct grant_ref *older = ref->sibling;
    while (older != nullptr && older->owner != ref->owner)
        older = older->sibling;
    return older != nullptr && ref->is_nested;
}

/* The outermost call's confirmation covers a re-entry whose own would reach no status. */
static bool is_covered_by_outer_call(const struct release *release, const struct grant_ref *ref) {
    return (ref->has_async_release || release->requests_async || release->ends_all_holds) &&
           is_reentry(ref);
}

/* Returns whether the grant has no user left and must end. */
static bool remove_ref(struct release *release, struct grant_ref *ref) {
    struct grant *grant = ref->grant;
    nanos now = release->start_time;
    /* A call that returned on another thread may have an eviction left, which should precede the
     * release. So the key expires with its lease, whichever of the two threads removes `ref`. */
    if (ref->frame != nullptr && ref->frame->has_returned && ref->frame->has_cleanup) {
        grant->keep_until = max_i64(grant->keep_until, locked_grant_get_lease_end(grant, now));
        grant->is_shareable = false;
    }
    locked_grant_remove_ref(ref);
    if (grant->may_have_record && ref->sibling == nullptr)
        locked_add_holder_update(release, grant);
    if (grant->refs == nullptr)
        return !locked_offer_grant(grant, now);
    if (ref->mode != LOCKED_READ && grant->kind->sharing == SHARING_NONE &&
        has_only_readers(grant) && grant->keep_until <= now)
        downgrade_grant(release, grant);
    return false;
}

void locked_detach_ref(struct release *release, struct grant_ref *ref) {
    struct grant *grant = ref->grant;
    nanos now = release->start_time;
    grant->reference_count++;
    retain_session(release->session);
    ref->frame->has_returned = true;
    if (remove_ref(release, ref))
        end_grant(release, grant, nullptr, now);
    ref->sibling = ref;
}

static void free_detached_ref(struct release *release, struct grant_ref *ref) {
    struct grant *grant = ref->grant;
    locked_fail(release->error, LOCKED_LOST, OWNER_MISMATCH_MESSAGE);
    locked_free_ref(ref);
    locked_grant_unreference(grant);
    release->session_reference_count++;
}

void locked_leave_grant(struct release *release, struct grant_ref *ref, bool has_run_body) {
    if (is_detached_ref(ref)) {
        free_detached_ref(release, ref);
        return;
    }
    struct grant *grant = ref->grant;
    nanos now = release->start_time;
    bool is_live = locked_grant_check_live(grant, now);
    if (!is_live)
        fail_lost(release, grant);
    bool needs_confirmation = has_run_body && is_live && !is_covered_by_outer_call(release, ref);
    grant->confirmation.exit_count += needs_confirmation;
    if (remove_ref(release, ref)) {
        struct site_metrics *metrics = needs_confirmation ? ref->metrics : nullptr;
        locked_free_ref(ref);
        end_grant(release, grant, metrics, now);
        return;
    }
    if (needs_confirmation)
        locked_begin_confirmation(release, ref);
    else
        locked_free_ref(ref);
}

void locked_confirm_ref(struct release *release, const struct grant_ref *ref) {
    struct grant *grant = ref->grant;
    if (is_detached_ref(ref) || has_release_begun(grant)) {
        fail_lost(release, grant);
        return;
    }
    struct grant_ref *copy = locked_grant_add_ref(grant, ref->owner, false);
    if (copy == nullptr) {
        locked_fail(release->error, LOCKED_LOST, "the hold could not be confirmed: out of memory");
        return;
    }
    copy->mode = ref->mode;
    copy->metrics = ref->metrics;
    locked_leave_grant(release, copy, true);
}

bool locked_release_unused_offer(struct release *release, struct lock_state *lock,
                                 uint32_t own_count, nanos now) {
    if (!locked_has_unused_offer(lock, own_count, now))
        return false;
    end_grant(release, lock->offered_grant, nullptr, now);
    return true;
}

static void apply_release_result(const struct command *command, nanos now) {
    locked_apply_release(command->grant, &command->request.result);
    if (command->grant->has_stray_request || command->grant->may_block_readers)
        locked_sweep_grant(command->grant, now);
}

static void finish_background_release(struct command *command) {
    struct shard *shard = command->grant->lock->shard;
    lock_shard(shard);
    apply_release_result(command, get_session_time(command->session));
    locked_grant_unreference(command->grant);
    locked_unlock_shard(shard);
}

void locked_release_unused_offer_later(struct lock_state *lock, nanos now) {
    if (!locked_has_unused_offer(lock, 0, now))
        return;
    struct session *session = lock->shard->session;
    struct grant *grant = lock->offered_grant;
    struct command *command = begin_release(grant, now);
    if (command != nullptr) {
        command->on_first_result = finish_background_release;
        locked_add_retry(command);
    }
    remove_grant(grant); /* last, so that exit() finds the grant or its release */
    locked_session_release(session);
}

static void finish_release(struct release *release, const struct command *command, nanos now) {
    const struct store_result *result = &command->request.result;
    struct grant *grant = command->grant;
    apply_release_result(command, now);
    if (command->metrics != nullptr)
        locked_report_confirmation(release, grant, command->exit_count, command->metrics,
                                   has_failed(result) ? &result->error : nullptr);
    if (result->successor_serial != 0) {
        struct grant_record record = {
            get_granted_lease_end(command, command->request.parameters.successor_ttl_ms),
            grant->server_run_id, result->handle};
        locked_notify_successor(grant->lock, result->successor_serial, record);
    } else {
        locked_end_local_succession(grant->lock);
    }
    if (!is_ordered_kind(command->session, grant->kind->id) &&
        grant->kind->sharing != SHARING_READERS)
        locked_update_yield(command, now);
    remove_grant(grant);
}

static void finish_downgrade(struct release *release, const struct command *command, nanos now) {
    struct grant *grant = command->grant;
    if (grant->phase != PHASE_DOWNGRADING)
        return; /* exit() released it meanwhile */
    locked_grant_set_phase(grant, PHASE_ACTIVE);
    locked_apply_presence(command, now);
    if (command->request.result.outcome == STORE_REJECTED)
        fail_lost(release, grant);
    locked_schedule_renewal(grant, 0);
    locked_end_local_succession(grant->lock);
    locked_notify_change(grant->lock);
}

void locked_finish_grant_command(struct release *release, const struct command *command,
                                 nanos now) {
    if (command->request.operation == STORE_RELEASE)
        finish_release(release, command, now);
    else
        finish_downgrade(release, command, now);
    locked_grant_unreference(command->grant);
}
