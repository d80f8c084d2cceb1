#include "sync/testing/grant_control.h"

#include "sync/table/lock_request.h"

/* The engine's deadline precedes the end of the lease in the store by this much. */
static constexpr nanos DEADLINE_MARGIN = 2 * MILLISECOND;

static bool send_request(const struct lock_state *lock, enum store_operation operation,
                         enum store_kind kind, uint64_t serial, int64_t ttl_ms) {
    struct store *store = lock->shard->session->store;
    struct store_request request = {.operation = operation,
                                    .kind = kind,
                                    .name = get_lock_name(lock),
                                    .serial = serial,
                                    .parameters.ttl_ms = ttl_ms};
    store->operations->call(store, &request, NEVER);
    return request.result.outcome == STORE_ACCEPTED;
}

static bool mark_lost(struct grant *grant) {
    if (grant->refs == nullptr || grant->lease_state == LEASE_GONE)
        return false;
    locked_grant_mark_lost(grant, LOSS_REMOVED);
    return true;
}

static bool remove_if_lost(struct grant *grant) {
    return grant->lease_state == LEASE_GONE &&
           send_request(grant->lock, STORE_ROLL_BACK, grant->kind->id, grant->serial, 0);
}

void locked_revoke_grant(struct grant *grant) {
    mark_lost(grant);
    remove_if_lost(grant);
}

/* Returns for how many grants of `key` `visit` was true. */
static size_t visit_grants(struct session *session, const struct lock_key *key,
                           bool (*visit)(struct grant *grant)) {
    struct shard *shard = get_shard(session, key);
    size_t count = 0;
    lock_shard(shard);
    const struct lock_state *lock = locked_find_lock_state(shard, key);
    for (struct grant *grant = lock != nullptr ? lock->grants : nullptr; grant != nullptr;
         grant = grant->next)
        count += visit(grant);
    locked_unlock_shard(shard);
    return count;
}

size_t locked_mark_key_lost(struct session *session, const struct lock_key *key) {
    return visit_grants(session, key, mark_lost);
}

size_t locked_remove_lost_grants(struct session *session, const struct lock_key *key) {
    return visit_grants(session, key, remove_if_lost);
}

void locked_mark_all_keys_lost(struct session *session) {
    for (struct shard *shard = session->shards; shard < session->shards + SHARD_COUNT; shard++) {
        lock_shard(shard);
        for (struct lock_state *lock = shard->locks; lock != nullptr; lock = lock->hh.next)
            for (struct grant *grant = lock->grants; grant != nullptr; grant = grant->next)
                mark_lost(grant);
        locked_unlock_shard(shard);
    }
}

static void renew_grant(struct grant *grant, int64_t ttl_ms, nanos now) {
    if (!is_grant_renewed(grant) || has_release_begun(grant) || !is_grant_live(grant, now))
        return;
    ttl_ms = max_i64(min_i64(ttl_ms, (grant->max_end - now) / MILLISECOND), 0);
    if (send_request(grant->lock, STORE_RENEW, grant->kind->id, grant->serial, ttl_ms))
        locked_grant_extend(grant, add_ms(now, ttl_ms) - DEADLINE_MARGIN, now);
}

/* A release may have granted a fair lock to a waiter that has yet to wake up. */
static void renew_successors(struct lock_state *lock, int64_t ttl_ms, nanos now) {
    for (struct lock_request *waiter = lock->ordered_waiters; waiter != nullptr;
         waiter = waiter->next)
        if (waiter->inherited.lease_end > now &&
            send_request(lock, STORE_RENEW, waiter->call->kind->id, waiter->serial, ttl_ms))
            waiter->inherited.lease_end = add_ms(now, ttl_ms) - DEADLINE_MARGIN;
}

void locked_renew_ahead(struct session *session, int64_t step_ms) {
    int64_t ttl_ms = step_ms + session->settings->watchdog_ms;
    for (struct shard *shard = session->shards; shard < session->shards + SHARD_COUNT; shard++) {
        lock_shard(shard);
        nanos now = get_session_time(session);
        for (struct lock_state *lock = shard->locks; lock != nullptr; lock = lock->hh.next) {
            for (struct grant *grant = lock->grants; grant != nullptr; grant = grant->next)
                renew_grant(grant, ttl_ms, now);
            renew_successors(lock, ttl_ms, now);
        }
        locked_unlock_shard(shard);
    }
}
