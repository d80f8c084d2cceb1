/* What calls of CACHED, EVICTS and IDEMPOTENT share: the session's backend, and the names of keys.
 */
#ifndef LOCKED_DATA_CACHE_CACHE_CALL_H
#define LOCKED_DATA_CACHE_CACHE_CALL_H

#include <locked/internal/woven.h>

#include "data/cache/backend.h"
#include "data/command/command.h"

/* Acquires the session of `client`, and returns its backend, which is valid until the session is
 * released. Returns nullptr on failure. The caller ends `call` in both cases. */
struct cache_backend *locked_cache_begin_call(struct data_call *call, struct locked_client *client);

/* The same for a call that has its session. */
struct cache_backend *locked_cache_get_backend(struct data_call *call);

/* Builds the names in the store. `keys` starts zeroed; free it also after a failure. */
bool locked_cache_build_names_in(struct data_call *call, const char *key_namespace,
                                 const struct locked_part *parts, size_t part_count,
                                 struct key_list *keys);

static inline bool locked_cache_build_names(struct data_call *call, const struct locked_part *parts,
                                            size_t part_count, struct key_list *keys) {
    return locked_cache_build_names_in(call, CACHE_NAMESPACE, parts, part_count, keys);
}

static inline struct locked_part make_key_part(const char *key) {
    return (struct locked_part){.type = LOCKED_PART_STRING, .data = key, .size = SIZE_MAX};
}

#endif
