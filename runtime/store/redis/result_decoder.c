#include "store/redis/result_decoder.h"

#include "store/redis/records.h"

/* The reply of a lock with one holder that found readers, and was not asked to block new ones. */
#define REPLY_BLOCKED_BY_READERS (-1)

static void decode_failure(const struct script_call *call, struct store_result *result) {
    const struct redis_request *reply = &call->redis_request;
    const struct store_request *request = call->request;
    result->outcome = reply->uncertain || reply->resent ? STORE_UNKNOWN : STORE_NOT_APPLIED;
    result->grace_end = reply->not_before;
    if (reply->error.code == ERROR_CROSS_SLOT)
        locked_fail(&result->error, LOCKED_INVALID,
                    "the server's hashing policy maps the keys of %s named %s to several slots; "
                    "use its default policy, or a name with exactly one non-empty {tag}",
                    get_kind_description(request->kind), locked_quote_key(request->name).text);
    else
        locked_fail_for_key(&result->error, request->name, &reply->error);
}

/* `reply` is the available count or, if negative, minus the retry delay in milliseconds. */
static void decode_acquire(const struct store_request *request, int64_t reply,
                           struct store_result *result) {
    enum store_kind kind = request->kind;
    result->has_marker = kind == STORE_LATCH && reply % 2 != 0;
    if (reply >= 0) {
        result->available_count = reply;
        return;
    }
    if (kind == STORE_RATE) { /* the delay is multiplied by the cost, to carry the free units */
        result->available_count = -(reply % get_amount(request));
        reply /= get_amount(request);
    }
    result->retry_after_ms = -max_i64(reply, -STORE_FOREVER_MS);
    result->follows_subscribed_waiter = kind == STORE_FAIR && reply % 2 == 0;
    result->is_blocked_by_readers =
        reply == REPLY_BLOCKED_BY_READERS && is_lock_kind(kind) && kind != STORE_READ;
}

static void decode_release(const struct script_call *call, int64_t reply,
                           struct store_result *result) {
    if (call->request->kind == STORE_FAIR) {
        result->successor_serial = (uint64_t)reply;
    } else if (uses_client_queue(call->request)) {
        result->is_reserved = reply == 0;
        result->subscriber_count = max_i64(reply - 1, 0);
    } else {
        result->subscriber_count = reply;
    }
}

static void decode_accepted(const struct script_call *call, int64_t reply,
                            struct store_result *result) {
    switch (call->request->operation) {
    case STORE_RELEASE:
        decode_release(call, reply, result);
        break;
    case STORE_DRAW_TOKEN:
    case STORE_RAISE_TOKEN:
        result->token = (uint64_t)reply;
        break;
    case STORE_GET_REMAINING:
        result->remaining_ms = min_i64(reply, STORE_FOREVER_MS);
        break;
    case STORE_COUNTER_GET:
        result->count = reply;
        break;
    default:
        break;
    }
}

static void decode_reply(const struct script_call *call, struct store_result *result) {
    const struct store_request *request = call->request;
    int64_t reply = call->redis_request.integer;
    /* A negative reply is a rejection, except that Java can reduce a semaphore below 0. */
    bool is_accepted = reply >= 0 || request->operation == STORE_COUNTER_GET;
    result->outcome = is_accepted ? STORE_ACCEPTED : STORE_REJECTED;
    result->is_partial = !is_accepted && call->redis_request.uncertain;
    result->is_minority_rejection = call->redis_request.is_minority_rejection;
    result->is_tracked = call->redis_request.tracked;
    if (request->operation == STORE_ACQUIRE ||
        (request->operation == STORE_RENEW && request->kind == STORE_RATE))
        decode_acquire(request, reply, result);
    else if (is_accepted)
        decode_accepted(call, reply, result);
}

void locked_decode_result(const struct script_call *call) {
    struct store_result *result = &call->request->result;
    if (call->has_invalid_permit_id) {
        locked_fail(&result->error, LOCKED_INVALID, "permit->id is not 32 hexadecimal digits");
        mark_not_applied(result);
        return;
    }
    memset(result, 0, offsetof(struct store_result, error)); /* the error's text is large */
    result->error.status = LOCKED_OK;
    result->was_resent = call->redis_request.resent;
    result->accepting_servers = call->redis_request.accepting_servers;
    result->rejecting_servers = call->redis_request.rejecting_servers;
    result->server_run_id = call->redis_request.server_run_id;
    if (call->redis_request.error.status != LOCKED_OK)
        decode_failure(call, result);
    else if (call->redis_request.flags & REQUEST_RAW_REPLY)
        locked_decode_record_reply(call, result);
    else
        decode_reply(call, result);
}
