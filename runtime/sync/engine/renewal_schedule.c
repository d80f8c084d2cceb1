#include "sync/engine/renewal_schedule.h"

nanos locked_get_renewal_time(const struct grant *grant) {
    if (grant->needs_extension)
        return 0;
    if (grant->session_renewal_due != 0)
        return grant->session_renewal_due;
    nanos deadline = get_grant_deadline(grant);
    nanos lease = get_renewed_lease(grant);
    bool can_extend = grant->max_end - deadline > lease / 100 + 4 * MILLISECOND;
    if (!is_grant_renewed(grant) || !can_extend)
        return NEVER;
    /* Rounded down, so that grants of similar age are renewed in one batch. */
    nanos due = deadline - lease * 2 / 3;
    return due - due % (lease / 32);
}

nanos locked_get_background_request_time(const struct grant *grant) {
    if (grant->has_background_request || grant->phase != PHASE_ACTIVE)
        return NEVER;
    if (grant->lease_state == LEASE_MISSING || grant->needs_copies)
        return 0;
    return min_i64(locked_get_renewal_time(grant), grant->verification_due);
}

nanos locked_get_publication_time(const struct grant *grant) {
    bool is_needed = grant->published_deadline != get_grant_deadline(grant) &&
                     !grant->has_publication_request && grant->lease_state != LEASE_MISSING;
    return is_needed ? grant->publication_due : NEVER;
}

void locked_schedule_renewal_task(struct shard *shard, nanos due) {
    if (due < shard->renewal_task_due) {
        shard->renewal_task_due = due;
        schedule_task(shard->session->clock, &shard->renewal_task, due);
    }
}

void locked_schedule_renewal(struct grant *grant, nanos not_before) {
    if (has_release_begun(grant) || grant->lease_state == LEASE_GONE)
        return;
    struct shard *shard = grant->lock->shard;
    nanos request_time = max_i64(locked_get_background_request_time(grant), not_before);
    nanos due = min_i64(get_grant_deadline(grant), request_time);
    due = min_i64(due, locked_get_publication_time(grant));
    locked_heap_insert(&shard->renewals, &grant->renewal_node, due);
    locked_schedule_renewal_task(shard, due);
}
