/* Finds declarations that the compiler may read differently from libclang: those that depend on
 * #if or on a macro. Needs the preprocessing record. */
#ifndef CODEGEN_FRONTEND_CONDITIONAL_SOURCE_H
#define CODEGEN_FRONTEND_CONDITIONAL_SOURCE_H

#include "frontend/libclang.h"

/* The offsets of a branch of #if, from its directive up to the next one of the same level. */
struct branch {
    size_t begin, end;
};

struct file_branches {
    CXFile file;
    LIST(struct branch) branches; /* without the include guard */
};

struct preprocessor_index {
    cursor_list cursors;              /* the children of the translation unit */
    string_list macro_names;          /* object-like and sorted; empty until they are needed */
    LIST(struct file_branches) files; /* only those that were queried */
};

struct conditional_query {
    const struct parse *parse;
    struct preprocessor_index *index;
    CXCursor function; /* the compiler takes each branch that encloses its name */
};

/* Whether `definition` contains a directive or a macro that can declare a member, or whether it or
 * the #include of its file is in a branch of #if. */
bool is_record_conditional(const struct conditional_query *query, CXCursor definition);

/* Whether `declaration`, a member or a function, may have another record type for the compiler. */
bool is_declared_type_conditional(const struct conditional_query *query, CXCursor declaration);

#endif
