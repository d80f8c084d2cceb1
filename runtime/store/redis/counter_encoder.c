/* Script calls for Redisson's RSemaphore, RPermitExpirableSemaphore and RCountDownLatch. Each is an
 * integer under the name. Leased permits, including those of LIMITED, are also in a sorted set. */
#include <assert.h>

#include "store/redis/request_encoder.h"
#include "store_scripts.h"

/* The permit that `parameters.permit_id` names, or else that of the request's owner id. */
static void add_permit_id(struct script_call *call) {
    const struct store_request *request = call->request;
    if (request->operation != STORE_PERMIT_RELEASE && request->operation != STORE_PERMIT_RENEW) {
        locked_script_call_add_argument(call, "%P");
        return;
    }
    unsigned char id[PERMIT_ID_SIZE];
    call->has_invalid_permit_id = !locked_parse_permit_id(request->parameters.permit_id, id);
    /* An empty id matches no permit, so the call is harmless if it is sent. */
    size_t size = call->has_invalid_permit_id ? 0 : sizeof id;
    locked_script_call_add_bytes(call, (struct locked_bytes){id, size});
}

/* For the scripts that the permit's id makes idempotent. */
static void begin_permit_call(struct script_call *call, const struct redis_script *script,
                              unsigned flags, bool has_queue_key) {
    set_script(call, script, flags);
    /* Client tracking follows the first key. */
    locked_script_call_add_key(call, HELD_PERMITS_TEMPLATE);
    locked_script_call_add_key(call, "%N");
    if (has_queue_key)
        add_optional_key(call, COUNTED_QUEUE_TEMPLATE);
    add_permit_id(call);
}

static void encode_permit_renew(struct script_call *call) {
    begin_permit_call(call, &locked_permit_renew_lua, GRANT_FLAGS, false);
    locked_script_call_add_integer(call, call->request->parameters.ttl_ms);
    locked_script_call_add_integer(call, get_amount(call->request));
}

/* A proxy routes by the first key, which is the name in every script of a semaphore. */
static void encode_permit_renew_by_id(struct script_call *call) {
    set_script(call, &locked_permit_renew_by_id_lua, GRANT_FLAGS);
    locked_script_call_add_key(call, "%N");
    locked_script_call_add_key(call, HELD_PERMITS_TEMPLATE);
    add_optional_key(call, HOLDER_RECORDS_TEMPLATE);
    add_permit_id(call);
    locked_script_call_add_integer(call, call->request->parameters.ttl_ms);
}

void locked_add_queue_arguments(struct script_call *call) {
    const struct store_request *request = call->request;
    bool is_leaving = request->operation == STORE_RELEASE || request->operation == STORE_ROLL_BACK;
    if (!is_leaving && has_queue_arguments(request)) {
        locked_script_call_add_integer(call, request->parameters.waiter_ttl_ms);
        locked_script_call_add_integer(call, request->parameters.overtakes_waiters);
    }
    if (is_leaving ? leaves_client_queue(request) : uses_client_queue(request))
        locked_script_call_add_argument(call, QUEUED_CLIENT_CHANNEL_TEMPLATE);
}

static void encode_limit_acquire(struct script_call *call) {
    const struct store_request *request = call->request;
    begin_permit_call(call, &locked_limit_acquire_lua, GRANT_FLAGS, true);
    locked_script_call_add_integer(call, request->parameters.ttl_ms);
    locked_script_call_add_integer(call, request->parameters.limit);
    if (get_amount(request) > 1 || has_queue_arguments(request))
        locked_script_call_add_integer(call, get_amount(request));
    locked_add_queue_arguments(call);
}

static void encode_limit_restore(struct script_call *call) {
    begin_permit_call(call, &locked_limit_restore_lua, GRANT_FLAGS, false);
    locked_script_call_add_integer(call, call->request->parameters.ttl_ms);
    locked_script_call_add_integer(call, call->request->parameters.limit);
    locked_script_call_add_integer(call, get_amount(call->request));
}

static void encode_limit_release(struct script_call *call) {
    const struct store_request *request = call->request;
    bool is_queued = uses_client_queue(request);
    bool is_kept = request->operation == STORE_RELEASE && request->parameters.keep_ms != 0;
    begin_permit_call(call,
                      is_queued ? &locked_queued_limit_release_lua : &locked_permit_release_lua,
                      REQUEST_IDEMPOTENT, is_queued);
    locked_script_call_add_argument(call, SEMAPHORE_CHANNEL_TEMPLATE);
    if (get_amount(request) > 1 || is_queued || is_kept)
        locked_script_call_add_integer(call, get_amount(request));
    if (is_queued || is_kept)
        locked_script_call_add_integer(call, is_queued ? request->parameters.limit
                                                       : request->parameters.keep_ms);
    locked_add_queue_arguments(call);
}

static void encode_limit_request(struct script_call *call) {
    switch (call->request->operation) {
    case STORE_ACQUIRE:
        encode_limit_acquire(call);
        break;
    case STORE_RESTORE:
        encode_limit_restore(call);
        break;
    case STORE_RELEASE:
    case STORE_ROLL_BACK:
        encode_limit_release(call);
        break;
    case STORE_RENEW:
        encode_permit_renew(call);
        break;
    case STORE_VERIFY:
        begin_permit_call(call, &locked_permit_verify_lua, REQUEST_IDEMPOTENT, false);
        break;
    default:
        assert(false && "the operation is not defined for STORE_LIMIT");
    }
}

static void add_operation_keys(struct script_call *call) {
    const struct store_request *request = call->request;
    enum store_operation operation = request->operation;
    bool is_administrative = operation == STORE_COUNTER_CREATE || operation == STORE_COUNTER_DELETE;
    if ((request->kind == STORE_PERMIT && operation != STORE_COUNTER_CREATE) ||
        operation == STORE_COUNTER_GET || operation == STORE_COUNTER_DELETE)
        locked_script_call_add_key(call, HELD_PERMITS_TEMPLATE);
    if (request->kind == STORE_LATCH || operation == STORE_COUNTER_GET)
        return;
    if (!is_administrative)
        add_optional_key(call, COUNTED_QUEUE_TEMPLATE);
    if (is_administrative || (request->kind == STORE_SEMAPHORE && uses_client_queue(request)))
        add_optional_key(call, CAPACITY_TEMPLATE);
    if ((operation == STORE_PERMIT_RELEASE && !request->parameters.has_no_holder_record) ||
        operation == STORE_COUNTER_DELETE)
        add_optional_key(call, HOLDER_RECORDS_TEMPLATE);
}

/* The keys and arguments that lib/counter.lua expects. A deduplication record in Redis makes these
 * scripts idempotent. */
static void begin_counter_call(struct script_call *call, const struct redis_script *script,
                               unsigned flags, int64_t amount) {
    const struct store_request *request = call->request;
    bool is_latch = request->kind == STORE_LATCH;
    set_script(call, script, flags);
    locked_script_call_add_key(call, "%N");
    locked_script_call_add_key(call, KIND_MARKER_TEMPLATE);
    locked_script_call_add_key(call, DEDUPLICATION_RECORD_TEMPLATE);
    add_operation_keys(call);
    locked_script_call_add_bytes(call, to_bytes(is_latch ? "latch" : "semaphore"));
    locked_script_call_add_integer(call, (int64_t)request->serial);
    locked_script_call_add_integer(
        call,
        get_record_ttl_ms(request->operation, get_deduplication_ttl_ms(call->store->settings)));
    locked_script_call_add_argument(call,
                                    is_latch ? LATCH_CHANNEL_TEMPLATE : SEMAPHORE_CHANNEL_TEMPLATE);
    locked_script_call_add_integer(call, amount);
}

static void encode_latch_await(struct script_call *call) {
    const struct store_request *request = call->request;
    uint64_t marker_serial = request->parameters.marker_serial;
    set_script(call, &locked_latch_await_lua, REQUEST_IDEMPOTENT);
    locked_script_call_add_key(call, "%N");
    locked_script_call_add_key(call, KIND_MARKER_TEMPLATE);
    if (marker_serial == 0 && request->parameters.waiter_ttl_ms == 0)
        return;
    locked_script_call_add_key(call, LATCH_MARKER_TEMPLATE);
    locked_script_call_add_integer(call, (int64_t)marker_serial);
    locked_script_call_add_integer(call, max_i64((int64_t)marker_serial, (int64_t)request->serial));
    locked_script_call_add_integer(call, get_deduplication_ttl_ms(call->store->settings));
}

static void encode_acquire(struct script_call *call) {
    const struct store_request *request = call->request;
    if (request->kind == STORE_SEMAPHORE) {
        begin_counter_call(call, &locked_semaphore_acquire_lua, GRANT_FLAGS,
                           request->parameters.amount);
    } else if (request->kind == STORE_PERMIT) {
        begin_counter_call(call, &locked_permit_acquire_lua, GRANT_FLAGS,
                           request->parameters.ttl_ms);
        add_permit_id(call);
    } else {
        encode_latch_await(call);
        return;
    }
    locked_add_queue_arguments(call);
    if (uses_client_queue(request) && request->parameters.withholds_nothing)
        locked_script_call_add_integer(call, 1);
}

static void encode_roll_back(struct script_call *call) {
    const struct store_request *request = call->request;
    assert(request->kind != STORE_LATCH);
    if (request->kind == STORE_SEMAPHORE) {
        begin_counter_call(call, &locked_semaphore_roll_back_lua, REQUEST_IDEMPOTENT,
                           request->parameters.amount);
    } else {
        begin_counter_call(call, &locked_permit_roll_back_lua, REQUEST_IDEMPOTENT, 0);
        add_permit_id(call);
    }
    locked_add_queue_arguments(call);
}

void locked_encode_counter_request(struct script_call *call) {
    const struct store_request *request = call->request;
    if (request->kind == STORE_LIMIT) {
        encode_limit_request(call);
        return;
    }
    switch (request->operation) {
    case STORE_ACQUIRE:
        encode_acquire(call);
        break;
    case STORE_ROLL_BACK:
        encode_roll_back(call);
        break;
    case STORE_COUNTER_CREATE:
        begin_counter_call(call, &locked_counter_init_lua, GRANT_FLAGS | REQUEST_NEW_DATA,
                           request->parameters.amount);
        break;
    case STORE_COUNTER_GET:
        begin_counter_call(call, &locked_counter_read_lua, REQUEST_IDEMPOTENT, 0);
        break;
    case STORE_COUNTER_ADD:
        begin_counter_call(call, &locked_semaphore_release_lua, GRANT_FLAGS,
                           request->parameters.amount);
        break;
    case STORE_COUNTER_DECREMENT:
        begin_counter_call(call, &locked_latch_count_down_lua, GRANT_FLAGS, 1);
        break;
    case STORE_COUNTER_DELETE:
        begin_counter_call(call, &locked_counter_delete_lua, GRANT_FLAGS, 0);
        break;
    case STORE_PERMIT_RELEASE:
        begin_counter_call(call, &locked_permit_release_by_id_lua, REQUEST_IDEMPOTENT, 0);
        add_permit_id(call);
        break;
    case STORE_PERMIT_RENEW:
        encode_permit_renew_by_id(call);
        break;
    default:
        assert(false && "the operation is not defined for semaphores and latches");
    }
}
