#include "faults/worker.h"

#include "faults/idempotent_caller.h"
#include "faults/prng.h"
#include "support/support.h"

#include <locked/locked.h>

#include <stdio.h>
#include <stdlib.h>

enum {
    CALLER_COUNT = 6, /* threads; the first uses the long-hold keys */
    SHORT_BODY_US = 1000,
    CALL_PERIOD_US = 32000, /* per thread; a delayed thread catches up in a burst */
    CHECK_PERIOD_US = 5000,
    TICK_US = 10000
};

static struct shared_state *shared_state;
static struct history *history;
static struct worker *self;
static int self_number;

static void check_hold(struct call *call) {
    int64_t before = get_time_us();
    if (shared_state->defect == DEFECT_IGNORES_LOSS || locked_still_held())
        call->last_held_at = before;
    else
        call->saw_loss = true;
}

static bool is_blocked(const struct call *call) {
    bool is_sole_holder = shared_state->sole_holder == self_number && call->operation == OP_FENCED;
    enum body_blocking blocking = is_sole_holder ? BLOCK_UNTIL_LOSS : shared_state->body_blocking;
    return blocking == BLOCK_DESPITE_LOSS || (blocking == BLOCK_UNTIL_LOSS && !call->saw_loss);
}

static void block_body(struct call *call) {
    self->blocked_body_count++;
    for (; is_blocked(call); check_hold(call))
        sleep_us(CHECK_PERIOD_US);
    self->blocked_body_count--;
}

static bool is_cut_short(const struct call *call) {
    return call->key >= SHORT_HOLD_KEYS && shared_state->sole_holder != NO_WORKER;
}

static void run_workload(struct call *call, int64_t duration_us) {
    check_hold(call);
    for (int64_t rest; !call->saw_loss && !is_cut_short(call) &&
                       (rest = call->entered + duration_us - get_time_us()) > 0;
         check_hold(call))
        sleep_us(rest < CHECK_PERIOD_US ? rest : CHECK_PERIOD_US);
    if (call->key >= SHORT_HOLD_KEYS && !call->has_fixed_lease && is_blocked(call))
        block_body(call);
}

/* Writes even after a loss, like a holder that was paused just after its check. */
static void increment_counter(struct call *call, int64_t duration_us) {
    struct fenced_counter *counter = &shared_state->counters[call->key];
    uint32_t value = 0;
    bool has_read = read_fenced_counter(counter, history, call, &value);
    run_workload(call, duration_us);
    if (has_read && write_fenced_counter(counter, history, call, value + 1))
        call->written_value = value + 1;
    else
        call->write_rejected = true;
}

static void run_body(struct call *call, int64_t duration_us) {
    call->token = locked_token();
    call->entered = get_time_us();
    if (self->must_exit && atomic_exchange(&self->must_exit, false))
        exit(EXIT_SUCCESS);
    (call->operation == OP_FENCED ? increment_counter : run_workload)(call, duration_us);
    call->left = get_time_us();
}

LOCKED(keys = "key:%d", args = (call->key), wait = WAIT_MS)
static void call_exclusive(struct call *call, int64_t duration_us) {
    run_body(call, duration_us);
}

LOCKED(keys = "key:%d", args = (call->key), wait = WAIT_MS, lease = FIXED_LEASE_MS)
static void call_fixed_lease(struct call *call, int64_t duration_us) {
    run_body(call, duration_us);
}

LOCKED(keys = {"key:%d", "key:%d"}, args = (call->key, call->second_key), wait = WAIT_MS)
static void call_list(struct call *call, int64_t duration_us) {
    run_body(call, duration_us);
}

LOCKED(keys = "key:%d", args = (call->key), wait = WAIT_MS, mode = read)
static void call_reader(struct call *call, int64_t duration_us) {
    run_body(call, duration_us);
}

LOCKED(keys = "key:%d", args = (call->key), wait = WAIT_MS, mode = write)
static void call_writer(struct call *call, int64_t duration_us) {
    run_body(call, duration_us);
}

LOCKED(keys = "key:%d", args = (call->key), wait = WAIT_MS, mode = fair)
static void call_fair(struct call *call, int64_t duration_us) {
    run_body(call, duration_us);
}

LOCKED(keys = "key:%d", args = (call->key), wait = WAIT_MS, fenced = true)
static void call_fenced(struct call *call, int64_t duration_us) {
    run_body(call, duration_us);
}

LIMITED(keys = "key:%d", args = (call->key), wait = WAIT_MS, permits = PERMITS)
static void call_limited(struct call *call, int64_t duration_us) {
    run_body(call, duration_us);
}

static void (*const functions[OPERATIONS])(struct call *call, int64_t duration_us) = {
    [OP_EXCLUSIVE] = call_exclusive, [OP_FIXED_LEASE] = call_fixed_lease,
    [OP_LIST] = call_list,           [OP_READ] = call_reader,
    [OP_WRITE] = call_writer,        [OP_FAIR] = call_fair,
    [OP_FENCED] = call_fenced,       [OP_LIMITED] = call_limited};

static int choose_key(struct prng *prng, bool is_long) {
    return is_long ? SHORT_HOLD_KEYS + draw_random(prng, LONG_HOLD_KEYS)
                   : draw_random(prng, SHORT_HOLD_KEYS);
}

static struct call *plan_call(struct prng *prng, bool is_long) {
    unsigned index = history->call_count++;
    REQUIRE(index < MAX_CALLS);
    struct call *call = &history->calls[index];
    call->worker = self_number;
    call->wait_ms = WAIT_MS;
    call->operation = (enum operation)draw_random(prng, shared_state->operations);
    if (is_long && shared_state->operations > OP_FENCED && draw_random(prng, 3) == 0)
        call->operation = OP_FENCED;
    if (is_long && shared_state->sole_holder == self_number)
        call->operation = OP_FENCED; /* it conflicts with every other lock */
    call->has_fixed_lease = call->operation == OP_FIXED_LEASE;
    call->key = choose_key(prng, is_long);
    if (call->operation == OP_LIMITED) /* on fewer keys, or the permits would never run out */
        call->key = is_long ? SHORT_HOLD_KEYS : 0;
    call->second_key = call->operation == OP_LIST ? choose_key(prng, is_long) : call->key;
    return call;
}

static void make_call(struct call *call, int64_t duration_us) {
    call->called = get_time_us();
    functions[call->operation](call, duration_us);
    call->status = locked_last_status();
    if (shared_state->defect == DEFECT_IGNORES_LOSS && call->status == LOCKED_LOST)
        call->status = LOCKED_OK;
    call->returned = get_time_us();
    if (call->status == LOCKED_OK && call->key < SHORT_HOLD_KEYS)
        self->last_success[call->key] = call->called;
}

static int run_caller(void *, int thread) {
    struct prng prng = seed_prng(shared_state->seed, 100 + self_number * CALLER_COUNT + thread);
    bool is_long = thread == 0;
    for (int64_t due = get_time_us(); shared_state->phase == PHASE_WORK;
         due += draw_random(&prng, 2 * CALL_PERIOD_US)) {
        int64_t early = due - get_time_us();
        if (early > 0)
            sleep_us(early);
        int duration_us = is_long ? draw_random(&prng, 2 * WATCHDOG_MS * (int)MS)
                                  : draw_random(&prng, 2) * draw_random(&prng, SHORT_BODY_US);
        make_call(plan_call(&prng, is_long), duration_us);
    }
    return 0;
}

/* Records the intervals in which this process did not run, which the checker excludes from time
 * limits. */
static int record_stalls(void *unused, int index) {
    (void)unused, (void)index;
    while (shared_state->phase == PHASE_WORK || !self->idle) {
        int64_t due = self->last_seen + TICK_US;
        sleep_us(TICK_US);
        int64_t now = get_time_us();
        if (now - due > TICK_US) {
            unsigned stall = history->stall_count++;
            REQUIRE(stall < MAX_STALLS);
            history->stalls[stall] = (struct stall){self_number, due, now, STALL_NOT_RUNNING};
        }
        self->last_seen = now;
    }
    return 0;
}

static void log_line(const char *message, void *) {
    if (shared_state->verbose)
        printf("%.3f   worker %d: %s\n", (double)get_time_ms() / 1000, self_number, message);
}

static void use_own_keys(void) {
    char *prefix = format_string("prefix=%d:", self_number);
    set_locked_url(getenv("LOCKED_URL"), prefix);
    free(prefix);
}

int worker_main(void *argument, int number) {
    shared_state = argument;
    history = &shared_state->history;
    self = &history->workers[number];
    self_number = number;
    if (shared_state->defect == DEFECT_PRIVATE_KEYS)
        use_own_keys();
    setlinebuf(stdout);
    locked_set_log(log_line, nullptr);

    self->last_seen = get_time_us();
    struct task *stall_recorder = task_start(record_stalls, nullptr, 0);
    /* Counted now, because a sanitizer starts a thread of its own along with the first. */
    int threads = count_threads() - 1, descriptors = count_descriptors();
    struct task *idempotent_caller = shared_state->has_idempotent_calls
                                         ? task_start(run_idempotent_caller, shared_state, number)
                                         : nullptr;
    tasks_run(CALLER_COUNT, run_caller, nullptr);
    if (idempotent_caller)
        task_join(idempotent_caller);
    self->idle = true;
    task_join(stall_recorder);

    while (shared_state->phase != PHASE_CLOSE)
        sleep_us(TICK_US);
    REQUIRE(locked_shutdown(TEST_TIMEOUT_MS) == LOCKED_OK);
    POLL_UNTIL(count_threads() <= threads && count_descriptors() <= descriptors, TEST_TIMEOUT_MS, )
    self->threads_left = count_threads() - threads;
    self->descriptors_left = count_descriptors() - descriptors;
    return 0;
}
