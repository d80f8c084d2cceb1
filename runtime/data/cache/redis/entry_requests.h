/* The operations of backend.h that read and store entries, in Redis. */
#ifndef LOCKED_DATA_CACHE_REDIS_ENTRY_REQUESTS_H
#define LOCKED_DATA_CACHE_REDIS_ENTRY_REQUESTS_H

#include "data/cache/backend.h"

bool locked_redis_cache_get_entry(struct cache_backend *backend, struct cache_query *query,
                                  struct cache_reply *reply, struct error *error);
bool locked_redis_cache_request_ticket(struct cache_backend *backend, struct cache_query *query,
                                       struct ticket_request request, struct cache_reply *reply,
                                       struct error *error);
bool locked_redis_cache_release_ticket(struct cache_backend *backend,
                                       const struct cache_query *query,
                                       const struct ticket_release *release, struct error *error);

#endif
