/* Bounds a session's background requests in flight. */
#ifndef LOCKED_SYNC_ENGINE_RENEWAL_LIMITER_H
#define LOCKED_SYNC_ENGINE_RENEWAL_LIMITER_H

#include "sync/context/command.h"

/* Starts zeroed; timer thread only. */
struct renewal_limiter {
    nanos window_start;
    size_t request_count; /* sent since `window_start` and not answered */
    nanos restoring_until;
};

/* A failed request keeps counting, which limits the request rate during an outage. */
static inline void count_limited_result(const struct command *command) {
    struct renewal_limiter *limiter = command->session->renewal_limiter;
    if (command->created_at >= limiter->window_start && !has_failed(&command->request.result))
        limiter->request_count--;
}

#endif
