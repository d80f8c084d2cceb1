/* The leased permits of a semaphore that this session acquired and has yet to describe in the
 * store. They have no grant in the lock table, because any process may renew or release them. */
#ifndef LOCKED_SYNC_ENGINE_YOUNG_PERMITS_H
#define LOCKED_SYNC_ENGINE_YOUNG_PERMITS_H

#include <pthread.h>

#include "core/free_list.h"
#include "sync/context/call_context.h"

/* Fixed, so that no call allocates. It suits the permits of one second. */
#define YOUNG_PERMIT_BUCKET_COUNT 1024

struct young_permits {
    struct session *session;
    struct loop_task task;
    size_t in_flight_count; /* timer thread only */

    pthread_mutex_t mutex;
    struct timer_heap by_due_time;
    struct young_permit *buckets[YOUNG_PERMIT_BUCKET_COUNT]; /* by id */
    struct free_list free_permits;
    nanos task_due; /* NEVER if it is not scheduled; 0 once stopped */
};

void locked_young_permits_init(struct young_permits *permits, struct session *session);

/* Timer thread only. */
void locked_young_permits_stop(struct young_permits *permits);
void locked_young_permits_destroy(struct young_permits *permits);

/* `call` has acquired the permit `id`. Without memory, the permit gets no description. */
void locked_add_young_permit(const struct call *call, const char *id);

/* Ignores an id that it does not have. True if the permit certainly has no holder record. */
bool locked_remove_young_permit(struct session *session, const char *id);

#endif
