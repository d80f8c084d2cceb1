#include "redis/dispatch/async_call.h"

#include <utlist.h>

#include "redis/dispatch/quorum_request.h"
#include "redis/dispatch/router.h"
#include "redis/pipeline/io_context.h"

static void queue_delivery(struct redis_request *request) {
    struct dispatcher *dispatcher = get_dispatcher(request->progress.io->pool);
    locked_heap_remove(&dispatcher->deadlines, &request->progress.timer);
    DL_APPEND2(dispatcher->delivered, request, progress.prev, progress.next);
    locked_context_schedule_tick(dispatcher->context, 0);
}

bool locked_dispatcher_watch(struct dispatcher *dispatcher, struct error *error) {
    struct loop_watch *watch = &dispatcher->context->tick.watch;
    return watch->events != 0 ||
           locked_loop_watch(watch, get_io_context(dispatcher, IO_LOOP)->epoll, EPOLLIN, error);
}

void locked_dispatcher_submit(struct dispatcher *dispatcher, struct redis_request *request,
                              nanos deadline) {
    struct io_context *io = &dispatcher->topology.pool.io_contexts[IO_LOOP];
    locked_request_prepare(request, io, deadline, queue_delivery);
    bool watched = locked_dispatcher_watch(dispatcher, &request->error);
    locked_context_lock(dispatcher->context);
    locked_context_schedule_tick(dispatcher->context, 0);
    locked_dispatcher_add_timer(dispatcher, request);
    if (watched)
        locked_request_start(request);
    else
        locked_request_finish(request);
    locked_context_unlock(dispatcher->context);
}

static void finish_posted_request(struct redis_request *request) {
    get_dispatcher(request->progress.io->pool)->posted_count--;
    queue_delivery(request);
}

void locked_dispatcher_post(struct dispatcher *dispatcher, struct redis_request *request,
                            nanos deadline) {
    struct io_context *io = get_io_context(dispatcher, IO_CALLERS);
    locked_request_prepare(request, io, deadline, finish_posted_request);
    locked_context_lock(dispatcher->context);
    dispatcher->posted_count++;
    locked_dispatcher_add_timer(dispatcher, request);
    locked_request_start(request);
    locked_io_flush(io);
    locked_dispatcher_schedule_poll(dispatcher);
    locked_context_unlock(dispatcher->context);
}

/* Reroutes the loop's requests whose fallback delay has ended. */
static void apply_due_fallbacks(struct dispatcher *dispatcher) {
    struct node_pool *pool = &dispatcher->topology.pool;
    if (pool->fallback_due == 0 || read_clock() < pool->fallback_due)
        return;
    pool->fallback_due = 0;
    struct redis_node *node;
    LL_FOREACH(pool->nodes, node)
        if (node->queues[IO_LOOP].pipeline == nullptr)
            locked_request_route_all(&node->queues[IO_LOOP].requests);
    locked_request_route_all(&dispatcher->parked);
}

static void expire_due(struct dispatcher *dispatcher) {
    nanos now = read_clock();
    for (struct heap_node *timer;
         (timer = dispatcher->deadlines.first) != nullptr && timer->due <= now;)
        locked_request_expire(CONTAINER_OF(timer, struct redis_request, progress.timer));
}

void locked_dispatcher_poll(struct dispatcher *dispatcher) {
    locked_io_run_once(get_io_context(dispatcher, IO_LOOP));
    apply_due_fallbacks(dispatcher);
    if (dispatcher->context->ops->fans_out || locked_dispatcher_has_unattended_replies(dispatcher))
        locked_io_run_once(get_io_context(dispatcher, IO_CALLERS));
    locked_quorum_check_undecided(&dispatcher->quorum);
    expire_due(dispatcher);
}

void locked_dispatcher_reschedule(struct dispatcher *dispatcher) {
    locked_io_flush(get_io_context(dispatcher, IO_LOOP));
    if (dispatcher->deadlines.first != nullptr)
        locked_context_schedule_tick(dispatcher->context, dispatcher->deadlines.first->due);
    if (dispatcher->topology.pool.fallback_due != 0)
        locked_context_schedule_tick(dispatcher->context, dispatcher->topology.pool.fallback_due);
    locked_dispatcher_schedule_poll(dispatcher);
}

bool locked_dispatcher_deliver_and_unlock(struct dispatcher *dispatcher) {
    struct redis_request *request = dispatcher->delivered;
    bool any = request != nullptr;
    dispatcher->delivered = nullptr;
    locked_context_unlock(dispatcher->context);
    while (request != nullptr) {
        struct redis_request *next = request->progress.next;
        request->done(request);
        request = next;
    }
    return any;
}
