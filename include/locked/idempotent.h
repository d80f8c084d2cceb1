/* IDEMPOTENT as plain C calls. They are part of liblocked-data: link Locked::data (pkg-config:
 * locked-data). Both are thread-safe, and keep no pointer to an argument after they return. */
#ifndef LOCKED_IDEMPOTENT_H
#define LOCKED_IDEMPOTENT_H

#include <locked/cache.h>

LOCKED_BEGIN_DECLS

/* Calls `body` at most once for `key` within `ttl`, and fills the `size` bytes at `result` from it
 * or from the stored record. If `body` returns false, the record is removed and a retry calls it
 * again. `result` may be NULL if `size` is 0. Uses `ttl`, `wait`, `codec`, `on_incomplete` and
 * `client` from the options.
 *
 * `fingerprint` is the request's content, and `format` names the result's layout, such as
 * "receipt v2". A record with another one of either is LOCKED_CONFLICT. After LOCKED_LOST the body
 * has run and filled `result`; after any other failure it has not. An exception or a longjmp() out
 * of `body` leaves the record incomplete. */
LOCKED_API LOCKED_MUST_CHECK enum locked_status
locked_idempotent(const char *key, struct locked_bytes fingerprint, const char *format,
                  const struct locked_options *options, void *result, size_t size,
                  locked_compute_fn *body, void *context);

/* Removes the incomplete or completed record of `key`, so that the next call runs the body. An
 * absent record is LOCKED_OK, and a running one LOCKED_BUSY. Uses `client` from the options. */
LOCKED_API enum locked_status locked_clear_idempotent(const char *key,
                                                      const struct locked_options *options);

LOCKED_END_DECLS

#endif
