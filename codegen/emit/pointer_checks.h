/* Finds the pointers that an expression dereferences, so that a NULL is refused instead of read. */
#ifndef CODEGEN_EMIT_POINTER_CHECKS_H
#define CODEGEN_EMIT_POINTER_CHECKS_H

#include "annotation/annotation.h"
#include "emit/step_list.h"

/* Adds a check of each pointer that `value` dereferences. Returns the C text of `value`, in which
 * variables replace the pointers that must be evaluated only once. */
const char *add_pointer_checks(struct prologue *prologue, const struct value *value);

/* Both are true for any macro, since its expansion is not examined. */
bool may_have_side_effect(struct span expression);
bool may_create_temporary(struct span expression);

#endif
