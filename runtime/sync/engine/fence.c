#include "sync/engine/fence.h"

#include "sync/engine/grant_command.h"
#include "sync/engine/rollback.h"

struct command *locked_create_pipelined_draw(const struct call *call, nanos now) {
    if (!call->options.fenced || call->keys.count != 1)
        return nullptr;
    return locked_create_request_command(call->requests, STORE_DRAW_TOKEN, now);
}

void locked_apply_pipelined_draw(const struct call *call, struct command *command) {
    const struct lock_request *request = call->requests;
    const struct store_result *result = &command->request.result;
    /* A repeated attempt may have made a new grant, later than the token. */
    if (has_created_grant(request) && !request->history.was_repeated &&
        result->outcome == STORE_ACCEPTED)
        atomic_store(&request->ref->grant->token, result->token);
    locked_command_free(command);
}

static uint64_t get_highest_token(const struct call *call) {
    uint64_t highest = 0;
    for (size_t i = 0; i < call->keys.count; i++) {
        uint64_t token = atomic_load(&call->requests[i].ref->grant->token);
        highest = token > highest ? token : highest;
    }
    return highest;
}

struct store_request *locked_create_token_commands(struct call *call,
                                                   enum store_operation operation, nanos now) {
    uint64_t min_token = operation == STORE_DRAW_TOKEN ? 1 : get_highest_token(call);
    struct store_request *requests = nullptr;
    for (size_t i = 0; i < call->keys.count; i++) {
        struct grant *grant = call->requests[i].ref->grant;
        if (atomic_load(&grant->token) >= min_token)
            continue;
        lock_shard(grant->lock->shard);
        struct command *command = locked_create_grant_command(grant, operation, now);
        locked_unlock_shard(grant->lock->shard);
        if (command == nullptr) {
            locked_fail_no_memory(&call->error);
            break;
        }
        command->request.parameters.token = min_token;
        push_command(&requests, command);
    }
    return requests;
}

void locked_apply_token_commands(struct call *call, struct store_request *requests, nanos now) {
    for (struct command *command; (command = pop_command(&requests)) != nullptr;) {
        const struct store_result *result = &command->request.result;
        struct grant *grant = command->grant;
        if (has_failed(result)) {
            call->error = result->error;
        } else if (result->outcome == STORE_ACCEPTED) {
            atomic_store(&grant->token, result->token);
        } else {
            lock_shard(grant->lock->shard);
            locked_apply_presence(command, now);
            locked_unlock_shard(grant->lock->shard);
        }
        locked_command_free(command);
    }
}
