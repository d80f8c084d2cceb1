/* Measures the runtime with many locks and waiters. A child process does the work, so that its
 * memory, threads and CPU time exclude the harness. */
#include <locked/locked.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "probes.h"
#include "process_usage.h"
#include "report.h"
#include "support/support.h"

#define LOCK_COUNT 100000
#define LEASE_MS 30000 /* the default, renewed after a third of it */
#define HOLD_MS 13000
#define WAITER_COUNT 1000
#define MEASUREMENT_MS 3000

struct shared_state {
    atomic_bool is_ready;
    atomic_bool is_finished;
    atomic_int thread_count;
    atomic_int lost_count;
};

static int hold_locks(void *shared, int) {
    struct shared_state *state = shared;
    char key[32];
    for (int i = 0; i < LOCK_COUNT; i++) {
        snprintf(key, sizeof key, "order:%d", i);
        REQUIRE(locked_lock(key, nullptr) == LOCKED_OK);
    }
    state->is_ready = true;
    WAIT_UNTIL(state->is_finished);
    state->thread_count = count_threads() - 1;
    for (int i = 0; i < LOCK_COUNT; i++) {
        snprintf(key, sizeof key, "order:%d", i);
        state->lost_count += locked_unlock(key, nullptr) != LOCKED_OK;
    }
    return 0;
}

/* Counts the locks whose TTL exceeds LEASE_MS - HOLD_MS, which only a renewal can cause. */
static long long count_renewed(struct test_server *server) {
    return server_get_integer(
        server, "EVAL %s 0 %d",
        "local n = 0 for _, key in ipairs(redis.call('keys', 'lock:*')) do "
        "if redis.call('pttl', key) > tonumber(ARGV[1]) then n = n + 1 end end "
        "return n",
        LEASE_MS - HOLD_MS);
}

void probe_held_locks(FILE *out) {
    struct test_server *server = server_start(nullptr);
    set_locked_url(server->url, nullptr);
    struct shared_state *state = shared_allocate(sizeof *state);
    pid_t holder = child_start(hold_locks, state, 0);
    POLL_UNTIL(state->is_ready, 4 * TEST_TIMEOUT_MS,
               exit_with_error("timed out acquiring the locks"))
    sleep_ms(HOLD_MS);
    long long stale = LOCK_COUNT - count_renewed(server);
    double megabytes = get_process_resident_bytes(holder) / 1e6;
    state->is_finished = true;
    REQUIRE(process_wait(holder) == 0);

    report_limit(out, "100,000 locks held: not renewed or lost", (double)stale + state->lost_count,
                 0, "");
    report_limit(out, "100,000 locks held: resident memory", megabytes, 50, " MB");
    report_limit(out, "100,000 locks held: background threads", state->thread_count, 1, "");
    shared_free(state);
    server_stop(server);
}

static int wait_for_own_key(void *, int index) {
    char key[32];
    snprintf(key, sizeof key, "order:%d", index);
    struct locked_options options = LOCKED_DEFAULTS;
    options.wait = LOCKED_FOREVER;
    return (int)locked_lock(key, &options);
}

static int wait_in_threads(void *shared, int) {
    return tasks_run(WAITER_COUNT, wait_for_own_key, shared);
}

void probe_sleeping_waiters(FILE *out) {
    struct test_server *server = server_start(nullptr);
    set_locked_url(server->url, nullptr);
    for (int i = 0; i < WAITER_COUNT; i++) {
        server_execute(server, "HSET lock:order:%d someone:1 1", i);
        server_execute(server, "PEXPIRE lock:order:%d 600000", i);
    }
    pid_t waiters = child_start(wait_in_threads, nullptr, 0);
    WAIT_UNTIL(server_get_integer(server, "PUBSUB CHANNELS redisson_lock__channel:*") ==
               WAITER_COUNT);
    sleep_ms(1000); /* skips the acquisition attempts that follow a subscription */
    double before = get_process_cpu_ns(waiters);
    sleep_ms(MEASUREMENT_MS);
    double share = (get_process_cpu_ns(waiters) - before) / (MEASUREMENT_MS * 1e6);
    process_kill(waiters);

    report_limit(out, "1,000 threads asleep on 1,000 keys: CPU", 100 * share, 2, "% of a core");
    server_stop(server);
}
