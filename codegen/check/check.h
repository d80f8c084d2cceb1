/* The build-time checks that compare annotations with their functions. */
#ifndef CODEGEN_CHECK_CHECK_H
#define CODEGEN_CHECK_CHECK_H

#include "frontend/unit.h"

/* Gives annotations their default keys and arguments, and reports every error. */
void check_unit(struct unit *unit);

#endif
