/* Resolves the name of a function or a constant table as the linker would. */
#ifndef CODEGEN_REVIEW_SYMBOLS_H
#define CODEGEN_REVIEW_SYMBOLS_H

#include "review/model/summary.h"

/* Exactly one of `function` and `table` is set. */
struct symbol {
    const char *name;
    const struct file_summary *scope; /* NULL: every file */
    size_t sequence;
    struct function_summary *function;
    const struct function_table *table;
};

typedef LIST(struct symbol) symbol_list;

/* All symbols of `files`, sorted for resolve_symbol(). */
symbol_list index_symbols(struct arena *arena, file_list files);

/* The definitions that `name` may mean in `file`, or all external ones if `file` is NULL. */
symbol_list resolve_symbol(struct arena *arena, symbol_list index, const struct file_summary *file,
                           const char *name);

#endif
