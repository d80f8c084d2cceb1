#include "simulation/rules.h"

#include "core/bytes.h"
#include "faults/checker.h"
#include "simulation/server.h"
#include "simulation/trace.h"

#include <inttypes.h>

/* Longer than the engine yields to other clients, and far shorter than its polling interval. */
constexpr nanos WAKEUP_TIMEOUT = 150 * MILLISECOND;

const char *get_key_text(int key) {
    static const char *const texts[MAX_KEYS] = {"a", "b", "c"};
    return texts[key];
}

static const char *const resource_names[RESOURCE_COUNT] = {
    "lock:a",
    "lock:b",
    "lock:c",
    [RESOURCE_LIMIT] = "lock:" STORE_LIMIT_NAMESPACE "a",
    [RESOURCE_SEMAPHORE] = "lock:semaphore",
    [RESOURCE_RATE] = "lock:throttled:200:rate"};
static_assert(RATE_WINDOW_MS == 200, "the name of RESOURCE_RATE contains RATE_WINDOW_MS");

static struct locked_bytes get_store_name(int key, bool is_limit) {
    return to_bytes(resource_names[is_limit ? RESOURCE_LIMIT : key]);
}

static long get_call_index(const struct lock_call *call) {
    return call->record - call->scenario->history->calls;
}

/* A lower bound of `duration_ms` on the server's clock, as the engine may estimate it. */
static nanos allow_for_drift(int64_t duration_ms) {
    return duration_ms * MILLISECOND * 98 / 100 - 3 * MILLISECOND;
}

static bool was_erased_since(int64_t history_time) {
    return get_erasure_time() / MICROSECOND >= history_time;
}

static bool is_disturbed_since(const struct scenario *scenario, nanos time) {
    return scenario->active_fault_count > 0 ||
           add_ms(scenario->last_fault_end, scenario->settings.timeout_ms) >= time;
}

static void check_at_least(struct lock_call *call, int key) {
    nanos *kept_until = call->scenario->kept_until[key];
    bool is_reader = call->record->operation == OP_READ;
    if (get_virtual_time() < max_i64(kept_until[false], is_reader ? 0 : kept_until[true]))
        fail_simulation("at_least: call %ld entered key %d too early", get_call_index(call), key);
}

void check_entry(struct lock_call *call) {
    const struct call *record = call->record;
    if (record->operation == OP_LIMITED || call->is_downgrade || get_data_loss_time() != 0)
        return;
    check_at_least(call, record->key);
    check_at_least(call, record->second_key);
    /* The server's TTL began before the entry, and is all that remains if the release is lost. */
    nanos end = record->called * MICROSECOND + allow_for_drift(call->options.at_least);
    for (int i = 0; i < 2; i++) {
        nanos *kept_until = call->scenario->kept_until[i == 0 ? record->key : record->second_key];
        kept_until += record->operation == OP_READ;
        *kept_until = max_i64(*kept_until, end);
    }
}

void check_grant(struct lock_call *call, bool is_held) {
    const struct call *record = call->record;
    bool is_limit = record->operation == OP_LIMITED;
    bool is_exclusive = record->operation != OP_READ;
    bool has_all =
        has_grant(record->worker, get_store_name(record->key, is_limit), is_exclusive) &&
        has_grant(record->worker, get_store_name(record->second_key, is_limit), is_exclusive);
    call->has_lacked_grant |= !has_all || was_erased_since(record->entered);
    if (is_held && !has_all && get_data_loss_time() == 0)
        fail_simulation("lease: call %ld counts as held, but the server has no grant",
                        get_call_index(call));
    if (is_held && call->options.at_most != 0 &&
        get_history_time() > record->entered + call->options.at_most * MS)
        fail_simulation("at_most: call %ld still counts as held", get_call_index(call));
}

static bool may_have_expired(const struct lock_call *call, int64_t lease_ms) {
    return lease_ms > 0 &&
           get_virtual_time() >= call->record->called * MICROSECOND + allow_for_drift(lease_ms);
}

void check_outcome(struct lock_call *call) {
    enum locked_status status = call->record->status;
    if (status == LOCKED_OK && call->has_lacked_grant)
        fail_simulation("status: call %ld is LOCKED_OK, but its grant did not last",
                        get_call_index(call));
    if ((status == LOCKED_LOST || status == LOCKED_UNAVAILABLE) &&
        !is_disturbed_since(call->scenario, call->record->called * MICROSECOND) &&
        !may_have_expired(call, call->options.lease) &&
        !may_have_expired(call, call->options.at_most))
        fail_simulation("availability: call %ld is %s without a fault", get_call_index(call),
                        locked_status_name(status));
}

static bool has_no_holder(const struct scenario *scenario, int resource) {
    return resource == RESOURCE_SEMAPHORE ? scenario->permits_in_use == 0
                                          : is_lock_released(to_bytes(resource_names[resource]));
}

/* The units of a rate are all free one window after its latest grant. */
static nanos get_wakeup_timeout(int resource) {
    return WAKEUP_TIMEOUT + (resource == RESOURCE_RATE ? RATE_WINDOW_MS * MILLISECOND : 0);
}

void monitor_wakeups(void *argument) {
    constexpr nanos SAMPLE_INTERVAL = WAKEUP_TIMEOUT / 3;
    struct scenario *scenario = argument;
    uint64_t grant_counts[RESOURCE_COUNT] = {};
    int idle_sample_counts[RESOURCE_COUNT] = {};
    while (!scenario->is_workload_done && !is_disturbed_since(scenario, START_TIME)) {
        for (int resource = 0; resource < RESOURCE_COUNT; resource++) {
            uint64_t grant_count = get_grant_count(to_bytes(resource_names[resource]));
            bool is_idle = scenario->waiter_counts[resource] > 0 &&
                           has_no_holder(scenario, resource) &&
                           grant_counts[resource] == grant_count;
            grant_counts[resource] = grant_count;
            idle_sample_counts[resource] = is_idle ? idle_sample_counts[resource] + 1 : 0;
            if (idle_sample_counts[resource] * SAMPLE_INTERVAL > get_wakeup_timeout(resource))
                fail_simulation("wakeup: %s is free, but its waiters sleep",
                                resource_names[resource]);
        }
        sleep_for(SAMPLE_INTERVAL);
    }
}

void check_rate(const struct scenario *scenario) {
    const struct interval *calls = scenario->throttled_calls;
    for (int first = 0; first < scenario->throttled_call_count && get_data_loss_time() == 0;
         first++) {
        nanos window_end = calls[first].start + allow_for_drift(RATE_WINDOW_MS);
        int count = 0;
        for (int i = 0; i < scenario->throttled_call_count; i++)
            count += calls[i].start >= calls[first].start && calls[i].end <= window_end;
        if (count > RATE)
            fail_simulation("rate: %d units were admitted in one window", count);
    }
}

/* A failed acquisition is rolled back, unless its client is killed or is unreachable for about as
 * long as the server's deduplication record lasts. */
static bool may_keep_permits(const struct scenario *scenario, const struct semaphore_call *call) {
    int64_t unreachable_duration = get_unreachable_duration(
        scenario->history, call->client, call->start / MICROSECOND, get_history_time());
    return scenario->clients[call->client].is_killed ||
           unreachable_duration > STORE_SEMAPHORE_RECORD_TTL_MS * MS / 2;
}

void check_semaphore(const struct scenario *scenario, int64_t available_count) {
    int min_count = SEMAPHORE_PERMITS - scenario->permits_in_doubt;
    for (int i = 0; i < scenario->client_count; i++)
        if (scenario->clients[i].is_killed)
            min_count -= scenario->clients[i].released_permit_count;
    for (int i = 0; i < scenario->failed_semaphore_call_count; i++)
        if (may_keep_permits(scenario, &scenario->failed_semaphore_calls[i]))
            min_count -= scenario->failed_semaphore_calls[i].amount;
    if (get_data_loss_time() == 0 &&
        (available_count > SEMAPHORE_PERMITS || available_count < min_count))
        fail_simulation("semaphore: %" PRId64 " permits remain, expected %d to %d", available_count,
                        min_count, SEMAPHORE_PERMITS);
}
