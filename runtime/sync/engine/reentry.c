#include "sync/engine/reentry.h"

#include "sync/engine/request_grant.h"

/* Whether the thread holds `grant` in a call that does not enclose this one, and excludes it. */
static bool has_conflicting_foreign_ref(const struct call *call, const struct grant *grant) {
    for (const struct grant_ref *ref = grant->refs; ref != nullptr; ref = ref->sibling) {
        bool are_readers = ref->mode == LOCKED_READ && call->options.mode == LOCKED_READ;
        if (ref->owner == call->owner && !is_enclosing_ref(ref) && !are_readers)
            return true;
    }
    return false;
}

static bool check_reentry(struct call *call, struct grant *grant, nanos now) {
    struct locked_bytes key = get_lock_key(grant->lock);
    if (has_conflicting_foreign_ref(call, grant))
        return locked_fail(&call->error, LOCKED_DEADLOCK,
                           "%s is held on this thread by a call that is not in the caller's "
                           "call chain: another coroutine, or a call left by longjmp()",
                           locked_quote_key(key).text);
    if (!call->options.reentrant)
        return locked_fail(&call->error, LOCKED_BUSY,
                           "the caller holds %s already, and reentrant is false",
                           locked_quote_key(key).text);
    if (grant->kind->sharing == SHARING_READERS && call->kind != grant->kind)
        return locked_fail(&call->error, LOCKED_DEADLOCK,
                           "%s on %s would wait for the caller's own read lock",
                           get_kind_description(call->kind->id), locked_quote_key(key).text);
    if (!locked_grant_check_live(grant, now))
        return locked_fail(&call->error, LOCKED_LOST, LOST_BEFORE_REENTRY_FORMAT,
                           locked_quote_key(key).text);
    return true;
}

/* Whether a reference that is older than `ref` belongs to a call around it. */
static bool has_enclosing_ref(const struct grant_ref *ref) {
    const struct grant_ref *older = ref->sibling;
    while (older != nullptr && (older->owner != ref->owner || !is_enclosing_ref(older)))
        older = older->sibling;
    return older != nullptr;
}

static bool reenter_grant(const struct acquisition *acquisition, struct lock_request *request,
                          struct grant *grant, nanos now) {
    struct call *call = request->call;
    /* An inner at_most must not limit the outer call, so it counts as a lease of that length. */
    bool needs_renewal = call->options.lease == LOCKED_RENEWED && call->options.at_most == 0;
    request->needs_no_extension = call->has_default_lease && is_grant_renewed(grant);
    if (!check_reentry(call, grant, now) ||
        !locked_request_add_ref(acquisition, request, grant, needs_renewal))
        return false;
    request->ref->is_nested = has_enclosing_ref(request->ref);
    locked_request_set_granted(acquisition, request, REQUEST_REENTERED, now);
    return true;
}

bool locked_try_reentry(const struct acquisition *acquisition, struct lock_request *request,
                        nanos now) {
    struct shard *shard = lock_request_shard(request);
    struct grant_ref *outer =
        locked_find_ref(shard, request->key, request->call->owner, nullptr, nullptr);
    bool is_allowed = outer == nullptr || reenter_grant(acquisition, request, outer->grant, now);
    locked_unlock_shard(shard);
    return is_allowed;
}
