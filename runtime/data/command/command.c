#include "data/command/command.h"

#include <assert.h>
#include <stdlib.h>

#include <hiredis/hiredis.h>
#include <locked/options.h>

#include "core/thread.h"

/* The most requests in flight. It bounds a bulk call's buffers, and how long it delays other calls.
 */
#define BATCH_SIZE 128
#define STACK_BATCH_SIZE 2

static thread_local bool is_last_write_uncertain;

bool locked_write_uncertain(void) {
    return is_last_write_uncertain;
}

const char *locked_data_validate_name(const char *name) {
    if (!name || !*name)
        return "a name is NULL or empty";
    return strlen(name) > LOCKED_MAX_KEY_SIZE ? "a name is longer than LOCKED_MAX_KEY_SIZE"
                                              : nullptr;
}

const char *locked_data_validate_bytes(struct locked_bytes bytes) {
    if (!bytes.data && bytes.size != 0)
        return "an argument's data is NULL";
    return bytes.size > LOCKED_MAX_VALUE_SIZE ? "an argument is larger than LOCKED_MAX_VALUE_SIZE"
                                              : nullptr;
}

const char *locked_data_validate_array(const void *items, size_t count) {
    if (!items && count != 0)
        return "an array is NULL";
    return count > LOCKED_MAX_BULK ? "there are more than LOCKED_MAX_BULK elements" : nullptr;
}

const char *locked_data_validate_ttl(int64_t ttl_ms) {
    return ttl_ms == LOCKED_NO_TTL || (ttl_ms > 0 && ttl_ms <= MAX_DATA_DURATION_MS)
               ? nullptr
               : "ttl_ms must be LOCKED_NO_TTL, or from 1 ms to 100 years";
}

const char *locked_data_validate_bucket_ttl(int64_t ttl_ms) {
    return ttl_ms == LOCKED_KEEP_TTL ? nullptr : locked_data_validate_ttl(ttl_ms);
}

bool locked_data_check(struct data_call *call, struct locked_object object, const char *reason) {
    if (!reason)
        return true;
    if (!object.name)
        return locked_fail(&call->error, LOCKED_INVALID, "%s", reason);
    return locked_fail(&call->error, LOCKED_INVALID, "%s: %s",
                       locked_quote_key(to_bytes(object.name)).text, reason);
}

static const struct {
    const char *name;
    bool needs_direct_connection; /* it uses commands that a proxy does not forward */
} data_types[] = {
    [DATA_ANY_OBJECT] = {"a data object", false},
    [DATA_ATOMIC] = {"an atomic long", false},
    [DATA_BITSET] = {"a bit set", false},
    [DATA_BLOCKING_QUEUE] = {"a blocking queue", true},
    [DATA_BLOOM_FILTER] = {"a Bloom filter", false},
    [DATA_BUCKET] = {"a bucket", false},
    [DATA_CACHE] = {"the cache", false},
    [DATA_DELAYED_QUEUE] = {"a delayed queue", false},
    [DATA_GEO] = {"a geo index", false},
    [DATA_IDEMPOTENCY] = {"IDEMPOTENT", false},
    [DATA_LIST] = {"a list", false},
    [DATA_LOCAL_MAP] = {"a locally cached map", true},
    [DATA_MAP] = {"a map", false},
    [DATA_QUEUE] = {"a queue", false},
    [DATA_SET] = {"a set", false},
    [DATA_SORTED_SET] = {"a sorted set", false},
    [DATA_TOPIC] = {"a topic", true},
    [DATA_TRANSACTION] = {"a transaction", true},
};

static bool check_supported(enum data_type type, const struct settings *settings,
                            struct error *error) {
    const char *name = data_types[type].name;
    if (settings->store_type == STORE_MEMORY && (type == DATA_CACHE || type == DATA_IDEMPOTENCY))
        return true;
    if (settings->store_type != STORE_REDIS)
        return locked_fail(error, LOCKED_INVALID, "%s is not available with %s; use a Redis client",
                           name, locked_get_store_name(settings->store_type));
    if (settings->topology == TOPOLOGY_QUORUM)
        return locked_fail(error, LOCKED_INVALID,
                           "%s is not available with topology=quorum, whose servers share no data; "
                           "use a separate client",
                           name);
    if (settings->topology == TOPOLOGY_PROXY && data_types[type].needs_direct_connection)
        return locked_fail(error, LOCKED_INVALID, "%s is not available with topology=proxy", name);
    return true;
}

bool locked_data_begin(struct data_call *call, enum data_type type, struct locked_client *client) {
    assert(call->session == nullptr);
    call->cancel_state = disable_cancellation();
    call->session = locked_session_acquire(client, &call->error);
    if (call->session == nullptr) {
        restore_cancellation(call->cancel_state);
        return false;
    }
    return check_supported(type, locked_session_get_settings(call->session), &call->error);
}

void locked_data_release_session(struct data_call *call) {
    if (!call->session)
        return;
    locked_session_release(call->session);
    call->session = nullptr;
    restore_cancellation(call->cancel_state);
}

enum locked_status locked_data_end(struct data_call *call) {
    locked_data_release_session(call);
    is_last_write_uncertain = call->uncertain;
    return locked_report_error(&call->error);
}

enum locked_status locked_data_succeed(void) {
    is_last_write_uncertain = false;
    return locked_report_status(LOCKED_OK);
}

enum locked_status locked_data_refuse(struct locked_object object, const char *reason) {
    struct data_call call = {};
    locked_data_check(&call, object, reason);
    return locked_data_end(&call);
}

enum locked_status locked_data_fail_no_memory(void) {
    struct data_call call = {};
    locked_fail_no_memory(&call.error);
    return locked_data_end(&call);
}

enum locked_status locked_data_fail_unexpected_reply(void) {
    struct data_call call = {};
    locked_fail(&call.error, LOCKED_UNAVAILABLE, MESSAGE_UNEXPECTED_REPLY);
    return locked_data_end(&call);
}

nanos locked_data_get_deadline(const struct data_call *call) {
    return add_ms(read_clock(), locked_session_get_settings(call->session)->timeout_ms);
}

const char *locked_data_validate_step(const struct data_step *step) {
    const char *reason = locked_data_validate_name(step->object.name);
    if (!reason)
        reason = step->command.refusal_reason;
    if (!reason && step->result.is_required && !step->result.out)
        reason = MESSAGE_NULL_RESULT;
    for (size_t i = 0; !reason && i < step->command.arg_count; i++)
        reason = locked_data_validate_bytes(step->command.args[i]);
    return reason;
}

/* The message for an error that the stored data causes, or NULL for any other error. */
static const char *describe_data_error(enum error_code code) {
    switch (code) {
    case ERROR_WRONG_TYPE:
        return MESSAGE_WRONG_TYPE;
    case ERROR_NOT_AN_INTEGER:
        return MESSAGE_NOT_AN_INTEGER;
    case ERROR_OVERFLOW:
        return MESSAGE_OVERFLOW;
    case ERROR_INDEX_OUT_OF_RANGE:
        return "the index is outside the list";
    case ERROR_NO_SUCH_KEY:
        return "the index is outside the list, which is empty";
    case ERROR_NAN_RESULT:
        return "the score would be NaN";
    default:
        return nullptr;
    }
}

static void record_failure(struct data_call *call, const struct data_step *step,
                           const struct error *cause) {
    const char *data_error = describe_data_error(cause->code);
    if (data_error || cause->status == LOCKED_INVALID) {
        locked_data_check(call, step->object, data_error ? data_error : cause->text);
        return;
    }
    locked_fail(&call->error, cause->status, "%s: %s%s",
                locked_quote_key(to_bytes(step->object.name)).text,
                call->uncertain ? "the write may or may not have been applied: " : "", cause->text);
    call->error.transient = cause->transient;
}

bool locked_data_handle_reply(struct data_call *call, const struct data_step *step,
                              struct redis_request *request) {
    bool failed = request->error.status != LOCKED_OK;
    call->uncertain |= failed && request->uncertain && step->command.is_write;
    call->redirected |= request_was_redirected(request);
    bool has_no_error = call->error.status == LOCKED_OK;
    if (has_no_error && failed)
        record_failure(call, step, &request->error);
    else if (has_no_error && !locked_result_store(&step->result, request))
        locked_fail(
            &call->error, step->result.mismatch_reason ? LOCKED_INVALID : LOCKED_UNAVAILABLE,
            "%s: %s", locked_quote_key(to_bytes(step->object.name)).text,
            step->result.mismatch_reason ? step->result.mismatch_reason : MESSAGE_UNEXPECTED_REPLY);
    freeReplyObject(request->reply);
    return call->error.status == LOCKED_OK;
}

void locked_data_build_request(struct pending_command *pending, const struct data_step *step) {
    const struct data_command *command = &step->command;
    pending->key = to_bytes(step->object.name);
    if (!command->script)
        command->args[1] = pending->key;
    bool needs_replicas = command->is_write && !command->skips_replicas;
    pending->request = (struct redis_request){
        .script = command->script,
        .keys = command->keys ? command->keys : &pending->key,
        .key_count = command->keys ? command->key_count : 1,
        .args = command->args,
        .arg_count = command->arg_count,
        .flags =
            (command->is_write && !command->is_idempotent ? 0U : REQUEST_IDEMPOTENT) |
            (needs_replicas ? REQUEST_REPLICATED | REQUEST_SIGNED_RESULT | REQUEST_NEW_DATA : 0U) |
            (step->result.decode ? REQUEST_RAW_REPLY : 0U) | REQUEST_DATA,
    };
}

/* True if Redis ran one of the writes. */
static bool send_batch(struct data_call *call, const struct data_step *steps, size_t count,
                       struct pending_command *commands) {
    assert(count <= BATCH_SIZE);
    struct redis_request *requests[BATCH_SIZE];
    for (size_t i = 0; i < count; i++) {
        locked_data_build_request(&commands[i], &steps[i]);
        requests[i] = &commands[i].request;
    }
    locked_redis_call(locked_session_get_redis(call->session), requests, count,
                      locked_data_get_deadline(call));
    bool has_written = false;
    for (size_t i = 0; i < count; i++) {
        has_written |= steps[i].command.is_write && requests[i]->error.status == LOCKED_OK;
        locked_data_handle_reply(call, &steps[i], requests[i]);
    }
    return has_written;
}

static void clear_results(const struct data_step *steps, size_t count) {
    for (size_t i = 0; i < count; i++)
        locked_result_clear(&steps[i].result);
}

bool locked_data_send(struct data_call *call, const struct data_step *steps, size_t count) {
    clear_results(steps, count);
    for (size_t i = 0; i < count; i++)
        if (!locked_data_check(call, steps[i].object, locked_data_validate_step(&steps[i])))
            return false;
    struct pending_command stack_commands[STACK_BATCH_SIZE];
    struct pending_command *commands =
        count <= COUNT_OF(stack_commands) ? stack_commands : malloc(BATCH_SIZE * sizeof *commands);
    if (!commands)
        return locked_fail_no_memory(&call->error);
    bool has_written = false;
    for (size_t sent_count = 0; sent_count < count && call->error.status == LOCKED_OK;
         sent_count += BATCH_SIZE)
        has_written |=
            send_batch(call, steps + sent_count,
                       count - sent_count < BATCH_SIZE ? count - sent_count : BATCH_SIZE, commands);
    if (commands != stack_commands)
        free(commands);
    if (call->error.status == LOCKED_OK)
        return true;
    call->uncertain |= has_written && call->error.status != LOCKED_INVALID;
    for (size_t i = 0; i < count; i++)
        locked_result_discard(&steps[i].result);
    return false;
}

enum locked_status locked_data_run_all(enum data_type type, const struct data_step *steps,
                                       size_t count) {
    struct data_call call = {};
    if (locked_data_begin(&call, type, steps[0].object.client))
        locked_data_send(&call, steps, count);
    else
        clear_results(steps, count);
    return locked_data_end(&call);
}

enum locked_status locked_data_run(enum data_type type, struct locked_object object,
                                   struct data_command command, struct data_result result) {
    return locked_data_run_all(type, &(struct data_step){object, command, result}, 1);
}
