/* Errors, collected so that one run reports them all, in the order of the file. */
#ifndef CODEGEN_LEXER_DIAGNOSTICS_H
#define CODEGEN_LEXER_DIAGNOSTICS_H

#include "lexer/source.h"

struct diagnostic {
    const struct source *source; /* nullptr for an error that has no location */
    size_t offset;
    const char *message;
    size_t sequence;
};

struct diagnostics {
    struct arena *arena;
    const struct source *source; /* the file that diagnostics_report() refers to */
    LIST(struct diagnostic) errors;
};

void diagnostics_report(struct diagnostics *diagnostics, size_t offset, const char *format, ...)
    PRINTF_LIKE(3);
void diagnostics_add(struct diagnostics *diagnostics, const struct source *source, size_t offset,
                     const char *message);

void diagnostics_print(struct diagnostics *diagnostics, FILE *stream);

/* "file:line:column: severity: message", then the line and a caret. */
void diagnostic_print(FILE *stream, const struct source *source, size_t offset,
                      const char *severity, const char *message);

#endif
