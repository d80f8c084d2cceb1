/* When each grant needs its next background request. Everything here needs the shard's mutex. */
#ifndef LOCKED_SYNC_ENGINE_RENEWAL_SCHEDULE_H
#define LOCKED_SYNC_ENGINE_RENEWAL_SCHEDULE_H

#include "sync/table/grant.h"

/* A name that changes all the time, such as a busy read lock, is verified this often at most. */
#define MIN_VERIFICATION_INTERVAL (250 * MILLISECOND)

/* Polling slows down above 10,000 grants, to stay within 20,000 verifications a second. */
#define MIN_POLL_INTERVAL (500 * MILLISECOND)
#define POLL_INTERVAL_PER_GRANT (50 * MICROSECOND)

/* A grant that is released sooner costs no request. Rounded, so that verifications form batches. */
static inline nanos get_first_verification_time(nanos granted_at) {
    nanos due = granted_at + 320 * MILLISECOND;
    return due - due % (32 * MILLISECOND);
}

static inline nanos get_poll_interval(int64_t grant_count) {
    return max_i64(grant_count * POLL_INTERVAL_PER_GRANT, MIN_POLL_INTERVAL);
}

/* When a background request that failed at `now` is repeated. */
static inline nanos get_request_retry_time(const struct session *session, nanos now) {
    return now + min_i64(session->settings->watchdog_ms * MILLISECOND / 20, 200 * MILLISECOND);
}

/* Schedules the shard's renewal task for the grant's next request, but not before `not_before`, or
 * for the end of its lease if that is earlier. Call it whenever either may have become earlier. */
void locked_schedule_renewal(struct grant *grant, nanos not_before);

void locked_schedule_renewal_task(struct shard *shard, nanos due);

/* These return NEVER if none is needed. */
nanos locked_get_renewal_time(const struct grant *grant);
nanos locked_get_background_request_time(const struct grant *grant);
nanos locked_get_publication_time(const struct grant *grant);

/* Unlike locked_grant_get_lease_end(), it may be in the past. */
static inline nanos get_grant_deadline(const struct grant *grant) {
    return grant->lease_state == LEASE_INTACT ? atomic_load(&grant->deadline)
                                              : grant->restored_until;
}

/* When the grant's TTL ends unless it is extended. A store's session may end the grant earlier. */
static inline nanos get_ttl_end(const struct grant *grant) {
    return max_i64(get_grant_deadline(grant), grant->ttl_end);
}

/* The lease that a renewal writes. */
static inline nanos get_renewed_lease(const struct grant *grant) {
    return get_grant_session(grant)->settings->watchdog_ms * MILLISECOND;
}

/* Until when a request that removes the grant or its records is retried. A renewal whose reply was
 * lost may have extended the TTL. */
static inline nanos get_removal_deadline(const struct grant *grant, nanos now) {
    return max_i64(get_ttl_end(grant), now + get_renewed_lease(grant));
}

#endif
