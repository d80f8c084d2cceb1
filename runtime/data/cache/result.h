/* Converts a function's result to the bytes that CACHED and IDEMPOTENT store, and back. */
#ifndef LOCKED_DATA_CACHE_RESULT_H
#define LOCKED_DATA_CACHE_RESULT_H

#include <locked/data/object.h>
#include <locked/internal/woven_cache.h>

#include "core/error.h"

/* Checks `ttl`, `stale_ttl` and `codec`, and that no option of locks is set. */
bool locked_result_check_options(const struct locked_options *options, struct error *error);

/* In all of these, `codec` may be nullptr. */

/* Replaces `*value`, the result's own bytes, with those to store. Returns false if the codec fails
 * or they exceed LOCKED_MAX_VALUE_SIZE. The caller frees `*storage` in both cases. */
bool locked_result_encode(const struct locked_codec *codec, struct locked_bytes *value,
                          char **storage);

/* Fills `lookup->result`. Returns false if `value` is not a valid result. */
bool locked_result_decode(const struct locked_codec *codec, const struct locked_value *value,
                          const struct locked_lookup *lookup);

#endif
