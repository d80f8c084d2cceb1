/* Resolves a function pointer that is a function's name or an entry of a constant table. */
#ifndef CODEGEN_REVIEW_POINTER_TARGETS_H
#define CODEGEN_REVIEW_POINTER_TARGETS_H

#include "review/analysis/symbols.h"

/* An access path from a global name, with the file whose scope that name has. */
struct global_path {
    const struct file_summary *file;
    const char *name; /* NULL if the value is unknown; "0" for a null pointer */
    selector_list selectors;
};

struct pointer_targets {
    function_list functions;
    bool is_inexact;  /* a table on the way may have other entries for the compiler */
    bool is_complete; /* no other function of the build can be called */
};

/* Whether the root of `path` is a function, a constant table or a null pointer. */
bool has_constant_root(struct arena *arena, symbol_list symbols, struct global_path path);

/* `path` followed by `selectors`; unknown if that is very long, as in recursion over a list. */
struct global_path extend_path(struct arena *arena, struct global_path path,
                               selector_list selectors);

struct pointer_targets find_pointer_targets(struct arena *arena, symbol_list symbols,
                                            struct global_path path);

#endif
