#include "redis/pipeline/io_context.h"

#include <utlist.h>

#include "redis/pipeline/reply_handler.h"
#include "redis/pipeline/send_queue.h"

void locked_io_flush(struct io_context *io) {
    while (io->dirty_queues != nullptr) {
        struct send_queue *queue = io->dirty_queues;
        io->dirty_queues = queue->next_dirty;
        queue->is_dirty = false;
        locked_send_queue_flush(queue);
    }
    io->queued = 0;
}

void locked_io_poll(const struct io_context *io, struct io_events *events, int timeout_ms) {
    events->count = epoll_wait(io->epoll, events->items, COUNT_OF(events->items), timeout_ms);
}

void locked_io_handle_events(const struct io_events *events) {
    for (int i = 0; i < events->count; i++) {
        struct send_queue *queue = events->items[i].data.ptr;
        if (queue == nullptr)
            continue;
        struct pipeline *pipeline, *next_item;
        DL_FOREACH_SAFE(queue->pipelines, pipeline, next_item)
            locked_pipeline_receive(pipeline);
        if (queue->requests != nullptr)
            mark_queue_dirty(queue);
    }
}

void locked_io_run_once(struct io_context *io) {
    struct io_events events;
    locked_io_poll(io, &events, 0);
    locked_io_handle_events(&events);
    locked_io_flush(io);
}
