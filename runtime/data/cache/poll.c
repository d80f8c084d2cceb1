#include "data/cache/poll.h"

/* A waiting caller polls at an eighth of the time that it has waited, within these limits. That is
 * less load than the same thread causes with hits, and needs no pub/sub, which a proxy lacks. */
constexpr int POLL_DIVISOR = 8;
constexpr nanos MIN_POLL_INTERVAL = MILLISECOND;
constexpr nanos MAX_POLL_INTERVAL = 50 * MILLISECOND;

bool locked_sleep_until_next_poll(struct data_call *call, const struct poll_state *poll,
                                  nanos now) {
    nanos interval = min_i64((now - poll->started_at) / POLL_DIVISOR, MAX_POLL_INTERVAL);
    interval = min_i64(interval, poll->ttl_ms * MILLISECOND / 2);
    struct timespec duration = to_timespec(max_i64(interval, MIN_POLL_INTERVAL));
    nanosleep(&duration, nullptr);
    return locked_session_get_interrupt_count(call->session) == poll->interrupt_count ||
           locked_fail(&call->error, LOCKED_INTERRUPTED, "the wait for %s was interrupted",
                       locked_quote_key(poll->key).text);
}
