#include "telemetry/hooks.h"

#include <errno.h>

#include "core/module.h"
#include "core/thread.h"

atomic_bool locked_is_event_hook_set, locked_is_tracer_set;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct hooks current_hooks;
static atomic_uint hooks_version;
static thread_local bool is_in_hook;

HOLD_ACROSS_FORK(mutex, nullptr)

void locked_on_event(locked_event_fn *hook, void *context) {
    locked_pin_module((uintptr_t)hook);
    pthread_mutex_lock(&mutex);
    current_hooks.on_event = hook;
    current_hooks.event_context = context;
    hooks_version++;
    locked_is_event_hook_set = hook != nullptr;
    pthread_mutex_unlock(&mutex);
}

void locked_on_span(locked_span_begin_fn *begin, locked_span_end_fn *end, void *context) {
    locked_pin_module((uintptr_t)begin);
    locked_pin_module((uintptr_t)end);
    bool is_set = begin != nullptr && end != nullptr;
    pthread_mutex_lock(&mutex);
    current_hooks.tracer = is_set ? (struct tracer){begin, end, context} : (struct tracer){};
    hooks_version++;
    locked_is_tracer_set = is_set;
    pthread_mutex_unlock(&mutex);
}

/* Each thread caches them, so that concurrent calls do not contend for the mutex. */
struct hooks locked_get_hooks(void) {
    static thread_local struct hooks cached_hooks;
    static thread_local unsigned cached_version;
    if (cached_version != hooks_version) {
        pthread_mutex_lock(&mutex);
        cached_hooks = current_hooks;
        cached_version = hooks_version;
        pthread_mutex_unlock(&mutex);
    }
    return cached_hooks;
}

void locked_enter_hook(struct hook_scope *scope) {
    scope->saved_errno = errno;
    locked_last_error_save(&scope->last_error);
    scope->cancel_state = disable_cancellation();
    scope->was_in_hook = is_in_hook;
    is_in_hook = true;
}

void locked_leave_hook(const struct hook_scope *scope) {
    is_in_hook = scope->was_in_hook;
    restore_cancellation(scope->cancel_state);
    locked_last_error_restore(&scope->last_error);
    errno = scope->saved_errno;
}

bool locked_is_in_hook(void) {
    return is_in_hook;
}
