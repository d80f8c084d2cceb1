/* Lost and late requests, processes that stop, and servers that cannot keep a record. */
#include <stdlib.h>

#include "suite.h"

#define CLAIM_REQUEST "charge:a"
/* A whole argument, because the text of the claim's script has the word too. */
#define STORE_REQUEST "\nstore\r"

static struct fault_proxy *proxy;

static struct test_server *get_server(void) {
    return deployment->nodes[0];
}

static bool has_field(const char *field) {
    return server_get_integer(get_server(), "HEXISTS " RECORD_NAME " %s", field) == 1;
}

/* The first call loads the scripts, so that each later request is one command. */
static void connect_through_proxy(const char *settings) {
    reconfigure_client(proxy_get_url(proxy), settings);
    assert_int_equal(charge("warm-up", -1), 1);
    ledger->run_count = 0;
}

static void a_first_call_takes_two_requests_and_a_replay_one(void **) {
    connect_through_proxy(nullptr);
    long long script_count = server_count_scripts(get_server());
    assert_int_equal(charge("a", 5), 1);
    assert_int_equal(server_count_scripts(get_server()) - script_count, 2);
    assert_int_equal(charge("a", 5), 1);
    assert_int_equal(server_count_scripts(get_server()) - script_count, 3);
}

static void an_outage_refuses_the_call(void **) {
    connect_through_proxy(nullptr);
    proxy_refuse(proxy);
    assert_outcome(try_charge("a", 5), REFUSED, LOCKED_UNAVAILABLE);
    struct task *waiter = task_start(call_charge, nullptr, 0);
    assert_outcome(try_charge("a", 5), REFUSED, LOCKED_UNAVAILABLE);
    assert_int_equal(ledger->run_count, 0);
    proxy_clear_faults(proxy);
    assert_int_equal(task_join(waiter), 1);
}

static void lost_replies_run_the_body_once(void **) {
    connect_through_proxy(nullptr);
    proxy_drop_reply(proxy, CLAIM_REQUEST);
    proxy_drop_reply(proxy, STORE_REQUEST);
    assert_outcome(charge("a", 5), 1, LOCKED_OK);
    assert_int_equal(proxy_get_counts(proxy).pending_rules, 0);
    assert_outcome(charge("a", 5), 1, LOCKED_OK);
}

static void a_claim_without_a_reply_is_rolled_back(void **) {
    connect_through_proxy("timeout=500");
    proxy_discard_replies(proxy);
    assert_outcome(try_charge("a", 5), REFUSED, LOCKED_UNAVAILABLE);
    proxy_clear_faults(proxy);
    assert_becomes_true(!has_field("token"));
    reconfigure_client(deployment->url, nullptr); /* the result must not time out */
    assert_outcome(charge("a", 5), 1, LOCKED_OK);
}

static void a_claim_that_arrives_after_its_rollback_is_rejected(void **) {
    connect_through_proxy("timeout=500");
    proxy_delay_request(proxy, CLAIM_REQUEST, 1500);
    assert_outcome(try_charge("a", 5), REFUSED, LOCKED_UNAVAILABLE);
    assert_becomes_true(proxy_get_counts(proxy).held_bytes == 0 &&
                        server_get_integer(get_server(), "PTTL " RECORD_NAME) > 0);
    reconfigure_client(deployment->url, nullptr);
    assert_outcome(try_charge("a", 5), 1, LOCKED_OK);
}

static void begin_outage(void) {
    proxy_refuse(proxy);
}

static void a_result_is_stored_after_an_outage(void **) {
    connect_through_proxy(nullptr);
    body_callback = begin_outage;
    assert_outcome(charge("a", 5), 1, LOCKED_LOST);
    assert_true(locked_get_last_outcome()->body_ran);
    assert_false(has_field("result"));
    proxy_clear_faults(proxy);
    assert_outcome(charge("a", 5), 1, LOCKED_OK);
}

static int run_blocked_charge(void *shared, int) {
    ledger = shared;
    body_callback = block_in_body;
    charge("a", 5);
    return (int)locked_last_status();
}

/* Returns once the child is in the body, with a short lease. */
static pid_t start_first_caller(void) {
    reconfigure_client(deployment->url, nullptr);
    export_deployment_url("watchdog=300");
    pid_t child = child_start(run_blocked_charge, ledger, 0);
    assert_becomes_true(ledger->run_count == 1);
    return child;
}

static void a_killed_caller_leaves_the_record_incomplete(void **) {
    process_kill(start_first_caller());
    assert_outcome(charge("a", 5), REFUSED, LOCKED_INCOMPLETE);
    assert_int_equal(server_get_integer(get_server(), "PTTL " RECORD_NAME), -1);
}

static void a_running_body_renews_its_lease(void **) {
    pid_t child = start_first_caller();
    long long deadline = server_get_integer(get_server(), "HGET " RECORD_NAME " deadline");
    assert_becomes_true(server_get_integer(get_server(), "HGET " RECORD_NAME " deadline") >
                        deadline);
    process_kill(child);
}

static void a_paused_caller_still_stores_its_result(void **) {
    pid_t child = start_first_caller();
    process_pause(child);
    assert_outcome(charge("a", 5), REFUSED, LOCKED_INCOMPLETE);
    ledger->may_return = true;
    process_resume(child);
    assert_int_equal(process_wait(child), LOCKED_OK);
    assert_outcome(charge("a", 5), 1, LOCKED_OK);
}

static void a_replaced_caller_does_not_overwrite_the_result(void **) {
    pid_t child = start_first_caller();
    process_pause(child);
    assert_becomes_true(charge_or_resume("a", 5) == 2);
    ledger->may_return = true;
    process_resume(child);
    assert_int_equal(process_wait(child), LOCKED_LOST);
    assert_outcome(charge("a", 5), 2, LOCKED_OK);
}

static void exit_process(void) {
    exit(0);
}

static int run_exiting_charge(void *shared, int) {
    ledger = shared;
    body_callback = exit_process;
    return (int)charge("a", 5);
}

static void exit_in_the_body_marks_the_record_at_once(void **) {
    export_deployment_url(nullptr);
    assert_int_equal(process_wait(child_start(run_exiting_charge, ledger, 0)), 0);
    assert_outcome(try_charge("a", 5), REFUSED, LOCKED_INCOMPLETE);
}

static void lose_all_data(void) {
    execute_on_all_servers("FLUSHALL");
}

static void a_record_that_the_server_lost_is_reported_and_recreated(void **) {
    body_callback = lose_all_data;
    assert_outcome(charge("a", 5), 1, LOCKED_LOST);
    assert_outcome(charge("a", 5), 1, LOCKED_OK);
}

static void fill_server(void) {
    execute_on_all_servers("CONFIG SET maxmemory 1");
}

static void a_full_server_stores_and_replays_but_admits_no_new_key(void **) {
    body_callback = fill_server;
    assert_outcome(charge("a", 5), 1, LOCKED_OK);
    assert_outcome(charge("a", 5), 1, LOCKED_OK);
    assert_outcome(try_charge("b", 5), REFUSED, LOCKED_UNAVAILABLE);
    execute_on_all_servers("CONFIG SET maxmemory 0");
}

static void other_data_under_the_name_is_refused_and_kept(void **) {
    server_execute(get_server(), "HSET " RECORD_NAME " token 1");
    assert_outcome(charge("a", 5), REFUSED, LOCKED_INVALID);
    assert_refused(locked_clear_idempotent("charge:a", nullptr), "other than an IDEMPOTENT record");
    assert_true(has_field("token"));
}

static void an_evicting_server_is_refused_even_with_allow_eviction(void **) {
    struct test_server *server = server_start(
        &(struct test_server_options){.config = "maxmemory 100mb\nmaxmemory-policy volatile-lru"});
    reconfigure_client(server->url, "allow_eviction=true");
    assert_outcome(charge("a", 5), REFUSED, LOCKED_UNAVAILABLE);
    assert_contains(locked_last_error(), "may evict IDEMPOTENT records");
    reconfigure_client(deployment->url, nullptr);
    assert_false(server_get_integer(server, "HEXISTS " RECORD_NAME " token"));
    server_stop(server);
}

static void a_later_evicting_policy_is_refused_even_with_allow_eviction(void **) {
    struct test_server *server = server_start(nullptr);
    reconfigure_client(server->url, "allow_eviction=true");
    assert_outcome(charge("b", 5), 1, LOCKED_OK);
    server_execute(server, "CONFIG SET maxmemory-policy volatile-lru");
    server_execute(server, "CONFIG SET maxmemory 100mb");
    int64_t changed_ms = get_time_ms();
    WAIT_UNTIL(get_time_ms() - changed_ms > 1000); /* the client rereads it once a second */
    assert_outcome(charge("a", 5), REFUSED, LOCKED_UNAVAILABLE);
    assert_contains(locked_last_error(), "may evict IDEMPOTENT records");
    reconfigure_client(deployment->url, nullptr);
    server_stop(server);
}

static void a_quorum_is_refused_by_name(void **) {
    struct deployment *quorum = deployment_start(DEPLOY_QUORUM, nullptr);
    reconfigure_client(quorum->url, nullptr);
    assert_outcome(charge("a", 5), REFUSED, LOCKED_INVALID);
    assert_contains(locked_last_error(), "IDEMPOTENT is not available with topology=quorum");
    reconfigure_client(deployment->url, nullptr);
    deployment_stop(quorum);
}

static void a_claim_waits_for_the_replicas_and_a_replay_does_not(void **) {
    struct deployment *replicated = deployment_start(DEPLOY_REPLICATED, nullptr);
    reconfigure_client(replicated->url, "replicas=1&timeout=1200");
    assert_int_equal(charge("a", 5), 1);
    assert_becomes_true(server_get_integer(replicated->nodes[1], "HEXISTS " RECORD_NAME " result"));
    server_pause(replicated->nodes[1]);
    assert_outcome(charge("a", 5), 1, LOCKED_OK);
    assert_outcome(try_charge("b", 5), REFUSED, LOCKED_UNAVAILABLE);
    server_resume(replicated->nodes[1]);
    assert_int_equal(charge("b", 5), 2);
    reconfigure_client(deployment->url, nullptr);
    deployment_stop(replicated);
}

static void a_server_behind_a_proxy_is_refused_once_it_may_evict(void **) {
    struct deployment *pool =
        deployment_start(DEPLOY_NUTCRACKER, &(struct deployment_options){.node_count = 1});
    reconfigure_client(pool->url, "allow_eviction=true");
    assert_outcome(charge("b", 5), 1, LOCKED_OK);
    server_execute(pool->nodes[0], "CONFIG SET maxmemory-policy volatile-lru");
    server_execute(pool->nodes[0], "CONFIG SET maxmemory 100mb");
    assert_outcome(charge("a", 5), REFUSED, LOCKED_UNAVAILABLE);
    assert_contains(locked_last_error(), "may evict IDEMPOTENT records");
    assert_outcome(charge("b", 5), 1, LOCKED_OK);
    reconfigure_client(deployment->url, nullptr);
    assert_false(server_get_integer(pool->nodes[0], "HEXISTS " RECORD_NAME " token"));
    deployment_stop(pool);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        IDEMPOTENCY_TEST(a_first_call_takes_two_requests_and_a_replay_one),
        IDEMPOTENCY_TEST(an_outage_refuses_the_call),
        IDEMPOTENCY_TEST(lost_replies_run_the_body_once),
        IDEMPOTENCY_TEST(a_claim_without_a_reply_is_rolled_back),
        IDEMPOTENCY_TEST(a_claim_that_arrives_after_its_rollback_is_rejected),
        IDEMPOTENCY_TEST(a_result_is_stored_after_an_outage),
        IDEMPOTENCY_TEST(a_killed_caller_leaves_the_record_incomplete),
        IDEMPOTENCY_TEST(a_running_body_renews_its_lease),
        IDEMPOTENCY_TEST(a_paused_caller_still_stores_its_result),
        IDEMPOTENCY_TEST(a_replaced_caller_does_not_overwrite_the_result),
        IDEMPOTENCY_TEST(exit_in_the_body_marks_the_record_at_once),
        IDEMPOTENCY_TEST(a_record_that_the_server_lost_is_reported_and_recreated),
        IDEMPOTENCY_TEST(a_full_server_stores_and_replays_but_admits_no_new_key),
        IDEMPOTENCY_TEST(other_data_under_the_name_is_refused_and_kept),
        IDEMPOTENCY_TEST(an_evicting_server_is_refused_even_with_allow_eviction),
        IDEMPOTENCY_TEST(a_later_evicting_policy_is_refused_even_with_allow_eviction),
        IDEMPOTENCY_TEST(a_quorum_is_refused_by_name),
        IDEMPOTENCY_TEST(a_claim_waits_for_the_replicas_and_a_replay_does_not),
        IDEMPOTENCY_TEST(a_server_behind_a_proxy_is_refused_once_it_may_evict),
    };
    start_suite(argc, argv);
    proxy = proxy_start(get_server()->port);
    int failure_count = cmocka_run_group_tests(tests, nullptr, nullptr);
    proxy_stop(proxy);
    return stop_suite(failure_count);
}
