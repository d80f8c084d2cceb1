#include "data/cache/redis/exit_flush.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "core/clock.h"
#include "telemetry/log.h"

constexpr nanos POLL_INTERVAL = 5 * MILLISECOND;

/* No mutex, because exit() may be called from a signal handler that interrupted its holder. */
static atomic_int pending_queue_count;
static atomic_int_least64_t exit_timeout_ms;

static void wait_for_evictions(void) {
    nanos deadline = add_ms(read_clock(), exit_timeout_ms);
    struct timespec interval = to_timespec(POLL_INTERVAL);
    while (pending_queue_count > 0 && read_clock() < deadline)
        nanosleep(&interval, nullptr);
    if (pending_queue_count > 0)
        locked_log(LOG_LOSS, "pending evictions are lost, so the cache may have stale entries: "
                             "the process is exiting");
}

static void reset_after_fork(void) {
    pending_queue_count = 0;
}

[[gnu::constructor]] static void register_handlers(void) {
    pthread_atfork(nullptr, nullptr, reset_after_fork);
}

static void register_exit_handler(void) {
    (void)atexit(wait_for_evictions);
}

void locked_cache_begin_exit_delay(int64_t timeout_ms) {
    /* Registered late, so that it runs before the exit handlers of the TLS library. */
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_exit_handler);
    exit_timeout_ms = timeout_ms;
    pending_queue_count++;
}

void locked_cache_end_exit_delay(void) {
    pending_queue_count--;
}
