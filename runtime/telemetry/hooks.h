/* The user's event and span callbacks, and their isolation from the calls that they report. */
#ifndef LOCKED_TELEMETRY_HOOKS_H
#define LOCKED_TELEMETRY_HOOKS_H

#include <locked/metrics.h>
#include <locked/tracing.h>
#include <stdatomic.h>

#include "core/error.h"

struct tracer {
    locked_span_begin_fn *begin;
    locked_span_end_fn *end;
    void *context;
};

struct hooks {
    locked_event_fn *on_event;
    void *event_context;
    struct tracer tracer;
};

/* Whether each is set, for the hot paths. */
extern atomic_bool locked_is_event_hook_set;
LOCKED_FOR_DATA extern atomic_bool locked_is_tracer_set;

/* Thread-safe. */
struct hooks locked_get_hooks(void);

struct hook_scope {
    struct last_error last_error;
    int saved_errno, cancel_state;
    bool was_in_hook;
};

/* The first saves errno and the last error, and disables cancellation. The second restores them. */
void locked_enter_hook(struct hook_scope *scope);
void locked_leave_hook(const struct hook_scope *scope);

/* Whether the calling thread is inside a scope. Its calls are then not reported. */
bool locked_is_in_hook(void);

#endif
