/* Each rule accepts a valid history, and rejects one that differs in a single value. */
#include "faults/checker.h"
#include "faults/fenced_counter.h"
#include "support/test.h"

#include <stdlib.h>

static struct history *history;

static int set_up(void **) {
    history = shared_allocate(sizeof *history);
    history->parameters = FAULT_SCHEDULE_PARAMETERS;
    history->worker_count = WORKERS;
    return 0;
}

static int tear_down(void **) {
    shared_free(history);
    return 0;
}

/* Adds a successful call on key 0. Times are in milliseconds. */
static struct call *add_call(enum operation operation, int64_t from, int64_t to) {
    struct call *call = &history->calls[history->call_count++];
    *call = (struct call){.operation = operation,
                          .wait_ms = WAIT_MS,
                          .called = from * MS - 1,
                          .entered = from * MS,
                          .last_held_at = to * MS,
                          .left = to * MS,
                          .returned = to * MS + 1,
                          .token = operation == OP_FENCED ? (uint64_t)from : 0};
    return call;
}

/* Adds a fault after which every worker resumes. */
static struct fault *add_fault(int64_t from, int64_t to) {
    struct fault *fault = &history->faults[history->fault_count++];
    *fault = (struct fault){.began = from * MS, .healed = to * MS};
    for (int worker = 0; worker < WORKERS; worker++) {
        fault->workers[worker] = worker;
        for (int key = 0; key < SHORT_HOLD_KEYS; key++) {
            struct call *call = add_call(OP_READ, to + 1, to + 2);
            call->worker = worker;
            call->key = call->second_key = key;
        }
    }
    return fault;
}

static void add_data_loss(enum data_loss data_loss, int64_t from, int64_t to) {
    struct fault *fault = add_fault(from, to);
    fault->data_loss = data_loss;
    fault->data_lost_by = (from + 1) * MS;
}

static long get_violation_count(void) {
    struct check_result result = check_history(history, nullptr);
    return count_violations(&result);
}

#define assert_clean() assert_int_equal(get_violation_count(), 0)
#define assert_violates_only(rule)                                             \
    do {                                                                       \
        assert_int_equal(check_history(history, nullptr).violations[rule], 1); \
        assert_int_equal(get_violation_count(), 1);                            \
    } while (0)

static void test_holders_may_not_overlap_unless_one_knew(void **) {
    struct call *first = add_call(OP_EXCLUSIVE, 10, 30);
    add_call(OP_FAIR, 20, 25);
    assert_violates_only(RULE_EXCLUSION);
    first->last_held_at = 15 * MS; /* LOCKED_OK implies that it was held to the end */
    assert_violates_only(RULE_EXCLUSION);
    first->status = LOCKED_LOST;
    assert_clean();
}

static void test_a_killed_holder_counts_for_as_long_as_it_believed(void **) {
    struct call *killed = add_call(OP_EXCLUSIVE, 10, 20);
    killed->left = killed->returned = 0;
    add_call(OP_EXCLUSIVE, 21, 25);
    assert_clean();
    killed->last_held_at = 22 * MS;
    assert_violates_only(RULE_EXCLUSION);
}

static void test_a_list_holds_both_its_keys(void **) {
    struct call *call_list = add_call(OP_LIST, 10, 30);
    add_call(OP_EXCLUSIVE, 20, 25);
    call_list->key = call_list->second_key = 1;
    assert_clean();
    call_list->second_key = 0;
    assert_violates_only(RULE_EXCLUSION);
}

static void test_readers_share_with_each_other_alone(void **) {
    add_call(OP_READ, 10, 50);
    add_call(OP_READ, 20, 25);
    assert_clean();
    add_call(OP_WRITE, 30, 35);
    assert_violates_only(RULE_EXCLUSION);
}

static void test_a_limit_admits_its_permits(void **) {
    add_call(OP_EXCLUSIVE, 10, 50);
    for (int i = 0; i < PERMITS; i++)
        add_call(OP_LIMITED, 10, 50);
    assert_clean();
    add_call(OP_LIMITED, 20, 30);
    assert_violates_only(RULE_EXCLUSION);
}

static void test_tokens_rise_even_after_a_data_loss(void **) {
    add_data_loss(DATA_DELETED, 25, 5000);
    add_call(OP_FENCED, 10, 20);
    struct call *second = add_call(OP_FENCED, 30, 40);
    assert_clean();
    second->token = 10;
    assert_violates_only(RULE_TOKENS);
    second->token = 9;
    assert_violates_only(RULE_TOKENS);
}

static void test_an_overtaken_token_must_not_be_believed(void **) {
    add_call(OP_FENCED, 10, 20);
    struct call *late = add_call(OP_FENCED, 30, 40);
    late->called = 5 * MS;
    late->token = 6;
    assert_violates_only(RULE_TOKENS);
    late->last_held_at = 0;
    late->status = LOCKED_LOST;
    assert_clean();
}

static void test_the_store_refuses_a_stale_token_and_a_lost_update_shows(void **) {
    static struct fenced_counter counter;
    struct call *first = add_call(OP_FENCED, 10, 20), *second = add_call(OP_FENCED, 30, 40);
    uint32_t value = 0;
    assert_true(write_fenced_counter(&counter, history, first, 1));
    assert_true(read_fenced_counter(&counter, history, second, &value));
    assert_int_equal(value, 1);
    assert_false(write_fenced_counter(&counter, history, first, 2));
    first->written_value = 1;
    second->written_value = 2;
    assert_clean();
    second->written_value = 1;
    assert_violates_only(RULE_COUNTER);
}

static void test_the_status_matches_what_the_body_did(void **) {
    struct call *call = add_call(OP_EXCLUSIVE, 10, 20);
    call->saw_loss = true;
    assert_violates_only(RULE_STATUS);
    call->saw_loss = false;
    call->status = LOCKED_BUSY;
    assert_violates_only(RULE_STATUS);
    call->entered = call->last_held_at = call->left = 0;
    assert_clean();
    call->status = LOCKED_OK;
    assert_violates_only(RULE_STATUS);
    call->status = LOCKED_INTERRUPTED;
    assert_violates_only(RULE_STATUS);
    call->is_cancelled = true;
    assert_clean();
    call->status = LOCKED_INVALID;
    assert_violates_only(RULE_STATUS);
}

static void test_deletion_excuses_an_overlap_only_for_a_lost_call(void **) {
    add_data_loss(DATA_DELETED, 20, 5000);
    struct call *stale = add_call(OP_EXCLUSIVE, 10, NOTIFICATION_LIMIT_MS);
    add_call(OP_EXCLUSIVE, 30, 40);
    assert_violates_only(RULE_EXCLUSION);
    stale->status = LOCKED_LOST;
    assert_clean();
    assert_int_equal(check_history(history, nullptr).overlaps_after_deletion, 1);
    stale->last_held_at = stale->left = stale->returned = (NOTIFICATION_LIMIT_MS + 100) * MS;
    assert_violates_only(RULE_NOTIFICATION);
    add_call(OP_EXCLUSIVE, NOTIFICATION_LIMIT_MS + 50, NOTIFICATION_LIMIT_MS + 60);
    assert_int_equal(check_history(history, nullptr).violations[RULE_EXCLUSION], 1);
}

static void test_restart_excuses_no_overlap_with_a_running_body(void **) {
    add_data_loss(DATA_LOST_IN_RESTART, 20, 5000);
    struct call *holder = add_call(OP_EXCLUSIVE, 10, 4000);
    holder->status = LOCKED_LOST;
    holder->last_held_at = 100 * MS;
    assert_clean();
    struct call *rival = add_call(OP_EXCLUSIVE, 3000, 3010);
    assert_violates_only(RULE_RESTORE);
    history->stalls[history->stall_count++] =
        (struct stall){holder->worker, 100 * MS, 2900 * MS, STALL_NETWORK};
    assert_clean();
    holder->last_held_at = 3005 * MS; /* it has had no time to notice */
    assert_clean();
    rival->entered = 50 * MS;
    assert_violates_only(RULE_EXCLUSION);
}

static void test_a_late_call_is_excused_only_by_its_own_workers_stall(void **) {
    struct call *call = add_call(OP_EXCLUSIVE, 5000, 5010);
    call->called = MS;
    assert_violates_only(RULE_BOUND);
    history->stalls[history->stall_count++] =
        (struct stall){1, 100 * MS, 4900 * MS, STALL_NOT_RUNNING};
    assert_violates_only(RULE_BOUND);
    history->stalls[0].worker = call->worker;
    history->stalls[0].cause = STALL_NETWORK;
    assert_violates_only(RULE_BOUND);
    history->stalls[0].cause = STALL_NOT_RUNNING;
    assert_clean();
    call->returned = 0; /* the release hangs */
    history->workers[call->worker].last_seen = 9000 * MS;
    assert_violates_only(RULE_BOUND);
}

static void test_every_worker_must_get_every_key_again(void **) {
    add_fault(10, 20);
    assert_clean();
    history->call_count--;
    assert_violates_only(RULE_PROGRESS);
    struct call *late = add_call(OP_READ, RESUME_LIMIT_MS + 100, RESUME_LIMIT_MS + 101);
    late->worker = WORKERS - 1;
    late->key = late->second_key = SHORT_HOLD_KEYS - 1;
    assert_violates_only(RULE_PROGRESS);
}

static void test_nothing_may_be_left(void **) {
    struct worker *worker = &history->workers[1];
    int *leaks[] = {&worker->threads_left, &worker->descriptors_left, &worker->exit_status};
    for (size_t i = 0; i < COUNT_OF(leaks); i++) {
        *leaks[i] = 1;
        assert_violates_only(RULE_CLEANUP);
        *leaks[i] = 0;
    }
    history->keys_left = 1;
    assert_violates_only(RULE_CLEANUP);
}

/* Adds an IDEMPOTENT call whose body ran. */
static struct request *add_request(int64_t key, int64_t time_ms) {
    long index = history->request_count++;
    history->requests[index] = (struct request){.called = time_ms * MS,
                                                .entered = time_ms * MS + 1,
                                                .returned = time_ms * MS + 2,
                                                .key = key,
                                                .result = index};
    return &history->requests[index];
}

static void test_only_a_lost_record_excuses_a_second_run(void **) {
    add_request(1, 10);
    struct request *second = add_request(2, 50);
    assert_int_equal(get_violation_count(), 0);
    second->key = 1;
    assert_violates_only(RULE_IDEMPOTENCY);
    add_data_loss(DATA_DELETED, 20, 30);
    assert_int_equal(get_violation_count(), 0);
    history->faults[0].keeps_records = true;
    assert_violates_only(RULE_IDEMPOTENCY);
}

static void test_a_replay_has_the_result_of_its_own_key(void **) {
    add_request(1, 10);
    struct request *replay = add_request(1, 20);
    *replay = (struct request){.called = 1, .returned = 2, .key = 1, .is_replayed = true};
    assert_int_equal(get_violation_count(), 0);
    replay->key = 2;
    assert_violates_only(RULE_IDEMPOTENCY);
}

#define ON_EMPTY_HISTORY(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EMPTY_HISTORY(test_holders_may_not_overlap_unless_one_knew),
        ON_EMPTY_HISTORY(test_a_killed_holder_counts_for_as_long_as_it_believed),
        ON_EMPTY_HISTORY(test_a_list_holds_both_its_keys),
        ON_EMPTY_HISTORY(test_readers_share_with_each_other_alone),
        ON_EMPTY_HISTORY(test_a_limit_admits_its_permits),
        ON_EMPTY_HISTORY(test_tokens_rise_even_after_a_data_loss),
        ON_EMPTY_HISTORY(test_an_overtaken_token_must_not_be_believed),
        ON_EMPTY_HISTORY(test_the_store_refuses_a_stale_token_and_a_lost_update_shows),
        ON_EMPTY_HISTORY(test_the_status_matches_what_the_body_did),
        ON_EMPTY_HISTORY(test_deletion_excuses_an_overlap_only_for_a_lost_call),
        ON_EMPTY_HISTORY(test_restart_excuses_no_overlap_with_a_running_body),
        ON_EMPTY_HISTORY(test_a_late_call_is_excused_only_by_its_own_workers_stall),
        ON_EMPTY_HISTORY(test_every_worker_must_get_every_key_again),
        ON_EMPTY_HISTORY(test_nothing_may_be_left),
        ON_EMPTY_HISTORY(test_only_a_lost_record_excuses_a_second_run),
        ON_EMPTY_HISTORY(test_a_replay_has_the_result_of_its_own_key),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
