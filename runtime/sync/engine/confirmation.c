#include "sync/engine/confirmation.h"

#include <assert.h>
#include <utlist.h>

#include "sync/context/thread_state.h"
#include "sync/engine/grant_command.h"
#include "sync/engine/renewal_schedule.h"

/* A caller sends an early verification at most once in this many round trips, within the limits. */
#define ROUND_TRIPS_PER_EARLY_VERIFICATION 100
#define MIN_EARLY_VERIFICATION_INTERVAL (100 * MILLISECOND)
#define MAX_EARLY_VERIFICATION_INTERVAL SECOND

enum confirmation locked_get_confirmation(const struct grant *grant, uint32_t exit_number) {
    if (grant->confirmation.confirmed_count >= exit_number)
        return CONFIRMATION_HELD;
    if (grant->lease_state != LEASE_INTACT)
        return CONFIRMATION_LOST;
    if (grant->phase == PHASE_RELEASED)
        return CONFIRMATION_IMPOSSIBLE;
    return grant->phase == PHASE_RELEASING || grant->has_confirming_request
               ? CONFIRMATION_IN_FLIGHT
               : CONFIRMATION_NEEDS_REQUEST;
}

void locked_report_confirmation(struct release *release, struct grant *grant, uint32_t exit_number,
                                struct site_metrics *metrics, const struct error *cause) {
    enum confirmation confirmation = locked_get_confirmation(grant, exit_number);
    if (confirmation == CONFIRMATION_LOST) {
        locked_fail(release->error, LOCKED_LOST, LOST_BEFORE_RELEASE_FORMAT,
                    locked_quote_key(get_lock_key(grant->lock)).text);
        locked_grant_report_loss(grant, metrics, LOSS_REMOVED);
    } else if (confirmation != CONFIRMATION_HELD && release->error->status != LOCKED_LOST) {
        locked_fail(release->error, LOCKED_LOST,
                    "it could not be confirmed that %s was held until its release: %s",
                    locked_quote_key(get_lock_key(grant->lock)).text,
                    cause != nullptr ? cause->text : "the reply to the release was lost");
        release->is_unconfirmed = true;
    }
}

static void wake_waiter(const struct grant_ref *ref) {
    if (ref->confirmation.waker != nullptr)
        wake(ref->confirmation.waker);
}

/* The next verification is due once the decided calls have resumed: by then most of them have run
 * another body under the grant, and share its reply. */
static void wake_next_sender(const struct grant *grant) {
    const struct grant_ref *first = grant->confirmation.waiters;
    if (first != nullptr && grant->confirmation.resuming_count == 0 &&
        locked_get_confirmation(grant, first->confirmation.exit_number) != CONFIRMATION_IN_FLIGHT)
        wake_waiter(first);
}

static void wake_decided_waiters(struct grant *grant) {
    struct confirmation_state *state = &grant->confirmation;
    while (state->waiters != nullptr &&
           locked_get_confirmation(grant, state->waiters->confirmation.exit_number) <
               CONFIRMATION_IN_FLIGHT) {
        struct grant_ref *ref = state->waiters;
        DL_DELETE(state->waiters, ref);
        ref->confirmation.is_decided = true;
        state->resuming_count++;
        wake_waiter(ref);
    }
    wake_next_sender(grant);
}

void locked_begin_confirmation(struct release *release, struct grant_ref *ref) {
    struct grant *grant = ref->grant;
    ref->confirmation = (typeof(ref->confirmation)){.exit_number = grant->confirmation.exit_count};
    DL_APPEND(grant->confirmation.waiters, ref);
    grant->confirmation.pending_count++;
    grant->reference_count++;
    LL_PREPEND2(release->unconfirmed, ref, sibling);
    retain_session(release->session);
    release->session_reference_count++;
}

void locked_end_confirmation(struct grant_ref *ref) {
    struct grant *grant = ref->grant;
    assert(grant->confirmation.pending_count > 0);
    grant->confirmation.pending_count--;
    if (ref->confirmation.is_decided)
        grant->confirmation.resuming_count--;
    else
        DL_DELETE(grant->confirmation.waiters, ref);
    locked_free_ref(ref);
    wake_next_sender(grant);
}

void locked_add_early_verification(struct release *release, struct grant *grant) {
    nanos now = release->start_time;
    nanos age = now - grant->granted_at;
    if (age < MIN_EARLY_VERIFICATION_INTERVAL || grant->lease_state != LEASE_INTACT)
        return;
    nanos interval = max_i64(ROUND_TRIPS_PER_EARLY_VERIFICATION * grant->lock->shard->round_trip,
                             MIN_EARLY_VERIFICATION_INTERVAL);
    interval = min_i64(interval, MAX_EARLY_VERIFICATION_INTERVAL);
    nanos *last_time = release->last_early_verification != nullptr
                           ? release->last_early_verification
                           : &locked_get_thread()->last_early_verification;
    /* The keys of one release share a round trip, and so count as one verification. */
    bool is_due = release->early_verifications != nullptr || now - *last_time >= interval;
    if (age < interval || !is_due)
        return;
    struct command *command = locked_create_grant_command(grant, STORE_VERIFY, now);
    if (command == nullptr)
        return;
    push_command(&release->early_verifications, command);
    *last_time = now;
}

static void apply_rejection(struct command *command, bool is_early, nanos now) {
    struct store_result *result = &command->request.result;
    struct grant *grant = command->grant;
    if (has_release_begun(grant) && !is_early)
        return; /* the release may have overtaken the verification, so its result decides */
    if (!has_release_begun(grant) && result->server_run_id == 0 && grant->server_run_id != 0) {
        /* Behind a proxy, only a background request learns whether a restart lost the grant. */
        grant->verification_due = 0;
        locked_schedule_renewal(grant, 0);
        locked_fail(&result->error, LOCKED_LOST, "it was removed from the store");
        mark_not_applied(result);
        return;
    }
    locked_apply_presence(command, now);
}

void locked_apply_verification(struct command *command, bool is_early, nanos now) {
    struct grant *grant = command->grant;
    if (grant->lease_state == LEASE_INTACT) {
        if (command->request.result.outcome == STORE_REJECTED)
            apply_rejection(command, is_early, now);
        else
            locked_apply_presence(command, now);
    }
    if (!is_early)
        grant->has_confirming_request = false;
    wake_decided_waiters(grant);
}

void locked_apply_release(struct grant *grant, const struct store_result *result) {
    if (result != nullptr && grant->lease_state == LEASE_INTACT) {
        if (result->outcome == STORE_ACCEPTED)
            grant->confirmation.confirmed_count = grant->confirmation.exit_count;
        /* After a resend, the first copy may have removed the grant. */
        else if (result->outcome == STORE_REJECTED && !result->was_resent)
            locked_grant_set_lease_state(grant, LEASE_GONE);
    }
    locked_grant_set_phase(grant, PHASE_RELEASED);
    wake_decided_waiters(grant);
}
