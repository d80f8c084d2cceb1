#include "simulation/workload.h"

#include "simulation/rules.h"
#include "simulation/server.h"
#include "simulation/trace.h"

#include <inttypes.h>
#include <locked/limit.h>
#include <locked/lock.h>
#include <locked/owner.h>
#include <locked/semaphore.h>

static const char SEMAPHORE_NAME[] = "semaphore";

static bool draw_feature(const struct scenario *scenario, enum feature feature, int percent) {
    return (scenario->features & 1U << feature) != 0 && draw_percent(percent);
}

static bool is_killed(void) {
    return get_current_client()->is_killed;
}

static int64_t draw_wait_ms(void) {
    return draw_percent(15) ? 0 : draw_between(1, draw_percent(20) ? 50 : 3000);
}

static nanos draw_body_duration(const struct scenario *scenario) {
    nanos max_duration = draw_feature(scenario, FEATURE_LONG_BODY, 12)   ? 4 * SECOND
                         : draw_feature(scenario, FEATURE_LONG_BODY, 15) ? 400 * MILLISECOND
                         : draw_percent(30)                              ? 10 * MILLISECOND
                                                                         : 300 * MICROSECOND;
    return draw_between(2 * MICROSECOND, max_duration);
}

static void draw_lease(const struct scenario *scenario, struct locked_options *options) {
    if (draw_feature(scenario, FEATURE_FIXED_LEASE, 30))
        options->lease = draw_between(30, 800);
    if (draw_feature(scenario, FEATURE_AT_LEAST, 15))
        options->at_least = draw_between(1, 300);
    if (draw_feature(scenario, FEATURE_AT_MOST, 20))
        options->at_most = draw_between(300, 3000);
}

/* Locks and concurrency limits */

static struct call *add_record(struct scenario *scenario, struct call record) {
    struct history *history = scenario->history;
    record.worker = get_current_process()->index;
    record.called = get_history_time();
    history->calls[history->call_count] = record;
    return &history->calls[history->call_count++];
}

static void trace_call(const struct lock_call *call, const char *event) {
    TRACE("client %d: call %td %s", call->record->worker,
          call->record - call->scenario->history->calls, event);
}

static void trace_options(const struct lock_call *call) {
    static const char *const modes[] = {"exclusive", "fair", "read", "write"};
    const struct locked_options *options = &call->options;
    char text[160];
    snprintf(text, sizeof text,
             "begins: %s %s%s wait=%" PRId64 " lease=%" PRId64 " at_least=%" PRId64
             " at_most=%" PRId64 "%s%s",
             options->permits != 0 ? "limit" : modes[options->mode], call->keys[0],
             call->key_count > 1 ? call->keys[1] : "", options->wait, options->lease,
             options->at_least, options->at_most, options->fenced ? " fenced" : "",
             options->owner != nullptr ? " async" : "");
    trace_call(call, text);
}

/* Adds the record of a call whose options are set. */
static void begin_call(struct lock_call *call, int key, int second_key) {
    const struct locked_options *options = &call->options;
    call->keys[0] = get_key_text(key);
    call->keys[1] = get_key_text(second_key);
    call->key_count = key != second_key ? 2 : 1;
    enum operation operation = options->permits != 0           ? OP_LIMITED
                               : options->mode == LOCKED_READ  ? OP_READ
                               : options->fenced               ? OP_FENCED
                               : options->mode == LOCKED_FAIR  ? OP_FAIR
                               : options->mode == LOCKED_WRITE ? OP_WRITE
                                                               : OP_EXCLUSIVE;
    call->record =
        add_record(call->scenario,
                   (struct call){.operation = operation,
                                 .extra_permit_count = (int)options->cost - 1,
                                 .key = key,
                                 .second_key = second_key,
                                 .wait_ms = options->wait,
                                 .has_fixed_lease = options->lease > 0 || options->at_most > 0});
    if (trace_output != nullptr)
        trace_options(call);
}

static void end_call(struct lock_call *call, enum locked_status status) {
    if (is_killed())
        return;
    /* After a body, LOCKED_UNAVAILABLE says that the grant lasted and only its release failed. */
    bool is_held = call->record->entered != 0 && status == LOCKED_UNAVAILABLE;
    call->record->status = is_held ? LOCKED_OK : status;
    call->record->returned = get_history_time();
    add_to_trace_hash((uint64_t)status);
    trace_call(call, locked_status_name(status));
    check_outcome(call);
}

static void count_waiter(const struct lock_call *call, int change) {
    int resource = call->record->operation == OP_LIMITED ? RESOURCE_LIMIT : call->record->key;
    if (call->key_count == 1)
        call->scenario->waiter_counts[resource] += change;
}

static enum locked_status acquire_asynchronously(struct lock_call *call) {
    struct locked_pending *pending = nullptr;
    enum locked_status status =
        locked_lock_async(call->keys, call->key_count, &call->options, nullptr, nullptr, &pending);
    if (status != LOCKED_OK)
        return status;
    if (call->options.wait > 0 && draw_percent(40)) {
        sleep_for(
            draw_between(0, draw_percent(70) ? MILLISECOND : call->options.wait * MILLISECOND));
        call->record->is_cancelled = true;
        trace_call(call, "is cancelled");
        locked_cancel(pending);
    }
    count_waiter(call, 1);
    status = locked_finish(pending);
    count_waiter(call, -1);
    return status;
}

static enum locked_status acquire_keys(struct lock_call *call) {
    if (call->options.owner != nullptr)
        return acquire_asynchronously(call);
    count_waiter(call, 1);
    enum locked_status status = call->record->operation == OP_LIMITED
                                    ? locked_limit_enter(call->keys[0], &call->options)
                                    : locked_lock_all(call->keys, call->key_count, &call->options);
    count_waiter(call, -1);
    return status;
}

static enum locked_status release_keys(struct lock_call *call) {
    if (call->record->operation == OP_LIMITED)
        return locked_limit_leave(call->keys[0], &call->options);
    if (call->options.owner == nullptr || draw_percent(30))
        return locked_unlock_all(call->keys, call->key_count, &call->options);
    struct locked_pending *pending = nullptr;
    enum locked_status status =
        locked_release_async(call->options.owner, nullptr, nullptr, &pending);
    return status != LOCKED_OK ? status : locked_finish(pending);
}

static void sample_hold(struct lock_call *call) {
    struct locked_owner *owner = call->options.owner;
    bool is_held = owner != nullptr ? locked_owner_still_held(owner) : locked_still_held();
    if (is_killed())
        return;
    if (is_held && call->record->saw_loss)
        fail_simulation("status: a lost hold counts as held again");
    if (is_held)
        call->record->last_held_at = get_history_time();
    call->record->saw_loss |= !is_held;
    check_grant(call, is_held);
}

/* Continues after a loss, and samples the hold also when the server is erased. */
static void sleep_in_body(struct lock_call *call) {
    nanos duration = draw_body_duration(call->scenario);
    for (nanos end = get_virtual_time() + duration; get_virtual_time() < end && !is_killed();) {
        block_thread(&call->scenario->data_loss_count,
                     min_i64(end, get_virtual_time() + 400 * MILLISECOND));
        sample_hold(call);
    }
}

/* Returns whether the owner has acquired its own key again. */
static bool reenter_key(const struct lock_call *call, const struct locked_options *options) {
    enum locked_status status = locked_lock(call->keys[0], options);
    trace_call(call, status == LOCKED_OK ? "re-enters" : "fails to re-enter");
    if (status != LOCKED_OK && status != LOCKED_LOST && status != LOCKED_UNAVAILABLE)
        fail_simulation("status: a re-entry is %s", locked_status_name(status));
    return status == LOCKED_OK;
}

static void run_nested_call(struct lock_call *call) {
    struct locked_options options = get_default_options();
    options.owner = call->options.owner;
    options.mode = draw_percent(50) ? call->options.mode : LOCKED_READ;
    options.wait = draw_wait_ms();
    draw_lease(call->scenario, &options);
    if (!reenter_key(call, &options))
        return;
    sleep_in_body(call);
    sample_hold(call);
    bool has_lacked_grant = call->has_lacked_grant && call->key_count == 1;
    if (locked_unlock(call->keys[0], &options) == LOCKED_OK && has_lacked_grant && !is_killed())
        fail_simulation("status: a re-entry is LOCKED_OK, but its grant did not last");
    sample_hold(call);
}

static void run_body(struct lock_call *call) {
    struct scenario *scenario = call->scenario;
    struct call *record = call->record;
    struct fenced_counter *counter = &scenario->counters[record->key];
    record->entered = get_history_time();
    trace_call(call, "enters");
    sample_hold(call);
    if (!record->saw_loss && !is_killed())
        check_entry(call);
    uint32_t value = 0;
    bool has_read = record->operation == OP_FENCED && call->key_count == 1 &&
                    read_fenced_counter(counter, scenario->history, record, &value);
    if (record->operation != OP_LIMITED && draw_feature(scenario, FEATURE_REENTRY, 25))
        run_nested_call(call);
    sleep_in_body(call);
    if (has_read && write_fenced_counter(counter, scenario->history, record, value + 1))
        record->written_value = value + 1;
}

static void leave_body(struct lock_call *call) {
    sample_hold(call);
    if (!is_killed())
        call->record->left = get_history_time();
    trace_call(call, "leaves");
}

/* Returns false, and has no effect, if the read lock is refused. The history gets a second call. */
static bool downgrade_lock(struct lock_call *call) {
    struct lock_call reader = {.scenario = call->scenario, .options = get_default_options()};
    reader.options.owner = call->options.owner;
    reader.options.mode = LOCKED_READ;
    if (!reenter_key(call, &reader.options))
        return false;
    leave_body(call);
    reader.options.lease = call->options.lease;
    reader.options.at_most = call->options.at_most;
    int64_t left = call->record->left;
    end_call(call, locked_unlock(call->keys[0], &call->options));
    if (is_killed()) {
        locked_unlock(call->keys[0], &reader.options);
        return true;
    }
    begin_call(&reader, call->record->key, call->record->key);
    /* The bound of its acquisition is irrelevant, and its lease began with the writer's. */
    reader.record->called = call->record->called;
    reader.is_downgrade = true;
    reader.record->wait_ms = (get_history_time() - call->record->called) / MS + 1;
    reader.has_lacked_grant = get_erasure_time() / MICROSECOND >= left;
    run_body(&reader);
    leave_body(&reader);
    end_call(&reader, release_keys(&reader));
    return true;
}

static void make_call(struct lock_call *call, int key, int second_key) {
    begin_call(call, key, second_key);
    enum locked_status status = acquire_keys(call);
    if (status == LOCKED_OK && !is_killed()) {
        struct locked_owner *owner = call->options.owner;
        call->record->token = owner != nullptr ? locked_owner_token(owner) : locked_token();
        run_body(call);
        bool can_downgrade = call->options.mode == LOCKED_WRITE && call->key_count == 1;
        if (can_downgrade && draw_feature(call->scenario, FEATURE_DOWNGRADE, 50) &&
            downgrade_lock(call))
            return;
        leave_body(call);
    }
    end_call(call, status == LOCKED_OK ? release_keys(call) : status);
}

static void make_lock_call(struct scenario *scenario) {
    struct lock_call call = {.scenario = scenario, .options = get_default_options()};
    struct locked_options *options = &call.options;
    options->mode = draw_feature(scenario, FEATURE_READ, 45)    ? LOCKED_READ
                    : draw_feature(scenario, FEATURE_FAIR, 60)  ? LOCKED_FAIR
                    : draw_feature(scenario, FEATURE_WRITE, 70) ? LOCKED_WRITE
                                                                : LOCKED_EXCLUSIVE;
    options->wait = draw_wait_ms();
    draw_lease(scenario, options);
    options->fenced = options->mode != LOCKED_READ && draw_feature(scenario, FEATURE_FENCING, 40);
    if (draw_feature(scenario, FEATURE_ASYNC, 40))
        options->owner = locked_owner_new();
    int key = (int)draw_between(0, scenario->key_count - 1);
    bool is_list = draw_feature(scenario, FEATURE_KEY_LIST, 40);
    make_call(&call, key, is_list ? (int)draw_between(0, scenario->key_count - 1) : key);
    locked_owner_free(options->owner);
}

/* It draws no random number, so that the seeds of recorded failures keep their schedules. */
static int64_t choose_cost(int64_t limit) {
    return get_virtual_time() / MILLISECOND % 3 == 0 ? limit : 1;
}

static void make_limited_call(struct scenario *scenario) {
    struct lock_call call = {.scenario = scenario, .options = get_default_options()};
    call.options.permits = PERMITS;
    call.options.wait = draw_wait_ms();
    call.options.cost = choose_cost(PERMITS);
    if (draw_feature(scenario, FEATURE_FIXED_LEASE, 30))
        call.options.lease = draw_between(30, 800);
    make_call(&call, 0, 0);
}

/* Rate limits and semaphores */

static void make_throttled_call(struct scenario *scenario) {
    struct locked_options options = get_default_options();
    options.rate = RATE;
    options.per = RATE_WINDOW_MS;
    options.cost = choose_cost(RATE);
    options.wait = draw_percent(50) ? 0 : draw_wait_ms();
    nanos start = get_virtual_time();
    scenario->waiter_counts[RESOURCE_RATE]++;
    enum locked_status status = locked_throttle("rate", &options);
    scenario->waiter_counts[RESOURCE_RATE]--;
    TRACE("client %d: locked_throttle() is %s", get_current_process()->index,
          locked_status_name(status));
    for (int64_t i = 0; status == LOCKED_OK && i < options.cost; i++)
        scenario->throttled_calls[scenario->throttled_call_count++] =
            (struct interval){start, get_virtual_time()};
}

static void make_semaphore_call(struct scenario *scenario) {
    struct locked_options options = get_default_options();
    options.wait = draw_wait_ms();
    int amount = (int)draw_between(1, 2);
    nanos start = get_virtual_time();
    scenario->waiter_counts[RESOURCE_SEMAPHORE]++;
    enum locked_status status = locked_semaphore_acquire(SEMAPHORE_NAME, amount, &options);
    scenario->waiter_counts[RESOURCE_SEMAPHORE]--;
    TRACE("client %d: locked_semaphore_acquire(%d) is %s", get_current_process()->index, amount,
          locked_status_name(status));
    if (status != LOCKED_OK) {
        scenario->failed_semaphore_calls[scenario->failed_semaphore_call_count++] =
            (struct semaphore_call){get_current_process()->index, amount, start};
        return;
    }
    scenario->permits_in_use += amount;
    if (scenario->permits_in_use > SEMAPHORE_PERMITS && get_data_loss_time() == 0)
        fail_simulation("semaphore: %d permits are in use", scenario->permits_in_use);
    sleep_for(draw_body_duration(scenario));
    scenario->permits_in_use -= amount;
    if (locked_semaphore_release(SEMAPHORE_NAME, amount, &options) != LOCKED_OK)
        scenario->permits_in_doubt += amount;
    else
        scenario->clients[get_current_process()->index].released_permit_count += amount;
}

void create_semaphore(void *) {
    struct locked_options options = get_default_options();
    if (locked_semaphore_init(SEMAPHORE_NAME, SEMAPHORE_PERMITS, &options, nullptr) != LOCKED_OK)
        fail_simulation("locked_semaphore_init: %s", locked_last_error());
}

void run_caller(void *argument) {
    struct scenario *scenario = argument;
    for (int i = 0; i < CALLS_PER_CALLER; i++) {
        sleep_for(draw_between(0, scenario->max_think_time));
        if (is_killed())
            return;
        scenario->started_call_count++;
        wake_threads(&scenario->started_call_count);
        if (draw_feature(scenario, FEATURE_LIMITED, 35))
            make_limited_call(scenario);
        else if (draw_feature(scenario, FEATURE_THROTTLED, 25))
            make_throttled_call(scenario);
        else if (draw_feature(scenario, FEATURE_SEMAPHORE, 30))
            make_semaphore_call(scenario);
        else
            make_lock_call(scenario);
    }
}

void run_final_calls(void *argument) {
    struct scenario *scenario = argument;
    struct locked_options options = get_default_options();
    options.wait = RESUME_LIMIT_MS;
    for (int key = 0; key < scenario->key_count; key++) {
        struct lock_call call = {.scenario = scenario, .options = options};
        make_call(&call, key, key);
    }
    int64_t available_count = 0;
    if (locked_semaphore_available(SEMAPHORE_NAME, &options, &available_count) != LOCKED_OK)
        fail_simulation("locked_semaphore_available: %s", locked_last_error());
    check_semaphore(scenario, available_count);
}
