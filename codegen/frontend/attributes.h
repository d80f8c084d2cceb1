/* The attributes that decide whether, and how, a function can be wrapped. */
#ifndef CODEGEN_FRONTEND_ATTRIBUTES_H
#define CODEGEN_FRONTEND_ATTRIBUTES_H

#include "frontend/libclang.h"

/* Sets `unsupported_attribute`, `is_always_inline` and `returns_nonnull` from `definition` and its
 * earlier declarations. */
void describe_attributes(const struct parse *parse, CXCursor definition, struct function *function);

#endif
