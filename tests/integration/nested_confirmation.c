/* A re-entry is LOCKED_OK only if Redis confirms the hold after its body, like any other call. */
#include "integration/fixture/actors.h"

#include <errno.h>
#include <string.h>

enum {
    CALL_COUNT = 1000,
    MAX_BACKGROUND_REQUESTS = 100
};

LOCKED(keys = "key")
static int run_locked(int (*body)(void)) {
    return body();
}

LOCKED(keys = "key", lease = 60000)
static int run_with_fixed_lease(int (*body)(void)) {
    return body();
}

LOCKED(keys = "key", release = async)
static int run_with_async_release(int (*body)(void)) {
    return body();
}

static int run_in_block(int (*body)(void)) {
    LOCKED_BLOCK(-1, nullptr, "key");
    return body();
}

static int (*cached_body)(void);

CACHED(keys = "result", ttl = 60000)
LOCKED(keys = "key")
static int compute_result(void) {
    return cached_body();
}

static int run_cached(int (*body)(void)) {
    cached_body = body;
    return compute_result();
}

static int return_zero(void) {
    return 0;
}

/* The hold is too young to be monitored, so only a request reveals this. */
static int admit_rival(void) {
    server_execute(server, "DEL lock:key");
    REQUIRE_OK(locked_lock("key", AS(peer_a)));
    REQUIRE_OK(locked_unlock("key", AS(peer_a)));
    return 7;
}

static int run_outer_call(void *body, int) {
    return run_locked(*(int (**)(void))body);
}

/* On a new thread, which has never called locked_get_last_outcome(). */
static int run_inside_hold(int (*body)(void)) {
    return tasks_run(1, run_outer_call, &body);
}

static int (*run_inner_call)(int (*body)(void));

static int get_overlapped_status(void) {
    REQUIRE(run_inner_call(admit_rival) == 7);
    errno = EDOM;
    enum locked_status status = locked_last_status();
    REQUIRE(errno == EDOM && locked_get_last_outcome()->body_ran);
    REQUIRE(status != LOCKED_LOST || !locked_still_held());
    return (int)status;
}

TEST(a_nested_call_that_a_rival_overlapped_is_lost) {
    typeof(run_inner_call) functions[] = {run_locked, run_with_fixed_lease, run_in_block,
                                          run_cached};
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        run_inner_call = functions[i];
        assert_int_equal(run_inside_hold(get_overlapped_status), LOCKED_LOST);
    }
    assert_int_equal(run_cached(return_zero), 0); /* the lost call stored no result */
}

TEST(a_nested_unlock_that_a_rival_overlapped_is_lost) {
    assert_ok(locked_lock("key", nullptr));
    assert_ok(locked_lock("key", nullptr));
    admit_rival();
    assert_status(locked_unlock("key", nullptr), LOCKED_LOST);
    assert_status(locked_unlock("key", nullptr), LOCKED_LOST);
}

static int has_loss_in_last_error(void) {
    run_locked(admit_rival);
    return strstr(locked_last_error(), "\"key\" was lost") != nullptr;
}

static int has_loss_in_outcome(void) {
    run_locked(admit_rival);
    return locked_get_last_outcome()->status == LOCKED_LOST;
}

static int has_loss_in_retained_outcome(void) {
    const struct locked_outcome *outcome = locked_get_last_outcome();
    run_locked(admit_rival);
    return outcome->status == LOCKED_LOST;
}

static thread_local enum locked_status exit_event_status;

static void record_exit_event(const struct locked_event *event, void *) {
    if (event->kind == LOCKED_EVENT_LEFT)
        exit_event_status = event->status;
}

static int has_loss_in_event(void) {
    locked_on_event(record_exit_event, nullptr);
    run_locked(admit_rival);
    locked_on_event(nullptr, nullptr);
    return exit_event_status == LOCKED_LOST;
}

TEST(every_way_to_read_the_status_of_a_nested_call_confirms_it) {
    assert_true(run_inside_hold(has_loss_in_last_error));
    assert_true(run_inside_hold(has_loss_in_outcome));
    assert_true(run_inside_hold(has_loss_in_retained_outcome));
    assert_true(run_inside_hold(has_loss_in_event));
}

static int is_unconfirmed_in_outage(void) {
    run_locked(return_zero);
    proxy_refuse(proxy);
    return locked_last_status() == LOCKED_LOST &&
           strstr(locked_last_error(), "could not be confirmed") != nullptr;
}

TEST(a_nested_call_is_lost_if_redis_does_not_answer) {
    assert_true(run_inside_hold(is_unconfirmed_in_outage));
}

static int count_reentry_requests(void) {
    const struct locked_options *options = WITH(.release = LOCKED_RELEASE_ASYNC);
    long initial_count = proxy_get_counts(proxy).requests;
    for (int i = 0; i < CALL_COUNT; i++) {
        run_locked(return_zero);
        run_with_async_release(return_zero);
        REQUIRE_OK(locked_last_status());
        REQUIRE_OK(locked_lock("key", options));
        REQUIRE_OK(locked_unlock("key", options));
    }
    run_locked(return_zero);
    for (int i = 0; i < CALL_COUNT; i++)
        REQUIRE_OK(locked_last_status());
    return (int)(proxy_get_counts(proxy).requests - initial_count);
}

TEST(an_unread_status_or_an_async_release_needs_no_round_trip) {
    assert_in_range(run_inside_hold(count_reentry_requests), 1, MAX_BACKGROUND_REQUESTS);
}

TEST(freeing_an_owner_confirms_all_its_reentries_together) {
    struct locked_owner *owner = locked_owner_new();
    for (int i = 0; i < CALL_COUNT; i++)
        assert_ok(locked_lock("key", WITH(.owner = owner)));
    long initial_count = proxy_get_counts(proxy).requests;
    assert_ok(locked_owner_free(owner));
    assert_in_range(proxy_get_counts(proxy).requests - initial_count, 1, MAX_BACKGROUND_REQUESTS);
}
