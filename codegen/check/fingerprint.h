/* Determines the values by which IDEMPOTENT compares two calls with one key. */
#ifndef CODEGEN_CHECK_FINGERPRINT_H
#define CODEGEN_CHECK_FINGERPRINT_H

#include "frontend/unit.h"

/* Sets `annotation->compared_values`, and reports each value that cannot be compared. The
 * annotation's arguments are bound. */
void bind_fingerprint(struct unit *unit, const struct function *function,
                      struct annotation *annotation);

#endif
