/* To run the body, a CACHED or IDEMPOTENT wrapper calls its own function again. A thread-local
 * marker tells that inner call how many annotations to skip. */
#include <locked/internal/woven_cache.h>

#include <locked/lock.h>
#include <string.h>

#include "guard/outcome.h"

static thread_local struct {
    const struct locked_guard *guard;
    const char *function;
    unsigned annotations_to_skip;
} marker;

bool locked_set_skip_count(const struct locked_guard *guard, const char *function,
                           unsigned annotations_to_skip) {
    marker.guard = guard;
    marker.function = function;
    marker.annotations_to_skip = annotations_to_skip;
    return true;
}

unsigned locked_take_skip_count(struct locked_guard *guard, const char *function) {
    /* Compares the text, because each copy of an inline function may have its own __func__. */
    if (marker.function == nullptr || strcmp(marker.function, function) != 0)
        return 0;
    marker.function = nullptr;
    guard->outer = marker.guard;
    return marker.annotations_to_skip;
}

bool locked_end_inner_call(struct locked_guard *guard) {
    /* The marker is still set only if the inner call reached another definition of the function. */
    bool is_other_definition = marker.function != nullptr;
    marker.function = nullptr;
    enum locked_status status = is_other_definition ? LOCKED_OK : locked_last_status();
    const struct locked_outcome *inner = locked_edit_outcome();
    guard->is_body_skipped = !inner->body_ran && !is_other_definition;
    guard->is_replayed = inner->replayed && !is_other_definition;
    locked_merge_remaining(guard);
    if (status == LOCKED_LOST && inner->site == nullptr)
        guard->lost = true;
    else if (status != LOCKED_OK)
        locked_save_refusal(guard);
    guard->is_body_partial = guard->refusal != LOCKED_OK && !guard->is_body_skipped;
    bool is_under_lock = guard->entries != 0 || guard->nested_call.entry != nullptr;
    return status == LOCKED_OK && (!is_under_lock || locked_still_held());
}
