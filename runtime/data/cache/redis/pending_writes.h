/* Repeats the writes to idempotency records that Redis did not confirm, until it does. Without
 * them a record is incomplete, which is safe but needs an operator. */
#ifndef LOCKED_DATA_CACHE_REDIS_PENDING_WRITES_H
#define LOCKED_DATA_CACHE_REDIS_PENDING_WRITES_H

#include "core/thread_pool.h"
#include "data/cache/redis/context.h"

struct pending_writes {
    struct cache_timer timer;
    struct pending_write *list;
    atomic_size_t count;

    /* A worker sends the large writes, one at a time. */
    uint64_t large_byte_count;
    struct pending_write *job_write; /* nullptr unless the job is queued or running */
    nanos next_job_at;
    struct job job;
    pthread_cond_t job_ended;
};

void locked_pending_writes_init(struct pending_writes *writes, struct cache_context *context);

/* No write may be pending. */
void locked_pending_writes_destroy(struct pending_writes *writes);

/* Waits for the job, and removes every write. The context must be closed. */
void locked_pending_writes_clear(struct pending_writes *writes);

/* `destination` belongs to a later session. False unless it accepted every write. */
bool locked_pending_writes_copy(const struct pending_writes *source,
                                struct pending_writes *destination);

/* Copies `request`, or logs that it cannot. Sets its `owner` and `done` itself. */
void locked_pending_writes_add(struct pending_writes *writes,
                               const struct background_request *request);

/* Returns true once none is pending, and false at `deadline`. */
bool locked_pending_writes_flush(struct pending_writes *writes, nanos deadline);

#endif
