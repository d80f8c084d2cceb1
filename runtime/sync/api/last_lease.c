#include "sync/api/last_lease.h"

#include "core/abandoned_mutex.h"
#include "sync/engine/holder_publication.h"
#include "sync/engine/renewal_schedule.h"
#include "sync/engine/retry_queue.h"
#include "sync/table/lock_request.h"

/* How long an acquisition that was under way gets to record its grant. */
#define GRANT_DELAY (20 * MILLISECOND)

/* One traversal of a session's lock table. */
struct pass {
    const struct shortening *shortening;
    struct session *session;
    nanos now;
    struct store_request *releases;
    size_t grant_count;
};

/* Adds a release that keeps the key locked for `parameters.keep_ms`. */
static void add_release(struct pass *pass, struct locked_bytes name, const struct kind *kind,
                        uint64_t serial, struct store_parameters parameters) {
    struct command *command =
        locked_command_create(pass->session, STORE_RELEASE, kind->id, name, serial);
    if (command == nullptr)
        return;
    command->request.parameters = parameters;
    push_command(&pass->releases, command);
}

static void add_grant_release(struct pass *pass, const struct grant *grant, int64_t keep_ms) {
    add_release(
        pass, get_lock_name(grant->lock), grant->kind, grant->serial,
        (struct store_parameters){.keep_ms = keep_ms,
                                  .amount = grant->kind->id == STORE_LIMIT ? grant->cost : 0,
                                  .handle = grant->handle});
}

/* For a grant that the store may have made, and that the request's thread has yet to record. */
static void shorten_request(struct pass *pass, const struct lock_request *request) {
    const struct call *call = request->call;
    if (request->serial == 0 || !call->kind->has_lease)
        return;
    int64_t keep_ms = call->owner == pass->shortening->released_owner
                          ? 0
                          : max_i64(EXIT_LEASE_MS, call->options.at_least);
    add_release(pass, get_store_name(request->key), call->kind, request->serial,
                (struct store_parameters){.keep_ms = keep_ms,
                                          .amount = get_cost(call->kind, &call->options)});
}

/* Those with an attempt in flight are in the shard's `long_lease_attempts` too. */
static void shorten_waiters(struct pass *pass, const struct lock_request *request) {
    for (; request != nullptr; request = request->next)
        if (request->previous_attempt == nullptr)
            shorten_request(pass, request);
}

/* Ends the grant's renewal and monitoring. Its last release may remove its owner id from the store,
 * which is no loss to report. */
static void limit_grant(struct grant *grant, nanos lease_end) {
    nanos deadline = atomic_load(&grant->deadline);
    if (deadline != 0)
        atomic_compare_exchange_strong(&grant->deadline, &deadline, lease_end);
    if (is_shard_frozen(grant->lock->shard))
        return;
    grant->max_end = grant->restored_until = lease_end;
    grant->verification_due = grant->publication_due = NEVER;
    grant->needs_extension = false;
    grant->ttl_end = grant->session_renewal_due = 0;
    grant->is_shareable = false; /* a waiter that took it over would expect a renewed lease */
    grant->loss_report = LOSS_REPORT_DONE;
    locked_grant_set_monitoring(grant, MONITORING_NONE);
    locked_schedule_renewal(grant, 0);
}

/* Rounded up. */
static int64_t get_ms_until(nanos end, nanos now) {
    return end > now ? (end - now + MILLISECOND - 1) / MILLISECOND : 0;
}

/* The grant's own deadline moves first, so that locked_still_held() is right if the process
 * outlives the lease. */
static void shorten_grant(struct pass *pass, struct grant *grant) {
    nanos now = pass->now;
    nanos end = max_i64(add_ms(now, EXIT_LEASE_MS), grant->keep_until);
    nanos lease_end = locked_grant_get_lease_end(grant, now);
    bool expires_in_time = max_i64(lease_end, grant->ttl_end) <= end && !is_grant_renewed(grant);
    if (grant->max_end <= end || lease_end == 0 || expires_in_time)
        return;
    int64_t keep_ms = get_ms_until(end, now);
    if (!has_release_begun(grant))
        limit_grant(grant, min_i64(lease_end, get_safe_lease_end(now, keep_ms)));
    if (!pass->shortening->is_interrupted) /* the store ignores a record without a grant */
        locked_remove_holder_later(grant, now);
    /* A release that has begun may belong to a thread that never sends it. */
    add_grant_release(pass, grant, keep_ms);
}

/* No call can begin to use the grant once its deadline is 0. */
static void release_grant(struct pass *pass, struct grant *grant) {
    if (locked_grant_get_lease_end(grant, pass->now) == 0)
        return;
    limit_grant(grant, 0);
    add_grant_release(pass, grant, get_ms_until(grant->keep_until, pass->now));
}

static bool can_release(const struct pass *pass, const struct grant *grant) {
    const struct locked_owner *owner = pass->shortening->released_owner;
    for (const struct grant_ref *ref = grant->refs; ref != nullptr; ref = ref->sibling)
        if (ref->owner != owner)
            return false;
    return owner != nullptr;
}

static void shorten_shard(struct pass *pass, struct shard *shard) {
    pass->now = get_session_time(pass->session);
    for (struct lock_state *lock = shard->locks; lock != nullptr; lock = lock->hh.next) {
        for (struct grant *grant = lock->grants; grant != nullptr;
             grant = grant->next, pass->grant_count++)
            (can_release(pass, grant) ? release_grant : shorten_grant)(pass, grant);
        shorten_waiters(pass, lock->wait_queue);
        shorten_waiters(pass, lock->ordered_waiters);
    }
    for (const struct lock_request *request = shard->long_lease_attempts; request != nullptr;
         request = request->next_attempt)
        shorten_request(pass, request);
}

/* Makes the shard readable. Returns whether the caller has its mutex; otherwise it is frozen. */
static bool open_shard(struct shard *shard, const struct shortening *shortening, nanos deadline) {
    if (shortening->is_interrupted)
        return locked_lock_or_freeze_shard(shard, deadline);
    lock_shard(shard);
    return true;
}

static void add_retry_copy(const struct store_request *request, void *argument) {
    struct pass *pass = argument;
    if (request->operation != STORE_RELEASE && request->operation != STORE_ROLL_BACK)
        return;
    struct command *command = locked_command_create(pass->session, request->operation,
                                                    request->kind, request->name, request->serial);
    if (command == nullptr)
        return;
    command->request.parameters = request->parameters;
    command->request.parameters.successor_ttl_ms = 0;
    push_command(&pass->releases, command);
}

/* The retry queue needs the event loop, so after an interruption it is only the second choice. */
static void send_releases(struct pass *pass) {
    struct session *session = pass->session;
    const struct shortening *shortening = pass->shortening;
    if (shortening->is_interrupted) {
        locked_retry_queue_visit(session->retry_queue, add_retry_copy, pass);
        if (pass->releases != nullptr)
            session->store->operations->call(session->store, pass->releases,
                                             shortening->deadline - SHORTEN_TIMEOUT / 10);
    }
    for (struct command *command; (command = pop_command(&pass->releases)) != nullptr;) {
        /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): each request is in a command */
        command->retry.expires_at = get_session_time(session) + SHORTEN_TIMEOUT;
        if (!shortening->is_interrupted || has_failed(&command->request.result))
            locked_add_retry(command);
        else
            locked_command_free(command);
    }
}

/* Returns how many grants the session has. */
static size_t run_pass(struct session *session, const struct shortening *shortening) {
    struct pass pass = {.shortening = shortening, .session = session};
    nanos deadline = read_clock() + ABANDONMENT_TIMEOUT;
    for (struct shard *shard = session->shards; shard < session->shards + SHARD_COUNT; shard++) {
        bool is_locked = open_shard(shard, shortening, deadline);
        shorten_shard(&pass, shard);
        if (is_locked)
            locked_unlock_shard(shard);
    }
    send_releases(&pass);
    return pass.grant_count;
}

/* Whether an earlier attempt of a thread that still runs has yet to record its result. */
static bool has_long_lease_attempt(struct session *session, const struct shortening *shortening) {
    bool is_found = false;
    nanos deadline = read_clock() + ABANDONMENT_TIMEOUT;
    for (struct shard *shard = session->shards; shard < session->shards + SHARD_COUNT; shard++) {
        bool is_locked = open_shard(shard, shortening, deadline);
        for (const struct lock_request *request = shard->long_lease_attempts;
             request != nullptr && !is_found; request = request->next_attempt)
            is_found = request->call->owner != shortening->released_owner;
        if (is_locked)
            locked_unlock_shard(shard);
    }
    return is_found;
}

void locked_shorten_leases(struct session *session, const struct shortening *shortening) {
    /* One reference is the caller's own. Any other that is not a grant's is a running call's. */
    size_t grant_count = run_pass(session, shortening);
    if (grant_count + 1 >= (atomic_load(&session->usage->state) & ~SESSION_OPEN))
        return;
    nanos wait_end = shortening->deadline - SHORTEN_TIMEOUT / 2;
    do
        nanosleep(&(struct timespec){.tv_nsec = GRANT_DELAY}, nullptr);
    while (has_long_lease_attempt(session, shortening) && read_clock() < wait_end);
    run_pass(session, shortening);
}
