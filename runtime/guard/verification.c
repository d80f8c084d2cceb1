#include "guard/verification.h"

#include "guard/outcome.h"
#include "sync/context/thread_state.h"
#include "sync/engine/blocking_driver.h"

static void confirm_holds(const struct locked_guard *guard, struct error *error) {
    struct thread *thread = locked_get_thread();
    const struct frame *frame = locked_frame_find(thread, guard);
    for (struct grant_ref *ref = refresh_owner(&thread->owner)->refs;
         ref != nullptr && error->status == LOCKED_OK; ref = ref->next)
        if ((frame != nullptr && ref->frame == frame) || ref == guard->nested_call.entry)
            locked_confirm_hold(ref, error);
}

void locked_verify_guard(struct locked_guard *guard) {
    struct error error = {.status = LOCKED_OK};
    for (const struct locked_guard *next = guard; next != nullptr; next = next->outer)
        if (next->entries != 0 || next->nested_call.entry != nullptr)
            confirm_holds(next, &error);
    if (error.status != LOCKED_OK)
        locked_report_guard_loss(guard, &error);
}
