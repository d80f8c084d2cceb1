/* Evictions that Redis has not confirmed. They are retried until it does, and never dropped: past a
 * memory limit a key is recorded as its prefix, and past a number of patterns as every key. */
#ifndef LOCKED_DATA_CACHE_REDIS_EVICTION_QUEUE_H
#define LOCKED_DATA_CACHE_REDIS_EVICTION_QUEUE_H

#include "core/thread_pool.h"
#include "data/cache/redis/context.h"

constexpr size_t MAX_PENDING_PATTERNS = 16;

/* Every key that matches `text`, which excludes the `prefix` setting and the namespace. */
struct pending_pattern {
    char text[256];
    size_t size;
    uint64_t version;
};

/* The pending keys, which are retried in batches. */
struct pending_key_set {
    struct pending_key *table;
    struct pending_key *send_order;
    size_t byte_count;
    size_t in_flight_count;
    bool has_batch_progressed; /* a request of the current batch succeeded */
    struct cache_timer retry_timer;
};

/* The pending patterns, which a worker thread sweeps one at a time. */
struct pending_pattern_set {
    struct pending_pattern items[MAX_PENDING_PATTERNS];
    size_t count;
    bool is_sweeping;
    struct job sweep_job;
    struct cache_timer sweep_timer;
};

/* The context's mutex guards it. The functions lock that mutex themselves. */
struct eviction_queue {
    struct cache_context *context;
    atomic_bool has_pending;
    /* Each addition has a new version, so the completion of an older request does not remove it. */
    uint64_t version;
    pthread_cond_t changed; /* the queue became empty, or a sweep ended */
    struct pending_key_set keys;
    struct pending_pattern_set patterns;
};

void locked_eviction_queue_init(struct eviction_queue *queue, struct cache_context *context);

/* The queue must be empty. */
void locked_eviction_queue_destroy(struct eviction_queue *queue);

/* Waits for a running sweep, and removes every eviction. The context must be closed. */
void locked_eviction_queue_clear(struct eviction_queue *queue);

/* `destination` belongs to a later session. */
void locked_eviction_queue_copy(const struct eviction_queue *source,
                                struct eviction_queue *destination);

/* `name` is the whole name in Redis. The eviction also ends the lease of `writer_id`. */
void locked_eviction_queue_add(struct eviction_queue *queue, struct locked_bytes name,
                               uint64_t writer_id);

/* Adds every key that matches `pattern`; see key_pattern.h. */
void locked_eviction_queue_add_pattern(struct eviction_queue *queue, struct locked_bytes pattern);

/* Takes no mutex while the queue is empty. */
bool locked_eviction_queue_contains(struct eviction_queue *queue, struct locked_bytes name);

/* Returns false if evictions are still pending at `deadline`. */
bool locked_eviction_queue_wait_until_empty(struct eviction_queue *queue, nanos deadline);

#endif
