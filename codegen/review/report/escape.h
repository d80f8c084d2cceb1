/* Escapes users' bytes for output. A byte that cannot be displayed is written as \xNN. */
#ifndef CODEGEN_REVIEW_ESCAPE_H
#define CODEGEN_REVIEW_ESCAPE_H

#include <jansson.h>
#include <stdio.h>

/* Valid UTF-8 without control characters other than tabs, and without those that reorder text. */
void write_escaped_text(FILE *out, const char *text);

/* The same, as the content of an HTML element or attribute. */
void write_escaped_html(FILE *out, const char *text);

/* A JSON string, which can keep everything that is valid UTF-8. */
json_t *make_json_string(const char *text);

/* Writes and releases `document`. */
void write_json_document(FILE *out, json_t *document);

#endif
