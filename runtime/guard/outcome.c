#include "guard/outcome.h"

#include <errno.h>

#include "sync/context/frame.h"
#include "sync/context/thread_state.h"
#include "telemetry/log.h"

void locked_save_refusal(struct locked_guard *guard) {
    guard->refusal = locked_last_status();
    struct frame *frame = locked_frame_find(locked_get_thread(), guard);
    if (frame == nullptr)
        return;
    frame->has_refusal = true;
    locked_last_error_save(&frame->refusal);
}

bool locked_refuse_call(struct locked_guard *guard, const struct locked_call_site *site) {
    locked_save_refusal(guard);
    if (site != nullptr && site->logs_refusal)
        locked_log(LOG_REFUSAL, "%s() did not run: %s: %s", site->info.function,
                   locked_status_name(guard->refusal), locked_last_error());
    return false;
}

void locked_report_guard_loss(struct locked_guard *guard, const struct error *loss) {
    int saved_errno = errno;
    locked_report_error(loss);
    guard->lost = true;
    errno = saved_errno;
}

void locked_merge_remaining(struct locked_guard *guard) {
    int64_t remaining = locked_edit_outcome()->remaining;
    if (remaining >= 0 && (guard->remaining < 0 || remaining < guard->remaining))
        guard->remaining = remaining;
}

static void report_completion(const struct locked_guard *guard, const struct error *error) {
    /* Any other status would say that the body did not run. A release that the store did not answer
     * is logged, and goes to the retry queue. */
    if (error->status == LOCKED_LOST)
        locked_report_error(error);
    else
        locked_report_status(guard->lost ? LOCKED_LOST : LOCKED_OK);
}

void locked_report_guard_outcome(const struct locked_guard *guard, const struct frame *frame,
                                 const struct error *error) {
    /* A part of the body that ran without its lock matters more than the rest that was refused. */
    bool is_refused = guard->refusal != LOCKED_OK && !(guard->is_body_partial && guard->lost);
    if (is_refused && frame != nullptr && frame->has_refusal)
        locked_last_error_restore(&frame->refusal);
    if (is_refused)
        locked_report_refusal(guard->refusal);
    else
        report_completion(guard, error);
    struct locked_outcome *outcome = locked_edit_outcome();
    outcome->body_ran = has_body_begun(guard) && !guard->is_body_skipped;
    outcome->replayed = !is_refused && guard->is_replayed;
    outcome->remaining = guard->remaining;
}
