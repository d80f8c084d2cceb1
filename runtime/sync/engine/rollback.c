#include "sync/engine/rollback.h"

#include "sync/engine/retry_queue.h"

struct command *locked_create_request_command(const struct lock_request *request,
                                              enum store_operation operation, nanos now) {
    const struct call *call = request->call;
    const struct locked_options *options = &call->options;
    enum store_kind kind = call->kind->id;
    struct command *command = locked_command_create(call->session, operation, kind,
                                                    get_store_name(request->key), request->serial);
    if (command == nullptr)
        return nullptr;
    command->created_at = now;
    struct store_parameters *parameters = &command->request.parameters;
    parameters->ttl_ms = kind == STORE_PERMIT ? options->lease : locked_call_get_ttl_ms(call);
    parameters->limit = kind == STORE_RATE ? options->rate : options->permits;
    parameters->amount = kind == STORE_SEMAPHORE ? options->permits : get_cost(call->kind, options);
    parameters->window_ms = options->per;
    parameters->is_per_client = options->per_client;
    parameters->deduplication_id = call->deduplication_id;
    parameters->blocks_readers = request->history.blocks_readers;
    return command;
}

static bool needs_rollback(const struct lock_request *request) {
    const struct attempt_history *history = &request->history;
    if (has_created_grant(request) || request->call->kind->id == STORE_LATCH)
        return false;
    /* A request that was handed a grant may have made attempts under an owner id of its own. */
    return request->state == REQUEST_GRANTED || history->may_be_granted ||
           history->may_be_enqueued || history->may_be_in_client_queue ||
           history->has_stray_request;
}

struct command *locked_create_rollback(const struct lock_request *request, nanos now) {
    if (!needs_rollback(request))
        return nullptr;
    struct call *call = request->call;
    struct command *command = locked_create_request_command(request, STORE_ROLL_BACK, now);
    /* The rollback may be retried, so no later request may overwrite its deduplication record. */
    bool may_have_permits = request->state == REQUEST_GRANTED || request->history.may_be_granted ||
                            request->history.has_stray_request;
    if (call->kind->uses_deduplication && may_have_permits)
        call->deduplication_id = locked_allocate_deduplication_id();
    if (command == nullptr)
        return nullptr;
    command->retry.returns_permits = may_have_permits && call->kind->uses_deduplication &&
                                     (call->kind->id == STORE_SEMAPHORE || call->options.lease < 0);
    bool has_stray_request = request->history.has_stray_request;
    /* A sweep would keep removing the entry, which later calls of the client share. */
    command->request.parameters.uses_client_queue =
        request->history.may_be_in_client_queue && !has_stray_request;
    int64_t lease_ms = max_i64(locked_call_get_ttl_ms(call), call->session->settings->watchdog_ms);
    /* The lease of a stray request starts when the server reads it, which may be at any time. */
    command->retry.expires_at = has_stray_request ? NEVER : add_ms(now, lease_ms);
    /* With deduplication, the rollback itself makes the store reject the stray request. */
    if (has_stray_request && !call->kind->uses_deduplication)
        command->retry.sweep_start = now;
    return command;
}

void locked_sweep_grant(const struct grant *grant, nanos now) {
    struct command *command =
        locked_command_create(get_grant_session(grant), STORE_ROLL_BACK, grant->kind->id,
                              get_lock_name(grant->lock), grant->serial);
    if (command == nullptr)
        return;
    if (grant->kind->id == STORE_LIMIT)
        command->request.parameters.amount = grant->cost;
    command->request.parameters.blocks_readers = grant->may_block_readers;
    /* An earlier sweep would cut a reader's at_least short. */
    locked_add_sweep(command, max_i64(now, grant->keep_until));
}
