/* Locks that belong to a handle instead of a thread, and locking without blocking: for event loops,
 * coroutines and work that moves between threads. */
#ifndef LOCKED_OWNER_H
#define LOCKED_OWNER_H

#include <locked/options.h>
#include <locked/status.h>

LOCKED_BEGIN_DECLS

/* Goes in `options->owner`. Any thread may use it, one at a time. */
struct locked_owner;

/* The caller owns the result; NULL if memory ran out. */
LOCKED_API LOCKED_MUST_CHECK struct locked_owner *locked_owner_new(void);

/* Releases whatever the owner holds, with the result of locked_unlock(), and frees it. */
LOCKED_API enum locked_status locked_owner_free(struct locked_owner *owner);

/* locked_still_held() and locked_token() for a handle. */
LOCKED_API bool locked_owner_still_held(struct locked_owner *owner);
LOCKED_API uint64_t locked_owner_token(struct locked_owner *owner);

/* locked_get_loss_fd() for a handle. locked_owner_free() closes the descriptor. */
LOCKED_API int locked_owner_get_loss_fd(struct locked_owner *owner);

/* An operation under way. It has the use of its owner until it is done. Waiting takes no thread. */
struct locked_pending;

/* Called once, on a library thread, when the operation is done. It may call locked_finish(). */
typedef void locked_done_fn(struct locked_pending *pending, void *context);

/* Starts locked_lock_all() for `options->owner`, which is required, and returns at once. After
 * LOCKED_OK the caller owns `*pending` and must pass it to locked_finish(). `done` may be NULL. */
LOCKED_API LOCKED_MUST_CHECK enum locked_status
locked_lock_async(const char *const *keys, size_t count, const struct locked_options *options,
                  locked_done_fn *done, void *context, struct locked_pending **pending);

/* Starts releasing everything that `owner` holds; otherwise as locked_lock_async(). */
LOCKED_API LOCKED_MUST_CHECK enum locked_status
locked_release_async(struct locked_owner *owner, locked_done_fn *done, void *context,
                     struct locked_pending **pending);

/* A descriptor that is readable once the operation is done, or -1 with errno set. It belongs to
 * `pending`: poll it, but do not read or close it. */
LOCKED_API int locked_pending_fd(struct locked_pending *pending);

/* Ends the wait with LOCKED_INTERRUPTED, unless the lock was granted first. Thread-safe. */
LOCKED_API void locked_cancel(struct locked_pending *pending);

/* Returns the outcome and frees `pending`. Blocks if the operation is not done yet. */
LOCKED_API LOCKED_MUST_CHECK enum locked_status locked_finish(struct locked_pending *pending);

LOCKED_END_DECLS

#endif
