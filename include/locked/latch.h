/* Redisson's count-down latch (RCountDownLatch). A latch at zero does not exist in Redis. Every
 * function is thread-safe, and uses `client` and, to await, `wait` from its options. */
#ifndef LOCKED_LATCH_H
#define LOCKED_LATCH_H

#include <locked/options.h>
#include <locked/status.h>

LOCKED_BEGIN_DECLS

/* Sets the count unless the latch is still counting. `created` may be NULL. */
LOCKED_API enum locked_status locked_latch_init(const char *name, int64_t count,
                                                const struct locked_options *options,
                                                bool *created);

/* Does nothing at zero. After LOCKED_UNAVAILABLE it may or may not have counted, so repeating it
 * may count twice. */
LOCKED_API enum locked_status locked_latch_count_down(const char *name,
                                                      const struct locked_options *options);

/* LOCKED_OK once the count is zero; LOCKED_BUSY if `wait` ends first. LOCKED_LOST if the server
 * lost the latch during the wait. Set it again before the next call, for which it is at zero. */
LOCKED_API LOCKED_MUST_CHECK enum locked_status
locked_latch_await(const char *name, const struct locked_options *options);

LOCKED_API enum locked_status
locked_latch_count(const char *name, const struct locked_options *options, int64_t *count);

/* Sets the count to zero, which wakes every waiter. */
LOCKED_API enum locked_status locked_latch_delete(const char *name,
                                                  const struct locked_options *options);

LOCKED_END_DECLS

#endif
