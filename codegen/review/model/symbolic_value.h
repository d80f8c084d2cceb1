/* A symbolic value is a C expression in a normal form: without spaces, casts and grouping
 * parentheses, and with a marker for each parameter. Within one function, equal strings mean equal
 * values. NULL is an unknown value. Results live in `arena`. */
#ifndef CODEGEN_REVIEW_SYMBOLIC_VALUE_H
#define CODEGEN_REVIEW_SYMBOLIC_VALUE_H

#include "support/arena.h"

const char *make_parameter_value(struct arena *arena, size_t index);

/* A value that is unknown outside its function. Each `serial` gives another one. */
const char *make_local_value(struct arena *arena, size_t serial);

/* The concatenation; NULL if a part is NULL or the result is longer than 512 bytes. */
const char *join_values(struct arena *arena, const char *left, const char *middle,
                        const char *right);

/* The address of element `index` of the array that `pointer` points into. */
const char *make_element_address(struct arena *arena, const char *pointer, const char *index);

/* Rewrites a callee's `value` in terms of its caller, whose call has these `arguments`. */
const char *substitute_arguments(struct arena *arena, const char *value, string_list arguments);

bool are_values_equal(const char *a, const char *b);

/* Whether `value` is made of global names and constants alone. */
bool is_global_value(const char *value);

/* One step into an aggregate: a member, or an array element. */
struct selector {
    const char *member; /* NULL for an element */
    long long index;    /* of an element; ANY_INDEX if it is not constant */
};

constexpr long long ANY_INDEX = -1;

typedef LIST(struct selector) selector_list;

/* A value such as table[i].handler, without its * and & operators. */
struct access_path {
    const char *name; /* of the global at its root; NULL if the root is a parameter */
    size_t parameter;
    selector_list selectors;
};

/* Returns false if `value` has another form. */
bool parse_access_path(struct arena *arena, const char *value, struct access_path *path);

/* Consecutive subscripts may be pointer arithmetic, so this makes both ANY_INDEX. */
void append_selector(struct arena *arena, selector_list *selectors, struct selector selector);

#endif
