/* The public calls for concurrency limits and rate limits. */
#include <locked/limit.h>

#include "sync/api/call.h"
#include "sync/context/thread_state.h"

enum locked_status locked_limit_enter(const char *key, const struct locked_options *options) {
    return locked_acquire_keys(&locked_kinds[STORE_LIMIT], &key, 1, options);
}

enum locked_status locked_limit_leave(const char *key, const struct locked_options *options) {
    struct call *call = locked_call_begin(&locked_kinds[STORE_LIMIT], options);
    if (call == nullptr)
        return locked_last_status();
    locked_keys_add_strings(&call->keys, &key, 1, &call->error);
    return locked_call_unlock(call, false);
}

enum locked_status locked_throttle(const char *key, const struct locked_options *options) {
    return locked_acquire_keys(&locked_kinds[STORE_RATE], &key, 1, options);
}

int64_t locked_retry_after(void) {
    return locked_get_thread()->retry_after_ms;
}
