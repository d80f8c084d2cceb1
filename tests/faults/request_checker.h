/* Checks the IDEMPOTENT calls of a history. */
#ifndef LOCKED_FAULTS_REQUEST_CHECKER_H
#define LOCKED_FAULTS_REQUEST_CHECKER_H

#include "faults/checker.h"

/* Adds to the request counts and RULE_IDEMPOTENCY of `result`. `out` may be nullptr. */
void check_requests(const struct history *history, struct check_result *result, FILE *out);

#endif
