/* Replays, fingerprints, stacked annotations and the plain calls, on one thread. */
#include <locked/testing.h>
#include <math.h>
#include <stdlib.h>

#include "suite.h"

static void a_repeated_call_gets_the_stored_result(void **) {
    assert_outcome(charge("a", 5), 1, LOCKED_OK);
    assert_true(locked_get_last_outcome()->body_ran && !locked_get_last_outcome()->replayed);
    assert_outcome(charge("b", 5), 2, LOCKED_OK);
    errno = EDOM;
    assert_outcome(charge("a", 5), 1, LOCKED_OK);
    assert_int_equal(errno, EDOM);
    assert_true(!locked_get_last_outcome()->body_ran && locked_get_last_outcome()->replayed);
    assert_int_equal(ledger->run_count, 2);
}

static void other_arguments_are_a_conflict(void **) {
    assert_int_equal(charge("a", 5), 1);
    assert_outcome(charge("a", 6), REFUSED, LOCKED_CONFLICT);
    assert_int_equal(errno, EEXIST);
    assert_string_equal(locked_get_last_outcome()->key, "charge:a");
    assert_string_equal(locked_get_last_outcome()->site->function, "charge");
    assert_outcome(charge("a", 5), 1, LOCKED_OK);
}

static void arguments_that_print_the_same_key_are_a_conflict(void **) {
    assert_int_equal(charge_pair("x:y", "z"), 1);
    assert_outcome(charge_pair("x", "y:z"), REFUSED, LOCKED_CONFLICT);
    assert_int_equal(charge_padded("x"), 2);
    assert_outcome(charge_padded("x "), REFUSED, LOCKED_CONFLICT);
}

static void an_excluded_result_leaves_no_record(void **) {
    assert_outcome(charge("a", -1), 1, LOCKED_OK);
    if (deployment != nullptr)
        assert_int_equal(deployment_count_keys(deployment, "*"), 0);
    assert_outcome(charge("a", 5), 2, LOCKED_OK);
}

static void a_result_expires_after_its_ttl(void **) {
    assert_int_equal(charge_with_ttl("a", TTL_MS), 1);
    if (deployment != nullptr) {
        assert_in_range(server_get_integer(find_server_of_key(RECORD_NAME), "PTTL " RECORD_NAME),
                        TTL_MS / 2, TTL_MS);
        return;
    }
    assert_ok(locked_test_advance_clock(TTL_MS / 2));
    assert_int_equal(charge_with_ttl("a", TTL_MS), 1);
    assert_ok(locked_test_advance_clock(TTL_MS / 2));
    assert_int_equal(charge_with_ttl("a", TTL_MS), 2);
}

static void a_void_function_runs_once(void **) {
    notify("a", 1);
    notify("a", 1);
    assert_ok(locked_last_status());
    notify("a", 2);
    assert_status(locked_last_status(), LOCKED_CONFLICT);
    assert_int_equal(ledger->run_count, 1);
}

/* Its padding, and the bytes after the end of `currency`, are `filler`. */
static void fill_payment(struct payment *payment, int filler, const char *memo) {
    memset(payment, filler, sizeof *payment);
    payment->kind = 'c';
    payment->cents = 5;
    strcpy(payment->currency, "EUR");
    memcpy(payment->card, "\1\0\2\3", sizeof payment->card);
    payment->flags = 5;
    payment->memo = memo;
    payment->items[0].quantity = payment->items[1].quantity = 1;
    payment->items[0].price = filler == 0 ? 0.0 : -0.0;
    payment->items[1].price = 0.1;
}

static void a_struct_is_compared_by_its_members(void **) {
    struct payment payment, changed[8];
    fill_payment(&payment, 0, "");
    assert_int_equal(pay_by_value("a", payment), 1);
    fill_payment(&payment, 0xff, (char[]){""});
    assert_outcome(pay_by_value("a", payment), 1, LOCKED_OK);
    assert_outcome(pay_by_pointer("a", &payment, 2), 1, LOCKED_OK);
    assert_outcome(pay_by_pointer("a", nullptr, 2), REFUSED, LOCKED_INVALID);
    for (size_t i = 0; i < 8; i++)
        changed[i] = payment;
    changed[0].kind = 'd';
    changed[1].cents = -5;
    changed[2].currency[2] = 'X';
    changed[3].card[3] = 4;
    changed[4].flags = 4;
    changed[5].memo = nullptr;
    changed[6].items[1].quantity = 2;
    changed[7].items[1].price = nextafter(0.1, 1);
    for (size_t i = 0; i < 8; i++)
        assert_outcome(pay_by_value("a", changed[i]), REFUSED, LOCKED_CONFLICT);
}

static void a_buffer_is_compared_in_full(void **) {
    assert_int_equal(pay_bytes("a", "x\0y", 3), 1);
    assert_outcome(pay_bytes("a", "x\0yz", 3), 1, LOCKED_OK);
    assert_outcome(pay_bytes("a", "x\0z", 3), REFUSED, LOCKED_CONFLICT);
    assert_outcome(pay_bytes("a", nullptr, 3), REFUSED, LOCKED_INVALID);
    assert_outcome(pay_bytes("b", nullptr, 0), 2, LOCKED_OK);
}

static void a_record_outlasts_a_release(void **) {
    assert_int_equal(charge("a", 5), 1);
    assert_outcome(renamed_charge("a", 5), 1, LOCKED_OK);
    assert_outcome(charge_as_real("a", 5), REFUSED, LOCKED_CONFLICT);
    assert_contains(locked_last_error(), "cannot be decoded");
    assert_int_equal(ledger->run_count, 1);
}

/* Every later version must compute the same digest: SHA-256 of '/', 0 and '+', 5 as 64 bits. */
static void the_stored_fingerprint_is_stable(void **) {
    if (deployment == nullptr)
        skip();
    assert_int_equal(charge("a", 5), 1);
    assert_stored(RECORD_NAME, "A1F8716253D9680038DDFC51B71D7A6CC529CFFC85A0637336C22797E6A4868D",
                  "HGET " RECORD_NAME " fingerprint");
}

static void assert_echo(const char *id, const char *text, enum locked_status expected) {
    char *result = echo(id, text);
    assert_status(locked_last_status(), expected);
    assert_string_equal(result != nullptr ? result : "(none)",
                        expected == LOCKED_OK || expected == LOCKED_LOST ? text : "(none)");
    free(result);
}

static void a_codec_failure_never_causes_a_second_run(void **) {
    assert_echo("a", "", LOCKED_OK);
    assert_echo("a", "", LOCKED_OK);
    assert_echo("b", "unencodable", LOCKED_LOST);
    assert_echo("b", "unencodable", LOCKED_INCOMPLETE);
    assert_echo("c", "undecodable", LOCKED_OK);
    assert_echo("c", "undecodable", LOCKED_CONFLICT);
    assert_int_equal(ledger->run_count, 3);
}

static void a_call_that_an_inner_annotation_refuses_leaves_no_record(void **) {
    assert_int_equal(charge_then_throttle("a"), 1);
    assert_outcome(charge_then_throttle("a"), 1, LOCKED_OK);
    assert_outcome(charge_then_throttle("b"), REFUSED, LOCKED_BUSY);
    assert_int_equal(locked_get_last_outcome()->site->annotation, LOCKED_ANNOTATION_THROTTLED);
    assert_outcome(try_charge("b", 5), 2, LOCKED_OK);
}

static void an_outer_annotation_also_applies_to_a_replay(void **) {
    assert_int_equal(throttle_then_charge("a"), 1);
    assert_outcome(throttle_then_charge("a"), REFUSED, LOCKED_BUSY);
    assert_int_equal(lock_then_charge("b", 5), 2);
    assert_outcome(lock_then_charge("b", 5), 2, LOCKED_OK);
}

static void a_refused_block_is_not_stored_as_a_result(void **) {
    struct locked_options rival = LOCKED_DEFAULTS;
    rival.owner = locked_owner_new();
    assert_outcome(read_balance_in_block(), 1, LOCKED_OK);
    assert_ok(locked_lock("account", &rival));
    assert_outcome(write_balance_before_block(), REFUSED, LOCKED_BUSY);
    assert_true(locked_get_last_outcome()->body_ran);
    assert_string_equal(locked_get_last_outcome()->key, "account");
    assert_outcome(read_balance_in_block(), REFUSED, LOCKED_BUSY);
    assert_outcome(charge_before_block("a", 5), REFUSED, LOCKED_BUSY);
    assert_true(locked_get_last_outcome()->body_ran);
    assert_outcome(charge_before_block("b", -5), REFUSED, LOCKED_BUSY);
    assert_ok(locked_unlock("account", &rival));
    locked_owner_free(rival.owner);

    assert_outcome(read_balance_in_block(), 5, LOCKED_OK);
    assert_outcome(charge_before_block("a", 5), REFUSED, LOCKED_INCOMPLETE);
    assert_outcome(charge_before_block("b", -5), 6, LOCKED_OK);
}

static void lose_account_lock(void) {
    assert_ok(locked_force_unlock("account", nullptr, nullptr));
}

/* The holder learns of this loss only from the store. */
static void delete_account_lock(void) {
    if (deployment != nullptr)
        server_execute(find_server_of_key("lock:account"), "DEL lock:account");
    else
        lose_account_lock();
}

static void a_replay_reports_that_the_body_lost_its_lock(void **) {
    long (*functions[])(const char *, long) = {charge_then_lock, lock_then_charge, charge_in_block,
                                               lock_then_cache_then_charge};
    for (int i = 0; i < 2 * (int)COUNT_OF(functions); i++) {
        auto function = functions[i / 2];
        body_callback = i % 2 == 0 ? lose_account_lock : delete_account_lock;
        assert_outcome(function("a", 5), 2 * i + 1, LOCKED_LOST);
        assert_outcome(function("a", 5), 2 * i + 1, LOCKED_LOST);
        const struct locked_outcome *outcome = locked_get_last_outcome();
        assert_true(outcome->replayed && !outcome->body_ran && outcome->site == nullptr);
        assert_contains(locked_last_error(), "the first call of \"charge:a\"");
        assert_ok(locked_clear_idempotent("charge:a", nullptr));
        assert_outcome(function("a", 5), 2 * i + 2, LOCKED_OK);
        assert_outcome(function("a", 5), 2 * i + 2, LOCKED_OK);
        assert_ok(locked_clear_idempotent("charge:a", nullptr));
    }
}

static void a_call_inside_a_lost_lock_leaves_no_record(void **) {
    assert_ok(locked_lock("account", nullptr));
    lose_account_lock();
    assert_becomes_true(!locked_still_held());
    assert_outcome(charge_then_lock("a", 5), REFUSED, LOCKED_LOST);
    assert_status(locked_unlock("account", nullptr), LOCKED_LOST);
    assert_outcome(try_charge("a", 5), 1, LOCKED_OK);
}

static bool count_run(void *result, void *is_recorded) {
    *(int *)result = ++ledger->run_count;
    return *(bool *)is_recorded;
}

static void the_plain_calls_run_replay_and_clear(void **) {
    struct locked_options options = LOCKED_DEFAULTS;
    int result;
#define RUN(fingerprint, format, is_recorded)                                                   \
    locked_idempotent("k", T(fingerprint), format, &options, &result, sizeof result, count_run, \
                      &(bool){is_recorded})
    assert_refused(RUN("x", "int", true), "ttl");
    options.ttl = TTL_MS;
    assert_ok(RUN("x", "int", false));
    assert_ok(RUN("x", "int", true));
    assert_true(locked_get_last_outcome()->body_ran);
    result = 0;
    assert_ok(RUN("x", "int", true));
    assert_true(locked_get_last_outcome()->replayed);
    assert_int_equal(result, 2);
    assert_status(RUN("y", "int", true), LOCKED_CONFLICT);
    assert_status(RUN("x", "int v2", true), LOCKED_CONFLICT);
    assert_ok(locked_clear_idempotent("k", nullptr));
    assert_ok(locked_clear_idempotent("k", nullptr));
    assert_ok(RUN("y", "int", true));
    assert_int_equal(result, 3);
    assert_refused(locked_clear_idempotent(nullptr, nullptr), "NULL");
    assert_refused(RUN("y", nullptr, true), "NULL");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        IDEMPOTENCY_TEST(a_repeated_call_gets_the_stored_result),
        IDEMPOTENCY_TEST(other_arguments_are_a_conflict),
        IDEMPOTENCY_TEST(arguments_that_print_the_same_key_are_a_conflict),
        IDEMPOTENCY_TEST(an_excluded_result_leaves_no_record),
        IDEMPOTENCY_TEST(a_result_expires_after_its_ttl),
        IDEMPOTENCY_TEST(a_void_function_runs_once),
        IDEMPOTENCY_TEST(a_struct_is_compared_by_its_members),
        IDEMPOTENCY_TEST(a_buffer_is_compared_in_full),
        IDEMPOTENCY_TEST(a_record_outlasts_a_release),
        IDEMPOTENCY_TEST(the_stored_fingerprint_is_stable),
        IDEMPOTENCY_TEST(a_codec_failure_never_causes_a_second_run),
        IDEMPOTENCY_TEST(a_call_that_an_inner_annotation_refuses_leaves_no_record),
        IDEMPOTENCY_TEST(an_outer_annotation_also_applies_to_a_replay),
        IDEMPOTENCY_TEST(a_refused_block_is_not_stored_as_a_result),
        IDEMPOTENCY_TEST(a_replay_reports_that_the_body_lost_its_lock),
        IDEMPOTENCY_TEST(a_call_inside_a_lost_lock_leaves_no_record),
        IDEMPOTENCY_TEST(the_plain_calls_run_replay_and_clear),
    };
    start_suite(argc, argv);
    return stop_suite(cmocka_run_group_tests(tests, nullptr, nullptr));
}
