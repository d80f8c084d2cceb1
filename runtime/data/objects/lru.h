/* An LRU cache of values by field, limited to `max_bytes`. Not thread-safe, but the values that it
 * returns are reference-counted, and may be freed on any thread at any time. */
#ifndef LOCKED_DATA_OBJECTS_LRU_H
#define LOCKED_DATA_OBJECTS_LRU_H

#include <locked/data/object.h>

/* Zero it and set `max_bytes`. */
struct lru {
    size_t max_bytes;
    size_t byte_count, entry_count;
    struct lru_entry *by_field, *by_recency;
};

bool locked_lru_get(struct lru *lru, struct locked_bytes field, struct locked_value *value);

/* Shares `*value`, which stays the caller's to free. Does nothing if the entry exceeds `max_bytes`
 * or allocation fails. */
void locked_lru_put(struct lru *lru, struct locked_bytes field, struct locked_value *value);
void locked_lru_remove(struct lru *lru, struct locked_bytes field);
void locked_lru_clear(struct lru *lru);

#endif
