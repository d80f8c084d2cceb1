/* Parses a file with libclang, and converts its locations, strings and types. */
#ifndef CODEGEN_FRONTEND_LIBCLANG_H
#define CODEGEN_FRONTEND_LIBCLANG_H

#include <clang-c/Index.h>

#include "frontend/scan_request.h"

typedef LIST(CXCursor) cursor_list;

/* A translation unit, seen from one of its units. */
struct parse {
    struct unit *unit;
    CXIndex index;
    CXTranslationUnit translation;
    CXFile file;                   /* the unit's */
    cursor_list source_directives; /* each #include of a .c file, in order */
    struct recovery *recovery;     /* the caller of parse_open() sets it; see recovery.h */
};

/* Where a location is after macro expansion. */
struct file_location {
    CXFile file;
    size_t offset;
    bool in_unit;
};

/* The `texts` that `rewrite` gives for the file of `unit`, and once for each file that it includes
 * as a unit. */
header_list rewrite_units(struct unit *unit, const char *(*rewrite)(struct unit *, void *context),
                          void *context);

/* Parses the main file `unit`, with `texts` in place of the files that they name. A failure is
 * reported and needs no parse_close(). */
bool parse_open(struct parse *parse, struct unit *unit, const struct scan_request *request,
                header_list texts, unsigned options);
void parse_close(struct parse *parse);

/* The same translation unit, seen from the included `unit`. Needs the preprocessing record. */
struct parse parse_select_unit(const struct parse *parse, struct unit *unit);

/* The number, from 1, of the source directive that brought in `location`, which is in `file`. It is
 * 0 for a header and for the main file. */
size_t parse_find_inclusion(const struct parse *parse, CXFile file, CXSourceLocation location);

/* Moves a libclang string into the arena. */
const char *parse_copy_string(const struct parse *parse, CXString string);
const char *parse_get_name(const struct parse *parse, CXCursor cursor);
struct file_location parse_get_location(const struct parse *parse, CXSourceLocation location);
/* The first token at or after `location`; TOKEN_END for a location outside the unit's file. */
struct token *parse_find_token(const struct parse *parse, CXSourceLocation location);
/* The braces of a function's body and the tokens in them; empty unless the unit's file has them. */
struct span parse_find_body(const struct parse *parse, CXCursor definition);
cursor_list parse_list_children(const struct parse *parse, CXCursor cursor);
cursor_list list_cursor_children(struct arena *arena, CXCursor cursor);

/* Reports an error in the unit's file or in a header. */
void parse_report_error(const struct parse *parse, struct file_location position,
                        const char *message);

/* Describes a type. Only an object that is declared as an array `keeps_bound`. */
struct c_type parse_type(const struct parse *parse, CXType type, bool keeps_bound);
/* Makes `type` TYPE_UNREADABLE if `cause`, a result of recovery_find_cause(), is not nullptr. */
struct c_type parse_mark_unreadable(struct c_type type, const char *cause);
/* The same as parse_type() for `value`. An array's size is left to the compiler, which may take
 * another branch of #if for it. */
struct c_type parse_expression_type(const struct parse *parse, CXType type,
                                    const struct value *value, bool is_object);

#endif
