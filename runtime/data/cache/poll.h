/* The sleep between the requests of a caller that waits for another caller's result. */
#ifndef LOCKED_DATA_CACHE_POLL_H
#define LOCKED_DATA_CACHE_POLL_H

#include "data/command/command.h"

struct poll_state {
    struct locked_bytes key; /* for the error message */
    int64_t ttl_ms;          /* of the awaited result, which must not expire between two requests */
    /* Read before the first request, so that an interrupt during that request ends the wait. */
    uint64_t interrupt_count;
    nanos started_at, deadline;
};

/* Returns false, with `call->error` set, if the client was interrupted. */
bool locked_sleep_until_next_poll(struct data_call *call, const struct poll_state *poll, nanos now);

#endif
