/* Script calls for Redisson's RLock, fair lock and RReadWriteLock. All of them keep their holders
 * as fields of one hash. A reader also has a key whose TTL is its own lease. */
#include <assert.h>

#include "store/redis/request_encoder.h"
#include "store_scripts.h"

static void add_holder_field(struct script_call *call) {
    locked_script_call_add_argument(call, call->request->kind == STORE_WRITE ? WRITER_FIELD_TEMPLATE
                                                                             : "%O");
}

static void add_kept_field(struct script_call *call) {
    locked_script_call_add_argument(call, call->request->kind == STORE_WRITE
                                              ? WRITER_FIELD_TEMPLATE KEPT_SUFFIX
                                              : "%O" KEPT_SUFFIX);
}

static void begin_call(struct script_call *call, const struct redis_script *script,
                       unsigned flags) {
    set_script(call, script, flags);
    locked_script_call_add_key(call, "%N");
}

/* Only a request that blocks readers names the key for that. So an uncontended lock has one key. */
static void add_waiting_writer_key(struct script_call *call) {
    if (call->request->parameters.blocks_readers)
        locked_script_call_add_key(call, WAITING_WRITER_TEMPLATE);
}

static int64_t get_keep_ms(const struct store_request *request) {
    return request->operation == STORE_RELEASE ? request->parameters.keep_ms : 0;
}

static void encode_exclusive_acquire(struct script_call *call) {
    const struct store_request *request = call->request;
    begin_call(call,
               request->kind == STORE_WRITE ? &locked_write_acquire_lua : &locked_lock_acquire_lua,
               GRANT_FLAGS);
    add_waiting_writer_key(call);
    add_holder_field(call);
    locked_script_call_add_integer(call, request->parameters.ttl_ms);
    if (request->parameters.blocks_readers)
        locked_script_call_add_integer(call, request->parameters.waiter_ttl_ms);
}

/* HDEL of the holder's field checks the owner by itself, so no script is needed. */
static void enable_hdel_fast_path(struct script_call *call) {
    struct redis_request *request = &call->redis_request;
    call->fast_path = (struct fast_path){{to_bytes("HDEL"), request->keys[0], request->args[0]},
                                         .channel = request->args[1],
                                         .message = to_bytes("0")};
    request->fast_path = &call->fast_path;
}

static void encode_exclusive_release(struct script_call *call) {
    const struct store_request *request = call->request;
    bool is_write = request->kind == STORE_WRITE;
    begin_call(call, is_write ? &locked_write_release_lua : &locked_lock_release_lua,
               REQUEST_IDEMPOTENT);
    add_waiting_writer_key(call);
    add_holder_field(call);
    locked_script_call_add_argument(call,
                                    is_write ? READ_WRITE_CHANNEL_TEMPLATE : LOCK_CHANNEL_TEMPLATE);
    if (get_keep_ms(request) != 0)
        locked_script_call_add_integer(call, get_keep_ms(request));
    else if (!is_write && request->operation == STORE_RELEASE &&
             !request->parameters.blocks_readers)
        enable_hdel_fast_path(call);
}

/* The keys and arguments that lib/queued_lock.lua expects. */
static void begin_queued_call(struct script_call *call, const struct redis_script *script,
                              unsigned flags) {
    begin_call(call, script, flags);
    locked_script_call_add_key(call, CLIENT_QUEUE_TEMPLATE);
    locked_script_call_add_key(call, OPEN_TURN_TEMPLATE);
    add_waiting_writer_key(call);
    add_holder_field(call);
    locked_script_call_add_argument(call, QUEUE_CHANNEL_TEMPLATE);
    locked_script_call_add_argument(call, LOCK_CHANNEL_TEMPLATE);
    locked_script_call_add_argument(call, READ_WRITE_CHANNEL_TEMPLATE);
}

static void encode_queued_acquire(struct script_call *call) {
    begin_queued_call(call, &locked_queued_lock_acquire_lua, GRANT_FLAGS);
    locked_script_call_add_integer(call, call->request->parameters.ttl_ms);
    locked_script_call_add_integer(call, call->request->parameters.waiter_ttl_ms);
}

static void encode_queued_release(struct script_call *call) {
    begin_queued_call(call, &locked_queued_lock_release_lua, REQUEST_IDEMPOTENT);
    locked_script_call_add_integer(call, leaves_client_queue(call->request));
}

static void encode_exclusive_renew(struct script_call *call) {
    begin_call(call, &locked_lock_renew_lua, GRANT_FLAGS);
    add_holder_field(call);
    locked_script_call_add_integer(call, call->request->parameters.ttl_ms);
}

static void add_queue_keys(struct script_call *call) {
    locked_script_call_add_key(call, FAIR_QUEUE_TEMPLATE);
    locked_script_call_add_key(call, FAIR_DEADLINES_TEMPLATE);
    locked_script_call_add_key(call, FAIR_LIVENESS_TEMPLATE);
}

static void begin_fair_call(struct script_call *call, const struct redis_script *script,
                            unsigned flags) {
    begin_call(call, script, flags);
    add_queue_keys(call);
    add_waiting_writer_key(call);
    add_holder_field(call);
    locked_script_call_add_argument(call, LOCK_CHANNEL_TEMPLATE);
}

static void encode_fair_acquire(struct script_call *call) {
    begin_fair_call(call, &locked_fair_acquire_lua, GRANT_FLAGS);
    locked_script_call_add_integer(call, call->request->parameters.ttl_ms);
    locked_script_call_add_integer(call, call->request->parameters.waiter_ttl_ms);
    locked_script_call_add_integer(call, call->request->parameters.is_client_subscribed);
}

static void encode_fair_release(struct script_call *call) {
    const struct store_request *request = call->request;
    int64_t successor_ttl_ms =
        request->operation == STORE_RELEASE ? request->parameters.successor_ttl_ms : 0;
    begin_fair_call(call, &locked_fair_release_lua,
                    successor_ttl_ms != 0 ? GRANT_FLAGS : REQUEST_IDEMPOTENT);
    locked_script_call_add_integer(call, get_keep_ms(request));
    locked_script_call_add_integer(call, successor_ttl_ms);
}

static void begin_read_call(struct script_call *call, const struct redis_script *script,
                            unsigned flags) {
    begin_call(call, script, flags);
    locked_script_call_add_key(call, READER_LEASE_TEMPLATE);
    locked_script_call_add_key(call, READER_DEADLINES_TEMPLATE);
    if (call->request->operation == STORE_ACQUIRE)
        locked_script_call_add_key(call, WAITING_WRITER_TEMPLATE);
    add_holder_field(call);
}

static void encode_read_grant(struct script_call *call, const struct redis_script *script) {
    begin_read_call(call, script, GRANT_FLAGS);
    locked_script_call_add_integer(call, call->request->parameters.ttl_ms);
}

static void encode_read_release(struct script_call *call) {
    begin_read_call(call, &locked_read_release_lua, REQUEST_IDEMPOTENT);
    locked_script_call_add_argument(call, READ_WRITE_CHANNEL_TEMPLATE);
    locked_script_call_add_integer(call, get_keep_ms(call->request));
}

static void encode_downgrade(struct script_call *call) {
    assert(call->request->kind == STORE_READ);
    begin_read_call(call, &locked_downgrade_lua, REQUEST_IDEMPOTENT);
    locked_script_call_add_argument(call, READ_WRITE_CHANNEL_TEMPLATE);
}

static void encode_acquire(struct script_call *call) {
    const struct store_request *request = call->request;
    if (request->kind == STORE_READ)
        encode_read_grant(call, &locked_read_acquire_lua);
    else if (request->kind == STORE_FAIR)
        encode_fair_acquire(call);
    else if (uses_client_queue(call->request))
        encode_queued_acquire(call);
    else
        encode_exclusive_acquire(call);
}

static void encode_restore(struct script_call *call) {
    const struct store_request *request = call->request;
    if (request->kind == STORE_READ) {
        begin_call(call, &locked_read_restore_lua, GRANT_FLAGS);
        locked_script_call_add_key(call, READER_LEASE_TEMPLATE);
    } else {
        begin_call(call, &locked_lock_restore_lua, GRANT_FLAGS);
        locked_script_call_add_key(call, WAITING_WRITER_TEMPLATE);
    }
    locked_script_call_add_key(call, READER_DEADLINES_TEMPLATE);
    locked_script_call_add_key(call, RESTORING_LEASE_TEMPLATE);
    if (request->kind != STORE_READ && request->parameters.keep_ms != 0)
        add_kept_field(call);
    else
        add_holder_field(call);
    locked_script_call_add_integer(call, request->parameters.ttl_ms);
    locked_script_call_add_integer(call, request->parameters.waiter_ttl_ms);
    if (request->kind == STORE_WRITE) {
        locked_script_call_add_argument(call, "mode");
        locked_script_call_add_argument(call, "write");
    }
}

static void encode_release(struct script_call *call) {
    if (call->request->kind == STORE_READ)
        encode_read_release(call);
    else if (call->request->kind == STORE_FAIR)
        encode_fair_release(call);
    else if (uses_client_queue(call->request))
        encode_queued_release(call);
    else
        encode_exclusive_release(call);
}

static void encode_renew(struct script_call *call) {
    if (call->request->kind == STORE_READ)
        encode_read_grant(call, &locked_read_renew_lua);
    else
        encode_exclusive_renew(call);
}

static void encode_verify(struct script_call *call) {
    begin_call(call, &locked_lock_verify_lua, REQUEST_IDEMPOTENT);
    add_holder_field(call);
    if (call->request->kind == STORE_READ)
        locked_script_call_add_argument(call, WRITER_FIELD_TEMPLATE);
    else if (call->request->parameters.keep_ms != 0)
        add_kept_field(call);
}

static void encode_token_request(struct script_call *call) {
    const struct settings *settings = call->store->settings;
    bool increments = call->request->operation == STORE_DRAW_TOKEN;
    begin_call(call, &locked_fence_lua, GRANT_FLAGS);
    locked_script_call_add_key(call, TOKEN_COUNTER_TEMPLATE);
    add_holder_field(call);
    locked_script_call_add_integer(call, increments ? 0 : (int64_t)call->request->parameters.token);
    locked_script_call_add_integer(call, increments);
    /* Java would restart an expired counter at 1. */
    locked_script_call_add_integer(call, settings->java_peers ? 0 : settings->watchdog_ms);
}

static void encode_force_unlock(struct script_call *call) {
    /* Not idempotent: a second copy could remove the next holder. */
    begin_call(call, &locked_force_unlock_lua, 0);
    add_queue_keys(call);
    locked_script_call_add_key(call, HOLDER_RECORDS_TEMPLATE);
    locked_script_call_add_argument(call, LOCK_CHANNEL_TEMPLATE);
    locked_script_call_add_argument(call, READ_WRITE_CHANNEL_TEMPLATE);
    locked_script_call_add_integer(call, call->store->settings->prefix[0] != '\0');
}

void locked_encode_lock_request(struct script_call *call) {
    switch (call->request->operation) {
    case STORE_ACQUIRE:
        encode_acquire(call);
        break;
    case STORE_RESTORE:
        encode_restore(call);
        break;
    case STORE_RELEASE:
    case STORE_ROLL_BACK:
        encode_release(call);
        break;
    case STORE_RENEW:
        encode_renew(call);
        break;
    case STORE_VERIFY:
        encode_verify(call);
        break;
    case STORE_DOWNGRADE:
        encode_downgrade(call);
        break;
    case STORE_DRAW_TOKEN:
    case STORE_RAISE_TOKEN:
        encode_token_request(call);
        break;
    case STORE_GET_REMAINING:
        begin_call(call, &locked_lock_remaining_lua, REQUEST_IDEMPOTENT);
        break;
    case STORE_FORCE_UNLOCK:
        encode_force_unlock(call);
        break;
    default:
        assert(false && "the operation is not defined for locks");
    }
}
