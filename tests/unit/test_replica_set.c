#include "redis/pipeline/replica_set.h"
#include "unit.h"

static struct replica_set set;
static nanos now;

static int reset_set(void **) {
    set = (struct replica_set){};
    now = 100 * SECOND;
    return 0;
}

/* Applies the primary's list of `hosts`, and returns the required count. "" is a hidden address. */
static int apply_followers(int lag_seconds, const char *const *hosts) {
    struct follower_reports reports = {};
    for (; *hosts != nullptr; hosts++, reports.count++) {
        reports.items[reports.count].address = locked_info_make_address(*hosts, **hosts ? 6379 : 0);
        reports.items[reports.count].lag_seconds = lag_seconds;
    }
    locked_replica_set_add_followers(&set, reports, now);
    return locked_replica_set_count_required(&set);
}
#define FOLLOWERS(...) apply_followers(0, (const char *[]){__VA_ARGS__ __VA_OPT__(, ) nullptr})

static struct listed_replica make_listed(const char *host, enum listed_state state) {
    return (struct listed_replica){
        .address = locked_info_make_address(host, 6379), .state = state, .refreshed_at = now};
}

static int apply_listing(bool has_quorum, const struct listed_replica *items, size_t count) {
    locked_replica_set_apply_listing(&set, (struct replica_listing){items, count, has_quorum}, now);
    return locked_replica_set_count_required(&set);
}
#define LISTING(...)                                            \
    apply_listing(true, (struct listed_replica[]){__VA_ARGS__}, \
                  COUNT_OF(((struct listed_replica[]){__VA_ARGS__})))

#define A "10.0.0.1"
#define B "fd00::2"

static void test_requires_the_union_of_both_lists(void **) {
    assert_int_equal(LISTING(make_listed(A, LISTED_SYNCHRONIZED), make_listed(B, LISTED_UNKNOWN)),
                     1);
    assert_int_equal(FOLLOWERS(B), 2);
    assert_int_equal(FOLLOWERS(A, B), 2);
}

static void test_keeps_a_missing_replica_that_sentinel_has_not_seen_synchronize(void **) {
    assert_int_equal(FOLLOWERS(A), 1);
    struct listed_replica outdated = make_listed(A, LISTED_SYNCHRONIZING);
    now += SECOND;
    assert_int_equal(FOLLOWERS(), 1);
    assert_int_equal(LISTING(outdated), 1);
    now += 60 * SECOND;
    assert_int_equal(LISTING(make_listed(A, LISTED_UNKNOWN)), 1);
    assert_int_equal(LISTING(make_listed(A, LISTED_SYNCHRONIZING)), 0);
}

static void test_requires_a_down_replica_while_it_acknowledges(void **) {
    assert_int_equal(FOLLOWERS(A), 1);
    assert_int_equal(LISTING(make_listed(A, LISTED_DOWN)), 1);
    assert_int_equal(apply_followers(2, (const char *[]){A, nullptr}), 1);
    assert_int_equal(LISTING(make_listed(A, LISTED_DOWN)), 0);
    assert_int_equal(apply_followers(3, (const char *[]){A, nullptr}), 0);
    assert_int_equal(FOLLOWERS(A), 1);
}

static void test_drops_an_unlisted_replica_after_a_timeout_and_with_a_quorum(void **) {
    assert_int_equal(FOLLOWERS(A), 1);
    assert_int_equal(FOLLOWERS(), 1);
    now += 4 * SECOND;
    assert_int_equal(apply_listing(true, nullptr, 0), 1);
    now += SECOND;
    assert_int_equal(apply_listing(false, nullptr, 0), 1);
    assert_int_equal(apply_listing(true, nullptr, 0), 0);
}

static void test_counts_a_server_with_two_listed_addresses_once(void **) {
    struct listed_replica first = make_listed(A, LISTED_SYNCHRONIZED);
    struct listed_replica second = make_listed(B, LISTED_SYNCHRONIZED);
    first.run_id = second.run_id = 7;
    assert_int_equal(LISTING(first, second), 1);
    assert_int_equal(FOLLOWERS(B), 1);
}

/* The primary repeats `replica-announce-ip` as it is written, and Sentinel normalizes it. */
static void test_matches_any_spelling_of_an_ipv6_address(void **) {
    assert_int_equal(LISTING(make_listed(B, LISTED_SYNCHRONIZED)), 1);
    assert_int_equal(FOLLOWERS("FD00:0:0:0:0:0:0:0002"), 1);
}

static void test_counts_two_replicas_that_announce_one_address(void **) {
    struct listed_replica listed = make_listed(A, LISTED_SYNCHRONIZED);
    listed.run_id = 7;
    assert_int_equal(FOLLOWERS(A, A), 2);
    assert_int_equal(LISTING(listed), 2);
}

static void test_pairs_host_names_with_resolved_addresses_except_in_a_failover(void **) {
    assert_int_equal(LISTING(make_listed(A, LISTED_SYNCHRONIZED)), 1);
    assert_int_equal(FOLLOWERS("first.example"), 1);
    assert_int_equal(LISTING(make_listed(A, LISTED_PROMOTED)), 2);
}

static void test_compares_host_names_that_sentinel_announces(void **) {
    assert_int_equal(LISTING(make_listed("first.example", LISTED_SYNCHRONIZED),
                             make_listed("old.example", LISTED_DOWN)),
                     1);
    assert_int_equal(FOLLOWERS("second.example"), 2);
}

static void test_compares_numbers_if_the_primary_hides_addresses(void **) {
    assert_int_equal(FOLLOWERS("", ""), 2);
    assert_int_equal(
        LISTING(make_listed(A, LISTED_SYNCHRONIZED), make_listed(B, LISTED_SYNCHRONIZED)), 2);
    assert_int_equal(LISTING(make_listed(A, LISTED_SYNCHRONIZED), make_listed(B, LISTED_DOWN)), 1);
}

/* The primary lists the former connection of a replica before its new one. */
static int apply_reconnection(int former_lag_seconds) {
    struct replica_address address = locked_info_make_address(A, 6379);
    struct follower_reports reports = {2, {{address, former_lag_seconds}, {address, 0}}};
    locked_replica_set_add_followers(&set, reports, now);
    return locked_replica_set_count_required(&set);
}

static void test_ignores_the_silent_former_connection_of_a_replica(void **) {
    assert_int_equal(FOLLOWERS(A), 1);
    assert_int_equal(apply_reconnection(SILENT_LAG_SECONDS), 1);
}

static struct listed_replica make_linked(const char *host) {
    struct listed_replica listed = make_listed(host, LISTED_SYNCHRONIZED);
    listed.is_link_up = true;
    return listed;
}

static void test_drops_a_second_member_of_an_address_once_sentinel_confirms_the_link(void **) {
    assert_int_equal(apply_reconnection(0), 2);
    assert_int_equal(apply_reconnection(SILENT_LAG_SECONDS), 2);
    now += 10 * SECOND;
    assert_int_equal(LISTING(make_linked(A)), 2); /* a partitioned replica reports that too */
    struct listed_replica outdated = make_linked(A);
    now += SECOND;
    assert_int_equal(FOLLOWERS(A), 2);
    now += SECOND;
    assert_int_equal(LISTING(outdated), 2);
    assert_int_equal(LISTING(make_listed(A, LISTED_SYNCHRONIZED)), 2);
    assert_int_equal(LISTING(make_linked(A)), 1);
    assert_int_equal(FOLLOWERS(), 1);
    now += SECOND;
    assert_int_equal(LISTING(make_linked(A)), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(test_requires_the_union_of_both_lists, reset_set),
        cmocka_unit_test_setup(test_keeps_a_missing_replica_that_sentinel_has_not_seen_synchronize,
                               reset_set),
        cmocka_unit_test_setup(test_requires_a_down_replica_while_it_acknowledges, reset_set),
        cmocka_unit_test_setup(test_drops_an_unlisted_replica_after_a_timeout_and_with_a_quorum,
                               reset_set),
        cmocka_unit_test_setup(test_counts_a_server_with_two_listed_addresses_once, reset_set),
        cmocka_unit_test_setup(test_matches_any_spelling_of_an_ipv6_address, reset_set),
        cmocka_unit_test_setup(test_pairs_host_names_with_resolved_addresses_except_in_a_failover,
                               reset_set),
        cmocka_unit_test_setup(test_compares_host_names_that_sentinel_announces, reset_set),
        cmocka_unit_test_setup(test_compares_numbers_if_the_primary_hides_addresses, reset_set),
        cmocka_unit_test_setup(test_counts_two_replicas_that_announce_one_address, reset_set),
        cmocka_unit_test_setup(test_ignores_the_silent_former_connection_of_a_replica, reset_set),
        cmocka_unit_test_setup(
            test_drops_a_second_member_of_an_address_once_sentinel_confirms_the_link, reset_set),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
