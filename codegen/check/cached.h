/* Checks that a stored result is never another call's, and that returning it skips no output. */
#ifndef CODEGEN_CHECK_CACHED_H
#define CODEGEN_CHECK_CACHED_H

#include "frontend/unit.h"

/* Reports what would make the results of CACHED or IDEMPOTENT wrong. Its arguments are bound. */
void check_cached(struct unit *unit, const struct function *function,
                  const struct annotation *annotation);

#endif
