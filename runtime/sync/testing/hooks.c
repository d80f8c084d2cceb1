#include "sync/testing/hooks.h"

#include "sync/table/lock_request.h"
#include "sync/testing/grant_control.h"
#include "sync/testing/history.h"
#include "sync/testing/injection.h"

struct lock_request *locked_apply_injection(struct call *call) {
    size_t key_index = 0;
    enum locked_status status = locked_take_injection(&call->keys, &key_index);
    if (status == LOCKED_OK)
        return nullptr;
    if (status == LOCKED_LOST && call->frame != nullptr && call->kind->has_lease) {
        call->has_default_lease = false; /* so that no other call shares the grant and its loss */
        return &call->requests[key_index];
    }
    locked_fail(&call->error, status, "locked_test_inject_status() injected %s for %s",
                locked_status_name(status),
                locked_quote_key(get_user_key(&call->keys.ids[key_index])).text);
    call->refused_key = &call->keys.ids[key_index];
    call->error.transient = status == LOCKED_UNAVAILABLE;
    return nullptr;
}

void locked_record_test_acquisition(const struct call *call,
                                    const struct lock_request *lost_request) {
    if (call->kind->has_lease || call->kind->id == STORE_RATE)
        for (size_t i = 0; i < call->keys.count; i++)
            locked_add_history_event(LOCKED_TEST_ACQUIRED, call->options.mode,
                                     get_user_key(&call->keys.ids[i]));
    if (lost_request == nullptr)
        return;
    struct grant *grant = lost_request->ref->grant;
    lock_shard(grant->lock->shard);
    locked_revoke_grant(grant);
    locked_unlock_shard(grant->lock->shard);
}
