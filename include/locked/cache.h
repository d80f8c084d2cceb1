/* CACHED and EVICTS as plain C calls, and the codec that either form may use. They are part of
 * liblocked-data: link Locked::data (pkg-config: locked-data). Every function is thread-safe. */
#ifndef LOCKED_CACHE_H
#define LOCKED_CACHE_H

#include <locked/options.h>
#include <locked/status.h>

LOCKED_BEGIN_DECLS

/* Serializes and deserializes a result. `result` points to the function's result, so for a function
 * that returns `struct user *` it is a `struct user **`. Both run on the caller's thread. */
struct locked_codec {
    const char *name; /* part of each entry's identity: change it when the encoding changes */

    /* Sets `*data` to memory from malloc(), which the library frees. False caches nothing. */
    bool (*encode)(const void *result, char **data, size_t *size);

    /* `data` is borrowed, and followed by a NUL. The caller of the cached function owns what this
     * allocates. False, with nothing left allocated, is a miss, or for IDEMPOTENT a conflict. */
    bool (*decode)(const char *data, size_t size, void *result);
};

/* Fills `result`, and returns whether it may be cached. */
typedef bool locked_compute_fn(void *result, void *context);

/* Fills the `size` bytes at `result` from the cache, or by `compute`. Uses `ttl`, `stale_ttl`,
 * `codec`, `wait`, `local` and `client` from the options. `format` names what is stored, such as
 * "price v2"; entries of another format are not read. Any status but LOCKED_OK leaves `result`
 * unset. */
LOCKED_API LOCKED_MUST_CHECK enum locked_status
locked_cached(const char *key, const char *format, const struct locked_options *options,
              void *result, size_t size, locked_compute_fn *compute, void *context);

/* Removes every entry of `key`, and prevents running computations from storing their results. Waits
 * for the replicas. After LOCKED_UNAVAILABLE it is retried in the background until it succeeds, and
 * this process does not use the entries meanwhile. With the option `all`, `key` is a printf format
 * such as "user:%ld", and every key that it can print is evicted. */
LOCKED_API enum locked_status locked_evict(const char *key, const struct locked_options *options);

LOCKED_END_DECLS

#endif
