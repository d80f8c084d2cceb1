/* Non-blocking I/O on all pipelines of one io_context. */
#ifndef LOCKED_REDIS_PIPELINE_IO_CONTEXT_H
#define LOCKED_REDIS_PIPELINE_IO_CONTEXT_H

#include <sys/epoll.h>

#include "redis/pipeline/node.h"

struct io_events {
    struct epoll_event items[16];
    int count;
};

/* Sends all queued requests, in one write for each server. */
void locked_io_flush(struct io_context *io);

/* Waits for events. Requires no mutex. */
void locked_io_poll(const struct io_context *io, struct io_events *events, int timeout_ms);

/* Reads the replies. Skips events whose `data.ptr` is nullptr. */
void locked_io_handle_events(const struct io_events *events);

/* Polls without blocking, handles the events, and flushes. */
void locked_io_run_once(struct io_context *io);

#endif
