/* Describes a function definition. */
#ifndef CODEGEN_FRONTEND_FUNCTION_H
#define CODEGEN_FRONTEND_FUNCTION_H

#include "frontend/libclang.h"

/* Everything but the annotations. The body is empty if its brace is not written in the file. */
struct function function_describe(const struct parse *parse, CXCursor definition);

/* The line of an offset in the unit's file, as __LINE__ counts. */
unsigned get_presumed_line(const struct parse *parse, size_t offset);

#endif
