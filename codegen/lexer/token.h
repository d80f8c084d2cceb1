/* C text as preprocessing tokens. Any bytes can be split; comments and line splices vanish. */
#ifndef CODEGEN_LEXER_TOKEN_H
#define CODEGEN_LEXER_TOKEN_H

#include "support/arena.h"

enum token_kind {
    TOKEN_END, /* follows the last token, with the text "" */
    TOKEN_WORD,
    TOKEN_NUMBER,
    TOKEN_STRING,
    TOKEN_RAW_STRING,
    TOKEN_CHARACTER,
    TOKEN_PUNCTUATION
};

struct token {
    enum token_kind kind;
    const char *text;
    size_t offset, end;    /* in the text that was split */
    bool spaced;           /* white space or a comment comes before it */
    bool starts_directive; /* the # of a preprocessor line */
    bool in_directive;
    bool skipped;          /* in a branch of #if that is not compiled; set by scan_unit() */
    bool is_macro;         /* a name that the preprocessor replaces; set by scan_unit() */
    struct token *partner; /* of a bracket outside directives: its match, or nullptr */
};

/* The tokens from `begin` up to `end`, which is always a readable token. */
struct span {
    const struct token *begin, *end;
};

typedef LIST(struct span) span_list;

/* Returns the tokens and, after `*count` of them, a TOKEN_END. */
struct token *tokenize(struct arena *arena, const char *text, size_t size, size_t *count);

bool token_is(const struct token *token, const char *text);
bool text_starts_with(const char *text, const char *prefix);
/* `choices` holds texts with a space before and after each, as in " if ifdef ". */
bool text_is_any(const char *text, const char *choices);
bool token_is_any(const struct token *token, const char *choices);
/* Whether the compiler proper sees it. */
bool token_is_code(const struct token *token);
/* The next token, or the one after the whole group if this one opens a bracket. */
const struct token *token_skip_group(const struct token *token);

size_t span_length(struct span span);
/* Whether the span is one group that starts with `opener`. */
bool span_is_group(struct span span, const char *opener);
struct span span_strip_brackets(struct span group);
struct span span_strip_parentheses(struct span span);
/* The first token outside brackets that is one of `choices`, or nullptr. */
const struct token *span_find(struct span span, const char *choices);
/* The spans between commas outside brackets. A comma may follow the last. */
span_list span_split(struct arena *arena, struct span span);
/* The tokens on one line, with a space wherever the source had any. */
const char *span_to_string(struct arena *arena, struct span span);

#endif
