/* With the default settings, a ZooKeeper election loses neither a hold nor a waiter. The fault
 * schedule cannot show that, because its sessions are shorter than an election. */
#include "support/test.h"
#include "support/zookeeper.h"

#include <locked/locked.h>

#include <stdatomic.h>

#define KEY "election"

static struct zookeeper_ensemble *ensemble;

struct successor {
    _Atomic uint64_t token; /* 0 until it has entered */
};

static struct locked_options make_options(void) {
    struct locked_options options = LOCKED_DEFAULTS;
    options.fenced = true;
    options.wait = 4 * TEST_TIMEOUT_MS;
    return options;
}

static int run_successor(void *shared, int) {
    struct successor *successor = shared;
    struct locked_options options = make_options();
    if (locked_lock(KEY, &options) != LOCKED_OK)
        exit_with_error("the successor did not acquire the lock: %s", locked_last_error());
    successor->token = locked_token();
    return (int)locked_unlock(KEY, &options);
}

/* Requires every server but `leader` to follow a new one. */
static void wait_for_election(int leader) {
    assert_becomes_true(ensemble_find_leader(ensemble) != leader);
    for (int server = 0; server < ENSEMBLE_SIZE; server++)
        assert_becomes_true(server == leader || ensemble_is_serving(ensemble, server));
}

static bool can_acquire_other_key(void) {
    return locked_lock("other", nullptr) == LOCKED_OK &&
           locked_unlock("other", nullptr) == LOCKED_OK;
}

static void hold_through_election(void (*inject_fault)(struct zookeeper_ensemble *, int)) {
    struct successor *successor = shared_allocate(sizeof *successor);
    struct locked_options options = make_options();
    assert_int_equal(locked_lock(KEY, &options), LOCKED_OK);
    uint64_t token = locked_token();
    pid_t child = child_start(run_successor, successor, 0);
    assert_becomes_true(ensemble_count_nodes(ensemble, "/lock:" KEY) == 2);

    int leader = ensemble_find_leader(ensemble);
    inject_fault(ensemble, leader);
    wait_for_election(leader);
    assert_becomes_true(can_acquire_other_key());
    assert_true(locked_still_held());
    assert_int_equal(successor->token, 0);
    assert_int_equal(locked_unlock(KEY, &options), LOCKED_OK);
    assert_int_equal(process_wait(child), LOCKED_OK);
    assert_true(successor->token > token);
    shared_free(successor);
}

static void test_hold_survives_a_partitioned_leader(void **) {
    hold_through_election(ensemble_isolate);
    ensemble_heal(ensemble);
    ensemble_await_serving(ensemble);
}

static void test_hold_survives_a_killed_leader(void **) {
    hold_through_election(ensemble_kill);
}

int main(int argc, char **argv) {
    child_dispatch(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_hold_survives_a_partitioned_leader),
        cmocka_unit_test(test_hold_survives_a_killed_leader),
    };
    ensemble =
        ensemble_start(&(struct zookeeper_options){.is_replicated = true, .sync_limit_ticks = 12});
    set_locked_url(ensemble->url, nullptr);
    int failure_count = cmocka_run_group_tests(tests, nullptr, nullptr);
    enum locked_status status = locked_shutdown(TEST_TIMEOUT_MS);
    ensemble_stop(ensemble);
    return failure_count > 0 || status != LOCKED_OK;
}
