/* A parsed annotation. Parsing needs only tokens; scan_unit() adds the types afterwards. */
#ifndef CODEGEN_ANNOTATION_ANNOTATION_H
#define CODEGEN_ANNOTATION_ANNOTATION_H

#include "annotation/key_format.h"
#include "annotation/schema.h"

enum type_class {
    TYPE_UNKNOWN, /* not resolved, or an error was reported */
    TYPE_VOID,
    TYPE_BOOL,
    TYPE_SIGNED,
    TYPE_UNSIGNED,
    TYPE_CHAR, /* plain char, whose sign depends on the machine */
    TYPE_ENUM,
    TYPE_REAL,
    TYPE_LONG_REAL,
    TYPE_STRING, /* a pointer to, or an array of, any char */
    TYPE_VOID_POINTER,
    TYPE_POINTER,
    TYPE_HEX, /* the result of LOCKED_HEX */
    TYPE_OTHER,
    TYPE_UNREADABLE /* libclang substituted the type, or the value of a constant */
};

struct c_type {
    enum type_class class;
    const char *spelling;
    const char *read_error; /* why it is TYPE_UNREADABLE */
    size_t size;            /* of an integer */
    const char *bound; /* of a char array with a declared size: that size, as C; else nullptr */
    bool has_one_char; /* that size is 1 */
    bool is_binary;    /* an array of unsigned char, such as a uuid_t */
    bool is_text;      /* a pointer to, or an array of, plain char */
    const struct member_list
        *member_list; /* of a parameter or value that is a struct; else nullptr */
};

constexpr size_t MAX_FLATTENED_MEMBERS = 256;

struct member {
    const char *path; /* such as ".items[2].price" */
    struct c_type type;
};

struct member_list {
    LIST(struct member) members;
};

/* A C expression in an annotation. */
struct value {
    const char *text;     /* on one line; nullptr for an option that was not given */
    struct span tokens;   /* empty for a parameter that is bound by its position */
    struct span expanded; /* of an option: its tokens after macro expansion */
    size_t offset;
    struct c_type type; /* of arguments and of integer and boolean options */
    bool is_constant;
    long long constant;
    const struct option_choice *choice; /* of a choice option */
};

/* libclang's expansion of a macro in a key or a choice. The wrapper holds the expansion, and
 * asserts that the compiler's is the same. */
struct macro_expansion {
    struct value written;
    const char *text; /* the bytes of a string, or else the tokens */
    bool is_string;
};

typedef LIST(struct value) expression_list;

struct annotation {
    enum kind_id kind;
    struct span tokens; /* from the name through the closing parenthesis */
    struct value options[OPTION_COUNT];
    LIST(struct macro_expansion) macro_expansions;
    LIST(struct key) keys;           /* without `keys`, the function's name, once it is bound */
    expression_list args;            /* without `args`, the leading parameters, once it is bound */
    expression_list fingerprint;     /* as written */
    expression_list compared_values; /* the fingerprint's numbers and strings, once it is bound */
    bool has_invalid_keys;           /* so there is nothing to compare the arguments with */
    bool has_unknown_option; /* so an option that seems to be missing may only be misspelt */
    unsigned line;           /* as __LINE__ counts; set by scan_unit() */
};

static inline bool evicts_all(const struct annotation *annotation) {
    const struct value *all = &annotation->options[OPTION_ALL];
    return all->is_constant && all->constant != 0;
}

/* Whether `segment` is a conversion that matches any value, because all=true and args= ends before
 * it. */
static inline bool is_wildcard(const struct annotation *annotation, const struct segment *segment) {
    return evicts_all(annotation) && segment->type != SEGMENT_TEXT &&
           segment->first_argument >= annotation->args.count;
}

typedef LIST(struct value *) value_list;

/* The arguments, the fingerprint, and the integer and boolean options that were given. */
value_list annotation_list_typed_values(struct arena *arena, struct annotation *annotation);

/* Whether `name` is an annotation's name and a closed parenthesis follows it. */
bool annotation_starts_at(const struct token *name);

/* Parses the annotation that starts at `name`, a token of `diagnostics->source`, and reports every
 * error. `expanded` is the text between its parentheses after macro expansion. */
struct annotation annotation_parse(struct diagnostics *diagnostics, const struct token *name,
                                   const char *expanded);

#endif
