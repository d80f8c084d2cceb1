#include "redis/dispatch/caller.h"

#include <sys/eventfd.h>
#include <utlist.h>

#include "core/futex_hash.h"
#include "redis/pipeline/replica_count.h"

/* A wakeup of the shared futex visits all its sleepers, and wakes those of every 32nd batch. Each
 * also yields and polls, so thousands of them would take the CPU from the replies. */
#define MAX_ADMITTED_COUNT 256

bool locked_caller_admit(struct caller_group *group, struct caller *caller) {
    group->waiting++;
    if (group->admitted_count == MAX_ADMITTED_COUNT) {
        DL_APPEND(group->overflow, caller);
        return false;
    }
    group->admitted_count++;
    return true;
}

void locked_caller_wait_in_overflow(struct dispatcher *dispatcher, struct caller *caller,
                                    nanos deadline) {
    sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    caller->overflow_semaphore = &semaphore;
    struct timespec until = to_monotonic_deadline(deadline);
    while (caller->prev != nullptr && read_clock() < deadline) {
        locked_context_unlock(dispatcher->context);
        locked_grow_futex_hash(dispatcher->group.waiting);
        sem_clockwait(&semaphore, CLOCK_MONOTONIC, &until);
        locked_context_lock(dispatcher->context);
    }
    caller->overflow_semaphore = nullptr;
    sem_destroy(&semaphore);
}

static void remove_from_overflow(struct caller_group *group, struct caller *caller) {
    DL_DELETE(group->overflow, caller);
    caller->prev = nullptr;
    if (caller->overflow_semaphore != nullptr)
        sem_post(caller->overflow_semaphore);
}

/* An admitted caller is replaced by the first of `overflow`. */
static void remove_caller(struct caller_group *group, struct caller *caller) {
    group->waiting--;
    if (group->overflow == nullptr)
        group->admitted_count--;
    else
        remove_from_overflow(group, caller->prev != nullptr ? caller : group->overflow);
}

void locked_caller_set_batch(const struct redis_request *request, const struct send_queue *queue) {
    struct caller *caller = request->progress.caller;
    if (caller == nullptr || caller->asleep)
        return;
    /* Requests that wait for replicas finish later than the rest of their batch. */
    bool late =
        (request->flags & REQUEST_REPLICATED) && locked_replicas_get_required(queue->node) > 0;
    caller->bit = UINT32_C(1) << (queue->batch * 2 + late) % 32;
}

void locked_caller_notify(struct redis_request *request) {
    struct dispatcher *dispatcher = get_dispatcher(request->progress.io->pool);
    struct caller *caller = request->progress.caller;
    struct caller_group *group = &dispatcher->group;
    if (--caller->unfinished > 0)
        return;
    remove_caller(group, caller);
    if (caller->asleep) {
        group->expected++;
        dispatcher->context->futex.pending_bits |= caller->bit;
        atomic_store_explicit(&caller->released, true, memory_order_release);
    } else if (caller == group->leader && group->polling) {
        eventfd_write(group->wakeup_fd, 1);
    }
}
