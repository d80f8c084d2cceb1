#include "sync/engine/grant_monitor.h"

#include "core/bytes.h"
#include "sync/engine/kept_keys.h"
#include "sync/engine/renewal_schedule.h"

#define IDLE_CHECK_INTERVAL SECOND

/* Until `change_covered_until`, each verification of a name with several grants schedules another.
 * So all of them are verified after that time, and a change before it needs no visit to them. */
static void schedule_verifications(struct lock_state *lock, nanos min_interval, nanos now) {
    if (min_interval != 0 && now < lock->change_covered_until)
        return;
    if (lock->grants != nullptr && lock->grants->next != nullptr)
        lock->change_covered_until = now + MIN_VERIFICATION_INTERVAL;
    for (struct grant *grant = lock->grants; grant != nullptr; grant = grant->next) {
        if (grant->monitoring == MONITORING_NONE)
            continue;
        nanos due = max_i64(now, grant->verification_sent + min_interval);
        grant->verification_due = min_i64(grant->verification_due, due);
        locked_schedule_renewal(grant, 0);
    }
}

static struct session *get_monitored_session(struct store_monitor *store_monitor) {
    return CONTAINER_OF(store_monitor, struct grant_monitor, store_monitor)->session;
}

static void verify_all(struct store_monitor *store_monitor) {
    struct session *session = get_monitored_session(store_monitor);
    nanos now = get_session_time(session);
    for (struct shard *shard = session->shards; shard < session->shards + SHARD_COUNT; shard++) {
        lock_shard(shard);
        for (struct lock_state *lock = shard->locks; lock != nullptr; lock = lock->hh.next)
            schedule_verifications(lock, 0, now);
        locked_unlock_shard(shard);
    }
    locked_verify_kept_keys(session->kept_keys, now);
}

static void verify_name(struct store_monitor *store_monitor, enum store_kind kind,
                        struct locked_bytes name) {
    struct session *session = get_monitored_session(store_monitor);
    struct key_list keys = {};
    struct error error;
    locked_keys_reset(&keys, to_bytes(""), to_bytes(""), get_key_tag(kind, 0));
    if (locked_keys_add(&keys, &name, 1, &error) && locked_keys_finish(&keys, &error)) {
        struct shard *shard = get_shard(session, keys.ids);
        lock_shard(shard);
        struct lock_state *lock = locked_find_lock_state(shard, keys.ids);
        if (lock != nullptr)
            schedule_verifications(lock, MIN_VERIFICATION_INTERVAL, get_session_time(session));
        locked_unlock_shard(shard);
    } else {
        verify_all(store_monitor);
    }
    locked_keys_free(&keys);
    if (is_lock_kind(kind))
        locked_verify_kept_key(session->kept_keys, name, get_session_time(session));
}

static void disable_if_idle(struct loop_task *task) {
    struct grant_monitor *monitor = CONTAINER_OF(task, struct grant_monitor, idle_check);
    struct session *session = monitor->session;
    if (atomic_load(&session->monitored_grant_count) > 0 ||
        locked_has_kept_keys(session->kept_keys))
        schedule_task(session->clock, task, get_session_time(session) + IDLE_CHECK_INTERVAL);
    else
        locked_grant_monitor_disable(monitor);
}

void locked_grant_monitor_init(struct grant_monitor *monitor, struct session *session) {
    *monitor = (struct grant_monitor){
        .store_monitor = {.verify_all = verify_all, .verify_name = verify_name},
        .session = session,
        .idle_check.run = disable_if_idle};
}

void locked_grant_monitor_disable(struct grant_monitor *monitor) {
    struct store *store = monitor->session->store;
    monitor->is_enabled = false;
    cancel_task(store->clock, &monitor->idle_check);
    store->operations->set_monitor(store, nullptr);
}

void locked_enable_monitor(struct session *session, nanos now) {
    struct grant_monitor *monitor = session->monitor;
    if (monitor->is_enabled)
        return;
    monitor->is_enabled = true;
    session->store->operations->set_monitor(session->store, &monitor->store_monitor);
    schedule_task(session->clock, &monitor->idle_check, now + IDLE_CHECK_INTERVAL);
}

void locked_begin_verification(struct grant *grant, nanos now) {
    grant->verification_due =
        now < grant->lock->change_covered_until ? now + MIN_VERIFICATION_INTERVAL : NEVER;
    grant->verification_sent = now;
    if (grant->monitoring == MONITORING_NONE)
        locked_grant_set_monitoring(grant, MONITORING_TRACKED);
    locked_enable_monitor(get_grant_session(grant), now);
}

void locked_end_verification(struct grant *grant, const struct store_result *result, nanos now) {
    if (grant->monitoring == MONITORING_NONE)
        return;
    if (result->outcome != STORE_ACCEPTED) {
        grant->verification_due = now; /* the renewal task limits the rate of retries */
        return;
    }
    if (!result->is_tracked) {
        /* Tracking takes a moment to start on a new connection, so the first poll is never slow. */
        int64_t grant_count = grant->monitoring == MONITORING_POLLED
                                  ? atomic_load(&get_grant_session(grant)->monitored_grant_count)
                                  : 0;
        grant->verification_due =
            min_i64(grant->verification_due, now + get_poll_interval(grant_count));
    }
    locked_grant_set_monitoring(grant, result->is_tracked ? MONITORING_TRACKED : MONITORING_POLLED);
}
