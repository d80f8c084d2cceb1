/* The properties of the state machine that the conformance suite cannot see. */
#include "support/test.h"

#include "core/bytes.h"
#include "store/memory/state.h"
#include "store/memory/table.h"
#include "store/wait_record.h"
#include <locked/holder.h>

#include <stdio.h>
#include <stdlib.h>

static struct store_result apply(struct memory_state *state, struct memory_context context,
                                 struct store_request request) {
    context.deduplication_ttl_ms = 1000;
    locked_memory_state_apply(state, &context, &request, &request.result);
    return request.result;
}

static struct store_request create_acquisition(enum store_kind kind, const char *name,
                                               uint64_t serial) {
    return (struct store_request){
        .operation = STORE_ACQUIRE,
        .kind = kind,
        .name = to_bytes(name),
        .serial = serial,
        .parameters = {.ttl_ms = 100, .waiter_ttl_ms = 500, .limit = 1, .window_ms = 100}};
}

static void expired_names_leave_no_memory(void **) {
    constexpr size_t NAME_COUNT = 30000;
    struct memory_state *state = locked_memory_state_create();
    struct memory_context context = {.now = SECOND, .client_id = 1};
    for (size_t i = 0; i < NAME_COUNT; i++) {
        char name[DECIMAL_SIZE];
        snprintf(name, sizeof name, "%zu", i);
        enum store_kind kind = i % (STORE_RATE + 1);
        assert_int_equal(apply(state, context, create_acquisition(kind, name, 2)).outcome,
                         STORE_ACCEPTED);
        apply(state, context, create_acquisition(kind, name, 4));
    }
    assert_int_equal(locked_memory_state_count_names(state), NAME_COUNT);
    assert_true(state->entry_index.doubling_count >= 10); /* at most 2 names per bucket */
    context.now += 500 * MILLISECOND;
    locked_memory_state_expire(state, &context);
    assert_int_equal(locked_memory_state_count_names(state), 0);
    assert_int_equal(locked_memory_state_get_next_expiry(state), NEVER);
    assert_true(!state->entry_index.heap_buckets && !state->record_index.heap_buckets);
    locked_memory_state_free(state);
}

static int64_t record_waiter(void *serial, const struct memory_notification *notification) {
    if (notification->waiter.serial != 0 && notification->is_expiry)
        *(uint64_t *)serial = notification->waiter.serial;
    return 0;
}

static void a_lease_ends_exactly_and_notifies_the_head_of_the_queue(void **) {
    struct memory_state *state = locked_memory_state_create();
    uint64_t notified_serial = 0;
    struct memory_context context = {
        .now = SECOND, .client_id = 1, .notify = record_waiter, .argument = &notified_serial};
    for (uint64_t serial = 2; serial <= 6; serial += 2)
        apply(state, context, create_acquisition(STORE_FAIR, "key", serial));
    context.now += 100 * MILLISECOND - 1;
    assert_int_equal(apply(state, context, create_acquisition(STORE_FAIR, "key", 4)).retry_after_ms,
                     1);
    assert_int_equal(notified_serial, 0);
    context.now++;
    locked_memory_state_expire(state, &context);
    assert_int_equal(notified_serial, 4);
    locked_memory_state_free(state);
}

static struct store_request create_random_request(unsigned *seed, uint64_t counter_serial) {
    static const char *const names[] = {"a", "b", "c", "d"};
    struct store_request request = create_acquisition(
        (enum store_kind)(rand_r(seed) % STORE_KIND_COUNT), names[rand_r(seed) % 4], 0);
    if (rand_r(seed) % 2)
        request.operation = (enum store_operation)(rand_r(seed) % (STORE_COUNTER_DELETE + 1));
    request.serial = (uint64_t)(1 + rand_r(seed) % 4);
    if (request.kind > STORE_RATE)
        request.serial += counter_serial;
    request.parameters.amount = request.parameters.limit = 1 + rand_r(seed) % 3;
    request.parameters.keep_ms = rand_r(seed) % 4 == 0 ? 30 : 0;
    request.parameters.successor_ttl_ms = rand_r(seed) % 2 ? 50 : 0;
    request.parameters.blocks_readers = rand_r(seed) % 2;
    request.parameters.record = request.name;
    return request;
}

static void a_copy_gives_the_same_results_as_its_original(void **) {
    struct memory_state *state = locked_memory_state_create(), *copy = nullptr;
    struct memory_context context = {.now = SECOND};
    unsigned seed = 1;
    int accepted_count = 0;
    for (uint64_t step = 0; step < 50000; step++) {
        if (step % 20 == 0) {
            locked_memory_state_free(copy);
            copy = locked_memory_state_copy(state);
        }
        if (step % 500 == 0) {
            locked_memory_state_clear(state);
            locked_memory_state_clear(copy);
        }
        context.now += rand_r(&seed) % 5 * MILLISECOND;
        context.client_id = (uint64_t)(1 + rand_r(&seed) % 2);
        struct store_request request = create_random_request(&seed, step);
        struct locked_holder expected_holder = {}, actual_holder = {};
        request.parameters.holder = &expected_holder;
        struct store_result expected = apply(state, context, request);
        request.parameters.holder = &actual_holder;
        struct store_result actual = apply(copy, context, request);
        assert_int_equal(actual_holder.age_ms, expected_holder.age_ms);
        assert_string_equal(actual_holder.function, expected_holder.function);
        assert_int_equal(actual.wait_records != nullptr, expected.wait_records != nullptr);
        free_wait_records(&expected.wait_records);
        free_wait_records(&actual.wait_records);
        assert_int_equal(actual.outcome, expected.outcome);
        assert_int_equal(actual.retry_after_ms, expected.retry_after_ms);
        assert_int_equal(actual.available_count, expected.available_count);
        assert_int_equal(actual.successor_serial, expected.successor_serial);
        assert_int_equal(actual.token, expected.token);
        assert_int_equal(actual.count, expected.count);
        accepted_count += expected.outcome == STORE_ACCEPTED;
    }
    assert_true(accepted_count > 3000);
    locked_memory_state_free(copy);
    locked_memory_state_free(state);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(expired_names_leave_no_memory),
        cmocka_unit_test(a_lease_ends_exactly_and_notifies_the_head_of_the_queue),
        cmocka_unit_test(a_copy_gives_the_same_results_as_its_original),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
