#include <locked/testing.h>

#include <inttypes.h>

#include <locked/lock.h>

#include "core/bytes.h"
#include "core/thread.h"
#include "store/memory/adjustable_clock.h"
#include "store/memory/memory_store.h"
#include "sync/api/client.h"
#include "sync/api/client_list.h"
#include "sync/context/interrupt.h"
#include "sync/context/options.h"
#include "sync/testing/clock_barrier.h"
#include "sync/testing/grant_control.h"
#include "sync/testing/history.h"
#include "sync/testing/injection.h"

/* The clock counts nanoseconds in an int64_t, which overflows after 292 years. */
static constexpr int MAX_OFFSET_YEARS = 200;
static constexpr nanos MAX_OFFSET = SECOND * 3600 * 24 * 366 * MAX_OFFSET_YEARS;

struct test_call {
    struct session *session; /* a reference, which keeps the store and the event loop open */
    int cancel_state;
    struct error error;
};

/* Call end_test_call() afterwards, also on failure. */
static bool begin_test_call(struct test_call *call) {
    call->error.status = LOCKED_OK;
    call->cancel_state = disable_cancellation();
    call->session = locked_session_acquire(nullptr, &call->error);
    return call->session != nullptr &&
           (call->session->is_testable ||
            locked_fail(&call->error, LOCKED_INVALID,
                        "<locked/testing.h> needs LOCKED_URL=memory://, but the store is %s",
                        call->session->store->name));
}

static enum locked_status end_test_call(struct test_call *call) {
    if (call->session != nullptr)
        locked_session_release(call->session);
    restore_cancellation(call->cancel_state);
    return locked_report_error(&call->error);
}

static bool check_injectable(enum locked_status status, struct error *error) {
    return status == LOCKED_BUSY || status == LOCKED_UNAVAILABLE || status == LOCKED_LOST ||
           locked_fail(error, LOCKED_INVALID,
                       "status is %d, expected LOCKED_BUSY, LOCKED_UNAVAILABLE or LOCKED_LOST",
                       (int)status);
}

enum locked_status locked_test_inject_status(const char *pattern, enum locked_status status,
                                             int64_t count) {
    struct test_call call;
    if (begin_test_call(&call) && locked_check_not_null("pattern", pattern, &call.error) &&
        check_injectable(status, &call.error) &&
        locked_check_range("count", count, 1, INT64_MAX, &call.error))
        locked_add_injection(pattern, status, count, &call.error);
    return end_test_call(&call);
}

struct key_visitor {
    const char *key;
    size_t (*visit)(struct session *session, const struct lock_key *key);
    size_t grant_count;
    struct error *error;
};

/* Visits the lock and the LIMITED of one key. */
static void visit_key(struct session *session, void *argument) {
    static const enum store_kind kinds[] = {STORE_EXCLUSIVE, STORE_LIMIT};
    struct key_visitor *visitor = argument;
    struct key_list keys = {};
    for (size_t i = 0; session->is_testable && i < COUNT_OF(kinds); i++) {
        locked_keys_reset(&keys, session->prefix,
                          to_bytes(kinds[i] == STORE_LIMIT ? STORE_LIMIT_NAMESPACE : ""),
                          get_key_tag(kinds[i], 0));
        if (locked_keys_add_strings(&keys, &visitor->key, 1, visitor->error) &&
            locked_keys_finish(&keys, visitor->error))
            visitor->grant_count += visitor->visit(session, keys.ids);
    }
    locked_keys_free(&keys);
}

static void revoke_key(const char *key, struct error *error) {
    struct key_visitor visitor = {.key = key, .visit = locked_mark_key_lost, .error = error};
    locked_visit_sessions(visit_key, &visitor);
    if (error->status == LOCKED_OK && visitor.grant_count == 0)
        locked_fail(error, LOCKED_NOT_OWNER, "%s has no holder",
                    locked_quote_key(to_bytes(key)).text);
    visitor.visit = locked_remove_lost_grants;
    locked_visit_sessions(visit_key, &visitor);
}

enum locked_status locked_test_lose_lock(const char *key) {
    struct test_call call;
    if (begin_test_call(&call) && locked_check_not_null("key", key, &call.error))
        revoke_key(key, &call.error);
    return end_test_call(&call);
}

static void run_until_idle(void) {
    while (locked_memory_clock_run_due_tasks()) {
    }
}

static void renew_ahead(struct session *session, void *step_ms) {
    if (session->is_testable)
        locked_renew_ahead(session, *(int64_t *)step_ms);
}

/* Runs on the timer thread, which drives the asynchronous calls, with the barrier closed. */
static void step_clock(void *step_ms) {
    run_until_idle();
    locked_visit_sessions(renew_ahead, step_ms);
    locked_memory_store_advance_clock(*(int64_t *)step_ms * MILLISECOND);
    locked_wake_blocked_calls();
    run_until_idle();
}

static bool check_step(const struct session *session, int64_t ms, struct error *error) {
    nanos offset = get_session_time(session) - read_clock();
    return (ms >= 0 && ms <= (MAX_OFFSET - offset) / MILLISECOND) ||
           locked_fail(error, LOCKED_INVALID,
                       "ms is %" PRId64 "; it must be at least 0, and all steps together at most "
                       "%d years",
                       ms, MAX_OFFSET_YEARS);
}

enum locked_status locked_test_advance_clock(int64_t ms) {
    struct test_call call;
    if (begin_test_call(&call) && locked_clock_barrier_close(&call.error)) {
        if (check_step(call.session, ms, &call.error))
            call_on_timer_thread(call.session->clock, step_clock, &ms);
        locked_clock_barrier_open();
    }
    return end_test_call(&call);
}

enum locked_status locked_test_get_history(struct locked_test_event *events, size_t capacity,
                                           size_t *count) {
    struct test_call call;
    if (begin_test_call(&call) && locked_check_not_null("count", count, &call.error) &&
        (capacity == 0 || locked_check_not_null("events", events, &call.error)))
        locked_copy_history(events, capacity, count, &call.error);
    return end_test_call(&call);
}

static void mark_all_keys_lost(struct session *session, void *) {
    if (session->is_testable)
        locked_mark_all_keys_lost(session);
}

/* As step_clock(). No grant is then in the store without being in a lock table. */
static void reset_store(void *) {
    run_until_idle();
    locked_visit_sessions(mark_all_keys_lost, nullptr);
    locked_memory_store_reset();
    locked_clear_injections();
    locked_clear_history();
    locked_wake_blocked_calls();
}

enum locked_status locked_test_reset(void) {
    struct test_call call;
    if (!begin_test_call(&call))
        return end_test_call(&call);
    locked_unwind(0);
    if (locked_clock_barrier_close(&call.error)) {
        call_on_timer_thread(call.session->clock, reset_store, nullptr);
        locked_clock_barrier_open();
    }
    return end_test_call(&call);
}
