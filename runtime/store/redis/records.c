#include "store/redis/records.h"

#include <hiredis/hiredis.h>

#include "redis/protocol/hash_slot.h"
#include "store/holder_record.h"
#include "store/wait_record.h"
#include "store_scripts.h"

/* A proxy routes by the first key, so it must be the first key of the kind's acquisition. With a
 * stray brace in the name, another key could be routed to another server. */
static void add_routing_key(struct script_call *call) {
    locked_script_call_add_key(call,
                               call->request->kind == STORE_LIMIT ? HELD_PERMITS_TEMPLATE : "%N");
}

/* The keys that lib/record.lua expects. */
static void begin_call(struct script_call *call, const struct redis_script *script, unsigned flags,
                       const char *records_template) {
    set_script(call, script, REQUEST_IDEMPOTENT | flags);
    add_routing_key(call);
    locked_script_call_add_key(call, records_template);
    locked_script_call_add_key(call, "%N");
    locked_script_call_add_key(call, HELD_PERMITS_TEMPLATE);
}

static const char *get_holder_template(const struct script_call *call) {
    return is_lock_kind(call->request->kind) ? "%O" : "%P";
}

/* A command with one key, which a slot's migration cannot delay, unless the name has a stray brace.
 */
static void encode_removal(struct script_call *call, const char *records_template,
                           const char *field_template) {
    set_script(call, nullptr, REQUEST_IDEMPOTENT);
    locked_script_call_add_key(call, records_template);
    if (locked_redis_get_slot(call->argv[0]) == locked_redis_get_slot(call->request->name)) {
        locked_script_call_add_borrowed(call, to_bytes("HDEL"));
        locked_script_call_add_borrowed(call, call->argv[0]);
    } else {
        locked_script_call_init(call->store, call->request, call->has_slots);
        begin_call(call, &locked_record_remove_lua, 0, records_template);
    }
    locked_script_call_add_argument(call, field_template);
}

static void encode_put_holder(struct script_call *call) {
    begin_call(call, &locked_holder_put_lua, 0, HOLDER_RECORDS_TEMPLATE);
    locked_script_call_add_argument(call, get_holder_template(call));
    locked_script_call_add_integer(call, call->request->parameters.age_ms);
    locked_script_call_add_argument(call, "%C");
    locked_script_call_add_borrowed(call, call->request->parameters.record);
}

static void encode_put_wait(struct script_call *call) {
    const struct store_parameters *parameters = &call->request->parameters;
    begin_call(call, &locked_wait_put_lua, 0, WAIT_RECORDS_TEMPLATE);
    locked_script_call_add_argument(call,
                                    parameters->blocks_readers ? "" : get_holder_template(call));
    locked_script_call_add_argument(call, WAIT_FIELD_TEMPLATE);
    locked_script_call_add_integer(call, parameters->ttl_ms);
    locked_script_call_add_borrowed(call, parameters->record);
}

void locked_encode_record_request(struct script_call *call) {
    switch (call->request->operation) {
    case STORE_PUT_HOLDER:
        encode_put_holder(call);
        break;
    case STORE_REMOVE_HOLDER:
        encode_removal(call, HOLDER_RECORDS_TEMPLATE, get_holder_template(call));
        break;
    case STORE_GET_HOLDER:
        begin_call(call, &locked_holder_get_lua, REQUEST_RAW_REPLY, HOLDER_RECORDS_TEMPLATE);
        locked_script_call_add_key(call, READER_DEADLINES_TEMPLATE);
        break;
    case STORE_PUT_WAIT:
        encode_put_wait(call);
        break;
    case STORE_REMOVE_WAIT:
        encode_removal(call, WAIT_RECORDS_TEMPLATE, WAIT_FIELD_TEMPLATE);
        break;
    default:
        begin_call(call, &locked_wait_list_lua, REQUEST_RAW_REPLY, WAIT_RECORDS_TEMPLATE);
        locked_script_call_add_integer(call, call->request->parameters.limit);
    }
}

static struct locked_bytes get_text(const redisReply *reply) {
    return reply->type == REDIS_REPLY_STRING ? (struct locked_bytes){reply->str, reply->len}
                                             : to_bytes("");
}

void locked_decode_holder(struct locked_bytes id, struct redisReply *const *record,
                          struct locked_holder *holder) {
    struct locked_bytes client_id = get_text(record[1]);
    *holder = (struct locked_holder){.age_ms = record[0]->integer};
    copy_record_field(id, holder->id, sizeof holder->id);
    locked_decode_client_id(client_id.size > 0 ? client_id : id, holder);
    decode_holder_record(get_text(record[2]), holder);
}

static bool decode_holder_reply(const redisReply *reply, struct locked_holder *holder,
                                struct error *error) {
    if (reply->elements != 5)
        return locked_fail(error, LOCKED_UNAVAILABLE, "Redis sent an unexpected reply");
    redisReply **fields = reply->element;
    locked_decode_holder(get_text(fields[1]), fields + 2, holder);
    holder->count = fields[0]->integer;
    return true;
}

static bool decode_wait_records(const redisReply *reply, struct store_result *result) {
    for (size_t i = 0; i < reply->elements; i++) {
        if (!push_wait_record(&result->wait_records, get_text(reply->element[i]))) {
            free_wait_records(&result->wait_records);
            return locked_fail_no_memory(&result->error);
        }
    }
    return true;
}

void locked_decode_record_reply(const struct script_call *call, struct store_result *result) {
    const struct store_request *request = call->request;
    redisReply *reply = call->redis_request.reply;
    bool is_decoded = request->operation == STORE_GET_HOLDER
                          ? decode_holder_reply(reply, request->parameters.holder, &result->error)
                          : decode_wait_records(reply, result);
    result->outcome = is_decoded ? STORE_ACCEPTED : STORE_NOT_APPLIED;
    freeReplyObject(reply);
}
