/* lockedctl doctor: checks that the deployment is configured safely for locks. */
#include <stdlib.h>
#include <unistd.h>

#include <locked/client.h>
#include <locked/lock.h>

#include "ctl/doctor/findings.h"
#include "ctl/inspectors.h"
#include "ctl/output.h"

static void check_lock(struct findings *findings) {
    char *key = format_string("lockedctl-doctor:%d", getpid());
    if (locked_lock(key, nullptr) == LOCKED_OK && locked_unlock(key, nullptr) == LOCKED_OK)
        add_finding(findings, "lock", VERDICT_OK, nullptr, "took and released a lock");
    else
        add_finding(findings, "lock", VERDICT_FAIL,
                    "fix this error; a service with this URL would get it too", "%s",
                    locked_last_error());
    free(key);
}

static int run_checks(const struct target *target, const struct arguments *arguments) {
    int exit_code = configure_default_client(arguments);
    if (exit_code != EXIT_OK)
        return exit_code;
    struct findings findings = {.json_array =
                                    arguments->json ? check_allocation(json_array()) : nullptr};
    bool is_reachable = target->inspector->check_deployment(target, &findings);
    if (is_reachable)
        check_lock(&findings);
    locked_shutdown(0);
    if (arguments->json) {
        print_json(findings.json_array);
        putchar('\n');
    }
    if (!is_reachable)
        return EXIT_UNAVAILABLE;
    return findings.has_failure ? EXIT_NEGATIVE : EXIT_OK;
}

int execute_doctor(const struct arguments *arguments) {
    return run_with_target(arguments, run_checks);
}
