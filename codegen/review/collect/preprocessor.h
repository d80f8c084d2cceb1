/* The project's code as the build's own compiler preprocesses it, by `cc -E -dD`. */
#ifndef CODEGEN_REVIEW_PREPROCESSOR_H
#define CODEGEN_REVIEW_PREPROCESSOR_H

#include "review/collect/project_files.h"

struct macro_definition {
    const char *name;
    const char *text; /* the name, parameters and replacement, without white space */
};

typedef LIST(struct macro_definition) macro_list;

struct compiled_function {
    const char *name;
    struct span body;
    bool is_static;
};

/* Locations are presumed ones; see get_presumed_location(). */
struct preprocessed {
    struct source *code;                      /* the lines of project files that hold code */
    LIST(struct location) line_locations;     /* for each line of `code` */
    LIST(struct location) sorted_locations;   /* the same, sorted */
    macro_list macros;                        /* defined in project files; sorted */
    LIST(struct compiled_function) functions; /* sorted by name */
};

/* Returns NULL if the compiler fails. The result lives in the unit's arena. */
struct preprocessed *run_preprocessor(struct project_files *files);

struct location locate_compiled_token(const struct preprocessed *preprocessed,
                                      const struct token *token);

/* Whether the compiler has code from `first` through `last_line` of the same file. */
bool has_compiled_code(const struct preprocessed *preprocessed, struct location first,
                       unsigned last_line);

/* `text` is a #define directive without its keyword. */
struct macro_definition parse_macro_definition(struct arena *arena, const char *text, size_t size);
int compare_macro_definitions(const void *left, const void *right);

/* Whether `token` is an identifier that the implementation does not reserve. */
bool is_user_identifier(const struct token *token);

/* The token after an attribute, asm or typeof group that starts at `token`; else `token`. */
const struct token *skip_specifier_group(const struct token *token);

#endif
