/* Releases what a thread's calls left behind: when the thread exits, after longjmp(), and when a
 * call returns on another thread. */
#ifndef LOCKED_SYNC_API_THREAD_CLEANUP_H
#define LOCKED_SYNC_API_THREAD_CLEANUP_H

#include "sync/context/thread_state.h"

/* locked_get_thread(), which also sets the thread's exit hook; `has_exit_hook` tells whether that
 * worked. */
struct thread *locked_register_thread(void);

/* The exit hook. `thread` must be what locked_get_thread() returns. */
void locked_clean_up_thread(struct thread *thread);

/* locked_frames_scan(), then runs the cleanup handlers and releases the locks of abandoned frames.
 * Keeps errno and the thread's last error. */
void locked_release_abandoned_frames(struct thread *thread);

/* Releases the holds of a call that has returned on the calling thread, if another thread has them.
 * That thread finds the call's frame abandoned. Searches every lock table, and keeps errno. */
void locked_release_migrated_frame(uint64_t frame_id);

#endif
