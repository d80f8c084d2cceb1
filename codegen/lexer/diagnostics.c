#include "lexer/diagnostics.h"

#include <ctype.h>
#include <stdarg.h>
#include <string.h>

#include "support/sorted_list.h"

constexpr size_t EXCERPT_CONTEXT_SIZE = 200; /* bytes shown on each side of the caret */

void diagnostics_add(struct diagnostics *diagnostics, const struct source *source, size_t offset,
                     const char *message) {
    APPEND(diagnostics->arena, diagnostics->errors,
           (struct diagnostic){source, offset, message, diagnostics->errors.count});
}

void diagnostics_report(struct diagnostics *diagnostics, size_t offset, const char *format, ...) {
    struct string_builder message;
    va_list arguments;
    va_start(arguments, format);
    vfprintf(string_builder_open(&message), format, arguments);
    va_end(arguments);
    diagnostics_add(diagnostics, diagnostics->source, offset,
                    string_builder_close(&message, diagnostics->arena));
}

static void print_sanitized(FILE *stream, const char *text, size_t size) {
    for (size_t i = 0; i < size; i++)
        fputc(iscntrl((unsigned char)text[i]) && text[i] != '\t' ? '?' : text[i], stream);
    fputc('\n', stream);
}

static void print_excerpt(FILE *stream, const struct source *source, size_t offset) {
    struct position position = source_get_position(source, offset);
    size_t before =
        position.column - 1 < EXCERPT_CONTEXT_SIZE ? position.column - 1 : EXCERPT_CONTEXT_SIZE;
    const char *caret = source->text + offset, *start = caret - before;
    size_t after = 0;
    while (after < EXCERPT_CONTEXT_SIZE && caret[after] && caret[after] != '\n')
        after++;

    int margin = fprintf(stream, "%5u | ", position.line);
    print_sanitized(stream, start, before + after);
    fprintf(stream, "%*s", margin, "| ");
    for (const char *at = start; at < caret; at++)
        if ((*at & 0xc0) != 0x80) /* one column for each UTF-8 character */
            fputc(*at == '\t' ? '\t' : ' ', stream);
    fputs("^\n", stream);
}

void diagnostic_print(FILE *stream, const struct source *source, size_t offset,
                      const char *severity, const char *message) {
    if (source) {
        struct position position = source_get_position(source, offset);
        fprintf(stream, "%s:%u:%u: %s: ", source->name, position.line, position.column, severity);
    } else {
        fprintf(stream, "locked-gen: %s: ", severity);
    }
    print_sanitized(stream, message, strlen(message));
    if (source)
        print_excerpt(stream, source, offset);
}

static int compare_diagnostics(const void *left, const void *right) {
    const struct diagnostic *a = left, *b = right;
    int by_file = strcmp(a->source ? a->source->name : "", b->source ? b->source->name : "");
    if (by_file != 0)
        return by_file;
    if (a->offset != b->offset)
        return a->offset < b->offset ? -1 : 1;
    return a->sequence < b->sequence ? -1 : 1;
}

void diagnostics_print(struct diagnostics *diagnostics, FILE *stream) {
    SORT(diagnostics->errors, compare_diagnostics);
    EACH(error, diagnostics->errors)
        diagnostic_print(stream, error->source, error->offset, "error", error->message);
}
