#include "sync/context/cleanup_stack.h"

#include "sync/context/frame.h"
#include "sync/context/thread_state.h"

void locked_cleanup_push(struct cleanup_handler *cleanup) {
    struct thread *thread = locked_get_thread();
    cleanup->older = thread->cleanup_handlers;
    cleanup->number = ++thread->owner.last_call_number;
    cleanup->frame_serial = locked_get_enclosing_serial(thread);
    for (struct frame *frame = thread->frames; frame != nullptr; frame = frame->next)
        if (frame->encloses_caller)
            atomic_store_explicit(&frame->has_cleanup, true, memory_order_relaxed);
    cleanup->fork_generation = get_fork_generation();
    atomic_signal_fence(memory_order_release); /* a signal handler may call exit() */
    thread->cleanup_handlers = cleanup;
    if (cleanup->session != nullptr)
        retain_session(cleanup->session);
}

void locked_cleanup_remove(struct cleanup_handler *cleanup) {
    struct cleanup_handler **link = &locked_get_thread()->cleanup_handlers;
    while (*link != cleanup)
        link = &(*link)->older;
    *link = cleanup->older;
    if (cleanup->session != nullptr && cleanup->fork_generation == get_fork_generation())
        locked_session_release(cleanup->session);
}

struct cleanup_handler *locked_cleanup_get_newest(void) {
    return locked_get_thread()->cleanup_handlers;
}

struct cleanup_handler *locked_cleanup_find(const void *frame, uint64_t number) {
    struct cleanup_handler *cleanup = locked_get_thread()->cleanup_handlers;
    while (cleanup != nullptr && (cleanup->frame != frame || cleanup->number != number))
        cleanup = cleanup->older;
    return cleanup;
}

void locked_cleanup_run_since(uint64_t mark) {
    struct thread *thread = locked_get_thread();
    while (thread->cleanup_handlers != nullptr && thread->cleanup_handlers->number > mark)
        thread->cleanup_handlers->abandon(thread->cleanup_handlers);
}

void locked_cleanup_run_for_frame(uint64_t frame_serial) {
    struct thread *thread = locked_get_thread();
    for (struct cleanup_handler *cleanup = thread->cleanup_handlers;
         cleanup != nullptr && cleanup->number > frame_serial;) {
        if (cleanup->frame_serial == frame_serial) {
            cleanup->abandon(cleanup);
            cleanup = thread->cleanup_handlers;
        } else {
            cleanup = cleanup->older;
        }
    }
}

void locked_cleanup_run_at_exit(void) {
    struct thread *thread = locked_get_thread();
    while (thread->cleanup_handlers != nullptr &&
           thread->cleanup_handlers->fork_generation == get_fork_generation())
        thread->cleanup_handlers->abandon(thread->cleanup_handlers);
}
