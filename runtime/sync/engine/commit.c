#include "sync/engine/commit.h"

#include <utlist.h>

#include "sync/engine/grant_command.h"
#include "sync/engine/renewal_schedule.h"
#include "sync/engine/rollback.h"

/* How long from now a re-entered grant must last. */
static int64_t get_reentry_ttl_ms(const struct lock_request *request) {
    const struct call *call = request->call;
    const struct grant *grant = request->ref->grant;
    bool is_renewed_by_outer_call =
        grant->is_shareable || grant->renewing_ref_count > (uint32_t)request->ref->needs_renewal;
    if (is_renewed_by_outer_call)
        return max_i64(call->options.lease, call->options.at_least);
    if (call->options.lease == LOCKED_RENEWED && call->options.at_most != 0)
        return call->options.at_most;
    return locked_call_get_ttl_ms(call);
}

/* The TTL to write for the request's grant, or 0. Restarts its at_most. Needs the shard's mutex. */
static int64_t prepare_extension(const struct lock_request *request, nanos now) {
    const struct call *call = request->call;
    struct grant *grant = request->ref->grant;
    if (request->state != REQUEST_REENTERED) {
        if (call->options.at_most != 0)
            grant->max_end = add_ms(now, call->options.at_most);
        return call->has_default_lease ? 0 : locked_call_get_ttl_ms(call);
    }
    int64_t ttl_ms = min_i64(get_reentry_ttl_ms(request), (grant->max_end - now) / MILLISECOND);
    /* With half a lease left, the renewal task has enough time to take over. */
    bool is_half_enough = request->ref->needs_renewal && call->options.at_least == 0;
    nanos needed_end = get_safe_lease_end(now, is_half_enough ? ttl_ms / 2 : ttl_ms);
    return needed_end > get_ttl_end(grant) ? ttl_ms : 0;
}

/* NULL if the request needs none. */
static struct command *create_extension(const struct lock_request *request, nanos now) {
    struct command *command = nullptr;
    if (request->ref == nullptr) {
        /* A rate limit's grant must count from when the body begins. */
        command = locked_create_request_command(request, STORE_RENEW, now);
    } else {
        struct grant *grant = request->ref->grant;
        lock_shard(grant->lock->shard);
        int64_t ttl_ms = prepare_extension(request, now);
        if (ttl_ms > 0)
            command = locked_create_lease_command(grant, STORE_RENEW, ttl_ms, now);
        locked_unlock_shard(grant->lock->shard);
        if (ttl_ms <= 0)
            return nullptr;
    }
    if (command == nullptr)
        locked_fail_no_memory(&request->call->error);
    return command;
}

static bool may_need_extension(const struct acquisition *acquisition,
                               const struct lock_request *request) {
    if (!has_grant(request) || request->needs_no_extension)
        return false;
    return request->state == REQUEST_REENTERED
               ? acquisition->next_index == acquisition->call->keys.count
               : request->round != acquisition->round;
}

struct store_request *locked_create_extensions(const struct acquisition *acquisition, nanos now) {
    const struct call *call = acquisition->call;
    struct store_request *requests = nullptr;
    for (size_t i = 0; i < call->keys.count; i++) {
        if (!may_need_extension(acquisition, &call->requests[i]))
            continue;
        struct command *command = create_extension(&call->requests[i], now);
        if (command != nullptr)
            push_command(&requests, command);
    }
    return requests;
}

bool locked_apply_extensions(struct call *call, struct store_request *requests, nanos now) {
    bool has_all_keys = true;
    for (struct command *command; (command = pop_command(&requests)) != nullptr;) {
        const struct store_result *result = &command->request.result;
        if (command->grant != nullptr) {
            lock_shard(command->grant->lock->shard);
            locked_apply_renewal(command, now);
            locked_unlock_shard(command->grant->lock->shard);
        } else if (result->outcome == STORE_REJECTED) {
            has_all_keys = false;
        }
        if (has_failed(result))
            call->error = result->error;
        locked_command_free(command);
    }
    return has_all_keys && call->error.status == LOCKED_OK;
}

nanos locked_get_extension_time(const struct acquisition *acquisition, nanos now) {
    const struct call *call = acquisition->call;
    nanos due = NEVER;
    if (call->options.lease == LOCKED_RENEWED && call->options.at_most == 0)
        return due;
    nanos half_lease = locked_call_get_ttl_ms(call) * MILLISECOND / 2;
    for (size_t i = 0; i < acquisition->next_index; i++) {
        const struct lock_request *request = &call->requests[i];
        if (!has_created_grant(request) || !is_grant_live(request->ref->grant, now))
            continue;
        struct grant *grant = request->ref->grant;
        lock_shard(grant->lock->shard);
        due = min_i64(due, get_ttl_end(grant) - half_lease);
        locked_unlock_shard(grant->lock->shard);
    }
    return due;
}

static bool check_live(const struct lock_request *request, nanos now) {
    if (request->ref == nullptr || is_grant_live(request->ref->grant, now))
        return true;
    struct quoted_key key = locked_quote_key(get_user_key(request->key));
    if (request->state == REQUEST_REENTERED) {
        request->call->refused_key = request->key;
        return locked_fail(&request->call->error, LOCKED_LOST, LOST_BEFORE_REENTRY_FORMAT,
                           key.text);
    }
    return locked_fail_outage(&request->call->error,
                              "the lease of %s expired before the acquisition ended", key.text);
}

static void apply_options(const struct lock_request *request, nanos now) {
    const struct locked_options *options = &request->call->options;
    struct grant *grant = request->ref->grant;
    lock_shard(grant->lock->shard);
    locked_grant_enable_loss_report(grant);
    if (options->at_least != 0)
        grant->keep_until =
            max_i64(grant->keep_until, min_i64(add_ms(now, options->at_least), grant->max_end));
    if (options->at_least != 0 || options->fenced)
        grant->is_shareable = false;
    if (!has_created_grant(request) || !is_grant_live(grant, now))
        locked_schedule_renewal(grant, 0);
    locked_unlock_shard(grant->lock->shard);
}

bool locked_commit(struct call *call, nanos now) {
    for (size_t i = 0; i < call->keys.count; i++)
        if (!check_live(&call->requests[i], now))
            return false;
    for (size_t i = 0; call->kind->has_lease && i < call->keys.count; i++) {
        const struct lock_request *request = &call->requests[i];
        if (!request->needs_no_extension)
            apply_options(request, now);
        request->ref->entered_at = now;
        DL_APPEND(call->owner->refs, request->ref);
    }
    return true;
}
