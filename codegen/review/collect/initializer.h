/* Flattens a brace-enclosed initializer into its scalar expressions. */
#ifndef CODEGEN_REVIEW_INITIALIZER_H
#define CODEGEN_REVIEW_INITIALIZER_H

#include "review/collect/cursors.h"
#include "review/model/symbolic_value.h"

struct initializer {
    CXCursor expression;
    selector_list selectors; /* from the whole object to the subobject that it initializes */
    bool has_unknown_target; /* as after elided braces, so `selectors` is only a prefix */
};

typedef LIST(struct initializer) initializer_list;

/* `type` is that of the object. The result lives in `arena`. */
initializer_list flatten_initializer(struct arena *arena, CXCursor expression, CXType type);

#endif
