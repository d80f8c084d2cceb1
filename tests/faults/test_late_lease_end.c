/* End-to-end test that the fault schedule detects a ZooKeeper lease that outlasts its session. The
 * servers shorten the requested session timeout, and the linker redirects the store's query for the
 * negotiated one to a function that conceals that. */
#include "faults/round.h"
#include "support/test.h"

#include <zookeeper/zookeeper.h>

int get_overstated_timeout(zhandle_t *handle) __asm__("__wrap_zoo_recv_timeout");

int get_overstated_timeout(zhandle_t *) {
    return OVERSTATED_WATCHDOG_MS;
}

static void test_late_lease_end_violates_exclusion(void **) {
    struct plan plan = {
        .seed = 1, .faults = 3, .only = "partition a", .defect = DEFECT_LATE_LEASE_END};
    struct check_result result = run_round_on(&plan, TOPOLOGY_ZOOKEEPER, stdout);
    assert_true(result.violations[RULE_EXCLUSION] > 0);
}

int main(int argc, char **argv) {
    child_dispatch(argc, argv);
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_late_lease_end_violates_exclusion)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
