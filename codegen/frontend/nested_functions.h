/* GNU nested functions, which libclang skips, so that only their tokens are known. */
#ifndef CODEGEN_FRONTEND_NESTED_FUNCTIONS_H
#define CODEGEN_FRONTEND_NESTED_FUNCTIONS_H

#include "frontend/unit.h"

/* Revises `predicate_evidence` and `return_read_error` for the results of nested functions that
 * `function` returns or assigns. */
void apply_nested_results(struct arena *arena, struct function *function);

#endif
