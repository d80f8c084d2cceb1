/* Work that a running annotated call must do when it ends, other than releasing its locks. The
 * handlers are kept off the stack, so that they also run if the thread exits or unwinds. */
#ifndef LOCKED_SYNC_CONTEXT_CLEANUP_STACK_H
#define LOCKED_SYNC_CONTEXT_CLEANUP_STACK_H

#include "sync/context/session.h"

/* It belongs to one thread. Set the first three members. */
struct cleanup_handler {
    const void *frame;       /* an address on the call's stack */
    struct session *session; /* a shutdown waits for the handler. May be NULL */
    /* Runs if the call never returns. Must call locked_cleanup_remove(). */
    void (*abandon)(struct cleanup_handler *cleanup);

    struct cleanup_handler *older;
    uint64_t number;       /* among its thread's calls */
    uint64_t frame_serial; /* of the innermost annotated call around it, or 0 */
    unsigned fork_generation;
};

LOCKED_FOR_DATA void locked_cleanup_push(struct cleanup_handler *cleanup);
LOCKED_FOR_DATA void locked_cleanup_remove(struct cleanup_handler *cleanup);

/* The thread's newest handler, or NULL. */
LOCKED_FOR_DATA struct cleanup_handler *locked_cleanup_get_newest(void);

/* The thread's handler with that `frame` and `number`; NULL if the call has unwound or changed
 * thread. Coroutines that share a stack can have the same `frame`. */
LOCKED_FOR_DATA struct cleanup_handler *locked_cleanup_find(const void *frame, uint64_t number);

/* Runs, newest first, the handlers of the thread's calls after number `mark`. */
void locked_cleanup_run_since(uint64_t mark);

/* The same for the handlers of one annotated call. */
void locked_cleanup_run_for_frame(uint64_t frame_serial);

/* The same for all but those that a forked child has inherited. */
void locked_cleanup_run_at_exit(void);

#endif
