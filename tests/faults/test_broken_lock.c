/* End-to-end test that the harness detects deliberately injected lock defects. */
#include "faults/round.h"
#include "support/test.h"

static void test_unshared_keys_violate_exclusion(void **) {
    struct plan plan = {.seed = 1, .only = "pause a worker", .defect = DEFECT_PRIVATE_KEYS};
    struct check_result result = run_round_on(&plan, TOPOLOGY_SINGLE, nullptr);
    assert_true(result.violations[RULE_EXCLUSION] > 0);
    assert_true(result.violations[RULE_IDEMPOTENCY] > 0);
}

static void test_ignored_loss_violates_notification(void **) {
    struct plan plan = {.seed = 1, .only = "flush", .defect = DEFECT_IGNORES_LOSS};
    struct check_result result = run_round_on(&plan, TOPOLOGY_SINGLE, nullptr);
    assert_true(result.violations[RULE_NOTIFICATION] > 0);
}

int main(int argc, char **argv) {
    child_dispatch(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_unshared_keys_violate_exclusion),
        cmocka_unit_test(test_ignored_loss_violates_notification),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
