/* The key patterns of an eviction with all=true. */
#ifndef LOCKED_DATA_CACHE_PATTERN_LIST_H
#define LOCKED_DATA_CACHE_PATTERN_LIST_H

#include "data/cache/cache_call.h"

/* As locked_cache_build_names(), but the user's key in each name is a valid pattern, in which only
 * the parts of type LOCKED_PART_PATTERN are not literal text. */
bool locked_cache_build_patterns(struct data_call *call, const struct locked_part *parts,
                                 size_t part_count, struct key_list *patterns);

#endif
