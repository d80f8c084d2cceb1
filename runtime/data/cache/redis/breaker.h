/* A circuit breaker: after a request has failed in an outage, callers skip Redis until a background
 * probe succeeds. In a cluster it covers only the node that failed, unless a second one fails. */
#ifndef LOCKED_DATA_CACHE_REDIS_BREAKER_H
#define LOCKED_DATA_CACHE_REDIS_BREAKER_H

#include "data/cache/redis/context.h"

enum breaker_status {
    BREAKER_CLOSED,
    BREAKER_FAILING,   /* requests fail before their deadline */
    BREAKER_TIMING_OUT /* requests get no reply */
};

struct circuit_breaker {
    _Atomic enum breaker_status status;
    struct locked_bytes probe_name; /* owned; the key whose request failed */
    bool covers_all_nodes;
    nanos opened_at;
    struct cache_timer probe_timer;
};

void locked_breaker_init(struct circuit_breaker *breaker, struct cache_context *context);

/* The context must be closed. */
void locked_breaker_destroy(struct circuit_breaker *breaker);

/* The status for the server of `name`. Does not block, and takes no mutex while closed. */
enum breaker_status locked_breaker_get_status(struct circuit_breaker *breaker,
                                              struct locked_bytes name);

/* Opens the breaker if `error`, of a request sent at `sent_at`, shows an outage. A write that
 * fails before its deadline does not: a full or read-only server still serves hits. */
void locked_breaker_record_failure(struct circuit_breaker *breaker, struct locked_bytes name,
                                   const struct error *error, nanos sent_at, bool is_write);

#endif
