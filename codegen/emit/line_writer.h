/* Lays out generated lines, each attributed to a line of the source. */
#ifndef CODEGEN_EMIT_LINE_WRITER_H
#define CODEGEN_EMIT_LINE_WRITER_H

#include "frontend/unit.h"

struct line_writer {
    struct unit *unit;
    FILE *out;
    bool marks_lines;
    unsigned line; /* the number that the compiler gives the current line */
    size_t column; /* 0 at the start of a line */
};

constexpr size_t INDENT_WIDTH = 4;
constexpr unsigned ANY_LINE = 0; /* for text that yields neither code nor diagnostics */

/* Starts a new line that the compiler numbers as source line `line`. */
void write_line(struct line_writer *writer, unsigned line, size_t indent, const char *format, ...)
    PRINTF_LIKE(4);

/* Continues the current line if that is `line` and has room, or else starts a new one. */
void write_continuation(struct line_writer *writer, unsigned line, size_t indent, const char *text);

/* Ends the current line, and makes the next one source line `line`. */
void write_break(struct line_writer *writer, unsigned line);

/* Call where a skipped branch of #if may have left the compiler's line number anywhere. */
void invalidate_line_number(struct line_writer *writer);

#endif
