/* How long a blocking step may take. */
#ifndef LOCKED_CORE_DEADLINE_H
#define LOCKED_CORE_DEADLINE_H

#include <stdatomic.h>

#include "core/clock.h"

struct deadline {
    nanos expires_at;
    const atomic_bool *is_cancelled; /* ends it early */
};

/* How long to block before asking again; 0 once the deadline has passed or is cancelled. */
static inline nanos get_next_wait_slice(struct deadline limit) {
    if (atomic_load(limit.is_cancelled))
        return 0;
    return max_i64(min_i64(limit.expires_at - read_clock(), 50 * MILLISECOND), 0);
}

#endif
