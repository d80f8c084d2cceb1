/* Locks as plain C calls. Keys are copied, and the client's prefix is put before them.
 *
 * A lock belongs to an owner: the calling thread, or `options->owner`. Every function is
 * thread-safe as long as each owner handle is used by one thread at a time. A thread that exits
 * releases what it holds. A thread's plain lock is re-entered only from the stack that took it, so
 * not by another coroutine. The locks of an annotated call or a block count only for the code that
 * runs inside it, on the thread that began it. They end with the call, also if it returns on
 * another thread. */
#ifndef LOCKED_LOCK_H
#define LOCKED_LOCK_H

#include <locked/options.h>
#include <locked/status.h>

LOCKED_BEGIN_DECLS

/* Each LOCKED_OK needs one unlock. */
LOCKED_API LOCKED_MUST_CHECK enum locked_status locked_lock(const char *key,
                                                            const struct locked_options *options);

/* locked_lock() with `wait` 0. */
LOCKED_API LOCKED_MUST_CHECK enum locked_status
locked_try_lock(const char *key, const struct locked_options *options);

/* Releases the owner's latest lock of `key` in `options->mode`, or in any mode if `options` is
 * NULL. Unlocking a write lock while a read lock on the key remains is a downgrade. The owner holds
 * nothing of that lock afterwards, whatever the result: LOCKED_LOST if the hold had ended early or
 * the store could not confirm that it lasted, LOCKED_UNAVAILABLE if it lasted but the release
 * failed. An unanswered release is repeated in the background. Undoing a re-entry is confirmed
 * too, unless `release` is LOCKED_RELEASE_ASYNC. Only an annotation can release what it took. */
LOCKED_API enum locked_status locked_unlock(const char *key, const struct locked_options *options);

/* All of the keys or none, within one `wait`. Order and repeats do not matter. */
LOCKED_API LOCKED_MUST_CHECK enum locked_status
locked_lock_all(const char *const *keys, size_t count, const struct locked_options *options);

/* LOCKED_NOT_OWNER, and no change, unless the owner holds every key. */
LOCKED_API enum locked_status locked_unlock_all(const char *const *keys, size_t count,
                                                const struct locked_options *options);

/* The same for binary keys. */
LOCKED_API LOCKED_MUST_CHECK enum locked_status
locked_lock_bytes(const struct locked_bytes *keys, size_t count,
                  const struct locked_options *options);
LOCKED_API enum locked_status locked_unlock_bytes(const struct locked_bytes *keys, size_t count,
                                                  const struct locked_options *options);

/* Whether the owner holds `key`, in any mode, and has not lost it. No round trip. */
LOCKED_API bool locked_held_by_me(const char *key, const struct locked_options *options);

/* Whether the calling thread holds a lock or permit and has lost none of those it holds. No round
 * trip. */
LOCKED_API bool locked_still_held(void);

/* A descriptor that is readable while the calling thread has a lock or permit that it has lost and
 * not yet released; or -1 with errno set. The library owns it, and closes it when the thread exits:
 * poll it from any thread, but do not read or close it. A forked child must call this again. */
LOCKED_API int locked_get_loss_fd(void);

/* Sleeps for `ms` (-1: forever) and returns LOCKED_OK. Returns LOCKED_LOST once a hold that
 * locked_still_held() covers is lost. Returns LOCKED_INTERRUPTED on locked_interrupt(), or once a
 * shutdown has begun: of a client of the thread's holds, or of the process's if it holds nothing.
 * An interrupt that arrives between two sleeps of one hold ends the second. Signals do not end it.
 * A cancellation point. */
LOCKED_API enum locked_status locked_sleep(int64_t ms);

/* The token of the calling thread's innermost fenced lock, or 0 if it holds none. */
LOCKED_API uint64_t locked_token(void);

/* Asks the store how long `key` stays locked, by anyone: 0 if it is free, -1 if it has no expiry.
 */
LOCKED_API enum locked_status locked_remaining(const char *key,
                                               const struct locked_options *options, int64_t *ms);

/* Frees `key` whoever holds it, and wakes its waiters; the holder ends with LOCKED_LOST. A key that
 * is no lock is LOCKED_INVALID. `was_held` may be NULL. */
LOCKED_API enum locked_status
locked_force_unlock(const char *key, const struct locked_options *options, bool *was_held);

/* longjmp() delays the release of an annotated call. Take a mark before setjmp(), and unwind to it
 * after the jump: that releases everything the calling thread has taken since, in any coroutine. */
LOCKED_API uint64_t locked_mark(void);
LOCKED_API enum locked_status locked_unwind(uint64_t mark);

/* Called once for each lost hold, on a library thread. `key` has no prefix, ends in NUL, and is
 * valid during the call. */
typedef void locked_lost_fn(const char *key, size_t key_size, void *context);

/* Sets the process's loss callback; NULL removes it. A call under way may outlast the change. */
LOCKED_API void locked_on_lost(locked_lost_fn *callback, void *context);

LOCKED_END_DECLS

#endif
