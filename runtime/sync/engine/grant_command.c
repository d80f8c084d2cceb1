#include "sync/engine/grant_command.h"

#include "sync/engine/renewal_schedule.h"

struct command *locked_create_grant_command(struct grant *grant, enum store_operation operation,
                                            nanos now) {
    struct command *command =
        locked_command_create(get_grant_session(grant), operation, grant->kind->id,
                              get_lock_name(grant->lock), grant->serial);
    if (command == nullptr)
        return nullptr;
    command->grant = grant;
    command->exit_count = grant->confirmation.exit_count;
    command->created_at = now;
    command->request.parameters.handle = grant->handle;
    command->request.parameters.ignored_servers = grant->copies.unconfirmed_servers;
    command->request.parameters.blocks_readers =
        operation == STORE_RELEASE && grant->may_block_readers && grant->keep_until <= now;
    if (grant->kind->id == STORE_LIMIT) {
        command->request.parameters.limit = grant->limit;
        command->request.parameters.amount = grant->cost;
    }
    return command;
}

struct command *locked_create_lease_command(struct grant *grant, enum store_operation operation,
                                            int64_t ttl_ms, nanos now) {
    struct command *command = locked_create_grant_command(grant, operation, now);
    if (command == nullptr)
        return nullptr;
    struct store_parameters *parameters = &command->request.parameters;
    parameters->ttl_ms = max_i64(min_i64(ttl_ms, (grant->max_end - now) / MILLISECOND), 1);
    if (operation == STORE_RESTORE)
        parameters->waiter_ttl_ms = get_conflict_ttl_ms(command);
    return command;
}

static void mark_present(struct grant *grant, uint64_t server_run_id, uint32_t exit_count) {
    if (grant->lease_state == LEASE_INTACT && exit_count > grant->confirmation.confirmed_count)
        grant->confirmation.confirmed_count = exit_count;
    if (grant->lease_state == LEASE_MISSING || server_run_id == 0)
        return;
    bool has_moved = is_other_server(grant->server_run_id, server_run_id);
    grant->server_run_id = server_run_id;
    /* A snapshot or a replica may have the key without its latest renewal. */
    if (has_moved) {
        grant->needs_extension = true;
        locked_schedule_renewal(grant, 0);
    }
}

static void mark_missing(struct grant *grant, const struct store_result *result, nanos now) {
    if (grant->lease_state == LEASE_MISSING)
        return;
    nanos lease_end = locked_grant_get_lease_end(grant, now);
    bool is_body_running = grant->loss_report != LOSS_REPORT_NOT_NEEDED && grant->refs != nullptr;
    /* The TTL from a snapshot may end before the extension arrives. */
    bool is_server_replaced =
        is_other_server(grant->server_run_id, result->server_run_id) || grant->needs_extension;
    /* A minority of a quorum may never have had the key, so its rejection shows no deletion. */
    bool was_deleted = !is_server_replaced && !result->is_minority_rejection;
    if (!is_body_running || lease_end == 0 || was_deleted) {
        locked_grant_mark_lost(grant, LOSS_REMOVED);
        return;
    }
    grant->restored_until = lease_end;
    grant->copies = (struct copy_state){};
    grant->needs_copies = false;
    locked_grant_set_lease_state(grant, LEASE_MISSING);
    locked_grant_report_loss(grant, grant->refs->metrics,
                             is_server_replaced ? LOSS_SERVER_REPLACED : LOSS_NO_MAJORITY);
    locked_schedule_renewal(grant, 0);
}

bool locked_apply_presence(const struct command *command, nanos now) {
    const struct store_result *result = &command->request.result;
    struct grant *grant = command->grant;
    if (has_failed(result) || command->request.kind != grant->kind->id)
        return false; /* no answer, or one about the grant before its downgrade */
    /* Until a quorum has all copies again, its latest restart may still cost the majority. */
    bool lacks_copies = (result->rejecting_servers | grant->copies.unconfirmed_servers) != 0;
    if (result->outcome == STORE_ACCEPTED)
        mark_present(grant, lacks_copies ? 0 : result->server_run_id, command->exit_count);
    else
        mark_missing(grant, result, now);
    return result->outcome == STORE_ACCEPTED;
}

/* exit() may have lowered `max_end`, and the TTL in the store, since the command was sent. */
static nanos get_extended_lease_end(const struct command *command) {
    return min_i64(get_granted_lease_end(command, command->request.parameters.ttl_ms),
                   command->grant->max_end);
}

void locked_apply_renewal(const struct command *command, nanos now) {
    nanos lease_end = get_extended_lease_end(command);
    if (locked_apply_presence(command, now) && !locked_grant_extend(command->grant, lease_end, now))
        locked_grant_mark_lost(command->grant, LOSS_EXPIRED);
    if (command->request.result.outcome == STORE_ACCEPTED)
        apply_session_lease(command->grant, command);
}

void locked_apply_restoration(const struct command *command) {
    const struct store_result *result = &command->request.result;
    struct grant *grant = command->grant;
    grant->has_stray_request |=
        result->outcome == STORE_UNKNOWN || result->is_partial || result->was_resent;
    if (has_failed(result) || grant->lease_state != LEASE_MISSING ||
        command->request.parameters.target_servers != 0)
        return;
    /* After a rejection the store keeps the name locked, which excludes callers just as well. */
    grant->restored_until = max_i64(grant->restored_until, get_extended_lease_end(command));
    if (result->outcome == STORE_REJECTED)
        return;
    locked_grant_set_lease_state(grant, LEASE_RESTORED);
    grant->server_run_id = result->server_run_id;
    grant->needs_extension = false;
    /* A minority of a quorum may have rejected it, or a stray copy may yet be rejected. */
    grant->may_block_readers &= result->accepting_servers != 0 || grant->has_stray_request;
}
