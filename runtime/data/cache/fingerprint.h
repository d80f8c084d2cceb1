/* The digests in an idempotency record. Their input is part of the stored layout: it depends on
 * values alone, and not on integer widths, byte order or the floating-point format. */
#ifndef LOCKED_DATA_CACHE_FINGERPRINT_H
#define LOCKED_DATA_CACHE_FINGERPRINT_H

#include <locked/internal/woven_cache.h>

#include "core/error.h"

/* SHA-256, in hexadecimal. */
struct digest {
    char text[65];
};

/* `parts` has the key's `key_part_count` parts, a separator, and the fingerprint's values. The key
 * must have been built from its parts without an error. */
bool locked_compute_fingerprint(const struct locked_part *parts, size_t key_part_count,
                                size_t part_count, struct digest *fingerprint, struct error *error);

/* Identifies the encoding of a result. `codec` may be nullptr. */
struct digest locked_compute_result_format(const struct locked_lookup *lookup,
                                           const struct locked_codec *codec);

#endif
