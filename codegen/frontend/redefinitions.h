/* Protects the macros that a wrapper is made of. */
#ifndef CODEGEN_FRONTEND_REDEFINITIONS_H
#define CODEGEN_FRONTEND_REDEFINITIONS_H

#include "frontend/libclang.h"

/* Reports each macro among the translation unit's top-level `cursors` that replaces a part of
 * Locked's headers, because a wrapper could then compile without taking its lock. */
void report_redefined_macros(const struct parse *parse, cursor_list cursors);

#endif
