/* The calls that generated code makes around a body. */
#include <locked/internal/woven.h>

#include <errno.h>

#include "guard/key_format.h"
#include "guard/nested_fast_path.h"
#include "guard/outcome.h"
#include "sync/api/call.h"
#include "sync/api/thread_cleanup.h"
#include "sync/context/cleanup_stack.h"
#include "sync/engine/blocking_driver.h"
#include "telemetry/metrics.h"

static const struct kind *get_site_kind(const struct locked_call_site *site,
                                        const struct locked_options *options) {
    switch (site->info.annotation) {
    case LOCKED_ANNOTATION_LIMITED:
        return &locked_kinds[STORE_LIMIT];
    case LOCKED_ANNOTATION_THROTTLED:
        return &locked_kinds[STORE_RATE];
    default:
        return locked_get_lock_kind(options);
    }
}

bool locked_refuse_early(struct locked_guard *guard, struct locked_call_site *site) {
    struct site_metrics *metrics = locked_get_site_metrics(site);
    struct locked_bytes no_key = {"", 0};
    locked_set_refusal(locked_get_reported_site(metrics, LOCKED_ANNOTATION_LOCKED), no_key);
    locked_record_refusal(metrics, no_key, 0, locked_last_status());
    return locked_refuse_call(guard, site);
}

void locked_begin(struct locked_guard *guard, const void *frame_address, const void *return_address,
                  bool may_be_stackless) {
    int saved_errno = errno;
    struct thread *thread = locked_register_thread();
    locked_release_abandoned_frames(thread);
    bool is_on_stack = (uintptr_t)__builtin_frame_address(0) < (uintptr_t)guard &&
                       (uintptr_t)guard < (uintptr_t)frame_address;
    locked_frame_push(thread, guard, is_on_stack || !may_be_stackless ? frame_address : nullptr,
                      __builtin_return_address(0), return_address);
    errno = saved_errno;
}

static bool acquire_keys(struct call *call, struct locked_guard *guard,
                         struct locked_call_site *site) {
    struct frame *frame = locked_frame_find(locked_get_thread(), guard);
    call->frame = frame;
    if (frame == nullptr)
        locked_fail_no_memory(&call->error);
    else
        frame->is_block = site == nullptr;
    if (call->options.owner != nullptr)
        locked_fail(&call->error, LOCKED_INVALID, "a block's lock belongs to its thread");
    if (locked_call_acquire(call) && call->kind->has_lease)
        guard->entries += call->keys.count;
    bool is_rate = call->kind->id == STORE_RATE;
    enum locked_status status = locked_call_end(call);
    if (is_rate)
        locked_merge_remaining(guard);
    return status == LOCKED_OK || locked_refuse_call(guard, site);
}

bool locked_enter(struct locked_guard *guard, struct locked_call_site *site,
                  const struct locked_options *options, const struct locked_part *parts,
                  size_t part_count) {
    if (site->info.annotation == LOCKED_ANNOTATION_LOCKED &&
        locked_begin_nested_call(guard, site, options, parts, part_count))
        return true;
    struct call *call = locked_call_begin(get_site_kind(site, options), options);
    if (call == nullptr)
        return locked_refuse_early(guard, site);
    call->metrics = locked_get_site_metrics(site);
    locked_keys_from_parts(&call->keys, parts, part_count, &call->error);
    return acquire_keys(call, guard, site);
}

bool locked_enter_block(struct locked_guard *guard, const struct locked_options *options,
                        const char *function, const char *file, int line, const char *format, ...) {
    struct call *call = locked_call_begin(locked_get_lock_kind(options), options);
    if (call == nullptr)
        return locked_refuse_early(guard, nullptr);
    call->metrics = locked_get_block_metrics(function, file, line);
    va_list arguments;
    va_start(arguments, format);
    locked_key_from_format(&call->keys, &call->error, format, arguments);
    va_end(arguments);
    return acquire_keys(call, guard, nullptr);
}

bool locked_refuse_null(struct locked_guard *guard, struct locked_call_site *site,
                        const char *expression) {
    struct error error;
    locked_fail(&error, LOCKED_INVALID, "%s is NULL", expression);
    locked_report_error(&error);
    return locked_refuse_early(guard, site);
}

/* The function's annotations and outer blocks end later, and would replace the block's status. */
static void propagate_block_status(const struct thread *thread, const struct frame *block) {
    struct frame *outer = locked_frame_find_outer(thread, block);
    if (outer == nullptr)
        return;
    if (block->guard->refusal == LOCKED_OK || block->guard->lost) {
        outer->guard->lost = true;
    } else {
        locked_save_refusal(outer->guard);
        outer->guard->is_body_partial = true;
    }
}

void locked_leave(struct locked_guard *guard) {
    int body_errno = errno;
    struct error error;
    error.status = LOCKED_OK;
    struct thread *thread = locked_get_thread();
    struct frame *frame = locked_frame_find(thread, guard);
    struct deferred_check check = {};
    if (guard->nested_call.entry != nullptr)
        check = locked_end_nested_call(thread, frame, &guard->nested_call, &error);
    /* Handlers remain only if an exception or a jump skipped the end of the call. */
    if (frame != nullptr && thread->cleanup_handlers != nullptr)
        locked_cleanup_run_for_frame(frame->serial);
    if (guard->entries != 0 && frame == nullptr)
        locked_release_migrated_frame(guard->frame_id);
    if (guard->entries != 0)
        locked_release_frame(refresh_owner(&thread->owner), frame, guard->entries, &error);
    guard->lost |= error.status == LOCKED_LOST;
    locked_report_guard_outcome(guard, frame, &error);
    if (frame != nullptr && frame->is_block && locked_last_status() != LOCKED_OK)
        propagate_block_status(thread, frame);
    if (frame != nullptr)
        locked_frame_pop(thread, frame);
    if (check.run != nullptr && locked_last_status() == LOCKED_OK)
        locked_defer_check(check);
    if (guard->refusal == LOCKED_OK)
        errno = body_errno;
}
