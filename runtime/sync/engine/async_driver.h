/* Drives acquisitions and releases with the timers of the session's clock and the store's submit(),
 * so that no thread waits for them. Every step runs on the timer thread, except the first of a
 * posted release. */
#ifndef LOCKED_SYNC_ENGINE_ASYNC_DRIVER_H
#define LOCKED_SYNC_ENGINE_ASYNC_DRIVER_H

#include "sync/context/call_context.h"

struct async_call;
struct release;

/* Runs once, on the timer thread. `result` is valid until the call is freed. */
typedef void async_callback(const struct error *result, void *context);

/* Starts to acquire `call->keys` for `call->options.owner`, and takes over `call` with its
 * reference to the session. Returns NULL, and takes nothing, if `call->error` is or gets set. */
struct async_call *locked_async_acquire(struct call *call, async_callback *done, void *context);

/* Starts to release all that `owner` holds, which is at least one key. NULL if memory ran out. */
struct async_call *locked_async_release(struct locked_owner *owner, async_callback *done,
                                        void *context, struct error *error);

/* Takes over `release`, which has had no step, with a copy of its error. Sends its first requests
 * with the store's post(). The callback must free `*async`, which is set before it can run. Returns
 * false, and takes nothing, if memory ran out. */
bool locked_async_post_release(const struct release *release, async_callback *done, void *context,
                               struct async_call **async);

/* Ends the wait of an acquisition with LOCKED_INTERRUPTED. Has no effect on a release or on a call
 * that is done. Any thread. */
void locked_async_cancel(struct async_call *async);

/* In the callback or after it. `async` may be NULL. */
void locked_async_free(struct async_call *async);

#endif
