/* All the thread-local state of the engine. It is off the stack, so that a thread which exits or is
 * cancelled inside a body still releases its locks. */
#ifndef LOCKED_SYNC_CONTEXT_THREAD_STATE_H
#define LOCKED_SYNC_CONTEXT_THREAD_STATE_H

#include "core/call_chain.h"
#include "core/free_list.h"
#include "sync/context/owner.h"

struct thread {
    struct locked_owner owner;
    struct cleanup_handler *cleanup_handlers; /* newest first */
    struct frame *frames;                     /* oldest first */
    struct chain_cache *chains;
    struct call *cached_call;
    struct label *label; /* a reference, or NULL */
    struct free_list free_commands, free_frames;
    uint64_t next_frame_id;
    uint64_t deduplication_id; /* for semaphores and latches; 0 until needed */
    int64_t retry_after_ms;
    nanos last_early_verification; /* of its blocking releases; see confirmation.h */
    bool has_exit_hook;            /* its locks are released and its caches freed when it exits */
    bool has_foreign_frames; /* as of the latest scan, some frame does not enclose the caller */
    bool may_have_coroutine_locks; /* plain locks that were taken on a coroutine's stack */
    bool is_adopted;
};

/* The calling thread's. */
struct thread *locked_get_thread(void);

/* Makes locked_get_thread() return `thread`, which is blocked meanwhile. NULL ends that. */
void locked_thread_adopt(struct thread *thread);

/* Updates `thread->owner.stack_id`. It is inlined, so that the cache is keyed by a user's call. */
[[gnu::always_inline]] static inline void identify_stack(struct thread *thread) {
    if (!thread->is_adopted)
        thread->owner.stack_id =
            locked_stack_get_id(&thread->chains, (uintptr_t)__builtin_return_address(0));
}

/* `options->owner`, or else the calling thread's. `options` may be NULL. */
static inline struct locked_owner *get_owner(const struct locked_options *options) {
    bool has_handle = options != nullptr && options->owner != nullptr;
    return refresh_owner(has_handle ? options->owner : &locked_get_thread()->owner);
}

#endif
