#include <stdio.h>

#include "operations.h"

#define MAX_KEYS 32

void format_key(const struct worker *worker, char key[static JOB_TEXT_SIZE]) {
    snprintf(key, JOB_TEXT_SIZE, "%s%ld", worker->job->name, worker->key);
}

static struct locked_options make_blocking_options(void) {
    struct locked_options options = LOCKED_DEFAULTS;
    options.wait = LOCKED_FOREVER;
    return options;
}

static void run_locked(struct worker *worker, enum locked_mode mode, bool fenced) {
    char key[JOB_TEXT_SIZE];
    format_key(worker, key);
    struct locked_options options = make_blocking_options();
    options.mode = mode;
    options.fenced = fenced;
    check_status(locked_lock(key, &options));
    driver_body(worker);
    check_status(locked_unlock(key, &options));
}

static void run_exclusive(struct worker *worker) {
    run_locked(worker, LOCKED_EXCLUSIVE, false);
}

static void run_fair(struct worker *worker) {
    run_locked(worker, LOCKED_FAIR, false);
}

static void run_read(struct worker *worker) {
    run_locked(worker, LOCKED_READ, false);
}

static void run_write(struct worker *worker) {
    run_locked(worker, LOCKED_WRITE, false);
}

static void run_fenced(struct worker *worker) {
    run_locked(worker, LOCKED_EXCLUSIVE, true);
}

static void run_timed(struct worker *worker, enum locked_mode mode) {
    char key[JOB_TEXT_SIZE];
    format_key(worker, key);
    struct locked_options options = LOCKED_DEFAULTS;
    options.wait = worker->job->wait_ms;
    options.mode = mode;
    if (!check_timed_status(worker, locked_lock(key, &options)))
        return;
    driver_body(worker);
    check_status(locked_unlock(key, &options));
}

static void run_timed_exclusive(struct worker *worker) {
    run_timed(worker, LOCKED_EXCLUSIVE);
}

static void run_timed_fair(struct worker *worker) {
    run_timed(worker, LOCKED_FAIR);
}

static void run_multi_key(struct worker *worker) {
    char texts[MAX_KEYS][64];
    const char *keys[MAX_KEYS];
    size_t count = (size_t)worker->job->keys;
    for (size_t i = 0; i < count; i++) {
        snprintf(texts[i], sizeof texts[i], "%s%ld:%zu", worker->job->name, worker->key, i);
        keys[i] = texts[i];
    }
    struct locked_options options = make_blocking_options();
    check_status(locked_lock_all(keys, count, &options));
    driver_body(worker);
    check_status(locked_unlock_all(keys, count, &options));
}

static void run_async(struct worker *worker) {
    char key[JOB_TEXT_SIZE];
    format_key(worker, key);
    struct locked_options options = make_blocking_options();
    options.owner = locked_owner_new();
    struct locked_pending *pending = nullptr;
    check_status(locked_lock_async(&(const char *){key}, 1, &options, nullptr, nullptr, &pending));
    check_status(locked_finish(pending));
    driver_body(worker);
    check_status(locked_release_async(options.owner, nullptr, nullptr, &pending));
    check_status(locked_finish(pending));
    check_status(locked_owner_free(options.owner));
}

static void loop_while_locked(struct worker *worker) {
    char key[JOB_TEXT_SIZE];
    format_key(worker, key);
    check_status(locked_lock(key, nullptr));
    driver_loop(worker);
    check_status(locked_unlock(key, nullptr));
}

static void run_limited(struct worker *worker) {
    char key[JOB_TEXT_SIZE];
    format_key(worker, key);
    struct locked_options options = make_blocking_options();
    options.permits = worker->job->holders;
    check_status(locked_limit_enter(key, &options));
    driver_body(worker);
    check_status(locked_limit_leave(key, &options));
}

static void run_throttled(struct worker *worker) {
    char key[JOB_TEXT_SIZE];
    format_key(worker, key);
    struct locked_options options = LOCKED_DEFAULTS;
    options.wait = 0;
    options.rate = THROTTLE_RATE;
    options.per = THROTTLE_PER_MS;
    check_status(locked_throttle(key, &options));
    driver_body(worker);
}

static void init_semaphore(struct worker *worker) {
    char name[JOB_TEXT_SIZE];
    format_key(worker, name);
    check_status(locked_semaphore_init(name, worker->job->holders, nullptr, nullptr));
}

static void run_semaphore(struct worker *worker) {
    char name[JOB_TEXT_SIZE];
    format_key(worker, name);
    struct locked_options options = make_blocking_options();
    check_status(locked_semaphore_acquire(name, 1, &options));
    driver_body(worker);
    check_status(locked_semaphore_release(name, 1, &options));
}

static void run_expirable_permit(struct worker *worker) {
    char name[JOB_TEXT_SIZE];
    format_key(worker, name);
    struct locked_options options = make_blocking_options();
    struct locked_permit permit;
    check_status(locked_permit_acquire(name, 30000, &options, &permit));
    driver_body(worker);
    check_status(locked_permit_release(name, &permit, &options));
}

static void run_latch(struct worker *worker) {
    char name[JOB_TEXT_SIZE];
    format_key(worker, name);
    check_status(locked_latch_init(name, 1, nullptr, nullptr));
    check_status(locked_latch_count_down(name, nullptr));
    check_status(locked_latch_await(name, nullptr));
}

const struct operation api_operations[] = {
    {"lock", .call = run_exclusive},
    {"fair", .call = run_fair},
    {"timed-lock", .call = run_timed_exclusive},
    {"timed-fair", .call = run_timed_fair},
    {"read", .call = run_read},
    {"write", .call = run_write},
    {"fenced", .call = run_fenced},
    {"multi", .call = run_multi_key},
    {"async", .call = run_async},
    {"event-loop", .around = run_event_loop},
    {"reentry", run_exclusive, .around = loop_while_locked},
    {"limited", .call = run_limited},
    {"throttled", .call = run_throttled},
    {"semaphore", run_semaphore, .prepare = init_semaphore},
    {"permit", run_expirable_permit, .prepare = init_semaphore},
    {"latch", .call = run_latch},
    {},
};
