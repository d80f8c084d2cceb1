/* Annotated functions against the whole runtime. */
#include "integration/fixture/actors.h"

static int body_count;

static bool is_locked(const char *key) {
    return server_get_integer(server, "EXISTS lock:%s", key);
}

struct receipt {
    long cents;
    int error_number;
};

LOCKED(keys = "order:%ld", wait = 50)
static void ship_order(long order) {
    body_count += order > 0;
}

LOCKED(keys = "order:%ld", wait = 50)
static int count_order(long order) {
    body_count += order > 0;
    return body_count;
}

LOCKED(keys = "order:%ld", wait = 50)
static const char *describe_order(long order) {
    body_count += order > 0;
    return "an order";
}

LOCKED(keys = "order:%ld", wait = 50, fail = ((struct receipt){0, errno}))
static struct receipt pay_order(long order) {
    body_count += order > 0;
    return (struct receipt){100, 0};
}

static void assert_no_body_runs(enum locked_status status, int error_number) {
    body_count = 0;
    ship_order(1);
    assert_status(locked_last_status(), status);
    assert_true(count_order(1) == -1);
    assert_null(describe_order(1));
    assert_int_equal(pay_order(1).error_number, error_number);
    assert_int_equal(body_count, 0);
}

TEST(a_refused_body_never_runs_and_the_status_says_so) {
    assert_ok(locked_lock("order:1", AS(peer_a)));
    assert_no_body_runs(LOCKED_BUSY, EBUSY);
    assert_becomes_true(was_logged("ship_order"));
    assert_int_equal(pay_order(2).cents, 100);
    reconnect_with("timeout=500");
    proxy_refuse(proxy);
    assert_no_body_runs(LOCKED_UNAVAILABLE, EIO);
}

static bool visit_second(int depth);

LOCKED(keys = "first")
static bool visit_first(int depth) {
    return (depth == 0 || visit_second(depth)) && is_locked("first");
}

LOCKED(keys = "second")
static bool visit_second(int depth) {
    return visit_first(depth - 1) && is_locked("first") && is_locked("second");
}

TEST(keys_stay_held_until_the_outermost_return) {
    assert_true(visit_first(3));
    assert_ok(locked_last_status());
    assert_int_equal(server_count_keys(server), 0);
}

LOCKED(keys = "nest", fail = -1)
static int call_nested(int (*body)(void)) {
    return body();
}

static int lose_the_lock(void) {
    return locked_force_unlock("nest", nullptr, nullptr) == LOCKED_OK ? 7 : 0;
}

static int lose_the_lock_inside(void) {
    assert_int_equal(call_nested(lose_the_lock), 7);
    assert_status(locked_last_status(), LOCKED_LOST);
    assert_int_equal(call_nested(lose_the_lock), -1);
    assert_status(locked_last_status(), LOCKED_LOST);
    return 8;
}

TEST(a_call_inside_another_on_its_key_shares_its_loss) {
    assert_int_equal(call_nested(lose_the_lock_inside), 8);
    assert_status(locked_last_status(), LOCKED_LOST);
}

static int unlock_the_outer_lock(void) {
    return locked_unlock("nest", nullptr) == LOCKED_OK && is_locked("nest");
}

TEST(a_call_keeps_its_lock_when_its_body_undoes_a_plain_lock_around_it) {
    assert_ok(locked_lock("nest", nullptr));
    assert_int_equal(call_nested(unlock_the_outer_lock), 1);
    assert_ok(locked_last_status());
    assert_false(is_locked("nest"));
}

THROTTLED(keys = "api", rate = 3, per = 60000)
LIMITED(keys = "api", permits = 1, wait = 0)
LOCKED(keys = "api", wait = 0, fenced = true)
static bool call_api(void) {
    return locked_token() > 0 && is_locked("api") &&
           locked_limit_enter("api", AS(peer_a, .permits = 1, .wait = 0)) == LOCKED_BUSY;
}

TEST(an_inner_refusal_releases_the_outer_annotations) {
    assert_true(call_api());
    assert_ok(locked_last_status());
    assert_ok(locked_lock("api", AS(peer_a)));
    assert_false(call_api());
    assert_busy(locked_last_status());
    assert_false(locked_still_held());
    assert_ok(locked_unlock("api", AS(peer_a)));
    assert_true(call_api());
    assert_false(call_api());
    assert_in_range(locked_retry_after(), 1, 60010);
}

LOCKED(keys = "slow", lease = 300)
static int outlive_lease(void) {
    REQUIRE_OK(locked_lock("slow", AS(peer_a, .lease = 60000)));
    errno = ERANGE;
    return 42;
}

TEST(a_call_that_lost_its_lock_keeps_its_result_and_errno) {
    assert_int_equal(outlive_lease(), 42);
    assert_int_equal(errno, ERANGE);
    assert_status(locked_last_status(), LOCKED_LOST);
    assert_true(server_get_integer(server, "PTTL lock:slow") > 40000);
}

LOCKED(keys = "outer")
static int ignore_refusal(void) {
    return count_order(1);
}

TEST(the_status_is_that_of_the_call_that_returned_last) {
    assert_ok(locked_lock("order:1", AS(peer_a)));
    assert_true(ignore_refusal() == -1);
    assert_ok(locked_last_status());
    assert_string_equal(locked_last_error(), "");
}

LOCKED(keys = "nightly", wait = 0, at_least = 60000, client = client)
static bool run_nightly(struct locked_client *client) {
    return locked_held_by_me("nightly", WITH(.client = client));
}

TEST(a_job_runs_once_per_period_across_all_clients) {
    assert_true(run_nightly(peer_a.client));
    assert_false(run_nightly(peer_a.client));
    assert_false(run_nightly(nullptr));
}

LOCKED(keys = "key")
static int disconnect_server(void) {
    proxy_refuse(proxy);
    return 42;
}

TEST(a_call_that_ran_never_reports_a_refusal) {
    assert_int_equal(disconnect_server(), 42);
    assert_status(locked_last_status(), LOCKED_LOST);
    assert_contains(locked_last_error(), "could not be confirmed");
    proxy_clear_faults(proxy);
    assert_ok(locked_lock("key", AS(peer_a)));
}

enum {
    WINDOW_MS = 1500
};

THROTTLED(keys = {"a", "b"}, rate = 1, per = WINDOW_MS, wait = LONG_WAIT_MS)
static int call_both(void) {
    return 0;
}

static int run_call_both(void *unused, int index) {
    (void)unused;
    (void)index;
    return call_both();
}

#define ONE_PER_WINDOW .rate = 1, .per = WINDOW_MS

TEST(a_throttled_list_counts_on_every_key_from_when_its_body_runs) {
    int64_t start = get_time_ms();
    assert_ok(locked_throttle("b", AS(peer_a, ONE_PER_WINDOW)));
    assert_int_equal(call_both(), 0);
    assert_ok(locked_throttle("a", AS(peer_a, ONE_PER_WINDOW)));
    assert_true(get_time_ms() - start >= INT64_C(2) * WINDOW_MS);
}

TEST(a_throttled_list_waits_again_for_a_key_that_another_took_meanwhile) {
    int64_t start = get_time_ms();
    assert_ok(locked_throttle("b", AS(peer_a, ONE_PER_WINDOW)));
    /* Delays the grant's expiry, so that key b refuses for more than one window. */
    server_get_integer(server, "EVAL %s 1 {lock:throttled:%d:b}:permits %d",
                       "return #redis.call('zincrby', KEYS[1], ARGV[1], "
                       "redis.call('zrange', KEYS[1], 0, 0)[1])",
                       WINDOW_MS, WINDOW_MS / 2);
    struct task *list = task_start(run_call_both, nullptr, 0);
    assert_becomes_true(
        server_get_integer(server, "EXISTS {lock:throttled:%d:a}:permits", WINDOW_MS));
    assert_ok(locked_throttle("a", AS(peer_a, ONE_PER_WINDOW)));
    assert_int_equal(task_join(list), 0);
    assert_true(get_time_ms() - start >= INT64_C(2) * WINDOW_MS);
}
