/* The C expressions that a wrapper evaluates, in order, before it calls the runtime. */
#ifndef CODEGEN_EMIT_STEP_LIST_H
#define CODEGEN_EMIT_STEP_LIST_H

#include "support/arena.h"

enum step_kind {
    STEP_ASSIGNMENT,
    STEP_CHECK,   /* refuses the call if it is false */
    STEP_KEY_PART /* the next element of the array locked_key */
};

struct step {
    enum step_kind kind;
    const char *code;
    size_t offset; /* in the source, of the value that it evaluates */
};

typedef LIST(struct step) step_list;

/* A declaration or a static assertion. */
struct declaration {
    const char *code;
    size_t offset;
};

typedef LIST(struct declaration) declaration_list;

struct prologue {
    struct arena *arena;
    declaration_list assertions, variables;
    step_list steps;
    size_t key_step_count; /* the steps after these set the options */
    size_t part_count;
    string_list checked_pointers; /* expressions that are known not to be NULL */
    bool has_ordered_arguments;   /* a side effect of one key argument may change another */
    bool has_temporaries;         /* a step may point into a temporary object */
};

void prologue_add_step(struct prologue *prologue, enum step_kind kind, size_t offset,
                       const char *code);

/* Declares `type locked_STEM_N`, adds a step that assigns it `value`, and returns its name. */
const char *prologue_add_variable(struct prologue *prologue, size_t offset, const char *type,
                                  const char *stem, const char *value);

/* Adds a step that refuses the call if `pointer` is NULL. The error calls it `description`. */
void prologue_add_check(struct prologue *prologue, size_t offset, const char *pointer,
                        const char *description);

#endif
