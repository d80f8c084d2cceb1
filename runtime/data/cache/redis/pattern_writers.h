/* Registers each running EVICTS(all=true) body in Redis, under a lease of one `watchdog`. If the
 * lease ends, other processes evict its patterns; see abandoned_patterns.h. */
#ifndef LOCKED_DATA_CACHE_REDIS_PATTERN_WRITERS_H
#define LOCKED_DATA_CACHE_REDIS_PATTERN_WRITERS_H

#include "data/cache/backend.h"

struct cache_registration locked_redis_cache_register_patterns(struct cache_backend *backend,
                                                               const struct key_list *patterns);
void locked_redis_cache_unregister_patterns(struct cache_backend *backend,
                                            const struct key_list *patterns, uint64_t writer_id);

#endif
