/* Which store to use, and how to stop. Every function here is thread-safe. */
#ifndef LOCKED_CLIENT_H
#define LOCKED_CLIENT_H

#include <locked/status.h>

LOCKED_BEGIN_DECLS

/* Settings and connections for one store. A NULL client means the process's own. */
struct locked_client;

/* Points the process's client at `url` (copied) in place of LOCKED_URL, and reopens it after a
 * shutdown. Connects on first use. LOCKED_BUSY while the client has calls running or locks held.
 * Pending writes are still retried on the former store; a shutdown and exit() wait for them. */
LOCKED_API enum locked_status locked_configure(const char *url);

/* Ends every wait that is under way, on every client, with LOCKED_INTERRUPTED. Later calls and
 * held locks are not affected, except that the next locked_sleep() of each current hold ends at
 * once. Async-signal-safe. */
LOCKED_API void locked_interrupt(void);

/* Refuses new calls on the process's client, ends its waits, gives running calls `wait_ms` (-1: no
 * timeout) to finish, and closes it. A running call may still take further locks. On a timeout the
 * result is LOCKED_BUSY: the remaining locks stay held and renewed, and the call can be repeated.
 * The rest of the time, up to one watchdog, goes to unanswered writes. If an eviction, an
 * IDEMPOTENT result or a release of semaphore permits remains, the result is LOCKED_BUSY too, and
 * its retries continue. -1 while the caller holds a lock is LOCKED_DEADLOCK. */
LOCKED_API enum locked_status locked_shutdown(int64_t wait_ms);

/* Makes a further client, which the caller owns. Connects on first use. */
LOCKED_API LOCKED_MUST_CHECK enum locked_status locked_client_open(const char *url,
                                                                   struct locked_client **client);

/* As locked_shutdown(), and frees the client if the result is LOCKED_OK. */
LOCKED_API enum locked_status locked_client_close(struct locked_client *client, int64_t wait_ms);

LOCKED_END_DECLS

#endif
