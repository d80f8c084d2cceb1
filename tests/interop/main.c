/* Runs every test group against Redisson on the deployment that argv[1] names. argv[2] is an
 * optional pattern of test names. `single-previous` runs only the fair lock, on Redisson 4.8. */
#include <stdlib.h>

#include "java.h"

struct deployment *deployment;
char *java_config;
bool java_is_sharded;
bool java_is_previous_version;

int main(int argc, char **argv) {
    const char *deployment_argument = argc > 1 ? argv[1] : "";
    java_is_previous_version = strcmp(deployment_argument, "single-previous") == 0;
    bool single = java_is_previous_version || strcmp(deployment_argument, "single") == 0;
    java_is_sharded = strcmp(deployment_argument, "cluster-sharded") == 0;
    if (!single && !java_is_sharded && strcmp(deployment_argument, "cluster-classic") != 0)
        exit_with_error(
            "Usage: interop single|single-previous|cluster-sharded|cluster-classic [PATTERN]");
    if (argc > 2)
        cmocka_set_test_filter(argv[2]);

    deployment = deployment_start(single ? DEPLOY_SINGLE : DEPLOY_CLUSTER, nullptr);
    set_locked_url(deployment->url, nullptr);
    java_config = make_redisson_config(deployment, java_is_sharded);
    java_start();
    int failed = run_fair_lock_tests();
    if (!java_is_previous_version)
        failed += run_exclusion_tests() + run_lock_tests() + run_synchronizer_tests() +
                  run_data_tests() + run_contention_tests();
    java_stop();
    free(java_config);
    deployment_stop(deployment);
    return failed > 0;
}
