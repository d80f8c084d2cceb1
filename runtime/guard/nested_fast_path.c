#include "guard/nested_fast_path.h"

#include "core/bytes.h"
#include "guard/key_format.h"
#include "sync/api/client_list.h"
#include "sync/context/call_context.h"
#include "sync/context/options.h"
#include "sync/context/thread_state.h"
#include "sync/engine/blocking_driver.h"
#include "sync/table/grant.h"
#include "telemetry/metrics.h"
#include "telemetry/span.h"

/* How many of the thread's newest references are compared. */
#define MAX_COMPARED_REFS 4

static bool can_share_ref(const struct grant_ref *ref, const struct locked_options *options,
                          struct locked_bytes key) {
    const struct grant *grant = ref->grant;
    return ref->frame != nullptr && !is_foreign_ref(ref) && ref->needs_renewal &&
           ref->mode == options->mode && is_lock_kind(grant->kind->id) &&
           bytes_equal(get_lock_key(grant->lock), key) &&
           get_grant_session(grant)->usage == &get_client(options->client)->usage;
}

static struct grant_ref *find_outer_ref(struct thread *thread, const struct locked_options *options,
                                        const struct locked_part *parts, size_t part_count) {
    struct key_list *keys = &thread->cached_call->keys;
    struct error ignored;
    locked_keys_reset(keys, (struct locked_bytes){"", 0}, (struct locked_bytes){"", 0}, 0);
    if (!locked_keys_from_parts(keys, parts, part_count, &ignored) || keys->count != 1)
        return nullptr;
    struct locked_bytes key = {keys->text, keys->size - LOCK_KEY_SUFFIX_SIZE};
    struct grant_ref *ref = get_newest_ref(&thread->owner);
    for (int remaining = MAX_COMPARED_REFS; ref != nullptr && remaining > 0;
         remaining--, ref = get_older_ref(ref))
        if (can_share_ref(ref, options, key))
            return ref;
    return nullptr;
}

[[gnu::flatten]] bool locked_begin_nested_call(struct locked_guard *guard,
                                               struct locked_call_site *site,
                                               const struct locked_options *options,
                                               const struct locked_part *parts, size_t part_count) {
    struct thread *thread = locked_get_thread();
    if (refresh_owner(&thread->owner)->refs == nullptr || thread->cached_call == nullptr ||
        guard->nested_call.entry != nullptr || !has_default_lease(options) || !options->reentrant ||
        options->wait < LOCKED_FOREVER)
        return false;
    /* The scan in locked_begin() still holds, unless a key's expression switched coroutines. */
    if (thread->has_foreign_frames || thread->frames == nullptr ||
        thread->frames->prev->guard != guard)
        locked_frames_scan(thread);
    struct grant_ref *ref = find_outer_ref(thread, options, parts, part_count);
    /* Spans and events carry a confirmed status, and <locked/testing.h> must see every call. */
    if (ref == nullptr || has_tracer() || locked_has_event_hook() ||
        get_grant_session(ref->grant)->is_testable)
        return false;
    nanos now = get_session_time(get_grant_session(ref->grant));
    if (!is_grant_live(ref->grant, now))
        return false;
    guard->nested_call = (struct locked_nested_call){ref, locked_get_site_metrics(site), now,
                                                     options->release == LOCKED_RELEASE_ASYNC};
    locked_record_acquisition(guard->nested_call.metrics, get_lock_key(ref->grant->lock), 0, false);
    return true;
}

/* NULL unless `address` is that of one of the thread's references. */
static struct grant_ref *find_own_ref(struct thread *thread, const void *address) {
    struct grant_ref *ref = get_newest_ref(refresh_owner(&thread->owner));
    while (ref != nullptr && ref != address)
        ref = get_older_ref(ref);
    return ref;
}

static void confirm_nested_call(const struct deferred_check *check, struct error *error) {
    struct grant_ref *ref = find_own_ref(locked_get_thread(), check->subject);
    if (ref != nullptr && ref->call_number == check->serial)
        locked_confirm_hold(ref, error);
    else
        locked_fail(error, LOCKED_LOST, OWNER_MISMATCH_MESSAGE);
}

struct deferred_check locked_end_nested_call(struct thread *thread, const struct frame *frame,
                                             const struct locked_nested_call *nested_call,
                                             struct error *error) {
    /* Without its frame, the call's reference may have been freed and its address reused. */
    struct grant_ref *ref = frame != nullptr ? find_own_ref(thread, nested_call->entry) : nullptr;
    /* Without the reference the session is unknown, and the call counts as instantaneous. */
    nanos now =
        ref != nullptr ? get_session_time(get_grant_session(ref->grant)) : nested_call->start_time;
    struct locked_bytes key = ref != nullptr ? get_lock_key(ref->grant->lock) : to_bytes("");
    if (ref == nullptr)
        locked_fail(error, LOCKED_LOST, OWNER_MISMATCH_MESSAGE);
    else if (!is_grant_live(ref->grant, now))
        locked_fail(error, LOCKED_LOST, LOST_BEFORE_RELEASE_FORMAT, locked_quote_key(key).text);
    locked_record_hold_end(nested_call->metrics, key, now - nested_call->start_time, error->status);
    if (ref == nullptr || nested_call->has_async_release)
        return (struct deferred_check){};
    return (struct deferred_check){confirm_nested_call, ref, ref->call_number};
}
