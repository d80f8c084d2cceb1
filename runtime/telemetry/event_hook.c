#include "telemetry/event_hook.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "core/emergency_pool.h"
#include "core/event_loop.h"
#include "core/thread.h"
#include "core/thread_pool.h"
#include "telemetry/hooks.h"

#define MAX_BACKLOG_BYTES ((size_t)16 << 20)

struct deferred_event {
    struct locked_event event;
    struct deferred_event *prev, *next;
    char key[];
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct deferred_event *backlog;
static size_t backlog_bytes;
static bool is_draining;

static size_t get_allocation_size(const struct locked_event *event) {
    return sizeof(struct deferred_event) + event->key.size;
}

static struct deferred_event *pop_event(void) {
    pthread_mutex_lock(&mutex);
    struct deferred_event *oldest = backlog;
    is_draining = oldest != nullptr;
    if (oldest != nullptr) {
        DL_DELETE(backlog, oldest);
        backlog_bytes -= get_allocation_size(&oldest->event);
    }
    pthread_mutex_unlock(&mutex);
    return oldest;
}

static void reset_in_child(void) {
    for (struct deferred_event *entry = pop_event(); entry != nullptr; entry = pop_event())
        locked_emergency_free(entry);
}

HOLD_ACROSS_FORK(mutex, reset_in_child)

static void call_hook(const struct locked_event *event) {
    struct hooks hooks = locked_get_hooks();
    if (hooks.on_event == nullptr)
        return;
    struct hook_scope scope;
    locked_enter_hook(&scope);
    hooks.on_event(event, hooks.event_context);
    locked_leave_hook(&scope);
}

/* A single job delivers all events, so that events keep their order and a slow hook takes only one
 * worker. */
static void drain_backlog(struct job *) {
    for (struct deferred_event *entry = pop_event(); entry != nullptr; entry = pop_event()) {
        call_hook(&entry->event);
        locked_emergency_free(entry);
    }
}

static void append_event(const struct locked_event *event) {
    struct deferred_event *copy = locked_emergency_allocate(get_allocation_size(event));
    if (copy == nullptr)
        return;
    copy->event = *event;
    copy->event.key.data = copy->key;
    if (event->key.size > 0)
        memcpy(copy->key, event->key.data, event->key.size);
    DL_APPEND(backlog, copy);
    backlog_bytes += get_allocation_size(event);
}

static void defer_event(const struct locked_event *event) {
    static struct job drain_job = {.run = drain_backlog};
    pthread_mutex_lock(&mutex);
    if (event->kind != LOCKED_EVENT_RENEWED || backlog_bytes < MAX_BACKLOG_BYTES)
        append_event(event);
    bool was_draining = is_draining;
    is_draining = true;
    pthread_mutex_unlock(&mutex);
    if (!was_draining)
        locked_thread_pool_submit(POOL_CALLBACK, &drain_job);
}

void locked_event_notify(const struct locked_event *event) {
    int saved_errno = errno;
    if (locked_loop_is_current())
        defer_event(event);
    else if (!locked_is_in_hook())
        call_hook(event);
    errno = saved_errno;
}
