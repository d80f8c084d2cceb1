/* The results of `lockedctl doctor`, printed as text or collected as JSON. */
#ifndef LOCKED_CTL_DOCTOR_FINDINGS_H
#define LOCKED_CTL_DOCTOR_FINDINGS_H

#include "ctl/output.h"

enum verdict {
    VERDICT_OK,
    VERDICT_WARN,
    VERDICT_FAIL
};

struct findings {
    const char *server; /* labels the next findings; nullptr for the whole deployment */
    json_t *json_array; /* collects them; if nullptr, each is printed as text at once */
    bool has_failure;
};

/* Records the result of the check named `check`. `format` gives the detail. `remedy` is nullptr
 * for VERDICT_OK. */
[[gnu::format(printf, 5, 6)]] void add_finding(struct findings *findings, const char *check,
                                               enum verdict verdict, const char *remedy,
                                               const char *format, ...);

#endif
