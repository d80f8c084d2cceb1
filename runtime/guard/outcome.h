/* Carries the details of an annotated call's refusal to the end of the call. */
#ifndef LOCKED_GUARD_OUTCOME_H
#define LOCKED_GUARD_OUTCOME_H

#include <locked/internal/woven.h>

#include "core/error.h"

struct frame;

static inline bool has_body_begun(const struct locked_guard *guard) {
    return guard->refusal == LOCKED_OK || guard->is_body_partial;
}

/* Makes the thread's last error the refusal of the guard's call. The call reports it again when it
 * ends, even if its `fail` expression or its evictions have called the library meanwhile. */
LOCKED_FOR_DATA void locked_save_refusal(struct locked_guard *guard);

/* locked_save_refusal(), which also logs it if `site` (may be NULL) cannot return it. Returns
 * false. */
LOCKED_FOR_DATA bool locked_refuse_call(struct locked_guard *guard,
                                        const struct locked_call_site *site);

/* locked_refuse_call() for a call that has no key yet. It also records the refusal's metrics. */
LOCKED_FOR_DATA bool locked_refuse_early(struct locked_guard *guard, struct locked_call_site *site);

/* Makes the guard's call end LOCKED_LOST, with the text of `loss`. Keeps errno. */
LOCKED_FOR_DATA void locked_report_guard_loss(struct locked_guard *guard, const struct error *loss);

/* Keeps the smaller of the guard's `remaining` and that of the thread's last outcome. */
LOCKED_FOR_DATA void locked_merge_remaining(struct locked_guard *guard);

/* Sets the thread's last outcome for a call that has ended. `error` is that of its releases.
 * `frame` is the guard's, or NULL. */
void locked_report_guard_outcome(const struct locked_guard *guard, const struct frame *frame,
                                 const struct error *error);

#endif
