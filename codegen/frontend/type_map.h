/* Associates a value with each type, so that a walk handles a repeated type once. */
#ifndef CODEGEN_FRONTEND_TYPE_MAP_H
#define CODEGEN_FRONTEND_TYPE_MAP_H

#include "frontend/libclang.h"

/* Starts zeroed. The values live in an arena, and free_tree() frees `tree`. */
struct type_map {
    void *tree;
};

/* Returns the value of the canonical `type`, whatever its qualifiers. A new value is `value_size`
 * zero bytes. */
void *type_map_get(struct arena *arena, struct type_map *map, CXType type, size_t value_size);

#endif
