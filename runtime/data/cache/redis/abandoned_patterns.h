/* The patterns of EVICTS(all=true) bodies whose lease has ended, as after a kill. A process that
 * uses the cache lists them before any lease can have ended unseen: once per `watchdog` while no
 * such body runs. It bypasses their keys until some process has swept them. Thread-safe. */
#ifndef LOCKED_DATA_CACHE_REDIS_ABANDONED_PATTERNS_H
#define LOCKED_DATA_CACHE_REDIS_ABANDONED_PATTERNS_H

#include "core/thread_pool.h"
#include "data/cache/redis/breaker.h"

/* After the `prefix` setting: the name of the sorted set of lua/cache_patterns.lua. */
#define PATTERN_WRITERS_KEY "cached-patterns"

/* The context's mutex guards it. The functions lock that mutex themselves. */
struct abandoned_patterns {
    struct cache_context *context;
    struct circuit_breaker *breaker;
    struct locked_bytes name; /* of the sorted set of writers; constant */
    char name_text[MAX_KEY_PREFIX_SIZE + sizeof PATTERN_WRITERS_KEY];

    struct redisReply *_Atomic listing; /* nullptr unless it has a pattern */
    nanos requested_at;                 /* of the latest listing */
    _Atomic nanos valid_until;

    bool is_sweeping;
    struct job sweep_job;
    pthread_cond_t sweep_ended;
};

void locked_abandoned_patterns_init(struct abandoned_patterns *abandoned,
                                    struct cache_context *context, struct circuit_breaker *breaker);

/* The context must be closed. Waits for a running sweep. */
void locked_abandoned_patterns_destroy(struct abandoned_patterns *abandoned);

/* Lists the patterns again if the listing has expired, and starts their sweep. Returns the time
 * until which the listing is complete, which has passed if Redis did not answer. May block. */
nanos locked_abandoned_patterns_refresh(struct abandoned_patterns *abandoned);

/* `key` excludes the `prefix` setting and the namespace. Takes no mutex while there is no pattern.
 */
bool locked_abandoned_patterns_match(struct abandoned_patterns *abandoned, struct locked_bytes key);

void locked_abandoned_patterns_wait_for_sweep(struct abandoned_patterns *abandoned, nanos deadline);

#endif
