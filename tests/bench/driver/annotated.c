#include "operations.h"

#define KEY "%s%ld"

LOCKED(keys = KEY, args = (worker->job->name, worker->key), wait = -1)
static void run_exclusive(struct worker *worker) {
    driver_body(worker);
}

LOCKED(keys = KEY, args = (worker->job->name, worker->key), wait = -1, mode = fair)
static void run_fair(struct worker *worker) {
    driver_body(worker);
}

LOCKED(keys = KEY, args = (worker->job->name, worker->key), wait = -1, mode = read)
static void run_read(struct worker *worker) {
    driver_body(worker);
}

LOCKED(keys = KEY, args = (worker->job->name, worker->key), wait = -1, mode = write)
static void run_write(struct worker *worker) {
    driver_body(worker);
}

LOCKED(keys = KEY, args = (worker->job->name, worker->key), wait = -1, fenced = true)
static void run_fenced(struct worker *worker) {
    driver_body(worker);
}

LOCKED(keys = {KEY ":0", KEY ":1", KEY ":2", KEY ":3"},
       args = (worker->job->name, worker->key, worker->job->name, worker->key, worker->job->name,
               worker->key, worker->job->name, worker->key),
       wait = -1)
static void run_four_keys(struct worker *worker) {
    driver_body(worker);
}

LOCKED(keys = KEY, args = (worker->job->name, worker->key), wait = -1)
static void loop_while_locked(struct worker *worker) {
    driver_loop(worker);
}

LIMITED(keys = KEY, args = (worker->job->name, worker->key), permits = worker->job->holders,
        wait = -1)
static void run_limited(struct worker *worker) {
    driver_body(worker);
}

THROTTLED(keys = KEY, args = (worker->job->name, worker->key), rate = THROTTLE_RATE,
          per = THROTTLE_PER_MS)
static void run_throttled(struct worker *worker) {
    driver_body(worker);
}

LOCKED(keys = KEY, args = (worker->job->name, worker->key), wait = worker->job->wait_ms)
static void run_timed_exclusive(struct worker *worker) {
    driver_body(worker);
}

LOCKED(keys = KEY, args = (worker->job->name, worker->key), wait = worker->job->wait_ms,
       mode = fair)
static void run_timed_fair(struct worker *worker) {
    driver_body(worker);
}

LOCKED(keys = KEY, args = (worker->job->name, worker->key), wait = -1, release = async)
static void run_with_async_release(struct worker *worker) {
    driver_body(worker);
}

static void checked_run_timed_exclusive(struct worker *worker) {
    run_timed_exclusive(worker);
    check_timed_status(worker, locked_last_status());
}

static void checked_run_timed_fair(struct worker *worker) {
    run_timed_fair(worker);
    check_timed_status(worker, locked_last_status());
}

#define CHECKED(function)                                   \
    static void checked_##function(struct worker *worker) { \
        function(worker);                                   \
        check_status(locked_last_status());                 \
    }

CHECKED(run_exclusive)
CHECKED(run_with_async_release)
CHECKED(run_fair)
CHECKED(run_read)
CHECKED(run_write)
CHECKED(run_fenced)
CHECKED(run_four_keys)
CHECKED(loop_while_locked)
CHECKED(run_limited)
CHECKED(run_throttled)

const struct operation annotated_operations[] = {
    {"lock", .call = checked_run_exclusive},
    {"fair", .call = checked_run_fair},
    {"timed-lock", .call = checked_run_timed_exclusive},
    {"timed-fair", .call = checked_run_timed_fair},
    {"release-async", .call = checked_run_with_async_release},
    {"read", .call = checked_run_read},
    {"write", .call = checked_run_write},
    {"fenced", .call = checked_run_fenced},
    {"multi", .call = checked_run_four_keys},
    {"reentry", checked_run_exclusive, .around = checked_loop_while_locked},
    {"reentry-unread", run_exclusive, .around = checked_loop_while_locked},
    {"limited", .call = checked_run_limited},
    {"throttled", .call = checked_run_throttled},
    {},
};
