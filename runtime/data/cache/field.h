/* The field that identifies an entry among those of its key. Its text is part of the stored layout.
 */
#ifndef LOCKED_DATA_CACHE_FIELD_H
#define LOCKED_DATA_CACHE_FIELD_H

#include <locked/cache.h>
#include <locked/internal/woven_cache.h>

/* Starts zeroed, and keeps its memory from call to call. The owner frees `data`. */
struct field_buffer {
    char *data;
    size_t capacity;
};

/* Returns the field, which is in `buffer`, or nullptr data if allocation fails. `codec` may be
 * nullptr. */
struct locked_bytes locked_cache_build_field(struct field_buffer *buffer,
                                             const struct locked_lookup *lookup,
                                             const struct locked_codec *codec,
                                             const struct locked_part *parts, size_t part_count);

#endif
