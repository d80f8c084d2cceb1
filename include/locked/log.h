/* Where the library reports losses, deadlocks, outages, and refusals that no result can show. */
#ifndef LOCKED_LOG_H
#define LOCKED_LOG_H

#include <locked/base.h>

LOCKED_BEGIN_DECLS

/* Gets one line, without a newline or control characters, valid during the call. Any thread may
 * call it, several at once. */
typedef void locked_log_fn(const char *message, void *context);

/* Replaces the default, which writes to stderr; NULL restores it. Thread-safe. A call of the
 * previous function may still be running when this returns. Messages are rate-limited either way.
 */
LOCKED_API void locked_set_log(locked_log_fn *log, void *context);

LOCKED_END_DECLS

#endif
