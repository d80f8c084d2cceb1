/* LIMITED and THROTTLED as plain C calls. Ownership and thread safety are as in <locked/lock.h>. */
#ifndef LOCKED_LIMIT_H
#define LOCKED_LIMIT_H

#include <locked/options.h>
#include <locked/status.h>

LOCKED_BEGIN_DECLS

/* Takes `options->cost` of `options->permits` permits, under a lease like a lock's. Every entry
 * takes its own, nested or not. In Redis: the permit-expirable semaphore `<prefix>limited:<key>`.
 */
LOCKED_API LOCKED_MUST_CHECK enum locked_status
locked_limit_enter(const char *key, const struct locked_options *options);

/* Returns the permits of the owner's latest entry of `key`, with the results of locked_unlock(). */
LOCKED_API enum locked_status locked_limit_leave(const char *key,
                                                 const struct locked_options *options);

/* Counts `options->cost` against `options->rate` per `options->per`. There is nothing to release.
 * Set `wait` to 0 to be refused at once, as THROTTLED is. In Redis: the rate limiter
 * `<prefix>throttled:<per>:<key>`, or `<prefix>throttled:<per>-per-client:<key>`. */
LOCKED_API LOCKED_MUST_CHECK enum locked_status
locked_throttle(const char *key, const struct locked_options *options);

/* After a rate limit refused this thread with LOCKED_BUSY: milliseconds until it has room. */
LOCKED_API int64_t locked_retry_after(void);

LOCKED_END_DECLS

#endif
