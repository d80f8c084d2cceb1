/* Script calls for Redisson's RRateLimiter: a sliding window on the server's clock. */
#include <assert.h>

#include "store/redis/request_encoder.h"
#include "store_scripts.h"

static void begin_call(struct script_call *call, const struct redis_script *script,
                       unsigned flags) {
    bool is_per_client = call->request->parameters.is_per_client;
    set_script(call, script, flags);
    locked_script_call_add_key(call, "%N");
    locked_script_call_add_key(call, is_per_client ? RATE_AVAILABLE_TEMPLATE ":%C"
                                                   : RATE_AVAILABLE_TEMPLATE);
    locked_script_call_add_key(call,
                               is_per_client ? RATE_GRANTS_TEMPLATE ":%C" : RATE_GRANTS_TEMPLATE);
    add_optional_key(call, is_per_client ? COUNTED_QUEUE_TEMPLATE ":%C" : COUNTED_QUEUE_TEMPLATE);
    locked_script_call_add_argument(call, "%P");
}

static void encode_acquire(struct script_call *call) {
    const struct store_request *request = call->request;
    begin_call(call, &locked_rate_acquire_lua, GRANT_FLAGS);
    locked_script_call_add_integer(call, request->parameters.limit);
    locked_script_call_add_integer(call, request->parameters.window_ms);
    locked_script_call_add_integer(call, request->parameters.is_per_client);
    if (has_queue_arguments(request))
        locked_script_call_add_integer(call, get_amount(request));
}

void locked_encode_rate_request(struct script_call *call) {
    const struct store_request *request = call->request;
    if (request->operation == STORE_ROLL_BACK) {
        begin_call(call, &locked_rate_roll_back_lua, REQUEST_IDEMPOTENT);
        locked_script_call_add_integer(call, get_amount(request));
    } else {
        assert(request->operation == STORE_ACQUIRE || request->operation == STORE_RENEW);
        encode_acquire(call);
    }
    locked_add_queue_arguments(call);
}
