#include "data/command/blocking_retry.h"

#include <locked/options.h>

bool locked_data_is_interrupted(const struct data_wait *wait) {
    return locked_session_get_interrupt_count(wait->call.session) != wait->interrupt_count;
}

void locked_data_wait(struct data_wait *wait, int64_t wait_ms) {
    struct error *error = &wait->call.error;
    if (!locked_data_check(&wait->call, wait->object,
                           wait_ms < LOCKED_FOREVER ? "wait_ms must be at least -1" : nullptr))
        return;
    wait->interrupt_count = locked_session_get_interrupt_count(wait->call.session);
    wait->deadline = add_ms(read_clock(), wait_ms);
    while (!wait->attempt(wait)) {
        bool failed = error->status != LOCKED_OK;
        nanos remaining = max_i64(wait->deadline - read_clock(), 0);
        bool is_last = remaining == 0 && !wait->needs_retry;
        if (failed && (!error->transient || wait->call.uncertain || is_last))
            return;
        if (is_last) {
            locked_fail(error, LOCKED_BUSY, "%s had no element available within wait_ms",
                        locked_quote_key(to_bytes(wait->object.name)).text);
            return;
        }
        if (failed) {
            struct timespec delay = to_timespec(min_i64(remaining, INTERRUPT_POLL_INTERVAL));
            nanosleep(&delay, nullptr);
        }
        if (locked_data_is_interrupted(wait)) {
            locked_fail(error, LOCKED_INTERRUPTED, "the wait for %s was interrupted",
                        locked_quote_key(to_bytes(wait->object.name)).text);
            return;
        }
        error->status = LOCKED_OK;
    }
}
