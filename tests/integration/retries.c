/* A request whose outcome is unknown takes effect at most once. */
#include "integration/late_requests.h"

#define THREE_A_MINUTE .rate = 3, .per = 60000, .wait = 0

static int64_t get_available_permits(void) {
    int64_t permits = -1;
    assert_ok(locked_semaphore_available("name", AS(peer_a), &permits));
    return permits;
}

static void assert_rules_fired(void) {
    assert_int_equal(proxy_get_counts(proxy).pending_rules, 0);
}

TEST(an_acquisition_whose_reply_is_lost_counts_once) {
    FOR_EACH_KIND(kind) {
        proxy_drop_reply(proxy, kind->key);
        assert_ok(acquire_key(kind->key, WITH(OF(kind), .wait = 2000)));
        assert_rules_fired();
        assert_busy(acquire_key(kind->key, AS(peer_a, AGAINST(kind), .wait = 0)));
        assert_ok(release_key(kind->key, WITH(OF(kind))));
        assert_ok(acquire_key(kind->key, AS(peer_a, AGAINST(kind), .wait = 0)));
    }
}

TEST(a_release_whose_reply_is_lost_frees_the_key_once) {
    FOR_EACH_KIND(kind) {
        assert_ok(acquire_key(kind->key, WITH(OF(kind))));
        proxy_drop_reply(proxy, kind->key);
        release_key(kind->key, WITH(OF(kind))); /* confirmation.c tests the status */
        assert_rules_fired();
        assert_ok(acquire_key(kind->key, AS(peer_a, AGAINST(kind), .wait = 0)));
        assert_busy(acquire_key(kind->key, AS(peer_b, OF(kind), .wait = 0)));
    }
    assert_int_equal(count_losses(), 0);
}

TEST_WITH(a_failed_acquisition_is_rolled_back, REQUEST_TIMEOUT) {
    load_scripts();
    long long initial_count = server_count_commands(server, "pexpire"); /* each grant sets a TTL */
    proxy_discard_replies(proxy);
    call_for_each_kind(acquire_key, 0, LOCKED_UNAVAILABLE);
    assert_becomes_true(server_count_commands(server, "pexpire") >= initial_count + KIND_COUNT);
    proxy_clear_faults(proxy);
    FOR_EACH_KIND(kind)
        assert_ok(acquire_key(kind->key, AS(peer_a, AGAINST(kind), .wait = 5000)));
}

TEST_WITH(a_late_acquisition_is_never_renewed, SHORT_WATCHDOG "&" REQUEST_TIMEOUT) {
    struct fault_proxy *relay = start_relay();
    stall_relay(relay);
    assert_status(locked_try_lock("key", nullptr), LOCKED_UNAVAILABLE);
    deliver_late_requests(relay);
    assert_ok(locked_lock("key", AS(peer_a, .wait = WATCHDOG_MS + TOLERANCE_MS)));
}

TEST_WITH(a_late_release_does_not_affect_the_same_threads_next_hold,
          SHORT_WATCHDOG "&" REQUEST_TIMEOUT) {
    assert_ok(locked_lock("key", nullptr));
    assert_ok(locked_unlock("key", nullptr));
    assert_ok(locked_lock("key", nullptr));
    proxy_delay_request(proxy, "lock:key", WATCHDOG_MS + 500);
    locked_unlock("key", nullptr);
    assert_ok(locked_lock("key", nullptr));
    wait_for_delayed_requests();
    assert_busy(locked_lock("key", AS(peer_a, .wait = 50)));
    assert_true(locked_still_held());
}

TEST_WITH(a_failed_release_ends_renewal, SHORT_WATCHDOG) {
    assert_ok(locked_lock("key", nullptr));
    proxy_refuse(proxy);
    assert_status(locked_unlock("key", nullptr), LOCKED_LOST);
    assert_false(locked_held_by_me("key", nullptr));
    proxy_clear_faults(proxy);
    assert_ok(locked_lock("key", AS(peer_a, .wait = WATCHDOG_MS + TOLERANCE_MS)));
    assert_busy(locked_lock("key", WITH(.wait = 1000)));
    assert_status(locked_unlock("key", nullptr), LOCKED_NOT_OWNER);
}

TEST(semaphore_changes_count_once) {
    assert_ok(locked_semaphore_init("name", 10, nullptr, nullptr));
    proxy_drop_reply(proxy, "lock:name");
    assert_ok(locked_semaphore_acquire("name", 3, nullptr));
    assert_int_equal(get_available_permits(), 7);
    proxy_drop_reply(proxy, "lock:name");
    assert_ok(locked_semaphore_release("name", 2, nullptr));
    assert_int_equal(get_available_permits(), 9);
    assert_rules_fired();
}

TEST(permit_changes_count_once) {
    struct locked_permit permit;
    assert_ok(locked_semaphore_init("name", 10, nullptr, nullptr));
    proxy_drop_reply(proxy, "lock:name");
    assert_ok(locked_permit_acquire("name", 60000, nullptr, &permit));
    assert_int_equal(get_available_permits(), 9);
    proxy_drop_reply(proxy, "lock:name");
    assert_ok(locked_permit_release("name", &permit, nullptr));
    assert_int_equal(get_available_permits(), 10);
    assert_rules_fired();
}

TEST_WITH(a_refused_semaphore_call_takes_no_permits, REQUEST_TIMEOUT) {
    assert_ok(locked_semaphore_init("name", 10, nullptr, nullptr));
    proxy_discard_reply(proxy, "lock:name");
    int64_t taken = locked_semaphore_acquire("name", 3, WITH(.wait = 0)) == LOCKED_OK ? 3 : 0;
    assert_rules_fired();
    assert_becomes_true(get_available_permits() == 10 - taken);
}

TEST(a_semaphore_release_outlasts_an_outage) {
    assert_ok(locked_semaphore_init("name", 10, nullptr, nullptr));
    assert_ok(locked_semaphore_acquire("name", 7, nullptr));
    proxy_refuse(proxy);
    /* Any other status would make the caller release again. */
    assert_ok(locked_semaphore_release("name", 1, nullptr));
    assert_ok(locked_semaphore_release("name", 2, nullptr));
    proxy_clear_faults(proxy);
    assert_ok(locked_semaphore_release("name", 4, nullptr));
    assert_becomes_true(get_available_permits() == 10);
}

TEST_WITH(a_retried_release_does_not_overtake_a_deletion, "timeout=1000") {
    assert_ok(locked_semaphore_init("name", 1, nullptr, nullptr));
    assert_ok(locked_semaphore_acquire("name", 1, nullptr));
    proxy_refuse(proxy);
    assert_ok(locked_semaphore_release("name", 1, nullptr));
    /* Meanwhile the retry backs off. */
    assert_status(locked_semaphore_acquire("name", 1, WITH(.wait = 400)), LOCKED_UNAVAILABLE);
    proxy_clear_faults(proxy);
    assert_becomes_true(locked_semaphore_delete("name", nullptr) == LOCKED_OK);
    assert_ok(locked_semaphore_init("name", 5, nullptr, nullptr));
    assert_ok(locked_shutdown(LONG_WAIT_MS));
    assert_int_equal(get_available_permits(), 5);
}

TEST(a_permit_release_outlasts_an_outage) {
    struct locked_permit permits[2];
    assert_ok(locked_semaphore_init("name", 10, nullptr, nullptr));
    for (int i = 0; i < 2; i++)
        assert_ok(locked_permit_acquire("name", -1, nullptr, &permits[i]));
    proxy_refuse(proxy);
    for (int i = 0; i < 2; i++)
        assert_status(locked_permit_release("name", &permits[i], nullptr), LOCKED_UNAVAILABLE);
    memset(permits, 0, sizeof permits);
    proxy_clear_faults(proxy);
    assert_becomes_true(get_available_permits() == 10);
}

static void assert_shutdown_waits_for_permits(void) {
    assert_busy(locked_shutdown(0));
    assert_contains(locked_last_error(), "permits");
    proxy_clear_faults(proxy);
    assert_ok(locked_shutdown(LONG_WAIT_MS));
    assert_int_equal(get_available_permits(), 10);
}

TEST(a_shutdown_is_busy_while_a_semaphore_release_is_pending) {
    assert_ok(locked_semaphore_init("name", 10, nullptr, nullptr));
    assert_ok(locked_semaphore_acquire("name", 3, nullptr));
    proxy_refuse(proxy);
    assert_ok(locked_semaphore_release("name", 3, nullptr));
    assert_shutdown_waits_for_permits();
}

TEST(a_shutdown_is_busy_while_a_permit_release_is_pending) {
    struct locked_permit permit;
    assert_ok(locked_semaphore_init("name", 10, nullptr, nullptr));
    assert_ok(locked_permit_acquire("name", -1, nullptr, &permit));
    proxy_refuse(proxy);
    assert_status(locked_permit_release("name", &permit, nullptr), LOCKED_UNAVAILABLE);
    assert_shutdown_waits_for_permits();
}

TEST(a_shutdown_is_busy_while_a_semaphore_rollback_is_pending) {
    assert_ok(locked_semaphore_init("name", 10, nullptr, nullptr));
    proxy_discard_replies(proxy);
    struct attempt *attempt = start_attempt(acquire_one_permit, "name", WITH(.wait = 0));
    assert_becomes_true(get_available_permits() == 9);
    proxy_refuse(proxy);
    assert_status(join_attempt(attempt), LOCKED_UNAVAILABLE);
    assert_shutdown_waits_for_permits();
}

static void make_release_pending(void) {
    REQUIRE_OK(locked_semaphore_init("name", 10, nullptr, nullptr));
    REQUIRE_OK(locked_semaphore_acquire("name", 3, nullptr));
    proxy_refuse(proxy);
    REQUIRE_OK(locked_semaphore_release("name", 3, nullptr));
}

TEST(a_pending_semaphore_release_goes_only_to_the_former_store) {
    make_release_pending();
    assert_ok(locked_configure("memory://"));
    assert_ok(locked_semaphore_init("name", 1, nullptr, nullptr));
    proxy_clear_faults(proxy);
    assert_becomes_true(get_available_permits() == 10);
    assert_becomes_true(proxy_get_counts(proxy).open == 0);
    int64_t permits = -1;
    assert_ok(locked_semaphore_available("name", nullptr, &permits));
    assert_int_equal(permits, 1);
    assert_ok(locked_semaphore_delete("name", nullptr));
}

TEST(a_shutdown_is_busy_while_a_former_store_has_a_pending_semaphore_release) {
    make_release_pending();
    assert_ok(locked_configure(deployment->url));
    assert_ok(locked_configure(server->url));
    assert_shutdown_waits_for_permits();
}

TEST(a_semaphore_release_whose_reply_is_lost_counts_once_after_a_reconfiguration) {
    reconnect_with("timeout=500");
    assert_becomes_true(locked_semaphore_init("name", 10, nullptr, nullptr) == LOCKED_OK);
    assert_ok(locked_semaphore_acquire("name", 3, WITH(.wait = LONG_WAIT_MS)));
    proxy_discard_replies(proxy);
    assert_ok(locked_semaphore_release("name", 3, nullptr));
    assert_ok(locked_configure(server->url));
    assert_shutdown_waits_for_permits();
}

TEST(a_pending_unlock_is_retried_after_a_reconfiguration) {
    assert_ok(locked_lock("key", nullptr));
    proxy_refuse(proxy);
    assert_status(locked_unlock("key", nullptr), LOCKED_LOST);
    assert_ok(locked_configure(server->url));
    proxy_clear_faults(proxy);
    assert_ok(locked_lock("key", WITH(.wait = 10000))); /* less than the lease */
}

static atomic_bool delays_destruction, is_destroying;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*,readability-identifier-naming): for --wrap
struct session;
void __real_locked_session_destroy(struct session *session, int64_t deadline);
void __wrap_locked_session_destroy(struct session *session, int64_t deadline);

void __wrap_locked_session_destroy(struct session *session, int64_t deadline) {
    is_destroying = true;
    if (atomic_exchange(&delays_destruction, false))
        sleep_ms(300);
    __real_locked_session_destroy(session, deadline);
    is_destroying = false;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl*,readability-identifier-naming)

TEST(a_shutdown_waits_for_the_worker_that_closes_the_former_store) {
    make_release_pending();
    assert_ok(locked_configure("memory://"));
    delays_destruction = true;
    proxy_clear_faults(proxy);
    WAIT_UNTIL(!delays_destruction);
    assert_ok(locked_shutdown(TEST_TIMEOUT_MS));
    assert_false(is_destroying);
}

static void *shut_down_repeatedly(void *is_stopped) {
    while (!*(atomic_bool *)is_stopped)
        locked_shutdown(0);
    return nullptr;
}

TEST(a_shutdown_does_not_make_another_client_busy) {
    atomic_bool is_stopped = false;
    pthread_t thread;
    REQUIRE(pthread_create(&thread, nullptr, shut_down_repeatedly, &is_stopped) == 0);
    int busy_count = 0;
    for (int i = 0; i < 100; i++) {
        struct locked_client *client;
        REQUIRE_OK(locked_client_open("memory://", &client));
        REQUIRE_OK(locked_lock("key", WITH(.client = client)));
        REQUIRE_OK(locked_unlock("key", WITH(.client = client)));
        while (locked_client_close(client, 0) == LOCKED_BUSY)
            busy_count++;
    }
    is_stopped = true;
    pthread_join(thread, nullptr);
    assert_int_equal(busy_count, 0);
}

/* Starts a proxy of its own, whose outage ends with the last call before exit(). */
static int exit_after_reconfiguration(void *server_port, int) {
    proxy = proxy_start(*(int *)server_port);
    REQUIRE_OK(locked_configure(proxy_get_url(proxy)));
    make_release_pending();
    REQUIRE_OK(locked_configure("memory://"));
    proxy_clear_faults(proxy);
    return 0;
}

TEST(exit_sends_a_pending_semaphore_release_to_the_former_store) {
    int *server_port = shared_allocate(sizeof *server_port);
    *server_port = server->port;
    assert_int_equal(process_wait(child_start(exit_after_reconfiguration, server_port, 0)), 0);
    assert_int_equal(get_available_permits(), 10);
}

/* Lasts until a key that is written now with the TTL of `watchdog` has expired. */
static void refuse_connections_for_watchdog(void) {
    proxy_refuse(proxy);
    server_execute(server, "SET timer 1 PX %d", WATCHDOG_MS + 100);
    assert_becomes_true(server_get_integer(server, "EXISTS timer") == 0);
    proxy_clear_faults(proxy);
}

/* The outage must exceed four times `timeout`. Only calls that retry use so short a timeout. */
TEST_WITH(semaphore_changes_count_once_after_a_long_outage, SHORT_WATCHDOG) {
    assert_ok(locked_semaphore_init("name", 10, nullptr, nullptr));
    reconfigure(deployment->url, SHORT_WATCHDOG "&timeout=200");
    assert_ok(locked_semaphore_acquire("name", 1, nullptr));
    assert_ok(locked_semaphore_release("name", 1, nullptr));
    assert_ok(locked_semaphore_acquire("name", 2, nullptr));
    assert_ok(locked_permit_acquire("name", -1, nullptr, &(struct locked_permit){}));
    proxy_discard_replies(proxy);
    assert_ok(locked_semaphore_release("name", 2, nullptr));
    assert_becomes_true(get_available_permits() == 9);
    refuse_connections_for_watchdog();
    assert_ok(locked_semaphore_acquire("name", 1, WITH(.wait = LONG_WAIT_MS)));

    proxy_discard_replies(proxy);
    assert_status(locked_semaphore_acquire("name", 3, WITH(.wait = 0)), LOCKED_UNAVAILABLE);
    refuse_connections_for_watchdog();
    assert_ok(locked_shutdown(LONG_WAIT_MS));
    assert_int_equal(get_available_permits(), 8);
}

static int acquire_and_release_permit(void *, int) {
    REQUIRE_OK(locked_semaphore_acquire("name", 1, nullptr));
    REQUIRE_OK(locked_semaphore_release("name", 1, nullptr));
    return 0;
}

TEST(successive_threads_share_a_deduplication_record) {
    assert_ok(locked_semaphore_init("name", 1, AS(peer_a), nullptr));
    for (int i = 0; i < 10; i++)
        tasks_run(1, acquire_and_release_permit, nullptr);
    assert_in_range(server_get_integer(server, "KEYS *receipt*"), 1, 2);
}

TEST(a_count_down_counts_once) {
    assert_ok(locked_latch_init("name", 5, nullptr, nullptr));
    proxy_drop_reply(proxy, "lock:name");
    assert_ok(locked_latch_count_down("name", nullptr));
    assert_rules_fired();
    assert_int_equal(server_get_integer(server, "GET lock:name"), 4);
}

TEST(a_throttled_call_counts_once) {
    proxy_drop_reply(proxy, "throttled:60000:key");
    for (int i = 0; i < 3; i++)
        assert_ok(locked_throttle("key", WITH(THREE_A_MINUTE)));
    assert_rules_fired();
    assert_busy(locked_throttle("key", WITH(THREE_A_MINUTE)));
}

TEST(flushed_scripts_and_closed_connections_cause_no_error) {
    FOR_EACH_KIND(kind) {
        assert_ok(acquire_key(kind->key, WITH(OF(kind), .wait = 0)));
        server_execute(server, "SCRIPT FLUSH");
        proxy_close_connections(proxy);
        assert_ok(release_key(kind->key, WITH(OF(kind))));
        proxy_close_connections(proxy);
    }
}

TEST_WITH(a_late_copy_of_an_acquisition_does_not_shorten_its_hold, REQUEST_TIMEOUT) {
    struct locked_owner *owners[KIND_COUNT] = {};
    struct attempt *attempts[KIND_COUNT] = {};
    struct fault_proxy *relay = start_relay();
    load_scripts();
    stall_relay(relay);
    FOR_EACH_KIND(kind) {
        if (kind->permits)
            continue;
        owners[kind->index] = locked_owner_new();
        attempts[kind->index] = start_attempt(
            acquire_key, kind->key, WITH(OF(kind), .owner = owners[kind->index], .lease = 5000));
    }
    FOR_EACH_KIND(kind) {
        if (kind->permits)
            continue;
        assert_ok(join_attempt(attempts[kind->index]));
        assert_ok(
            acquire_key(kind->key, WITH(OF(kind), .owner = owners[kind->index], .lease = 100000)));
    }
    deliver_late_requests(relay);
    FOR_EACH_KIND(kind) {
        if (kind->permits)
            continue;
        assert_busy(acquire_key(kind->key, AS(peer_a, AGAINST(kind), .wait = 20)));
        assert_in_range(server_get_integer(server, "PTTL %s", kind->redis_key), 70000, 100000);
    }
    /* The late copy of a read acquisition has a lease key of its own until its rollback. */
    assert_becomes_true(server_get_integer(server, "KEYS *rwlock_timeout*") == 1);
    char *lease_key = format_string("%s", server_get_text(server, "KEYS *rwlock_timeout*"));
    long long lease_ttl_ms = server_get_integer(server, "PTTL %s", lease_key);
    free(lease_key);
    assert_in_range(lease_ttl_ms, 70000, 100000);
    FOR_EACH_KIND(kind)
        if (!kind->permits)
            assert_ok(locked_owner_free(owners[kind->index]));
}

/* Nothing would ever return such a permit. */
TEST_WITH(a_late_copy_takes_no_permit_that_never_expires, REQUEST_TIMEOUT) {
    struct locked_permit permit;
    assert_ok(locked_semaphore_init("name", 10, nullptr, nullptr));
    assert_ok(locked_permit_acquire("name", -1, nullptr, &permit));
    for (int wait = 0; wait <= LONG_WAIT_MS; wait += LONG_WAIT_MS) {
        struct fault_proxy *relay = start_relay();
        stall_relay(relay);
        if (locked_permit_acquire("name", -1, WITH(.wait = wait), &permit) == LOCKED_OK)
            assert_ok(locked_permit_release("name", &permit, nullptr));
        deliver_late_requests(relay);
        POLL_UNTIL(get_available_permits() == 9, TOLERANCE_MS, fail_msg("a permit has leaked"))
    }
}

TEST_WITH(a_late_copy_takes_no_permits_from_a_semaphore, REQUEST_TIMEOUT) {
    assert_ok(locked_semaphore_init("name", 10, nullptr, nullptr));
    assert_ok(locked_semaphore_acquire("name", 1, nullptr));
    for (int wait = 0; wait <= LONG_WAIT_MS; wait += LONG_WAIT_MS) {
        struct fault_proxy *relay = start_relay();
        stall_relay(relay);
        if (locked_semaphore_acquire("name", 3, WITH(.wait = wait)) == LOCKED_OK)
            assert_ok(locked_semaphore_release("name", 3, nullptr));
        deliver_late_requests(relay);
        POLL_UNTIL(get_available_permits() == 9, TOLERANCE_MS, fail_msg("permits have leaked"))
    }
}

TEST_WITH(a_retry_does_not_return_a_permit_that_has_expired, "timeout=1200") {
    struct locked_permit permit;
    assert_ok(locked_semaphore_init("name", 1, nullptr, nullptr));
    proxy_discard_reply(proxy, "lock:name");
    assert_ok(locked_permit_acquire("name", 1000, WITH(), &permit));
    assert_rules_fired();
    assert_int_equal(get_available_permits(), 0);
    assert_ok(locked_permit_release("name", &permit, nullptr));
}
