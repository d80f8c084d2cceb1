/* The cleanup rule on ZooKeeper, where no client deletes the node of a key whose last user died. */
#include "faults/round.h"
#include "support/test.h"

/* With private keys, the worker that is killed is the last user of all of its keys. */
static void test_keys_of_a_killed_worker_are_no_leak(void **) {
    struct plan plan = {.seed = 1,
                        .recovery_delay_ms = 700,
                        .only = "kill a worker",
                        .defect = DEFECT_PRIVATE_KEYS};
    struct check_result result = run_round_on(&plan, TOPOLOGY_ZOOKEEPER, nullptr);
    assert_int_equal(result.faults, 1);
    assert_int_equal(result.violations[RULE_CLEANUP], 0);
}

int main(int argc, char **argv) {
    child_dispatch(argc, argv);
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_keys_of_a_killed_worker_are_no_leak)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
