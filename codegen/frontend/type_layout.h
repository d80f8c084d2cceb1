/* What a cached result looks like in memory. */
#ifndef CODEGEN_FRONTEND_TYPE_LAYOUT_H
#define CODEGEN_FRONTEND_TYPE_LAYOUT_H

#include "frontend/libclang.h"

/* For a pointer, what it points to is described too. */
struct layout describe_type_layout(const struct parse *parse, CXType type);

/* Whether a parameter of this type lets the function change its caller's data. */
bool is_writable_pointer(CXType type);

/* Whether `type` points to an incomplete struct, as a database connection does. */
bool is_opaque_handle(CXType type);

#endif
