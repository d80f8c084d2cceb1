/* What the generator knows about one C file. All of it lives in the unit's arena. */
#ifndef CODEGEN_FRONTEND_UNIT_H
#define CODEGEN_FRONTEND_UNIT_H

#include <stdint.h>

#include "annotation/annotation.h"

struct parameter {
    const char *name; /* "" if it has none */
    struct c_type type;
    bool is_writable_pointer;
    bool is_opaque_handle;
};

struct layout {
    const char *description; /* changes whenever the meaning of the bytes may */
    bool has_pointers;
    const char *read_error; /* why libclang cannot read the layout or the declaration, or nullptr */
};

/* Each is a macro of <locked/internal/padding_mask.h>. */
enum mask_operation {
    MASK_KEEP,
    MASK_KEEP_BITS,
    MASK_KEEP_BIT_INT,
    MASK_KEEP_LONG_DOUBLE,
    MASK_KEEP_VECTOR,
    MASK_KEEP_LONG_DOUBLE_VECTOR,
    MASK_KEEP_BIT_VECTOR,
    MASK_ASSERT_UNPADDED,
    MASK_ASSERT_FLEXIBLE,
    MASK_ASSERT_VERIFIABLE,
    MASK_ASSERT_SIZE,
    MASK_HASH_REFERENCE,
    MASK_VERIFY_MEMBERS,
    MASK_BEGIN_WIDTH_CHECK,
    MASK_END_WIDTH_CHECK,
    MASK_BEGIN_PART_CHECK,
    MASK_END_PART_CHECK,
    MASK_BEGIN_ARRAY,
    MASK_END_ARRAY,
    MASK_BEGIN_ATOMIC,
    MASK_END_ATOMIC
};

struct mask_step {
    enum mask_operation operation;
    const char *arguments; /* nullptr if it takes none */
};

typedef LIST(struct mask_step) mask_step_list;

constexpr size_t MAX_MASK_STEPS = 16384;

/* How woven code builds the mask that removes a result's padding. */
struct mask_plan {
    bool is_masked;    /* if not, the result has no padding, and `steps` only assert that */
    bool is_too_large; /* it would need more than MAX_MASK_STEPS */
    mask_step_list steps;
    string_list macro_names; /* of members that share their name with a macro */
};

/* An annotated definition. */
struct function {
    const char *name;
    size_t offset;            /* of the name */
    size_t declaration_index; /* orders the functions of a translation unit */
    bool is_static, is_inline, is_variadic, is_always_inline, returns_nonnull;
    bool never_reaches_end;         /* libclang proved it, and the last statement is no return */
    const char *predicate_evidence; /* why the result may be a truth value, or nullptr */
    const char *return_read_error;  /* why libclang cannot read a returned value, or nullptr */
    bool returns_negative;
    struct c_type result;
    struct layout layout; /* of the result */
    struct mask_plan mask_plan;
    LIST(struct parameter) parameters;
    struct span body;   /* from the opening brace through the closing one */
    unsigned body_line; /* of the opening brace, as __LINE__ counts */
    unsigned end_line;  /* of the closing brace */
    const char
        *unsupported_attribute; /* an attribute that is incompatible with a wrapper, or nullptr */
    LIST(struct annotation) annotations; /* outermost first */
};

/* `#include MACRO`, where the macro names a file beside the source. */
struct computed_include {
    const struct token *directive;
    const char *name;
};

typedef LIST(struct unit *) unit_list;

struct unit {
    struct arena arena;
    struct diagnostics diagnostics;
    const char *path;      /* where the file is read from */
    struct source *source; /* nullptr if it could not be read */
    LIST(struct function) functions;
    LIST(struct computed_include) computed_includes;
    size_t integer_sizes[LENGTH_COUNT]; /* on the target */
    const char *charset; /* that the compiler converts the source from; nullptr for UTF-8 */
    uint64_t digest;     /* of the source; 0 until it is needed */
    /* Of a main file: one unit for each inclusion of a .c file with annotations, at any depth. */
    unit_list included;
    struct unit *first_inclusion; /* the first unit of the same file, which may be this one */
    size_t inclusion_index;       /* see parse_find_inclusion() */
};

struct unit *unit_create();
void unit_set_source(struct unit *unit, const char *name, const char *bytes, size_t size);

/* `unit` itself, followed by its included units. */
unit_list unit_list_all(struct unit *unit);

/* Frees the included units too. */
void unit_free(struct unit *unit);

#endif
