/* locked_on_span() */
#include "outcome/subjects.h"

#include <stdio.h>

#define MAX_SPAN_COUNT 16

struct recorded_span {
    char description[96]; /* the function and the keys */
    pthread_t begin_thread;
    struct locked_span result;
    atomic_int end_count;
};

static struct trace {
    struct recorded_span spans[MAX_SPAN_COUNT];
    atomic_int count;
} trace;

static void *begin_span(const struct locked_span *span, void *context) {
    int index = trace.count++;
    REQUIRE(context == &trace && index < MAX_SPAN_COUNT && span->status == LOCKED_OK);
    struct recorded_span *recorded = &trace.spans[index];
    FILE *out = fmemopen(recorded->description, sizeof recorded->description, "w");
    fputs(span->site->function, out);
    for (size_t i = 0; i < span->key_count; i++)
        fprintf(out, " %s", (const char *)span->keys[i].data);
    fclose(out);
    recorded->begin_thread = pthread_self();
    return recorded;
}

static void end_span(const struct locked_span *span, void *span_context, void *context) {
    struct recorded_span *recorded = span_context;
    REQUIRE(context == &trace);
    recorded->result = *span;
    recorded->end_count++;
}

static void start_trace(void) {
    trace = (struct trace){};
    locked_on_span(begin_span, end_span, &trace);
}

static void stop_trace(int expected_count) {
    locked_on_span(nullptr, nullptr, nullptr);
    assert_int_equal(trace.count, expected_count);
}

static const struct locked_span *assert_span(int index, const char *description, bool entered,
                                             enum locked_status status) {
    const struct recorded_span *recorded = &trace.spans[index];
    assert_becomes_true(recorded->end_count != 0);
    assert_int_equal(recorded->end_count, 1);
    assert_string_equal(recorded->description, description);
    assert_int_equal(recorded->result.entered, entered);
    assert_int_equal(recorded->result.status, status);
    return &recorded->result;
}

TEST(a_span_begins_before_the_wait_and_ends_after_the_last_key) {
    assert_ok(locked_lock("key", AS(peer_a)));
    start_trace();
    struct attempt *waiter = start_attempt(locked_lock, "key", AS(local_peer));
    assert_true(is_blocked(waiter));
    assert_int_equal(trace.count, 1);
    assert_ok(locked_lock_all((const char *[]){"b", "a", "b"}, 3, nullptr));
    stop_trace(2);

    assert_ok(locked_unlock("key", AS(peer_a)));
    assert_ok(join_attempt(waiter));
    assert_ok(locked_force_unlock("a", nullptr, nullptr));
    assert_status(locked_unlock("a", nullptr), LOCKED_LOST);
    assert_int_equal(trace.spans[0].end_count + trace.spans[1].end_count, 0);
    assert_ok(locked_unlock("b", nullptr));
    assert_span(1, "(plain) a b", true, LOCKED_LOST);
    assert_ok(locked_unlock("key", AS(local_peer)));
    const struct locked_span *span = assert_span(0, "(plain) key", true, LOCKED_OK);
    assert_true(span->contended && span->wait_ns > 0 && span->hold_ns > 0);
}

TEST(one_unlock_ends_the_spans_of_several_calls) {
    start_trace();
    assert_ok(locked_lock("a", nullptr));
    assert_ok(locked_lock("b", nullptr));
    assert_ok(locked_unlock_all((const char *[]){"a", "b"}, 2, nullptr));
    stop_trace(2);
    assert_span(0, "(plain) a", true, LOCKED_OK);
    assert_span(1, "(plain) b", true, LOCKED_OK);
}

static void reenter_then_lose_order(void) {
    assert_int_equal(lock_order(1, nullptr), 0);
    lose_order();
}

TEST(refusals_losses_reentries_and_cache_hits_end_their_spans) {
    assert_ok(locked_lock("order:2", AS(peer_a)));
    start_trace();
    assert_int_equal(throttle_then_lock(2, nullptr), -1);
    assert_int_equal(lock_order(1, reenter_then_lose_order), 0);
    assert_int_equal(cache_then_lock(3, nullptr) + cache_then_lock(3, nullptr), 0);
    stop_trace(7);
    assert_span(0, "throttle_then_lock api:2", true, LOCKED_OK);
    assert_int_equal(assert_span(1, "throttle_then_lock order:2", false, LOCKED_BUSY)->hold_ns, 0);
    assert_span(2, "lock_order order:1", true, LOCKED_LOST);
    assert_span(3, "lock_order order:1", true, LOCKED_OK);
    assert_span(4, "cache_then_lock price:3", true, LOCKED_OK);
    assert_span(5, "cache_then_lock order:3", true, LOCKED_OK);
    assert_span(6, "cache_then_lock price:3", true, LOCKED_OK);
}

TEST(asynchronous_calls_begin_on_the_caller_and_end_once) {
    assert_ok(locked_lock("busy", AS(peer_a)));
    start_trace();
    struct locked_pending *pending;
    assert_ok(
        locked_lock_async((const char *[]){"busy"}, 1, AS(local_peer), nullptr, nullptr, &pending));
    locked_cancel(pending);
    assert_status(locked_finish(pending), LOCKED_INTERRUPTED);
    assert_ok(
        locked_lock_async((const char *[]){"free"}, 1, AS(local_peer), nullptr, nullptr, &pending));
    assert_ok(locked_finish(pending));
    assert_ok(locked_release_async(local_peer.owner, nullptr, nullptr, &pending));
    assert_ok(locked_finish(pending));
    assert_ok(locked_lock("posted", WITH(.release = LOCKED_RELEASE_ASYNC)));
    assert_ok(locked_unlock("posted", nullptr));
    stop_trace(3);
    assert_true(pthread_equal(trace.spans[0].begin_thread, pthread_self()));
    assert_span(0, "(plain) busy", false, LOCKED_INTERRUPTED);
    assert_span(1, "(plain) free", true, LOCKED_OK);
    assert_span(2, "(plain) posted", true, LOCKED_OK);
}

static jmp_buf jump_target;

static void jump_out(void) {
    longjmp(jump_target, 1);
}

static void reenter_and_jump_out(void) {
    lock_order(1, jump_out);
}

static void exit_thread(void) {
    pthread_exit(nullptr);
}

static int exit_in_body(void *, int) {
    return lock_order(2, exit_thread);
}

static int wait_with_pending_cancellation(void *, int) {
    pthread_cancel(pthread_self());
    return (int)locked_lock("busy", WITH());
}

TEST(unwinding_thread_exit_and_cancellation_end_their_spans) {
    assert_ok(locked_lock("busy", AS(peer_a)));
    start_trace();
    const uint64_t mark = locked_mark();
    if (setjmp(jump_target) == 0)
        cache_then_lock(1, &(struct cached_body){reenter_and_jump_out});
    assert_ok(locked_unwind(mark));
    assert_int_equal(task_join(task_start(exit_in_body, nullptr, 0)), -1);
    assert_int_equal(task_join(task_start(wait_with_pending_cancellation, nullptr, 0)), -1);
    stop_trace(5);
    assert_span(0, "cache_then_lock price:1", true, LOCKED_OK);
    assert_span(1, "cache_then_lock order:1", true, LOCKED_OK);
    assert_span(2, "lock_order order:1", true, LOCKED_OK);
    assert_span(3, "lock_order order:2", true, LOCKED_OK);
    assert_span(4, "(plain) busy", false, LOCKED_INTERRUPTED);
}

static void lock_then_end_span(const struct locked_span *span, void *span_context, void *context) {
    REQUIRE(lock_order(9, nullptr) == 0);
    end_span(span, span_context, context);
}

TEST(the_calls_of_a_callback_have_no_span_and_keep_the_outcome) {
    assert_ok(locked_lock("order:1", AS(peer_a)));
    start_trace();
    locked_on_span(begin_span, lock_then_end_span, &trace);
    assert_int_equal(lock_order(1, nullptr), -1);
    stop_trace(1);
    assert_span(0, "lock_order order:1", false, LOCKED_BUSY);
    assert_string_equal(locked_get_last_outcome()->key, "order:1");
}
