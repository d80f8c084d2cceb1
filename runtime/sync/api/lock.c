/* The public calls for locks. */
#include <locked/lock.h>

#include "sync/api/call.h"
#include "sync/context/options.h"
#include "sync/context/thread_state.h"
#include "sync/table/grant.h"

enum locked_status locked_lock(const char *key, const struct locked_options *options) {
    return locked_lock_all(&key, 1, options);
}

enum locked_status locked_try_lock(const char *key, const struct locked_options *options) {
    struct locked_options once =
        options != nullptr ? *options : (struct locked_options)LOCKED_DEFAULTS;
    once.wait = 0;
    return locked_lock(key, &once);
}

enum locked_status locked_lock_all(const char *const *keys, size_t count,
                                   const struct locked_options *options) {
    return locked_acquire_keys(locked_get_lock_kind(options), keys, count, options);
}

enum locked_status locked_lock_bytes(const struct locked_bytes *keys, size_t count,
                                     const struct locked_options *options) {
    struct call *call = locked_call_begin(locked_get_lock_kind(options), options);
    if (call == nullptr)
        return locked_last_status();
    locked_keys_add(&call->keys, keys, count, &call->error);
    locked_call_acquire(call);
    return locked_call_end(call);
}

enum locked_status locked_unlock(const char *key, const struct locked_options *options) {
    return locked_unlock_all(&key, 1, options);
}

enum locked_status locked_unlock_all(const char *const *keys, size_t count,
                                     const struct locked_options *options) {
    struct call *call = locked_call_begin(locked_get_lock_kind(options), options);
    if (call == nullptr)
        return locked_last_status();
    locked_keys_add_strings(&call->keys, keys, count, &call->error);
    return locked_call_unlock(call, options != nullptr);
}

enum locked_status locked_unlock_bytes(const struct locked_bytes *keys, size_t count,
                                       const struct locked_options *options) {
    struct call *call = locked_call_begin(locked_get_lock_kind(options), options);
    if (call == nullptr)
        return locked_last_status();
    locked_keys_add(&call->keys, keys, count, &call->error);
    return locked_call_unlock(call, options != nullptr);
}

static bool is_held_by_caller(const struct grant_ref *ref, const struct locked_options *) {
    return is_enclosing_ref(ref);
}

bool locked_held_by_me(const char *key, const struct locked_options *options) {
    if (get_owner(options)->refs == nullptr)
        return false;
    struct call *call = locked_call_begin_on(&locked_kinds[STORE_EXCLUSIVE], key, options);
    if (call == nullptr)
        return false;
    if (call->options.owner == nullptr)
        identify_stack(locked_get_thread());
    struct shard *shard = get_shard(call->session, call->keys.ids);
    lock_shard(shard);
    struct grant_ref *ref =
        locked_find_ref(shard, call->keys.ids, call->owner, is_held_by_caller, nullptr);
    bool is_held = ref != nullptr && is_grant_live(ref->grant, get_session_time(call->session));
    locked_unlock_shard(shard);
    locked_call_discard(call);
    return is_held;
}

enum locked_status locked_remaining(const char *key, const struct locked_options *options,
                                    int64_t *ms) {
    struct call *call = locked_call_begin_on(&locked_kinds[STORE_EXCLUSIVE], key, options);
    if (call == nullptr)
        return locked_last_status();
    struct store_result result;
    if (locked_check_not_null("ms", ms, &call->error)) {
        locked_call_execute(call, STORE_GET_REMAINING, (struct store_parameters){}, &result);
        if (!has_failed(&result))
            *ms = result.remaining_ms > MAX_DURATION_MS ? -1 : result.remaining_ms;
    }
    return locked_call_end(call);
}

static void mark_local_grants_lost(struct call *call, nanos sent_at) {
    struct shard *shard = get_shard(call->session, call->keys.ids);
    lock_shard(shard);
    struct lock_state *lock = locked_find_lock_state(shard, call->keys.ids);
    for (struct grant *grant = lock != nullptr ? lock->grants : nullptr; grant != nullptr;
         grant = grant->next)
        if (!has_release_begun(grant) && grant->granted_at < sent_at)
            locked_grant_mark_lost(grant, LOSS_FORCE_UNLOCKED);
    locked_unlock_shard(shard);
}

enum locked_status locked_force_unlock(const char *key, const struct locked_options *options,
                                       bool *was_held) {
    struct call *call = locked_call_begin_on(&locked_kinds[STORE_EXCLUSIVE], key, options);
    if (call == nullptr)
        return locked_last_status();
    nanos sent_at = get_session_time(call->session);
    struct store_result result;
    locked_call_execute(call, STORE_FORCE_UNLOCK, (struct store_parameters){}, &result);
    if (!has_failed(&result))
        mark_local_grants_lost(call, sent_at);
    if (was_held != nullptr)
        *was_held = result.outcome == STORE_ACCEPTED;
    return locked_call_end(call);
}
