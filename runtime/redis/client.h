/* Requests to a Redis deployment of any topology. This layer knows nothing of locks.
 *
 * Callers disable thread cancellation around these functions. A forked child abandons its parent's
 * `struct redis` without a call, and opens another. */
#ifndef LOCKED_REDIS_CLIENT_H
#define LOCKED_REDIS_CLIENT_H

#include "config/settings.h"
#include "redis/request.h"

struct redis;

/* Does no I/O. `settings` must outlive the result. Retains the loop. */
struct redis *locked_redis_open(const struct settings *settings, struct error *error);

/* No call may be in progress. Submitted requests that remain fail, and listeners that remain get
 * LISTEN_CLOSED, before it returns. Not from the loop thread. */
void locked_redis_close(struct redis *redis);

/* Every listener gets LISTEN_CLOSED before it returns. Requests are not affected. */
void locked_redis_close_listeners(struct redis *redis);

/* Runs `count` requests, pipelined on the shared connections, and returns by `deadline` with each
 * one's result set. True if none failed. Plain commands for one server keep their order; merging
 * scripts have none. Follows redirections and reconnects, but does not wait out an outage: that is
 * a transient failure. Allocates nothing in the steady state unless REQUEST_RAW_REPLY is set.
 * Calls with that flag or a large payload share a second connection, so that they do not delay the
 * others. Thread-safe; not from the loop thread. */
LOCKED_FOR_DATA bool locked_redis_call(struct redis *redis, struct redis_request *const *requests,
                                       size_t count, nanos deadline);

/* The same without blocking, on the loop's own connections, where no caller's traffic or stalled
 * server delays it. Loop thread only. Requests of one loop iteration are sent together. `done` is
 * called once, on the loop thread, and never from within this function. */
LOCKED_FOR_DATA void locked_redis_submit(struct redis *redis, struct redis_request *request,
                                         nanos deadline);

/* Starts discovery, unless one has just finished. For a caller whose requests keep being refused,
 * possibly by a primary that does not know that it was replaced. Any thread; does not block. */
void locked_redis_verify_primary(struct redis *redis);

#endif
