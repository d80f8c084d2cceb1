#include "sync/engine/lease_renewal.h"

#include "sync/engine/grant_command.h"
#include "sync/engine/grant_monitor.h"
#include "sync/engine/holder_publication.h"
#include "sync/engine/quorum_copy.h"
#include "sync/engine/renewal_limiter.h"
#include "sync/engine/renewal_schedule.h"
#include "telemetry/log.h"

/* The limit bounds memory. A request counts against it only during its window, so that those on a
 * stalled server cannot stop the renewals on others. */
#define MAX_IN_FLIGHT 384
#define LIMITER_WINDOW (50 * MILLISECOND)

/* Restoration races the end of restart_grace, so it keeps more requests in flight. */
#define MAX_IN_FLIGHT_WHILE_RESTORING 8192
#define RESTORING_DURATION SECOND

/* Bounds the time under the shard's mutex. */
#define MAX_GRANTS_PER_RUN 64

static nanos get_retry_time(const struct grant *grant, nanos now) {
    return get_request_retry_time(get_grant_session(grant), now);
}

static void apply_result(const struct command *command, nanos now) {
    const struct store_result *result = &command->request.result;
    struct grant *grant = command->grant;
    if (command->request.operation == STORE_VERIFY) {
        locked_apply_presence(command, now);
    } else if (command->request.operation == STORE_RENEW) {
        grant->needs_extension &= result->outcome != STORE_ACCEPTED;
        locked_apply_renewal(command, now);
    } else {
        locked_apply_restoration(command);
    }
    locked_end_verification(grant, result, now);
    if (command->request.parameters.target_servers != 0)
        apply_copy_result(grant, result, now);
    else if (result->outcome == STORE_ACCEPTED && command->request.operation != STORE_RESTORE)
        apply_votes(grant, result);
    bool is_newly_missing =
        result->outcome == STORE_REJECTED && command->request.operation != STORE_RESTORE;
    locked_schedule_renewal(grant, is_newly_missing ? 0 : get_retry_time(grant, now));
}

static void report_renewal(const struct store_request *request, struct site_metrics *metrics,
                           size_t key_offset) {
    struct locked_bytes key = {(const char *)request->name.data + key_offset,
                               request->name.size - key_offset};
    if (has_failed(&request->result))
        locked_log(LOG_OUTAGE, "cannot renew %s: %s", locked_quote_key(key).text,
                   request->result.error.text);
    else if (request->result.outcome == STORE_ACCEPTED)
        locked_record_renewal(metrics, key);
}

static void handle_result(struct store_request *request) {
    struct command *command = get_command(request);
    struct grant *grant = command->grant;
    struct shard *shard = grant->lock->shard;
    nanos now = get_session_time(command->session);
    count_limited_result(command);
    lock_shard(shard);
    struct site_metrics *metrics = grant->refs != nullptr ? grant->refs->metrics : nullptr;
    size_t key_offset = grant->lock->key_offset;
    grant->has_background_request = false;
    if (!has_release_begun(grant))
        apply_result(command, now);
    locked_grant_unreference(grant);
    locked_unlock_shard(shard);
    if (metrics != nullptr && request->operation == STORE_RENEW)
        report_renewal(request, metrics, key_offset);
    locked_command_free(command);
}

/* The TTL that covers the grant's deadline in spite of clock drift; at least a full lease if the
 * grant is renewed. */
static int64_t get_required_ttl_ms(const struct grant *grant, nanos now) {
    int64_t remaining_ms = (get_ttl_end(grant) - now) / MILLISECOND;
    return max_i64(remaining_ms + remaining_ms / 100 + 2,
                   is_grant_renewed(grant) ? get_renewed_lease(grant) / MILLISECOND : 0);
}

static enum store_operation choose_operation(const struct grant *grant, nanos now) {
    if (grant->lease_state == LEASE_MISSING)
        return STORE_RESTORE;
    if (locked_get_renewal_time(grant) <= now)
        return STORE_RENEW;
    return grant->needs_copies ? STORE_RESTORE : STORE_VERIFY;
}

static void send_request(struct grant *grant, nanos now) {
    struct session *session = get_grant_session(grant);
    enum store_operation operation = choose_operation(grant, now);
    struct command *command =
        locked_create_lease_command(grant, operation, get_required_ttl_ms(grant, now), now);
    if (command == nullptr)
        return;
    grant->has_background_request = true;
    grant->reference_count++;
    session->renewal_limiter->request_count++;
    if (grant->lease_state == LEASE_MISSING) {
        session->renewal_limiter->restoring_until = now + RESTORING_DURATION;
        grant->may_block_readers = is_lock_kind(grant->kind->id);
    } else if (operation == STORE_RESTORE) {
        set_copy_parameters(grant, &command->request.parameters);
    }
    locked_begin_verification(grant, now);
    command->request.done = handle_result;
    command->request.parameters.requests_tracking = true;
    /* The grant is lost already, and the replicas of a restarted server may take long to attach. */
    command->request.parameters.skips_replication = grant->lease_state != LEASE_INTACT;
    /* It times out early enough for another attempt on a new connection. */
    nanos deadline =
        min_i64(get_timeout_deadline(session, now), now + get_renewed_lease(grant) / 3);
    session->store->operations->submit(session->store, &command->request, deadline);
}

static void process_grant(struct grant *grant, nanos now) {
    if (locked_grant_get_lease_end(grant, now) == 0) {
        locked_grant_mark_lost(grant, LOSS_EXPIRED);
        return;
    }
    if (locked_get_background_request_time(grant) <= now)
        send_request(grant, now);
    if (locked_get_publication_time(grant) <= now)
        locked_publish_holder(grant, now);
    locked_schedule_renewal(grant, get_retry_time(grant, now));
}

static bool is_limit_reached(struct renewal_limiter *limiter, nanos now) {
    if (now - limiter->window_start > LIMITER_WINDOW) {
        limiter->window_start = now;
        limiter->request_count = 0;
    }
    return limiter->request_count >=
           (now < limiter->restoring_until ? MAX_IN_FLIGHT_WHILE_RESTORING : MAX_IN_FLIGHT);
}

void locked_run_renewal_task(struct loop_task *task) {
    struct shard *shard = CONTAINER_OF(task, struct shard, renewal_task);
    const struct timer_heap *renewals = &shard->renewals;
    nanos now = get_session_time(shard->session);
    bool is_throttled = is_limit_reached(shard->session->renewal_limiter, now);
    lock_shard(shard);
    shard->renewal_task_due = 0; /* so that the task is scheduled only once, below */
    for (int budget = is_throttled ? 0 : MAX_GRANTS_PER_RUN;
         budget > 0 && renewals->first != nullptr && renewals->first->due <= now; budget--)
        process_grant(CONTAINER_OF(renewals->first, struct grant, renewal_node), now);
    shard->renewal_task_due = NEVER;
    if (renewals->first != nullptr)
        locked_schedule_renewal_task(
            shard, max_i64(renewals->first->due, is_throttled ? now + MILLISECOND : 0));
    locked_unlock_shard(shard);
}
