/* A map (map.h) with a cache in this process. Redis reports any client's write to the map, which
 * empties the cache; so does a lost connection. Writes through the handle are seen at once, and
 * others as soon as the invalidation message arrives. A forked child may use the handle, and starts
 * with an empty cache. */
#ifndef LOCKED_DATA_LOCAL_MAP_H
#define LOCKED_DATA_LOCAL_MAP_H

#include <locked/data/object.h>

LOCKED_BEGIN_DECLS

#define LOCKED_MIN_CACHE_BYTES 4096

struct locked_local_map;

struct locked_local_stats {
    uint64_t hits;
    uint64_t misses;
    size_t entries;
    size_t bytes;
};

/* The cache holds at most `max_bytes`, bookkeeping included, and drops what was used least
 * recently. The caller owns `*local`, and closes it before a client of its own. */
LOCKED_API LOCKED_MUST_CHECK enum locked_status
locked_local_map_open(struct locked_object map, size_t max_bytes, struct locked_local_map **local);

/* No other call may be using `local`. Values that it returned stay valid. Ignores NULL. */
LOCKED_API void locked_local_map_close(struct locked_local_map *local);

/* Absence is cached too. */
LOCKED_API enum locked_status locked_local_map_get(struct locked_local_map *local,
                                                   struct locked_bytes field,
                                                   struct locked_value *value);
LOCKED_API enum locked_status locked_local_map_put(struct locked_local_map *local,
                                                   struct locked_bytes field,
                                                   struct locked_bytes value, bool *added);
LOCKED_API enum locked_status locked_local_map_remove(struct locked_local_map *local,
                                                      struct locked_bytes field, bool *removed);
LOCKED_API enum locked_status locked_local_map_stats(struct locked_local_map *local,
                                                     struct locked_local_stats *stats);

LOCKED_END_DECLS

#endif
