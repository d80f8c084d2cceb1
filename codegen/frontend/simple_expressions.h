/* The values whose types need no second parse. */
#ifndef CODEGEN_FRONTEND_SIMPLE_EXPRESSIONS_H
#define CODEGEN_FRONTEND_SIMPLE_EXPRESSIONS_H

#include "frontend/libclang.h"

/* Gives `value` its type if it is a parameter of `definition`, a member reached from one, or a
 * product of plain numbers. Anything else is left for probe_values(). */
void resolve_value(const struct parse *parse, CXCursor definition, const struct function *function,
                   struct value *value);

#endif
