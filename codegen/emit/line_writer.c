#include "emit/line_writer.h"

#include <limits.h>
#include <stdarg.h>
#include <string.h>

constexpr size_t LINE_WIDTH = 100;

void write_break(struct line_writer *writer, unsigned line) {
    if (writer->column > 0) {
        fputc('\n', writer->out);
        writer->column = 0;
        writer->line++;
    }
    if (line == ANY_LINE || line == writer->line)
        return;
    if (writer->marks_lines)
        fprintf(writer->out, "#line %u\n", line);
    writer->line = line;
}

void invalidate_line_number(struct line_writer *writer) {
    writer->line = INT_MAX; /* the highest line number, which write_break() then passes */
}

void write_line(struct line_writer *writer, unsigned line, size_t indent, const char *format, ...) {
    write_break(writer, line);
    fprintf(writer->out, "%*s", (int)indent, "");
    va_list arguments;
    va_start(arguments, format);
    writer->column = indent + (size_t)vfprintf(writer->out, format, arguments);
    va_end(arguments);
}

void write_continuation(struct line_writer *writer, unsigned line, size_t indent,
                        const char *text) {
    if (line == writer->line && writer->column > 0 &&
        writer->column + 1 + strlen(text) <= LINE_WIDTH)
        writer->column += (size_t)fprintf(writer->out, " %s", text);
    else
        write_line(writer, line, indent, "%s", text);
}
