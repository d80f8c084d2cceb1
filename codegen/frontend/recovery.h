/* Finds out whether a result depends on libclang's error recovery. After an error libclang
 * continues with a substitute, such as int for a type or 0 for a constant, or drops the statement.
 *
 * Each search returns the cause as "file:line: message", or nullptr if nothing was substituted. */
#ifndef CODEGEN_FRONTEND_RECOVERY_H
#define CODEGEN_FRONTEND_RECOVERY_H

#include "frontend/libclang.h"

enum dependency {
    DEPENDS_ON_TYPE,
    DEPENDS_ON_VALUE /* of a constant; for a declaration, on the layout of its type */
};

typedef LIST(size_t) offset_list;

/* Indexes the diagnostics of `parse->translation`. */
struct recovery *recovery_index_diagnostics(const struct parse *parse);

/* Whether `diagnostic` is one after which libclang substitutes or drops something. */
bool recovery_follows(const struct parse *parse, CXDiagnostic diagnostic);

/* The first error of the translation unit. */
const char *recovery_get_first_cause(const struct parse *parse);

/* Searches an expression or declaration, and the declarations that it refers to. For a function it
 * searches the result type only. */
const char *recovery_find_cause(const struct parse *parse, CXCursor cursor,
                                enum dependency dependency);

/* Searches `body` for a statement that libclang dropped: a `word` that is followed by one of the
 * tokens in `followers` (by anything if nullptr) and whose offset, as
 * clang_getFileLocation() gives it, is not in `parsed_offsets`. */
const char *recovery_find_dropped(const struct parse *parse, CXCursor body, const char *word,
                                  const char *followers, offset_list parsed_offsets);

/* The message of the first warning of `option` that contains `text` and lies in the function
 * `declaration`, outside its parameters and statements, or nullptr. */
const char *recovery_find_warning(const struct parse *parse, CXCursor declaration,
                                  const char *option, const char *text);

#endif
