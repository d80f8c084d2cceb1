/* Flattens a struct into its members, so that two values can be compared without their padding. */
#ifndef CODEGEN_FRONTEND_FLATTEN_H
#define CODEGEN_FRONTEND_FLATTEN_H

#include "frontend/libclang.h"

/* Descends into nested structs, and into arrays of anything but a char type. Returns nullptr unless
 * `type` is a complete struct with at most MAX_FLATTENED_MEMBERS members. */
const struct member_list *flatten_struct(const struct parse *parse, CXType type);

#endif
