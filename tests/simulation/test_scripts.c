/* The exact timing of the engine. Each message takes 1 ms unless a test sets another latency. */
#include "simulation/script.h"
#include "simulation/server.h"
#include "support/test.h"

#include <stdlib.h>

static char *run_with_defaults(struct script script) {
    script.watchdog_ms = script.watchdog_ms != 0 ? script.watchdog_ms : 30000;
    script.latency = script.latency != 0 ? script.latency : MILLISECOND;
    return run_script(&script);
}

/* The time of the first line of `trace` that contains `event`, in milliseconds. */
static int64_t find_event_ms(const char *trace, const char *event) {
    const char *line = strstr(trace, event);
    assert_non_null(line);
    while (line > trace && line[-1] != '\n')
        line--;
    return (int64_t)(strtod(line, nullptr) * 1000);
}

static void assert_trace(struct script script, const char *expected) {
    char *trace = run_with_defaults(script);
    bool is_equal = strcmp(trace, expected) == 0;
    if (!is_equal)
        fprintf(stderr, "Expected:\n%sActual:\n%s", expected, trace);
    free(trace);
    assert_true(is_equal);
}

/* The waiter only refreshes its queue entry, and enters a notification and a round trip later. */
static void test_release_wakes_waiter_without_polling(void **) {
    assert_trace((struct script){.calls = {{.body_duration = 2500 * MILLISECOND},
                                           {.client = 1,
                                            .start = 10 * MILLISECOND,
                                            .body_duration = MILLISECOND,
                                            .wait_ms = 5000}}},
                 "0.001000 server: client 0 ACQUIRE exclusive lock:a #2: accepted\n"
                 "0.002000 call 0 enters\n"
                 "0.011000 server: client 1 ACQUIRE exclusive lock:a #2: rejected\n"
                 "0.014000 server: client 1 ACQUIRE exclusive lock:a #2: rejected\n"
                 "0.321000 server: client 0 VERIFY exclusive lock:a #2: accepted\n"
                 "1.016000 server: client 1 ACQUIRE exclusive lock:a #2: rejected\n"
                 "2.018000 server: client 1 ACQUIRE exclusive lock:a #2: rejected\n"
                 "2.503000 server: client 0 VERIFY exclusive lock:a #2: accepted\n"
                 "2.505000 server: client 0 RELEASE exclusive lock:a #2: accepted\n"
                 "2.506000 call 0 is LOCKED_OK\n"
                 "2.507000 server: client 1 ACQUIRE exclusive lock:a #2: accepted\n"
                 "2.508000 call 1 enters\n"
                 "2.510000 server: client 1 RELEASE exclusive lock:a #2: accepted\n"
                 "2.511000 call 1 is LOCKED_OK\n");
}

static void test_lease_is_renewed_after_a_third(void **) {
    assert_trace(
        (struct script){.watchdog_ms = 3000, .calls = {{.body_duration = 3500 * MILLISECOND}}},
        "0.001000 server: client 0 ACQUIRE exclusive lock:a #2: accepted\n"
        "0.002000 call 0 enters\n"
        "0.321000 server: client 0 VERIFY exclusive lock:a #2: accepted\n"
        "0.876000 server: client 0 RENEW exclusive lock:a #2: accepted\n"
        "1.813500 server: client 0 RENEW exclusive lock:a #2: accepted\n"
        "2.751000 server: client 0 RENEW exclusive lock:a #2: accepted\n"
        "3.503000 server: client 0 VERIFY exclusive lock:a #2: accepted\n"
        "3.505000 server: client 0 RELEASE exclusive lock:a #2: accepted\n"
        "3.506000 call 0 is LOCKED_OK\n");
}

static void partition_holder(void) {
    sleep_for(500 * MILLISECOND);
    set_link_state(0, LINK_DROPS_ALL);
    sleep_for(3 * SECOND);
    set_link_state(0, LINK_UP);
}

/* The holder's deadline is 3000 ms less 1% and 2 ms; the server's is 3001 ms. */
static void test_partitioned_holder_reports_loss_before_lease_expires(void **) {
    assert_trace((struct script){.watchdog_ms = 3000,
                                 .inject_faults = partition_holder,
                                 .calls = {{.body_duration = 4 * SECOND},
                                           {.client = 1,
                                            .start = 10 * MILLISECOND,
                                            .body_duration = MILLISECOND,
                                            .wait_ms = 5000}}},
                 "0.001000 server: client 0 ACQUIRE exclusive lock:a #2: accepted\n"
                 "0.002000 call 0 enters\n"
                 "0.011000 server: client 1 ACQUIRE exclusive lock:a #2: rejected\n"
                 "0.014000 server: client 1 ACQUIRE exclusive lock:a #2: rejected\n"
                 "0.321000 server: client 0 VERIFY exclusive lock:a #2: accepted\n"
                 "0.766000 server: client 1 ACQUIRE exclusive lock:a #2: rejected\n"
                 "1.518000 server: client 1 ACQUIRE exclusive lock:a #2: rejected\n"
                 "1.875000 client 0: RENEW exclusive lock:a #2 fails\n"
                 "1.875000 client 0 logs: cannot renew \"a\": no reply\n"
                 "2.270000 server: client 1 ACQUIRE exclusive lock:a #2: rejected\n"
                 "2.968000 client 0 logs: lost \"a\": its lease expired\n"
                 "3.003000 server: client 1 ACQUIRE exclusive lock:a #2: accepted\n"
                 "3.004000 call 1 enters\n"
                 "3.006000 server: client 1 RELEASE exclusive lock:a #2: accepted\n"
                 "3.007000 call 1 is LOCKED_OK\n"
                 "3.025000 client 0: RENEW exclusive lock:a #2 fails\n"
                 "3.025000 client 0 logs: cannot renew \"a\": no reply\n"
                 "4.003000 server: client 0 RELEASE exclusive lock:a #2: rejected\n"
                 "4.004000 call 0 is LOCKED_LOST\n");
}

static void restart_server_empty(void) {
    sleep_for(500 * MILLISECOND);
    crash_server();
    erase_server_data();
    restart_server(2 * SECOND);
}

/* The holder restores its key at once. A call with wait=0 sleeps until restart_grace ends. */
static void test_call_waits_for_restart_grace_while_holder_restores(void **) {
    assert_trace(
        (struct script){
            .inject_faults = restart_server_empty,
            .calls = {{.body_duration = 3 * SECOND},
                      {.client = 1, .start = 600 * MILLISECOND, .body_duration = MILLISECOND}}},
        "0.001000 server: client 0 ACQUIRE exclusive lock:a #2: accepted\n"
        "0.002000 call 0 enters\n"
        "0.321000 server: client 0 VERIFY exclusive lock:a #2: accepted\n"
        "0.502000 server: client 0 VERIFY exclusive lock:a #2: rejected\n"
        "0.503000 client 0 logs: lost \"a\": the server restarted or failed over without it\n"
        "0.504000 server: client 0 RESTORE exclusive lock:a #2: accepted\n"
        "0.601000 server: client 1 ACQUIRE exclusive lock:a #2: refused\n"
        "0.602000 client 1 logs: waiting for the simulated store: restart_grace has not ended\n"
        "2.501000 server: client 1 ACQUIRE exclusive lock:a #2: rejected\n"
        "2.502000 call 1 is LOCKED_BUSY\n"
        "3.003000 server: client 0 RELEASE exclusive lock:a #2: accepted\n"
        "3.004000 call 0 is LOCKED_LOST\n");
}

/* Calls 1 and 2 enter within 3 ms of the grant, without an ACQUIRE. Call 3 needs a new grant. */
static void test_handoff_ends_with_time_slice(void **) {
    struct script script = {.latency = 50 * MICROSECOND};
    for (int i = 0; i < 4; i++)
        script.calls[i] = (struct scripted_call){
            .start = 10 * MICROSECOND * i, .body_duration = 1200 * MICROSECOND, .wait_ms = 1000};
    assert_trace(script, "0.000050 server: client 0 ACQUIRE exclusive lock:a #2: accepted\n"
                         "0.000100 call 0 enters\n"
                         "0.001300 call 1 enters\n"
                         "0.001350 server: client 0 VERIFY exclusive lock:a #2: accepted\n"
                         "0.001400 call 0 is LOCKED_OK\n"
                         "0.002500 call 2 enters\n"
                         "0.002550 server: client 0 VERIFY exclusive lock:a #2: accepted\n"
                         "0.002600 call 1 is LOCKED_OK\n"
                         "0.003750 server: client 0 RELEASE exclusive lock:a #2: accepted\n"
                         "0.003800 call 2 is LOCKED_OK\n"
                         "0.003850 server: client 0 ACQUIRE exclusive lock:a #4: accepted\n"
                         "0.003900 call 3 enters\n"
                         "0.005150 server: client 0 RELEASE exclusive lock:a #4: accepted\n"
                         "0.005200 call 3 is LOCKED_OK\n");
}

static void delete_key_before_late_copy(void) {
    delay_next_request(0, 100 * MILLISECOND);
    sleep_for(50 * MILLISECOND);
    erase_server_data();
}

/* Call 1 overlaps call 0. The late copy recreates the grant of owner id 2, which must not be the
 * one that confirms call 0. */
static void test_late_acquisition_does_not_hide_deletion(void **) {
    assert_trace(
        (struct script){
            .inject_faults = delete_key_before_late_copy,
            .calls = {{.start = MILLISECOND, .body_duration = 120 * MILLISECOND},
                      {.client = 1, .start = 60 * MILLISECOND, .body_duration = MILLISECOND}}},
        "0.001000 client 0: resends ACQUIRE exclusive lock:a #2\n"
        "0.002000 server: client 0 ACQUIRE exclusive lock:a #2: accepted\n"
        "0.004000 server: client 0 ROLL_BACK exclusive lock:a #2: accepted\n"
        "0.006000 server: client 0 ACQUIRE exclusive lock:a #4: accepted\n"
        "0.007000 call 0 enters\n"
        "0.061000 server: client 1 ACQUIRE exclusive lock:a #2: accepted\n"
        "0.062000 call 1 enters\n"
        "0.064000 server: client 1 RELEASE exclusive lock:a #2: accepted\n"
        "0.065000 call 1 is LOCKED_OK\n"
        "0.101000 server: client 0 ACQUIRE exclusive lock:a #2: accepted\n"
        "0.128000 server: client 0 RELEASE exclusive lock:a #4: rejected\n"
        "0.129000 client 0 logs: lost \"a\": it was removed from the store\n"
        "0.129000 call 0 is LOCKED_LOST\n");
}

static void drop_first_grant(void) {
    sleep_for(5 * MILLISECOND);
    set_link_state(0, LINK_DROPS_REPLIES);
    sleep_for(10 * MILLISECOND);
    set_link_state(0, LINK_UP);
}

/* Call 1 heads the local queue and waits for the permit that call 0 has taken unknowingly, so call
 * 0 must repeat its attempt without waiting for its turn. */
static void test_unanswered_semaphore_attempt_skips_queue(void **) {
    struct scripted_call call = {
        .body_duration = MILLISECOND, .wait_ms = 4000, .uses_semaphore = true};
    struct script script = {
        .permit_count = 1, .inject_faults = drop_first_grant, .calls = {call, call}};
    script.calls[0].start = 10 * MILLISECOND;
    script.calls[1].start = 20 * MILLISECOND;
    assert_trace(script, "0.001000 server: client 0 COUNTER_CREATE semaphore lock:s #2: accepted\n"
                         "0.011000 server: client 0 ACQUIRE semaphore lock:s #4: accepted\n"
                         "0.011000 network: drops the reply\n"
                         "0.021000 server: client 0 ACQUIRE semaphore lock:s #6: rejected\n"
                         "0.024000 server: client 0 ACQUIRE semaphore lock:s #6: rejected\n"
                         "1.026000 server: client 0 ACQUIRE semaphore lock:s #6: rejected\n"
                         "2.028000 server: client 0 ACQUIRE semaphore lock:s #6: rejected\n"
                         "3.010000 client 0: ACQUIRE semaphore lock:s #4 fails\n"
                         "3.010000 client 0 logs: waiting for the simulated store: no reply\n"
                         "3.014001 server: client 0 ACQUIRE semaphore lock:s #4: accepted\n"
                         "3.015001 call 0 enters\n"
                         "3.017001 server: client 0 COUNTER_ADD semaphore lock:s #8: accepted\n"
                         "3.018001 call 0 is LOCKED_OK\n"
                         "3.019001 server: client 0 ACQUIRE semaphore lock:s #6: accepted\n"
                         "3.020001 call 1 enters\n"
                         "3.022001 server: client 0 COUNTER_ADD semaphore lock:s #10: accepted\n"
                         "3.023001 call 1 is LOCKED_OK\n");
}

static void refuse_first_rollbacks(void) {
    sleep_for(20 * MILLISECOND);
    delay_next_request(0, 50 * MILLISECOND);
    sleep_for(11500 * MICROSECOND);
    set_link_state(0, LINK_REFUSES);
    sleep_for(80 * MILLISECOND);
    set_link_state(0, LINK_UP);
}

/* The late copy of owner id 2 takes a permit. Its rollback must be accepted, although the call has
 * acquired another permit under a later owner id by then. */
static void test_pending_rollback_keeps_its_deduplication_record(void **) {
    struct scripted_call call = {.client = 1,
                                 .start = 10 * MILLISECOND,
                                 .body_duration = 50 * MILLISECOND,
                                 .uses_semaphore = true};
    struct script script = {
        .permit_count = 2, .inject_faults = refuse_first_rollbacks, .calls = {call, call, call}};
    script.calls[1].start = 15 * MILLISECOND;
    script.calls[2].client = 0;
    script.calls[2].start = 30 * MILLISECOND;
    script.calls[2].wait_ms = 3000;
    script.calls[2].body_duration = 200 * MILLISECOND;
    assert_trace(script, "0.001000 server: client 1 COUNTER_CREATE semaphore lock:s #2: accepted\n"
                         "0.011000 server: client 1 ACQUIRE semaphore lock:s #4: accepted\n"
                         "0.012000 call 0 enters\n"
                         "0.016000 server: client 1 ACQUIRE semaphore lock:s #6: accepted\n"
                         "0.017000 call 1 enters\n"
                         "0.030000 client 0: resends ACQUIRE semaphore lock:s #2\n"
                         "0.031000 server: client 0 ACQUIRE semaphore lock:s #2: rejected\n"
                         "0.033000 client 0: ROLL_BACK semaphore lock:s #2 fails\n"
                         "0.034000 client 0: ROLL_BACK semaphore lock:s #2 fails\n"
                         "0.035015 client 0: ACQUIRE semaphore lock:s #4 fails\n"
                         "0.041073 client 0: ACQUIRE semaphore lock:s #4 fails\n"
                         "0.045000 client 0: ROLL_BACK semaphore lock:s #2 fails\n"
                         "0.056006 client 0: ACQUIRE semaphore lock:s #4 fails\n"
                         "0.063000 server: client 1 COUNTER_ADD semaphore lock:s #8: accepted\n"
                         "0.064000 call 0 is LOCKED_OK\n"
                         "0.066000 client 0: ROLL_BACK semaphore lock:s #2 fails\n"
                         "0.068000 server: client 1 COUNTER_ADD semaphore lock:s #10: accepted\n"
                         "0.069000 call 1 is LOCKED_OK\n"
                         "0.080000 server: client 0 ACQUIRE semaphore lock:s #2: accepted\n"
                         "0.080000 network: drops the reply\n"
                         "0.083382 client 0: ACQUIRE semaphore lock:s #4 fails\n"
                         "0.107000 client 0: ROLL_BACK semaphore lock:s #2 fails\n"
                         "0.138018 server: client 0 ACQUIRE semaphore lock:s #4: accepted\n"
                         "0.139018 call 2 enters\n"
                         "0.188000 server: client 0 ROLL_BACK semaphore lock:s #2: accepted\n"
                         "0.340018 server: client 0 COUNTER_ADD semaphore lock:s #6: accepted\n"
                         "0.341018 call 2 is LOCKED_OK\n");
}

/* Call 0 grants the lock to call 1, so call 4 stops polling. It must resume when call 1 leaves the
 * lock to another client. That release notifies only call 3, which times out soon after. */
static void test_fair_waiter_resumes_polling_after_local_succession(void **) {
    struct script script = {
        .lacks_notifications = true,
        .calls = {{.body_duration = 50 * MILLISECOND},
                  {.body_duration = 150 * MILLISECOND, .wait_ms = 5000},
                  {.client = 1, .body_duration = 150 * MILLISECOND, .wait_ms = 5000},
                  {.body_duration = MILLISECOND, .wait_ms = 250},
                  {.body_duration = MILLISECOND, .wait_ms = 5000}}};
    for (int i = 0; i < 5; i++) {
        script.calls[i].start = 5 * MILLISECOND * i;
        script.calls[i].mode = LOCKED_FAIR;
    }
    char *trace = run_with_defaults(script);
    int64_t timeout_ms = find_event_ms(trace, "call 3 is LOCKED_BUSY");
    int64_t release_ms = find_event_ms(trace, "call 2 is LOCKED_OK");
    int64_t entry_ms = find_event_ms(trace, "call 4 enters");
    free(trace);
    assert_true(timeout_ms < release_ms);
    assert_in_range(entry_ms - release_ms, 0, 104); /* a polling interval and two round trips */
}

/* Call 1 releases the lock at 77 ms, and reserves it for the client of call 2. Call 3 takes that
 * client out of the queue at about the same time. Unless call 2 claims the reservation, the lock
 * stays idle until that expires. */
static void assert_reservation_is_claimed(struct scripted_call earlier_call) {
    struct script script = {
        .calls = {{.body_duration = 20 * MILLISECOND},
                  {.client = 1,
                   .start = 5 * MILLISECOND,
                   .body_duration = 50 * MILLISECOND,
                   .wait_ms = 5000},
                  {.start = 40 * MILLISECOND, .body_duration = MILLISECOND, .wait_ms = 5000},
                  {.body_duration = MILLISECOND, .mode = LOCKED_FAIR, .wait_ms = 5000},
                  earlier_call}};
    for (nanos start = 73 * MILLISECOND; start < 80 * MILLISECOND; start += MILLISECOND / 4) {
        script.calls[3].start = start;
        char *trace = run_with_defaults(script);
        int64_t entry_ms = find_event_ms(trace, "call 2 enters");
        free(trace);
        assert_in_range(entry_ms, 77, 90); /* call 3 may enter first */
    }
}

static void test_reservation_is_claimed_after_fair_waiter_arrives(void **) {
    assert_reservation_is_claimed((struct scripted_call){});
}

static void test_reservation_is_claimed_after_client_rejoins_queue(void **) {
    assert_reservation_is_claimed((struct scripted_call){.start = 46 * MILLISECOND,
                                                         .body_duration = MILLISECOND,
                                                         .mode = LOCKED_FAIR,
                                                         .wait_ms = 8});
}

static void delete_keys_during_restart_grace(void) {
    sleep_for(100 * MILLISECOND);
    crash_server();
    restart_server(2 * SECOND);
    sleep_for(1400 * MILLISECOND);
    erase_server_data();
}

/* Call 0 grants the lock to call 1, which sleeps until restart_grace ends. The key is deleted
 * meanwhile, so call 1 must acquire it again to exclude call 2. */
static void test_successor_does_not_use_grant_from_restart_grace(void **) {
    char *trace =
        run_with_defaults((struct script){.inject_faults = delete_keys_during_restart_grace,
                                          .calls = {{.body_duration = SECOND, .mode = LOCKED_FAIR},
                                                    {.start = 10 * MILLISECOND,
                                                     .body_duration = 50 * MILLISECOND,
                                                     .mode = LOCKED_FAIR,
                                                     .wait_ms = 5000},
                                                    {.client = 1,
                                                     .start = 1600 * MILLISECOND,
                                                     .body_duration = 50 * MILLISECOND,
                                                     .wait_ms = 5000}}});
    int64_t entry_distance_ms =
        llabs(find_event_ms(trace, "call 1 enters") - find_event_ms(trace, "call 2 enters"));
    bool has_loss = strstr(trace, "LOCKED_LOST") != nullptr;
    free(trace);
    assert_true(entry_distance_ms >= 50);
    assert_false(has_loss);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_release_wakes_waiter_without_polling),
        cmocka_unit_test(test_lease_is_renewed_after_a_third),
        cmocka_unit_test(test_partitioned_holder_reports_loss_before_lease_expires),
        cmocka_unit_test(test_call_waits_for_restart_grace_while_holder_restores),
        cmocka_unit_test(test_handoff_ends_with_time_slice),
        cmocka_unit_test(test_late_acquisition_does_not_hide_deletion),
        cmocka_unit_test(test_unanswered_semaphore_attempt_skips_queue),
        cmocka_unit_test(test_pending_rollback_keeps_its_deduplication_record),
        cmocka_unit_test(test_fair_waiter_resumes_polling_after_local_succession),
        cmocka_unit_test(test_reservation_is_claimed_after_fair_waiter_arrives),
        cmocka_unit_test(test_reservation_is_claimed_after_client_rejoins_queue),
        cmocka_unit_test(test_successor_does_not_use_grant_from_restart_grace),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
