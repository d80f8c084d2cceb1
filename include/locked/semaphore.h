/* Redisson's semaphores. Their permits have no owner, so any thread or process may release them.
 * Every function is thread-safe, and uses `client` and, to acquire, `wait` from its options. */
#ifndef LOCKED_SEMAPHORE_H
#define LOCKED_SEMAPHORE_H

#include <locked/options.h>
#include <locked/status.h>

LOCKED_BEGIN_DECLS

/* The counting semaphore (RSemaphore). Permits that a dead process took do not come back. */

/* Sets the count unless the semaphore exists. `created` may be NULL. */
LOCKED_API enum locked_status locked_semaphore_init(const char *name, int64_t permits,
                                                    const struct locked_options *options,
                                                    bool *created);
LOCKED_API LOCKED_MUST_CHECK enum locked_status
locked_semaphore_acquire(const char *name, int64_t permits, const struct locked_options *options);

/* If the store does not answer, the release is logged and retried in the background, and the status
 * is LOCKED_OK: do not repeat it. */
LOCKED_API enum locked_status locked_semaphore_release(const char *name, int64_t permits,
                                                       const struct locked_options *options);

/* The permit-expirable semaphore (RPermitExpirableSemaphore), made with locked_semaphore_init(). */

/* Names one permit, in the form that Java's release(id) takes. */
struct locked_permit {
    char id[33];
};

/* Takes a permit that returns by itself after `lease_ms`, or never if that is -1. */
LOCKED_API LOCKED_MUST_CHECK enum locked_status
locked_permit_acquire(const char *name, int64_t lease_ms, const struct locked_options *options,
                      struct locked_permit *permit);

/* Both are LOCKED_NOT_OWNER if the permit has expired or was released. A release that the store
 * does not answer is LOCKED_UNAVAILABLE, and is retried in the background; repeating it is
 * harmless. A renewal never shortens a lease. */
LOCKED_API enum locked_status locked_permit_release(const char *name,
                                                    const struct locked_permit *permit,
                                                    const struct locked_options *options);
LOCKED_API enum locked_status locked_permit_renew(const char *name,
                                                  const struct locked_permit *permit,
                                                  int64_t lease_ms,
                                                  const struct locked_options *options);

/* For either kind: the permits that are free now; 0 if the semaphore does not exist. */
LOCKED_API enum locked_status locked_semaphore_available(const char *name,
                                                         const struct locked_options *options,
                                                         int64_t *permits);

/* For either kind: removes the semaphore and its permits. */
LOCKED_API enum locked_status locked_semaphore_delete(const char *name,
                                                      const struct locked_options *options);

LOCKED_END_DECLS

#endif
