#include "lexer/token.h"

#include <ctype.h>
#include <string.h>

/* Reads characters as the compiler does after it has joined spliced lines. */
struct reader {
    const char *text;
    size_t size, at;
    size_t consumed; /* the end of the latest character, before any splice that follows it */
    char *spelling;  /* where consume_character() puts the next character */
};

static size_t skip_splices(const struct reader *reader, size_t at) {
    while (at < reader->size && reader->text[at] == '\\') {
        size_t next = at + 1;
        while (next < reader->size && isblank((unsigned char)reader->text[next]))
            next++;
        if (next == reader->size || reader->text[next] != '\n')
            break;
        at = next + 1;
    }
    return at;
}

static int peek_character(const struct reader *reader, size_t ahead) {
    size_t at = reader->at;
    for (; ahead > 0 && at < reader->size; ahead--)
        at = skip_splices(reader, at + 1);
    return at < reader->size ? (unsigned char)reader->text[at] : EOF;
}

static void skip_character(struct reader *reader) {
    if (reader->at == reader->size)
        return;
    reader->consumed = reader->at + 1;
    reader->at = skip_splices(reader, reader->consumed);
}

static void consume_character(struct reader *reader) {
    *reader->spelling++ = reader->text[reader->at];
    skip_character(reader);
}

static bool starts_with(const struct reader *reader, const char *text) {
    for (size_t i = 0; text[i]; i++)
        if (peek_character(reader, i) != (unsigned char)text[i])
            return false;
    return true;
}

static bool is_at_line_end(const struct reader *reader) {
    return peek_character(reader, 0) == EOF || peek_character(reader, 0) == '\n';
}

static void skip_block_comment(struct reader *reader) {
    skip_character(reader);
    skip_character(reader);
    while (peek_character(reader, 0) != EOF && !starts_with(reader, "*/"))
        skip_character(reader);
    skip_character(reader);
    skip_character(reader);
}

/* Text copied from a web page or typed with an input method has these for spaces. */
static size_t get_unicode_space_size(const struct reader *reader) {
    return starts_with(reader, "\u00a0") ? 2 : starts_with(reader, "\u3000") ? 3 : 0;
}

/* Returns whether a line ended outside a block comment. */
static bool skip_space(struct reader *reader) {
    bool new_line = false;
    for (;;) {
        if (starts_with(reader, "/*")) {
            skip_block_comment(reader);
        } else if (starts_with(reader, "//")) {
            while (!is_at_line_end(reader))
                skip_character(reader);
        } else if (isspace(peek_character(reader, 0)) || peek_character(reader, 0) == '\0') {
            new_line |= peek_character(reader, 0) == '\n';
            skip_character(reader);
        } else if (get_unicode_space_size(reader) > 0) {
            for (size_t left = get_unicode_space_size(reader); left > 0; left--)
                skip_character(reader);
        } else {
            return new_line;
        }
    }
}

static bool is_word_character(int c) {
    return isalnum(c) || c == '_' || c == '$' || c >= 0x80;
}

/* An unclosed literal ends with its line, as an apostrophe under #if 0 needs. */
static enum token_kind read_literal(struct reader *reader) {
    int quote = peek_character(reader, 0);
    consume_character(reader);
    while (!is_at_line_end(reader)) {
        int c = peek_character(reader, 0);
        consume_character(reader);
        if (c == quote)
            return quote == '"' ? TOKEN_STRING : TOKEN_CHARACTER;
        if (c == '\\' && !is_at_line_end(reader))
            consume_character(reader);
    }
    return TOKEN_PUNCTUATION;
}

static enum token_kind read_number(struct reader *reader) {
    for (;;) {
        int c = tolower(peek_character(reader, 0)), next = peek_character(reader, 1);
        bool has_sign = (c == 'e' || c == 'p') && (next == '+' || next == '-');
        if (get_unicode_space_size(reader) > 0)
            return TOKEN_NUMBER;
        if (has_sign || (c == '\'' && isalnum(next)))
            consume_character(reader);
        else if (!is_word_character(c) && c != '.')
            return TOKEN_NUMBER;
        consume_character(reader);
    }
}

/* The rest of a GNU raw string, R"delimiter(...)delimiter", in which no line is spliced. */
static bool read_raw_string(struct reader *reader) {
    constexpr size_t MAX_DELIMITER_SIZE = 16;
    const char *start = reader->text + reader->at;
    size_t rest = reader->size - reader->at;
    const char *open =
        memchr(start, '(', rest < MAX_DELIMITER_SIZE + 2 ? rest : MAX_DELIMITER_SIZE + 2);
    if (!open)
        return false;
    char terminator[MAX_DELIMITER_SIZE + 3];
    size_t size = (size_t)snprintf(terminator, sizeof terminator, ")%.*s\"",
                                   (int)(open - start - 1), start + 1);
    const char *close = memmem(open, rest - (size_t)(open - start), terminator, size);
    if (!close)
        return false;
    size += (size_t)(close - start);
    reader->spelling = mempcpy(reader->spelling, start, size);
    reader->consumed = reader->at + size;
    reader->at = skip_splices(reader, reader->consumed);
    return true;
}

static enum token_kind read_punctuation(struct reader *reader) {
    static const char *const digraphs[] = {"<:", ":>", "<%", "%>", "%:"};
    for (size_t i = 0; i < COUNT_OF(digraphs); i++) {
        if (reader->text[reader->at] == digraphs[i][0] && starts_with(reader, digraphs[i])) {
            *reader->spelling++ = "[]{}#"[i];
            skip_character(reader);
            skip_character(reader);
            return TOKEN_PUNCTUATION;
        }
    }
    static const char *const longer[] = {"<<=", ">>=", "...", "->", "++", "--", "<<", ">>",
                                         "<=",  ">=",  "==",  "!=", "&&", "||", "+=", "-=",
                                         "*=",  "/=",  "%=",  "&=", "|=", "^=", "##"};
    size_t length = 1;
    for (size_t i = 0; i < COUNT_OF(longer) && length == 1; i++)
        if (reader->text[reader->at] == longer[i][0] && starts_with(reader, longer[i]))
            length = strlen(longer[i]);
    while (length-- > 0)
        consume_character(reader);
    return TOKEN_PUNCTUATION;
}

static enum token_kind read_token(struct reader *reader) {
    int c = peek_character(reader, 0);
    if (c == EOF)
        return TOKEN_END;
    if (c == '"' || c == '\'')
        return read_literal(reader);
    if (isdigit(c) || (c == '.' && isdigit(peek_character(reader, 1))))
        return read_number(reader);
    if (!is_word_character(c))
        return read_punctuation(reader);
    const char *word = reader->spelling;
    while (is_word_character(peek_character(reader, 0)) && get_unicode_space_size(reader) == 0)
        consume_character(reader);
    bool is_raw_prefix = peek_character(reader, 0) == '"' && text_is_any(word, " R LR uR UR u8R ");
    return is_raw_prefix && read_raw_string(reader) ? TOKEN_RAW_STRING : TOKEN_WORD;
}

/* Each kind of bracket is paired by itself, so that a brace which #if supplies twice does not
 * unpair the parentheses after it. */
static void pair_brackets(struct token *tokens, char opener, char closer) {
    struct token *open = nullptr; /* while open, a bracket's partner is the one around it */
    for (struct token *token = tokens; token->kind != TOKEN_END; token++) {
        if (token->in_directive)
            continue;
        if (token->text[0] == opener) {
            token->partner = open;
            open = token;
        } else if (token->text[0] == closer && open) {
            token->partner = open;
            open = open->partner;
            token->partner->partner = token;
        }
    }
    while (open) {
        struct token *outer = open->partner;
        open->partner = nullptr;
        open = outer;
    }
}

struct token *tokenize(struct arena *arena, const char *text, size_t size, size_t *count) {
    struct reader reader = {text, size, 0, 0, arena_alloc(arena, 2 * size + 1)};
    reader.at = skip_splices(&reader, 0);
    LIST(struct token) tokens = {};
    struct token token = {};
    do {
        size_t before = reader.at;
        bool new_line = skip_space(&reader) || tokens.count == 0;
        token.spaced = reader.at != before;
        token.offset = reader.at;
        token.text = reader.spelling;
        token.kind = read_token(&reader);
        token.end = token.kind == TOKEN_END ? size : reader.consumed;
        reader.spelling++;
        token.starts_directive = new_line && token_is(&token, "#");
        token.in_directive =
            token.starts_directive || (token.in_directive && !new_line && token.kind != TOKEN_END);
        APPEND(arena, tokens, token);
    } while (token.kind != TOKEN_END);

    pair_brackets(tokens.items, '(', ')');
    pair_brackets(tokens.items, '[', ']');
    pair_brackets(tokens.items, '{', '}');
    *count = tokens.count - 1;
    return tokens.items;
}

bool token_is(const struct token *token, const char *text) {
    return strcmp(token->text, text) == 0;
}

bool text_starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_is_any(const char *text, const char *choices) {
    size_t length = strlen(text);
    for (const char *at = choices; length > 0 && (at = strstr(at + 1, text));)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

bool token_is_any(const struct token *token, const char *choices) {
    return text_is_any(token->text, choices);
}

bool token_is_code(const struct token *token) {
    return !token->in_directive && !token->skipped;
}

const struct token *token_skip_group(const struct token *token) {
    return token->partner && token->partner > token ? token->partner + 1 : token + 1;
}

size_t span_length(struct span span) {
    return (size_t)(span.end - span.begin);
}

bool span_is_group(struct span span, const char *opener) {
    return span_length(span) >= 2 && token_is(span.begin, opener) &&
           span.begin->partner == span.end - 1;
}

struct span span_strip_brackets(struct span group) {
    return (struct span){group.begin + 1, group.end - 1};
}

struct span span_strip_parentheses(struct span span) {
    while (span_is_group(span, "("))
        span = span_strip_brackets(span);
    return span;
}

const struct token *span_find(struct span span, const char *choices) {
    for (const struct token *token = span.begin; token < span.end; token = token_skip_group(token))
        if (token_is_any(token, choices))
            return token;
    return nullptr;
}

span_list span_split(struct arena *arena, struct span span) {
    span_list items = {};
    while (span.begin < span.end) {
        const struct token *comma = span_find(span, " , ");
        APPEND(arena, items, (struct span){span.begin, comma ? comma : span.end});
        span.begin = comma ? comma + 1 : span.end;
    }
    return items;
}

const char *span_to_string(struct arena *arena, struct span span) {
    size_t size = 1;
    for (const struct token *token = span.begin; token < span.end; token++)
        size += strlen(token->text) + 1;
    char *text = arena_alloc(arena, size), *end = text;
    for (const struct token *token = span.begin; token < span.end; token++) {
        if (token->spaced && token > span.begin)
            *end++ = ' ';
        end = stpcpy(end, token->text);
    }
    return text;
}
