/* A caller that finds no thread reading becomes the leader and reads replies for all. The followers
 * sleep on one futex, with one bit for each batch, so that one system call wakes all threads that a
 * batch of replies served. Woken threads usually return at once with new requests, so no thread
 * writes while others are `expected`: the last of them writes for all. No request waits for an
 * earlier reply. Beyond a few hundred, callers send their requests and then sleep on semaphores of
 * their own. */
#include "redis/dispatch/blocking_call.h"

#include <errno.h>
#include <sched.h>
#include <sys/eventfd.h>

#include "core/fd_registry.h"
#include "redis/dispatch/caller.h"
#include "redis/dispatch/router.h"
#include "redis/pipeline/io_context.h"

/* A batch this large or old is sent without waiting for the expected threads, to keep the server
 * busy. */
#define BATCH_SIZE 32
#define BATCH_AGE (200 * MICROSECOND)

/* A follower polls the sockets itself this often, in case the leader is stuck in a signal handler.
 */
#define MAX_SLEEP (50 * MILLISECOND)

#define LARGE_PAYLOAD_SIZE ((size_t)16 << 10)

#define MAX_SPINNING_CALLERS 4 /* more callers keep the cores busy without it */

#define YIELD_COUNT 2

static void flush_if_ready(struct dispatcher *dispatcher, nanos now) {
    struct caller_group *group = &dispatcher->group;
    struct io_context *io = &dispatcher->topology.pool.io_contexts[IO_CALLERS];
    if (group->expected == 0 || io->queued >= BATCH_SIZE || now - group->oldest_unsent >= BATCH_AGE)
        locked_io_flush(io);
}

/* Unless an expected thread will do so, flushes the queued requests and wakes a new leader. */
static void finish_call_and_unlock(struct dispatcher *dispatcher) {
    struct caller_group *group = &dispatcher->group;
    if (group->expected == 0) {
        locked_io_flush(&dispatcher->topology.pool.io_contexts[IO_CALLERS]);
        dispatcher->context->futex.wakes_any_one = group->leader == nullptr && group->waiting > 0;
        locked_dispatcher_schedule_poll(dispatcher);
    }
    locked_context_unlock(dispatcher->context);
}

static unsigned count_callers(const struct caller_group *group) {
    return group->waiting + group->expected;
}

static nanos yield_cpu(struct caller_group *group, nanos before) {
    return locked_yield_cpu(&group->yield_backoff, before, count_callers(group));
}

/* While yields are slow the CPUs have other work, which spinning would delay. */
static bool may_spin(const struct caller_group *group, nanos now) {
    return count_callers(group) <= MAX_SPINNING_CALLERS && now >= group->yield_backoff.resume_at;
}

/* Polls without blocking, because a wakeup costs more than a round trip to a nearby server. It
 * yields first, and throughout if there are other callers, since they or the server may need this
 * CPU. */
static void spin(struct dispatcher *dispatcher, struct io_events *events, nanos start) {
    struct caller_group *group = &dispatcher->group;
    struct spin_policy *policy = &group->spin;
    if (!policy->possible || policy->last_wait > 2 * SPIN_TIME || !may_spin(group, start) ||
        !locked_spin_begin(&policy->backoff))
        return;
    for (nanos now = start;
         events->count <= 0 && may_spin(group, now) && now - start < SPIN_TIME;) {
        now = now == start || count_callers(group) > 1 ? yield_cpu(group, now) : read_clock();
        locked_io_poll(&dispatcher->topology.pool.io_contexts[IO_CALLERS], events, 0);
    }
    locked_spin_end(&policy->backoff, events->count > 0);
}

static void clear_wakeup_fd(const struct caller_group *group, const struct io_events *events) {
    eventfd_t count;
    for (int i = 0; i < events->count; i++)
        if (events->items[i].data.ptr == nullptr)
            eventfd_read(group->wakeup_fd, &count);
}

/* Waits once for input, and handles it. Returns the time. */
static nanos poll_as_leader(struct dispatcher *dispatcher, struct caller *caller, nanos now,
                            nanos deadline) {
    struct caller_group *group = &dispatcher->group;
    struct io_context *io = &dispatcher->topology.pool.io_contexts[IO_CALLERS];
    nanos timeout = min_i64(deadline - now, io->dirty_queues != nullptr ? MILLISECOND : SECOND);
    group->leader = caller;
    group->polling = true;
    locked_context_unlock(dispatcher->context);

    struct io_events events;
    events.count = 0;
    spin(dispatcher, &events, now);
    if (events.count <= 0)
        locked_io_poll(io, &events, (int)((timeout + MILLISECOND - 1) / MILLISECOND));
    clear_wakeup_fd(group, &events);
    nanos woken = read_clock();

    group->spin.last_wait = woken - now;

    locked_context_lock(dispatcher->context);
    group->polling = false;
    group->leader = nullptr;
    locked_io_handle_events(&events);
    return woken;
}

/* The other callers often finish this thread's request within one yield, which costs far less than
 * a futex sleep. Returns true if the futex word changed. */
static bool yield_to_callers(struct dispatcher *dispatcher, unsigned sequence, nanos now) {
    struct caller_group *group = &dispatcher->group;
    const atomic_uint *word = &dispatcher->context->futex.sequence;
    for (int i = 0; i < YIELD_COUNT && *word == sequence; i++)
        now = yield_cpu(group, now);
    return *word != sequence;
}

/* Sleeps once. Returns true, with the mutex unlocked, if all requests have finished; otherwise with
 * it locked. */
static bool sleep_as_follower(struct dispatcher *dispatcher, struct caller *caller, nanos now,
                              nanos deadline) {
    struct caller_group *group = &dispatcher->group;
    caller->asleep = true;

    unsigned sequence = locked_context_unlock(dispatcher->context);
    bool timed_out = !yield_to_callers(dispatcher, sequence, now) &&
                     locked_context_wait_on_futex(dispatcher->context, sequence, caller->bit,
                                                  min_i64(deadline, now + MAX_SLEEP));
    if (atomic_load_explicit(&caller->released, memory_order_acquire)) {
        if (--group->expected == 0) {
            locked_context_lock(dispatcher->context);
            finish_call_and_unlock(dispatcher);
        }
        return true;
    }
    locked_context_lock(dispatcher->context);
    caller->asleep = false;
    if (caller->released)
        group->expected--;
    else if (timed_out)
        locked_io_run_once(&dispatcher->topology.pool.io_contexts[IO_CALLERS]);
    return false;
}

static void expire_requests(struct dispatcher *dispatcher, struct redis_request *const *requests,
                            size_t count) {
    /* This thread may have been preempted while its replies arrived. */
    struct io_events events;
    locked_io_poll(&dispatcher->topology.pool.io_contexts[IO_CALLERS], &events, 0);
    locked_io_handle_events(&events);
    for (size_t i = 0; i < count; i++)
        if (requests[i]->progress.state != REQUEST_STATE_FINISHED)
            locked_request_expire(requests[i]);
}

/* Whether a request or its reply may be large. All requests of a call share a connection, to keep
 * their order. */
static bool may_carry_data(struct redis_request *const *requests, size_t count) {
    for (size_t i = 0; i < count; i++)
        if ((requests[i]->flags & (REQUEST_RAW_REPLY | REQUEST_DATA)) ||
            get_payload_size(requests[i]) >= LARGE_PAYLOAD_SIZE)
            return true;
    return false;
}

static void run_requests(struct dispatcher *dispatcher, struct redis_request *const *requests,
                         size_t count, nanos deadline) {
    struct caller_group *group = &dispatcher->group;
    struct io_context *io = &dispatcher->topology.pool.io_contexts[IO_CALLERS];
    struct caller caller = {.unfinished = count, .bit = 1};
    bool carries_data = may_carry_data(requests, count);
    for (size_t i = 0; i < count; i++) {
        locked_request_prepare(requests[i], io, deadline, locked_caller_notify);
        requests[i]->progress.caller = &caller;
        requests[i]->progress.carries_data = carries_data;
    }
    nanos now = read_clock();
    group->expected++;
    locked_context_lock(dispatcher->context);
    group->expected--;
    bool is_admitted = locked_caller_admit(group, &caller);
    if (io->queued == 0)
        group->oldest_unsent = now;
    for (size_t i = 0; i < count; i++)
        locked_request_start(requests[i]);
    if (!is_admitted) {
        flush_if_ready(dispatcher, now);
        locked_caller_wait_in_overflow(dispatcher, &caller, deadline);
        now = read_clock();
    }
    while (caller.unfinished > 0 && now < deadline) {
        flush_if_ready(dispatcher, now);
        if (caller.unfinished == 0)
            break;
        if (group->leader == nullptr)
            now = poll_as_leader(dispatcher, &caller, now, deadline);
        else if (sleep_as_follower(dispatcher, &caller, now, deadline))
            return;
        else
            now = read_clock();
    }
    if (caller.unfinished > 0)
        expire_requests(dispatcher, requests, count);
    finish_call_and_unlock(dispatcher);
}

bool locked_dispatcher_call(struct dispatcher *dispatcher, struct redis_request *const *requests,
                            size_t count, nanos deadline) {
    if (count == 0)
        return true;
    int saved_errno = errno;
    run_requests(dispatcher, requests, count, deadline);
    errno = saved_errno;
    for (size_t i = 0; i < count; i++)
        if (requests[i]->error.status != LOCKED_OK)
            return false;
    return true;
}

static bool has_several_cpus(void) {
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) != 0 || CPU_COUNT(&cpus) > 1;
}

bool locked_caller_group_init(struct dispatcher *dispatcher, struct error *error) {
    struct caller_group *group = &dispatcher->group;
    group->spin.possible = has_several_cpus();
    group->wakeup_fd = locked_fd_register(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    int epoll = get_io_context(dispatcher, IO_CALLERS)->epoll;
    return (group->wakeup_fd >= 0 && epoll_ctl(epoll, EPOLL_CTL_ADD, group->wakeup_fd,
                                               &(struct epoll_event){.events = EPOLLIN}) == 0) ||
           locked_fail_outage(error, "cannot open a descriptor: %s", strerrordesc_np(errno));
}

void locked_caller_group_destroy(struct dispatcher *dispatcher) {
    locked_fd_close(dispatcher->group.wakeup_fd);
}
