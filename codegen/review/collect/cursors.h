/* Queries on libclang's expression cursors. */
#ifndef CODEGEN_REVIEW_CURSORS_H
#define CODEGEN_REVIEW_CURSORS_H

#include "review/collect/compiler_view.h"

/* The children that are expressions. `first` and `last` are null cursors if there are none. */
struct operands {
    CXCursor first, last;
    unsigned count;
};

struct operands get_operands(CXCursor cursor);

/* The expression inside any parentheses, casts and implicit conversions. */
CXCursor strip_conversions(CXCursor expression);
CXCursor strip_parentheses(CXCursor expression);

CXCursor get_argument(CXCursor call, int index);
CXType get_canonical_type(CXCursor cursor);

/* The function that a call names, or a null cursor for a call through a pointer. */
CXCursor get_direct_callee(CXCursor call);

/* The operand that an assignment, ++, -- or & may change, or a null cursor for any other node. */
CXCursor get_modified_operand(CXCursor cursor);
bool is_plain_assignment(CXCursor cursor);

/* Equal for cursors of one declaration or statement, however they were reached. */
const void *get_cursor_identity(CXCursor cursor);

/* Whether `expression` is an integer constant or a null pointer that the compiler reads alike. */
bool evaluate_integer(struct compiler_view *view, CXCursor expression, long long *value);

/* The same for a string literal. Returns its bytes in `arena`, or NULL. */
const char *evaluate_string(struct compiler_view *view, struct arena *arena, CXCursor expression);

#endif
