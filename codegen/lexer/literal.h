/* C string literals to bytes and back. */
#ifndef CODEGEN_LEXER_LITERAL_H
#define CODEGEN_LEXER_LITERAL_H

#include "lexer/token.h"

struct literal {
    LIST(char) bytes;     /* followed by a NUL, which is counted */
    LIST(size_t) offsets; /* where each byte was written */
};

/* Whether the span holds narrow string literals and nothing else. */
bool is_string_literal(struct span span);

/* Joins and decodes such a span. Returns nullptr, or the first token with an invalid escape. */
const struct token *literal_decode(struct arena *arena, struct span span, struct literal *literal);

/* A literal that means exactly these bytes to any C compiler. */
const char *literal_quote(struct arena *arena, const char *bytes, size_t size);

#endif
