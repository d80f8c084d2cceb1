/* Classifies the values of integer expressions as truth values or numbers, through local variables
 * and the callees that the translation unit defines. */
#ifndef CODEGEN_FRONTEND_VALUE_SUMMARY_H
#define CODEGEN_FRONTEND_VALUE_SUMMARY_H

#include "frontend/libclang.h"

/* What the values that an expression can have are known to include. */
struct value_summary {
    const char *evidence; /* of a truth value, or nullptr */
    bool has_number;      /* a result of arithmetic, or a constant above 1 */
    const char *read_error;
    bool has_negative; /* a negated value, as in -1 */
    bool has_call;     /* the result of one of the analysis's `calls` */
};

/* Set `parse` and `arena`, and release `cache` with free_tree(). */
struct analysis {
    const struct parse *parse;
    struct arena *arena;
    struct body *body; /* of the function that is being summarized */
    unsigned depth;
    void *cache; /* a tsearch() tree of the summaries of declarations */
    /* If not nullptr, callees are not summarized. It receives each call whose result is a value. */
    cursor_list *calls;
};

/* The values of the return statements in `definition`. */
struct value_summary summarize_returns(struct analysis *analysis, CXCursor definition);

/* The values of a function or variable. One that also has numbers has no `evidence`. */
struct value_summary summarize_declaration(struct analysis *analysis, CXCursor declaration);

/* "bool", or the name of a boolean typedef that `type` is declared with, or nullptr. */
const char *find_boolean_type(const struct analysis *analysis, CXType type);

#endif
