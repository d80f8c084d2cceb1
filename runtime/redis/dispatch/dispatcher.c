#include "redis/dispatch/dispatcher.h"

#include "redis/pipeline/fallback.h"
#include "redis/pipeline/io_context.h"
#include "redis/pipeline/send_queue.h"
#include "redis/topology/discovery.h"

#define POLL_PERIOD (10 * MILLISECOND)

/* Shorter, because another thread may be waiting for the result of a posted request. */
#define POSTED_POLL_PERIOD MILLISECOND

void locked_dispatcher_add_timer(struct dispatcher *dispatcher, struct redis_request *request) {
    struct heap_node *timer = &request->progress.timer;
    locked_heap_insert(&dispatcher->deadlines, timer, timer->due);
    locked_context_schedule_tick(dispatcher->context, timer->due);
}

/* Whether `*until` is in the future. Resets it once it has passed, to save reading the clock. */
static bool is_period_running(nanos *until) {
    if (*until != 0 && read_clock() > *until)
        *until = 0;
    return *until != 0;
}

bool locked_dispatcher_has_unattended_replies(struct dispatcher *dispatcher) {
    if (dispatcher->deadlines.first == nullptr)
        dispatcher->fallback_until = 0;
    /* The node requests of a quorum continue after their caller has its majority. */
    return dispatcher->quorum.running > 0 || dispatcher->posted_count > 0 ||
           is_period_running(&dispatcher->fallback_until) ||
           is_period_running(&dispatcher->login_until);
}

void locked_dispatcher_schedule_poll(struct dispatcher *dispatcher) {
    nanos period = dispatcher->posted_count > 0 ? POSTED_POLL_PERIOD : POLL_PERIOD;
    if (locked_dispatcher_has_unattended_replies(dispatcher))
        locked_context_schedule_tick(dispatcher->context, read_clock() + period);
}

void locked_dispatcher_flush(struct dispatcher *dispatcher) {
    for (enum io_kind kind = 0; kind < IO_KIND_COUNT; kind++)
        locked_io_flush(get_io_context(dispatcher, kind));
    locked_dispatcher_schedule_poll(dispatcher);
}

/* Returns the callers' queue for the same node, and keeps trying to connect `queue`. */
static struct send_queue *divert_to_callers(struct send_queue *queue,
                                            const struct redis_request *request) {
    struct dispatcher *dispatcher = get_dispatcher(queue->io->pool);
    if (is_node_unverified(queue->node))
        locked_discovery_start(&dispatcher->topology);
    else
        locked_send_queue_connect(queue);
    dispatcher->fallback_until = max_i64(dispatcher->fallback_until, request->progress.timer.due);
    locked_context_schedule_tick(dispatcher->context, 0);
    return &queue->node->queues[IO_CALLERS];
}

struct send_queue *locked_dispatcher_enqueue(struct send_queue *queue,
                                             struct redis_request *request) {
    if (queue->pipeline == nullptr && locked_fallback_is_active(queue))
        queue = divert_to_callers(queue, request);
    locked_send_queue_push(queue, request);
    return queue;
}
