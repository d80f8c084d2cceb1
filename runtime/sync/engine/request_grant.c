#include "sync/engine/request_grant.h"

#include <assert.h>

#include "sync/engine/handoff.h"
#include "sync/engine/holder_publication.h"
#include "sync/engine/overload.h"
#include "sync/engine/renewal_schedule.h"
#include "sync/table/wait_queue.h"

void locked_request_set_granted(const struct acquisition *acquisition, struct lock_request *request,
                                enum request_state state, nanos now) {
    assert(!has_grant(request) && state >= REQUEST_GRANTED);
    request->state = state;
    request->round = acquisition->round;
    request->history.may_be_in_client_queue = false;
    if (request->lock == nullptr)
        return; /* a re-entry */
    record_grant(request, now);
    locked_dequeue_waiter(request, now);
    locked_release_lock_state(request->lock);
    request->lock = nullptr;
}

bool locked_request_add_ref(const struct acquisition *acquisition, struct lock_request *request,
                            struct grant *grant, bool needs_renewal) {
    struct call *call = request->call;
    struct grant_ref *ref = locked_grant_add_ref(grant, call->owner, needs_renewal);
    if (ref == nullptr)
        return locked_fail_no_memory(&call->error);
    ref->metrics = call->metrics;
    ref->label = retain_label(call->label);
    ref->frame = call->frame;
    ref->stack_id = call->owner->stack_id;
    ref->call_number = acquisition->call_number & CALL_NUMBER_MASK;
    ref->mode = call->options.mode & 3U;
    ref->is_fenced = call->options.fenced;
    ref->has_async_release = call->options.release == LOCKED_RELEASE_ASYNC;
    ref->is_first_key = request == call->requests;
    request->ref = ref;
    return true;
}

void locked_request_fail_busy(const struct lock_request *request) {
    struct call *call = request->call;
    enum store_kind kind = call->kind->id;
    locked_fail(&call->error, LOCKED_BUSY, "%s, %s, is %s",
                locked_quote_key(get_user_key(request->key)).text, get_kind_description(kind),
                is_lock_kind(kind)    ? "held by another owner"
                : kind == STORE_LATCH ? "not yet at zero"
                                      : "exhausted");
}

void locked_request_take_offer(const struct acquisition *acquisition, struct lock_request *request,
                               nanos now) {
    struct grant *grant = request->lock->offered_grant;
    assert(grant->phase == PHASE_ACTIVE && grant->max_end == NEVER);
    if (!locked_request_add_ref(acquisition, request, grant, true))
        return;
    if (grant->kind->sharing != SHARING_READERS)
        request->lock->offered_grant = nullptr;
    locked_grant_enable_loss_report(grant);
    request->needs_no_extension = true;
    locked_request_set_granted(acquisition, request, REQUEST_HANDED_OFF, now);
}

bool locked_request_create_grant(const struct acquisition *acquisition,
                                 struct lock_request *request, struct grant_record record,
                                 nanos sent_at, nanos now) {
    struct call *call = request->call;
    struct lock_state *lock = request->lock;
    struct grant *grant =
        locked_grant_create(lock, call->kind, request->serial, record.lease_end, now);
    if (grant == nullptr)
        return locked_fail_no_memory(&call->error);
    if (!locked_request_add_ref(acquisition, request, grant,
                                call->options.lease == LOCKED_RENEWED)) {
        locked_grant_remove(grant);
        locked_session_release(call->session);
        return false;
    }
    if (call->options.at_most != 0)
        grant->max_end = add_ms(sent_at, call->options.at_most);
    if (call->kind->id == STORE_LIMIT) {
        grant->limit = (int32_t)call->options.permits;
        grant->cost = (int32_t)call->options.cost;
    }
    grant->is_shareable = can_share_grant(call);
    grant->server_run_id = record.server_run_id;
    grant->handle = record.handle;
    grant->verification_due = get_first_verification_time(now);
    grant->publication_due =
        call->session->store->keeps_holder_records ? get_first_publication_time(now) : NEVER;
    bool has_idle_offer = lock->offered_grant != nullptr && lock->offered_grant->refs == nullptr;
    if (grant->is_shareable && call->kind->sharing == SHARING_READERS && !has_idle_offer)
        lock->offered_grant = grant;
    locked_schedule_renewal(grant, 0);
    return true;
}
