/* uthash, configured with a hash function that suits arbitrary user keys. */
#ifndef LOCKED_DATA_COMMAND_HASH_TABLE_H
#define LOCKED_DATA_COMMAND_HASH_TABLE_H

#include <xxhash.h>

#define HASH_FUNCTION(key, size, hash) ((hash) = (unsigned)XXH3_64bits(key, size))
#include <uthash.h>

#include <locked/base.h>

/* Empty bytes may have NULL data, which memcmp() and memcpy() do not accept. */
static inline const void *get_nonnull_data(struct locked_bytes bytes) {
    return bytes.data ? bytes.data : "";
}

#endif
