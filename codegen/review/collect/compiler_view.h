/* Where libclang's reading of a file differs from the compiler's: code with errors, branches of
 * #if that only the compiler takes, and the macros and constants that depend on either. */
#ifndef CODEGEN_REVIEW_COMPILER_VIEW_H
#define CODEGEN_REVIEW_COMPILER_VIEW_H

#include "review/collect/preprocessor.h"

/* An error of libclang, or a range that its preprocessor skipped and in which the compiler has
 * code. Lists of these are sorted by file and offset. */
struct difference {
    CXFile file;
    size_t offset;
    CXSourceLocation start;
    const char *error;        /* NULL for a skipped range */
    bool is_in_system_code;   /* the error is in a system header, or in one of its macros */
    struct location presumed; /* of a skipped range, through `last_line` */
    unsigned last_line;
};

typedef LIST(struct difference) difference_list;

struct compiler_view {
    struct project_files files;
    const struct preprocessed *preprocessed; /* NULL if no difference is possible */
    difference_list differences;
    LIST(struct named_declaration) declarations; /* by name; built on first use */
    bool has_declarations;
};

/* Runs the compiler if a difference is possible, and returns false if that fails. In either case
 * call close_compiler_view(). */
bool open_compiler_view(struct compiler_view *view, struct project_files files);
void close_compiler_view(struct compiler_view *view);

/* The differences inside the extent of `cursor`. */
difference_list find_differences(const struct compiler_view *view, CXCursor cursor);

/* The source text of `cursor`, without a terminator. For a cursor in a macro's replacement, it
 * starts with the macro's invocation. */
const char *get_source_text(const struct compiler_view *view, CXCursor cursor, size_t *size);

/* Whether the file-scope macro, type or constant `name` means the same to both, and everything in
 * its definition does. */
bool is_exact_name(struct compiler_view *view, const char *name);

/* Whether that is so for every name in the source text of `cursor`. */
bool is_exact_text(struct compiler_view *view, CXCursor cursor);

#endif
