#include "review/report/escape.h"

#include <string.h>

#include "support/arena.h"

enum context {
    CONTEXT_JSON,
    CONTEXT_TEXT,
    CONTEXT_HTML
};

/* The size of the UTF-8 character at `text`, or 0. */
static size_t get_character_size(const char *text) {
    if (!(*text & 0x80))
        return 1;
    for (size_t size = 2; size <= 4 && text[size - 1]; size++) {
        json_t *valid = json_stringn(text, size);
        json_decref(valid);
        if (valid)
            return size;
    }
    return 0;
}

/* C0 and C1 controls, and the marks that embed or isolate a writing direction. */
static bool is_control(const unsigned char *at) {
    return (at[0] < ' ' && at[0] != '\t') || at[0] == 0x7f || (at[0] == 0xc2 && at[1] < 0xa0) ||
           (at[0] == 0xe2 && at[1] == 0x80 && at[2] >= 0xaa && at[2] <= 0xae) ||
           (at[0] == 0xe2 && at[1] == 0x81 && at[2] >= 0xa6 && at[2] <= 0xa9);
}

static void write_escaped(FILE *out, const char *text, enum context context) {
    for (size_t size; *text; text += size ? size : 1) {
        size = get_character_size(text);
        if (size > 0 && context != CONTEXT_JSON && is_control((const unsigned char *)text))
            size = 0;
        if (size == 0)
            fprintf(out, "\\x%02x", (unsigned char)*text);
        else if (context == CONTEXT_HTML && strchr("&<>\"", *text))
            fputs(*text == '&'   ? "&amp;"
                  : *text == '<' ? "&lt;"
                  : *text == '>' ? "&gt;"
                                 : "&quot;",
                  out);
        else
            fwrite_unlocked(text, 1, size, out);
    }
}

void write_escaped_text(FILE *out, const char *text) {
    write_escaped(out, text, CONTEXT_TEXT);
}

void write_escaped_html(FILE *out, const char *text) {
    write_escaped(out, text, CONTEXT_HTML);
}

json_t *make_json_string(const char *text) {
    json_t *string = json_string(text);
    if (string)
        return string;
    struct arena arena = {};
    struct string_builder builder;
    write_escaped(string_builder_open(&builder), text, CONTEXT_JSON);
    string = json_string(string_builder_close(&builder, &arena));
    arena_free(&arena);
    return string;
}

void write_json_document(FILE *out, json_t *document) {
    /* In ASCII, so that no character of a key can act on a terminal. */
    json_dumpf(document, out, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    fputc('\n', out);
    json_decref(document);
}
