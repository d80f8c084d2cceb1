/* One C file as text and tokens. */
#ifndef CODEGEN_LEXER_SOURCE_H
#define CODEGEN_LEXER_SOURCE_H

#include "lexer/token.h"

struct source {
    const char *name; /* as messages and #line spell it */
    const char *text; /* without a byte order mark; every line ends in one \n */
    size_t size;
    struct token *tokens; /* followed by a TOKEN_END */
    size_t token_count;
    LIST(size_t) line_starts;
};

struct position {
    unsigned line, column; /* from 1; the column counts bytes */
};

/* Copies `bytes`, however an editor saved them. */
struct source *source_create(struct arena *arena, const char *name, const char *bytes, size_t size);

size_t get_byte_order_mark_size(const char *bytes, size_t size);

/* Where the byte at `offset` of such bytes is in their source's text. */
size_t source_normalize_offset(const char *bytes, size_t offset);

struct position source_get_position(const struct source *source, size_t offset);

/* The first token that starts at `offset` or later. */
struct token *source_find_token(const struct source *source, size_t offset);

#endif
